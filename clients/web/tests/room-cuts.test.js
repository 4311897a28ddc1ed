// Rooms on the real server, through a proxy that cuts Bob's links.
import assert from "node:assert/strict";
import { test } from "node:test";
import { proxy } from "./support/proxy.js";
import { ROOMS, record, serve } from "./support/server.js";
import { until } from "./support/tools.js";

const WISH = { template: "duel", size: 2 };
const statusOfBob = ({ room }) => room.members.find(({ name }) => name === "Bob")?.status;

async function meet(t) {
  const server = await serve(t, ROOMS);
  const link = await proxy(t, server);
  return { link, ada: await server.login("Ada"), bob: await server.login("Bob", link.url) };
}

/** In Ada's room, which has a password. */
async function pair(t) {
  const { link, ada, bob } = await meet(t);
  const { zone } = await ada.createRoom({ password: "psst" });
  for (const client of [ada, bob]) await client.join(zone.id, { password: "psst" });
  return { link, ada, bob };
}

test("a wait for a match outlasts a cut", async (t) => {
  const { link, ada, bob } = await meet(t);
  const [waiting, resumes] = [bob.quickMatch(WISH), record(bob, "resumed")];
  await bob.listRooms();
  link.sever();
  const other = ada.quickMatch(WISH);
  await ada.listRooms();
  link.mend();
  assert.deepEqual([(await waiting).zone.id, resumes.length], [(await other).zone.id, 1]);
});

for (const place of ["outside a zone", "in a zone"]) {
  test(`a match that a dying link lost is heard after the resume, ${place}`, async (t) => {
    const { link, ada, bob } = await meet(t);
    if (place === "in a zone") await bob.join("yard");
    const waiting = bob.quickMatch(WISH);
    await bob.listRooms();
    link.isMute = true;
    const { zone } = await ada.quickMatch(WISH);
    link.mend().cut();
    assert.equal((await waiting).zone.id, zone.id);
    if (bob.zone) await bob.leave();
    assert.equal((await bob.join(zone.id)).id, zone.id);
  });
}

test("a match whose every reply is cut off is heard, and not asked for twice", async (t) => {
  const { link, ada, bob } = await meet(t);
  link.isMute = true;
  const [waiting, { zone }] = [bob.quickMatch(WISH), await ada.quickMatch(WISH)];
  link.mend().cut();
  assert.equal((await waiting).zone.id, zone.id);
  await bob.listRooms();

  // Were Bob waiting again, this would match him at once, and his seat would move.
  const again = assert.rejects(ada.quickMatch(WISH), { kind: "cancelled" });
  await ada.listRooms();
  assert.equal((await bob.join(zone.id)).id, zone.id);
  await Promise.all([ada.cancelMatch(), again]);
});

test("a member is away during an outage, and comes back to the room as it is now", async (t) => {
  const { link, ada, bob } = await pair(t);
  const [{ number }, lefts] = [bob.room.own, record(bob, "left")];
  link.sever();
  await until(() => statusOfBob(ada) === "AWAY");
  await ada.editRoom({ title: "New", password: "another" });
  const readying = bob.setReady(true);
  link.mend();
  await readying;
  await until(() => statusOfBob(ada) === "PRESENT");
  assert.deepEqual([bob.room.title, bob.room.own.number, bob.room.own.ready, lefts], ["New", number, true, []]);
});

test("one who is kicked during an outage is told after it, and does not rejoin", async (t) => {
  const { link, ada, bob } = await pair(t);
  const [lefts, resumes, ...mishaps] = ["left", "resumed", "joined", "transferred", "warned"].map((it) =>
    record(bob, it),
  );
  link.sever();
  await until(() => statusOfBob(ada) === "AWAY");
  await ada.kickMember(bob.room.own.number, "Gone too long");
  link.mend();
  await until(() => resumes.length === 1);
  link.cut();
  await until(() => resumes.length === 2);
  await bob.ping();
  assert.deepEqual(
    lefts.map(([, why]) => why),
    [{ cause: "DISMISSED", detail: "Gone too long" }],
  );
  assert.deepEqual([bob.zone, bob.room, mishaps.flat()], [undefined, undefined, []]);
  assert.equal((await bob.join("yard")).id, "yard");
});

test("a join with a password gets its answer, though the first was cut off", async (t) => {
  const { link, ada, bob } = await meet(t);
  const { zone } = await ada.createRoom({ password: "psst" });
  await ada.join(zone.id);
  const transfers = record(bob, "transferred");
  link.isMute = true;
  const joining = bob.join(zone.id, { password: "psst" });
  await until(() => statusOfBob(ada) === "PRESENT");
  link.mend().cut();
  assert.deepEqual([(await joining).id, bob.room.members.length, transfers], [zone.id, 2, []]);
});

test("one who has left a room is not sent anywhere by a resume", async (t) => {
  const { link, bob } = await pair(t);
  await bob.leave();
  const [resumes, ...mishaps] = ["resumed", "joined", "left", "transferred"].map((name) => record(bob, name));
  link.cut();
  await until(() => resumes.length);
  await bob.ping();
  assert.deepEqual([bob.zone, mishaps.flat()], [undefined, []]);
});
