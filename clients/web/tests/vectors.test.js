import assert from "node:assert/strict";
import { test } from "node:test";
import { ServerMessage } from "../src/generated/sightgrid_pb.js";
import { Held } from "../src/held.js";
import { Script } from "./support/scripted.js";
import { VECTORS, hexType } from "./support/vectors.js";

/** Returns the types of all the components that a vector's views hold. */
function typesIn(steps) {
  const holders = steps.flatMap(({ view = [], zoneComponents = {} }) => [
    zoneComponents,
    ...view.map(({ components }) => components),
  ]);
  return [...new Set(holders.flatMap(Object.keys))].map((hash) => hexType(Number(hash)));
}

/** Returns a list that gathers what the game is told, in the vectors' words. */
function recordNews(client, types) {
  const news = [];
  let entered;
  const note = (what, entity) => {
    news.push(what);
    entered = entity;
  };
  client.on("entityEntered", (entity) => note(`entered ${entity.id}`, entity));
  client.on("entityMoved", ({ id }, { snapped }) => note(`${snapped ? "snapped" : "moved"} ${id}`));
  client.on("entityLeft", ({ id }, { destroyed }) => note(`${destroyed ? "destroyed" : "left"} ${id}`));
  for (const type of types) {
    client.onComponent(type, (_, entity) => {
      // This client also tells of the components that an entity enters with, which the vectors leave out.
      if (entity !== entered || news.length === 0) note(`component ${entity.id} ${type.typeHash}`);
    });
  }
  return news;
}

/** Removals and new values of one entity's components are told together, in an order that is each client's own. */
function sortComponents(news) {
  const runs = [];
  for (const item of news) {
    const subject = /^component \d+ /.exec(item)?.[0];
    if (subject && runs.at(-1)?.[0].startsWith(subject)) runs.at(-1).push(item);
    else runs.push([item]);
  }
  return runs.flatMap((run) => run.sort());
}

function componentsOf(holder, types) {
  const entries = types.map((type) => [type.typeHash, holder.get(type)]);
  return Object.fromEntries(entries.filter(([, hex]) => hex !== undefined));
}

test("there are vectors to run", () => assert.ok(VECTORS.length > 10));

for (const { name, steps } of VECTORS) {
  test(`the vector ${name}`, async (t) => {
    const script = new Script();
    await script.open();
    const { client } = script;
    const types = typesIn(steps);
    const news = recordNews(client, types);
    // The API does not tell a pose's time, so the test reads it from whatever has been placed.
    const place = t.mock.method(Held.prototype, "place");
    const { stepsPerMetre, stepsPerTurn } = ServerMessage.decode(steps[0].receive).joined.zone;
    const inSteps = ({ x, y, z, yaw, pitch, roll }) => [
      ...[x, y, z].map((metres) => Math.round(metres * stepsPerMetre)),
      ...[yaw, pitch, roll].map((degrees) => Math.round((degrees * stepsPerTurn) / 360)),
    ];

    for (const step of steps) {
      news.length = 0;
      script.sayBytes(step.receive);
      assert.equal(script.ending?.kind, step.refused ? "protocol" : undefined, script.ending?.message);
      if (!step.view) continue;
      assert.deepEqual(sortComponents(news), sortComponents(step.news));
      const entities = [client.avatar ?? [], ...client.others.values()].flat().sort((a, b) => a.id - b.id);
      assert.deepEqual(
        entities.map((entity) => [entity.id, inSteps(entity.latestPose), componentsOf(entity, types)]),
        step.view.map(({ id, pose, components }) => [id, pose, components]),
      );
      assert.deepEqual(componentsOf(client.zone, types), step.zoneComponents);
      for (const { this: held } of place.mock.calls) {
        assert.equal(held.trueAt, step.view.find(({ id }) => id === held.entity.id).timeMs);
      }
      place.mock.resetCalls();
    }
  });
}
