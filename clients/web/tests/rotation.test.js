import assert from "node:assert/strict";
import { test } from "node:test";
import { Script } from "./support/scripted.js";
import { dice } from "./support/tools.js";

const X_AXIS = [1, 0, 0];
const AXES = [X_AXIS, [0, 1, 0], [0, 0, 1]];

/** What is drawn in each frame, from before one move until after it. */
async function turn(from, to) {
  const script = await Script.joined();
  script.update({ enterSight: [{ id: 2, slot: 1, pose: from }] });
  const entity = script.client.find(2);
  const change = (axis) => [(to[axis] ?? 0) - (from[axis] ?? 0)];
  script.time = 100;
  script.update({ moves: { dslot: [1], dyaw: change("yaw"), dpitch: change("pitch"), droll: change("roll") } });
  const shown = [];
  script.play(300, 10, () => shown.push(entity.pose));
  assert.ok(new Set(shown).size > 5, "it glides");
  return shown;
}

function rotate({ yaw, pitch, roll }, [...vector]) {
  const inPlane = (first, second, degrees) => {
    const sine = Math.sin((degrees * Math.PI) / 180);
    const cosine = Math.cos((degrees * Math.PI) / 180);
    const turned = vector[first] * cosine - vector[second] * sine;
    vector[second] = vector[first] * sine + vector[second] * cosine;
    vector[first] = turned;
  };
  inPlane(0, 1, roll);
  inPlane(1, 2, pitch);
  inPlane(2, 0, yaw);
  return vector;
}

/** The angle between two facings, in radians. */
function apart(pose, other) {
  const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
  const trace = AXES.reduce((sum, axis) => sum + dot(rotate(pose, axis), rotate(other, axis)), 0);
  return Math.acos(Math.min(Math.max((trace - 1) / 2, -1), 1));
}

test("a turn through the vertical stays on its axis", async () => {
  const shown = await turn({ pitch: 80 }, { yaw: 180, pitch: 80, roll: 180 });
  for (const pose of shown) assert.ok(rotate(pose, X_AXIS)[0] > 0.999, JSON.stringify(pose));
  assert.ok(shown.some(({ pitch }) => pitch > 88));
});

test("any turn with roll takes the shortest way", async () => {
  const pick = dice(1);
  const angle = () => pick(36) * 10;
  for (let count = 0; count < 300; count++) {
    const from = { yaw: angle(), pitch: angle(), roll: angle() };
    const shown = await turn(from, { yaw: angle(), pitch: angle(), roll: (from.roll + 5 + angle()) % 360 });
    const to = shown.at(-1);
    for (const pose of shown) {
      assert.ok(apart(from, pose) + apart(pose, to) < apart(from, to) + 0.001, JSON.stringify([from, pose, to]));
      assert.ok([pose.yaw, pose.pitch, pose.roll].every((degrees) => degrees >= 0 && degrees < 360));
    }
  }
});

test("angles keep the form that they were sent in", async () => {
  for (const { yaw, pitch, roll } of await turn({ yaw: 10, pitch: 20 }, { yaw: 70, pitch: 50 })) {
    assert.ok(Math.abs((yaw - 10) / 2 - (pitch - 20)) < 0.001 && roll === 0);
  }
  for (const { pitch } of await turn({ pitch: 150, roll: 10 }, { pitch: 160, roll: 20 })) {
    assert.ok(Math.abs(pitch - 155) < 5.1, `${pitch}`);
  }
});
