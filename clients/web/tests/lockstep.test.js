// The relay page's game, run by Node clients in a relay room.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Point } from "../pages/generated/board_pb.js";
import { Started, Tick } from "../pages/generated/relay_pb.js";
import { Board, COLUMNS, FINE, ROWS } from "../pages/relay/board.js";
import { Lockstep } from "../pages/relay/lockstep.js";
import { proxy } from "./support/proxy.js";
import { ROOMS, record, serve } from "./support/server.js";
import { Script, typed } from "./support/scripted.js";
import { dice, until } from "./support/tools.js";

/** `hashes` has the board's after each step. */
function follow(client) {
  const hashes = [];
  const lockstep = new Lockstep(client, () => (hashes[lockstep.step] = lockstep.board?.hash));
  return { lockstep, hashes };
}

test("clients in lockstep have the same state at every step, through cuts", async (t) => {
  const server = await serve(t, ROOMS);
  const [link, roll] = [await proxy(t, server), dice(7)];
  const clients = [await server.login("Ada"), await server.login("Bob", link.url), await server.login("Cat")];
  const [[ada, bob], games] = [clients, clients.map(follow)];
  const { zone } = await ada.createRoom({ template: "relay" });
  for (const client of clients) await client.join(zone.id);
  await ada.startPlay();

  const [resumes, requests] = [record(bob, "resumed"), []];
  for (let round = 1; resumes.length < 5; round++) {
    assert.ok(round < 1000, "Bob does not resume");
    for (const client of clients) {
      const point = { x: roll(COLUMNS * FINE), y: roll(ROWS * FINE), down: roll(4) > 0 };
      requests.push(client.emit(Point, point).catch((error) => assert.equal(error.kind, "replyLost")));
    }
    if (round % 10 === 0) link.cut();
    await sleep(40);
  }
  await Promise.all(requests);
  await ada.finishPlay();
  await until(() => clients.every(({ room }) => !room.playing) && games[1].hashes.length === games[0].hashes.length);

  const [{ hashes, lockstep }] = games;
  for (const game of games) assert.deepEqual(game.hashes, hashes);
  assert.equal(new Set(hashes).size, hashes.length);
  for (const { avatar } of clients) assert.ok(lockstep.board.heldBy(avatar.id) > 0);
});

test("the hash tells apart seeds, painters and orders", () => {
  const hashAfter = (seed, ...players) => {
    const board = new Board(seed, 50);
    for (const player of players) for (const down of [true, false]) board.apply(player, { x: 0, y: 0, down });
    return board.hash;
  };
  const hashes = [hashAfter(1), hashAfter(2), hashAfter(1, 1, 2), hashAfter(1, 2, 1)];
  assert.deepEqual([new Set(hashes).size, hashAfter(1, 1, 2)], [4, hashes[2]]);
});

test("a star bursts for whoever touches it, and a point beyond the board lands on its edge", () => {
  const board = new Board(1, 50);
  const [{ column, row }] = board.stars;
  board.apply(1, { x: column * FINE, y: row * FINE, down: true });
  const dab = board.heldBy(1);
  for (let step = 0; step < 5; step++) board.step();
  assert.ok(board.heldBy(1) > 2 * dab && board.stars.length === 3);
  board.apply(2, { x: 2 ** 32 - 1, y: 2 ** 32 - 1, down: true });
  assert.equal(board.cells.at(-1), 2);
});

test("only the rules start and step the game, and one who missed events drops out", async () => {
  const script = await Script.playing();
  const { lockstep } = follow(script.client);
  const [started, tick] = [typed(Started, { seed: 1, intervalMs: 50 }), typed(Tick, { number: 1 })];
  script.update({ events: [0, 5].flatMap((sender) => [started, tick, tick].map((message) => ({ message, sender }))) });
  script.update({ events: [{ message: tick }] });
  assert.equal(lockstep.step, 3);
  script.resume({}, { eventsLost: true });
  assert.equal(lockstep.board, undefined);
});
