// The client, on packed updates that are damaged or made of random bytes.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ServerMessage } from "../src/generated/sightgrid_pb.js";
import { fuzz, mutate, pick } from "./support/fuzz.js";
import { Script } from "./support/scripted.js";
import { VECTORS } from "./support/vectors.js";

const noise = (roll) => Uint8Array.from({ length: 1 + roll(40) }, () => roll(256) & pick(roll, [0xff, 0xff, 0x11, 0]));

/** Most damage to a whole message stops at protobuf's decoder, so this also aims at the fields of the codec. */
function damage(roll, bytes, other) {
  const spoil = (field) => (roll(3) ? mutate(roll, field, other) : noise(roll));
  const { update } = ServerMessage.decode(bytes);
  const target = pick(roll, ["message", "packed", "samples", "patch"]);
  if (target === "samples" && update.crowd) update.crowd.samples = [...update.crowd.samples, noise(roll)].map(spoil);
  else if (target === "patch" && update.changes.length) pick(roll, update.changes).patch = spoil(noise(roll));
  else if (target === "message") return mutate(roll, bytes, other);
  else update.packed = spoil(update.packed);
  return ServerMessage.encode({ update });
}

test("a damaged packed update is applied, or ends the connection with a protocol error", async (t) => {
  const sound = VECTORS.filter(({ steps }) => !steps.at(-1).refused);
  const outcomes = await fuzz(t, 2000, async (roll, trail) => {
    const { name, steps } = pick(roll, roll(4) ? sound : VECTORS);
    const script = new Script();
    await script.open();
    const damagedAt = 1 + roll(steps.length - 1);
    trail.push(name, damagedAt);
    for (const [at, { receive }] of steps.slice(0, damagedAt + 4).entries()) {
      if (at === damagedAt) trail.push(damage(roll, receive, pick(roll, steps).receive));
      script.sayBytes(at === damagedAt ? trail.at(-1) : receive);
      script.time += 50;
      for (const { pose } of script.client.others.values()) assert.ok(Object.values(pose).every(Number.isFinite));
    }
    if (script.ending) assert.equal(script.client.others.size, 0);
    // Damage can turn an update into any other message, such as a goodbye.
    const isGoodbye = script.ending?.kind === "disconnected";
    return script.ending && !isGoodbye ? script.ending.kind : "applied";
  });
  assert.deepEqual(outcomes, ["applied", "protocol"]);
});
