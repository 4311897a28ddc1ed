// The packed codec, patches and crowds against the real server.
import assert from "node:assert/strict";
import { test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import { WebSocket } from "ws";
import { Health, Say, Sneak } from "../pages/generated/arena_pb.js";
import { ServerMessage } from "../src/generated/sightgrid_pb.js";
import { proxy } from "./support/proxy.js";
import { YARD, named, record, serve } from "./support/server.js";
import { dice, until } from "./support/tools.js";

/** From its middle a player sees every wolf, which makes a crowd. From an end it sees too few for one. */
const WOLVES = 560;
const VALLEY = `
[server]
tcp = "127.0.0.1:0"
web = "127.0.0.1:0"
resume_grace = 600

[[zone]]
name = "valley"
rules = "arena"
min = [-40, -10]
max = [40, 10]
view_radius = 42
view_margin = 1
spawn_points = [[0, 0, 0]]
settings = { wolves = ${WOLVES} }
`;

/** Joins, and returns the client with the updates that it gets. */
async function watch(server, name, options, through) {
  const updates = [];
  class Tapped extends WebSocket {
    constructor(...args) {
      super(...args);
      this.on("message", (data) => {
        const { update } = ServerMessage.decode(data);
        if (update) updates.push(update);
      });
    }
  }
  const client = await server.login(name, through, { WebSocket: Tapped, ...options });
  await client.join();
  return { client, updates };
}

/** Each step starts from the avatar's pose, so a correction only makes the walk longer. */
function walkUntil(client, goal, isDone) {
  return until(() => {
    const { x } = client.avatar.pose;
    client.moveTo({ x: Math.min(Math.max(goal, x - 0.15), x + 0.15) });
    return x === goal && isDone();
  });
}

const stateOf = (entity) => entity && { pose: entity.latestPose, text: entity.get(Say)?.text };
const hasPatch = ({ changes }) => changes.some(({ patch }) => patch.length > 0);

test("a packed and a plain client end with the same view, through moves, leaves, patches and resumes", async (t) => {
  const server = await serve(t, `${YARD.replace("[server]", "[server]\nresume_grace = 600")}max_speed = 0`);
  const link = await proxy(t, server);
  const packed = await watch(server, "Packed", {}, link.url);
  const plain = await watch(server, "Plain", { packed: false });
  const walkers = await Promise.all(["Ada", "Bob", "Cy"].map((name) => server.join(name)));
  const resumes = record(packed.client, "resumed");
  const roll = dice(3);
  /** Each value is a whole number of steps, so the server has the very pose that the walker has. */
  const stroll = (x) => ({ x, y: roll(8) / 4, z: roll(16) / 4, yaw: 45 * roll(8), pitch: 45 * roll(8) });

  for (let round = 0; round < 12; round++) {
    const text = `a long text, of which only the end changes: ${round}`;
    const stray = round % 4 === 1 ? walkers[round % walkers.length] : undefined;
    for (const walker of walkers) {
      walker.moveTo(stroll(walker === stray ? 19 : roll(16) / 4));
      await walker.setComponent(Say, { text });
    }
    if (round === 6) link.cut();
    for (const walker of walkers) {
      const expected = walker === stray ? undefined : { pose: walker.avatar.latestPose, text };
      const seesIt = ({ client }) => isDeepStrictEqual(stateOf(named(client, walker.avatar.name)), expected);
      await until(() => seesIt(packed) && seesIt(plain));
    }
  }
  await until(() => resumes.length > 0);
  assert.ok(packed.updates.every((update) => update.packed.length > 0 && !update.moves?.dslot.length));
  assert.ok(packed.updates.some(hasPatch));
  assert.ok(plain.updates.every((update) => update.packed.length === 0 && !hasPatch(update)));
});

test("entities keep their objects as a player resumes in a crowd, leaves it and comes back", async (t) => {
  const server = await serve(t, VALLEY);
  const link = await proxy(t, server);
  const { client, updates } = await watch(server, "Ada", {}, link.url);
  // Wolves leave a hidden player alone.
  await client.emit(Sneak, { on: true });
  const [leaves, moves, resumes] = ["entityLeft", "entityMoved", "resumed"].map((name) => record(client, name));
  const count = (list) => updates.reduce((sum, update) => sum + (list(update)?.length ?? 0), 0);
  const goOn = async () => {
    moves.length = 0;
    await until(() => moves.length > 100);
  };

  await until(() => client.others.size === WOLVES && count(({ crowd }) => crowd?.samples) > 0);
  const before = new Map(client.others);
  link.cut();
  await until(() => resumes.length > 0);
  await goOn();
  assert.equal(leaves.length, 0);

  updates.length = 0;
  await walkUntil(
    client,
    39,
    () => count(({ enterSight }) => enterSight) > 200 && count(({ crowd }) => crowd?.leaveSight) > 400,
  );
  await goOn();
  updates.length = 0;
  await walkUntil(client, 0, () => client.others.size === WOLVES && count(({ leaveSight }) => leaveSight) > 100);
  await goOn();

  // A wolf well to the east of the middle is in sight from both places.
  assert.ok(leaves.length > 100 && leaves.every(([wolf]) => wolf.latestPose.x < 20));
  const haveLeft = new Set(leaves.map(([{ id }]) => id));
  for (const [id, wolf] of client.others) {
    assert.equal(wolf === before.get(id), !haveLeft.has(id));
    assert.ok(wolf.get(Health).points > 0);
  }
});
