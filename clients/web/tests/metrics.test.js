// Prometheus's own linter, on the real server's metrics.
import assert from "node:assert/strict";
import { test } from "node:test";
import { serveDemo } from "./support/server.js";
import { PROMTOOL, run, until } from "./support/tools.js";

test("promtool accepts the metrics of a server with players and a room", async (t) => {
  const server = await serveDemo(t);
  await server.join("Adalovelace");
  await assert.rejects(server.login("Adalovelace"), { code: "NAME_TAKEN" });
  const bob = await server.login("Bob");
  const { zone } = await bob.createRoom({ template: "tanks", title: 'Cosy "den"} 1' });
  await bob.join(zone.id);

  const metrics = await until(async () => {
    const text = await (await fetch(`${server.admin}metrics`)).text();
    return ["meadow", "tanks"].every((name) => text.includes(`sightgrid_zone_players{zone="${name}"} 1\n`)) && text;
  });
  assert.equal(run(PROMTOOL, ["check", "metrics"], { input: metrics }).trim(), "");
  assert.doesNotMatch(metrics, /^(?!#|sightgrid_)./m);
  for (const chosen of ["Adalovelace", "Cosy", zone.id]) assert.ok(!metrics.includes(chosen), chosen);
});
