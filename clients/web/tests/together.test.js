import assert from "node:assert/strict";
import { test } from "node:test";
import { visit } from "./support/browser.js";
import { YARD, serve, start } from "./support/server.js";
import { here } from "./support/tools.js";

const BOTS = 3;

test("a C# client on TCP, two pages and the Rust bots share a zone and see each other move", async (t) => {
  const server = await serve(t, YARD.replace("view_radius = 12", "view_radius = 60"));
  const pages = [await visit(t, server, "Ada"), await visit(t, server, "Bob")];
  for (const { joined, ask } of pages) {
    await joined("yard");
    await ask((client) => {
      window.moved = new Set();
      client.on("entityMoved", ({ name }) => window.moved.add(name));
    });
  }
  const movedOn = ({ ask }) => ask(() => [...window.moved]);

  // The C# client may first have to be compiled, so the others wait for it.
  const sharp = start(t, here("../unity-tests/walk"), [server.tcp, "Sharp", "12"]);
  await Promise.race([
    sharp.output,
    pages[0].page.waitForFunction(() => window.moved.has("Sharp"), null, { timeout: 0 }),
  ]);
  const bots = server.bots("--players", `${BOTS}`, "--seconds", "8", "--json");
  await Promise.all(pages.map(({ page }) => page.keyboard.down("d")));

  const summary = JSON.parse(await bots.output);
  assert.ok(summary.passed);
  const fromEachOther = (BOTS - 1) * summary.moves_per_second;
  assert.ok(summary.updates_per_second > 1.1 * fromEachOther, "the bots heard the other clients move too");
  const sawOnTcp = (await sharp.output).match(/(?<=^saw ).*/gm).sort();
  const botNames = sawOnTcp.filter((name) => !["Ada", "Bob"].includes(name));
  assert.deepEqual([botNames.length, sawOnTcp.length], [BOTS, BOTS + 2]);
  assert.deepEqual((await movedOn(pages[0])).sort(), ["Bob", "Sharp", ...botNames].sort());
  assert.deepEqual((await movedOn(pages[1])).sort(), ["Ada", "Sharp", ...botNames].sort());
});
