// What becomes of the view and the avatar across a resume.
import assert from "node:assert/strict";
import { test } from "node:test";
import { AVATAR, CAVE, Script, typed } from "./support/scripted.js";
import { generate } from "./support/tools.js";

const { Say, Hat } = await generate("game").load("game");
const [hat, say] = [(size) => typed(Hat, { size }), typed(Say, { text: "hi" })];
const crowd = (...ids) => ids.map((id, at) => ({ id, slot: at + 1 }));

test("entities keep their objects, and only the differences are heard", async () => {
  const script = await Script.playing();
  const { client } = script;
  script.update({
    enterSight: [
      { id: 2, slot: 1, components: [hat(1), say] },
      { id: 3, slot: 2, components: [hat(2)] },
    ],
    changes: [hat(3), say].map((component) => ({ component, ofZone: true })),
    events: [{ message: say, sequence: 41 }],
  });
  const objects = () => [client.zone, client.avatar, ...client.others.values(), client.others.get(3).get(Hat)];
  const [before, changes] = [objects(), []];
  for (const type of [Hat, Say]) {
    client.onComponent(type, (value, entity) => changes.push([entity.id, value]));
    client.onZoneComponent(type, (value) => changes.push(["zone", value]));
  }
  script.heard = [];

  script.resume({}, { avatar: { ...AVATAR, components: [hat(4)] }, eventsLost: true });
  assert.equal(script.socket.sent[1].join.afterSequence, 41n);
  script.update({
    enterSight: [
      { id: 3, slot: 1, components: [hat(2)] },
      { id: 2, slot: 2, pose: { x: 500 }, components: [hat(5)] },
    ],
    moves: { dslot: [2], dx: [100] },
    changes: [{ component: hat(3), ofZone: true }],
  });
  assert.deepEqual(
    objects().map((object, at) => object === before[at]),
    [true, true, true, true, true],
  );
  assert.deepEqual(changes, [
    [1, { size: 4 }],
    [2, undefined],
    [2, { size: 5 }],
    ["zone", undefined],
  ]);
  assert.deepEqual(
    [client.others.get(2).latestPose.x, script.heard.slice(1)],
    [6, [["resumed", { eventsLost: true }]]],
  );
});

test("what is gone is let go only once the view is complete, even across a second drop", async () => {
  const script = await Script.playing();
  const held = () => [...script.client.others.keys()];
  script.update({ enterSight: crowd(2, 3, 4), changes: [{ component: say, ofZone: true }] });
  script.resume();
  script.update({ enterSight: crowd(2), changes: [{ component: say, ofZone: true }] });
  script.resume();
  script.update({ enterSight: crowd(5, 3), changes: [{ component: say, ofZone: true }] });
  assert.deepEqual(held(), [2, 3, 4, 5]);
  script.say({ viewComplete: {} });
  assert.deepEqual([held(), script.client.zone.get(Say)], [[3, 5], { text: "hi" }]);
  script.resume();
  script.say({ viewComplete: {} });
  assert.deepEqual([held(), script.client.zone.get(Say)], [[], undefined]);
});

test("another avatar, or a zone that the player has been out of, is a fresh view", async () => {
  for (const [loggedIn, joined] of [
    [{}, { avatar: { id: 9 } }],
    [{ inZone: false }, {}],
  ]) {
    const script = await Script.playing();
    script.time = 1000;
    script.update({ enterSight: crowd(2) });
    script.resume(loggedIn, joined);
    assert.deepEqual(script.names, ["entityEntered", "reconnecting", "entityLeft", "left", "joined", "resumed"]);
    assert.equal(script.heard[5][1].eventsLost, true);
  }
});

test("the avatar walks on through a resume, unless the server has placed it meanwhile", async () => {
  for (const [serverX, lastMoveTimeMs, x, moves, names] of [
    [200, 1, 4, [[400, 7]], ["reconnecting", "resumed"]],
    [900, undefined, 9, [], ["reconnecting", "corrected", "resumed"]],
  ]) {
    const script = await Script.playing();
    script.play(200, 100, () => script.client.moveTo({ x: 2 + script.time / 100 }));
    script.socket.onclose({});
    script.client.moveTo({ x: 4 });
    script.resume({}, { avatar: { ...AVATAR, pose: { x: serverX } }, epoch: 7, lastMoveTimeMs });
    const sent = script.moves.map(({ pose, epoch }) => [pose.x, epoch]);
    assert.deepEqual([script.client.avatar.pose.x, sent, script.names], [x, moves, names]);
  }
});

test("a zone's last events are heard once, before the transfer that was missed", async () => {
  const script = await Script.playing();
  const events = [41, 42].map((sequence) => ({ message: say, sequence }));
  script.update({ events: events.slice(0, 1) });
  script.client.onEvent(Say, (_, { sequence }) => script.heard.push([sequence]));
  for (const attempt of [1, 2]) {
    script.redial();
    assert.equal(script.socket.sent[0].login.attempt, attempt);
    script.say({ lastEvents: { zoneId: "elsewhere", events: [{ message: say, sequence: 50 }] } });
    script.say({ lastEvents: { zoneId: "yard", events } });
  }
  script.welcome({ zone: CAVE });
  assert.deepEqual(script.names, ["reconnecting", 42, "left", "transferred", "resumed"]);
});
