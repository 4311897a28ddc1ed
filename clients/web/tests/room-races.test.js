// Orders of messages that a real server brings about only by chance, against a scripted one.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as settle } from "node:timers/promises";
import { AVATAR, Script, ZONE, typed } from "./support/scripted.js";
import { generate } from "./support/tools.js";

const { Say, Hat } = await generate("game").load("game");
const seat = (id) => ({ zone: { ...ZONE, id }, room: { id } });
const room = (info, startedAtMs) => ({ info, members: [{ number: 1, name: "Ada" }], ownNumber: 1, startedAtMs });
const requests = ({ socket }) =>
  socket.sent.flatMap(({ requestId, ...body }) => (requestId ? Object.keys(body).find((key) => body[key]) : []));
const outcome = (promise) =>
  promise.then(
    ({ zone }) => zone.id,
    (error) => error.code || error.kind,
  );

test("the wait for a match has no timeout, but its request has, and is then taken back", async () => {
  const script = await Script.loggedIn();
  const pass = (ms) => script.play(ms, 100, () => script.say({ pong: {} }));
  const waiting = outcome(script.client.quickMatch());
  script.answer({ done: {} });
  pass(600_000);
  script.say({ matched: seat("a") });
  assert.equal(await waiting, "a");

  const unanswered = outcome(script.client.quickMatch());
  pass(11_000);
  assert.deepEqual([await unanswered, requests(script).at(-1)], ["timedOut", "cancelMatch"]);
});

test("the end of the session ends the wait, and a signal that is already aborted sends nothing", async () => {
  const script = await Script.loggedIn();
  assert.equal(await outcome(script.client.quickMatch({ signal: AbortSignal.abort() })), "cancelled");
  assert.deepEqual(requests(script), ["login"]);
  const waiting = outcome(script.client.quickMatch());
  script.answer({ done: {} });
  script.say({ disconnect: { reason: 10 } });
  assert.equal(await waiting, "SHUTTING_DOWN");
  assert.equal(await outcome(script.client.quickMatch()), "SHUTTING_DOWN");
});

test("a match that crossed a cancel, or is repeated, does not end the next wait", async () => {
  const script = await Script.loggedIn();
  const controller = new AbortController();
  const outcomes = [script.client.quickMatch(), script.client.quickMatch({ signal: controller.signal })].map(outcome);
  script.say({ requestId: 2, done: {} });
  script.say({ matched: seat("crossed") });
  for (const requestId of [3, 4]) script.say({ requestId, done: {} });
  script.say({ matched: seat("a") });

  script.redial();
  outcomes.push(outcome(script.client.quickMatch()));
  controller.abort();
  script.welcome({ lastRequestId: 4 });
  script.say({ matched: seat("a") });
  script.say({ matched: seat("b") });
  assert.deepEqual([await Promise.all(outcomes), requests(script)], [["cancelled", "a", "b"], ["quickMatch"]]);
});

test("a match that a resume repeats is heard, though the cancel before it has yet to be told", async () => {
  const script = await Script.playing();
  const outcomes = [script.client.quickMatch(), script.client.quickMatch()].map(outcome);
  script.redial();
  script.welcome({ lastRequestId: 4, replies: [2, 3, 4].map((requestId) => ({ requestId, done: {} })) });
  script.say({ matched: seat("a") });
  script.say({ joined: { zone: ZONE, avatar: AVATAR } });
  assert.deepEqual([await Promise.all(outcomes), requests(script)], [["cancelled", "a"], []]);
});

test("a quick match whose refusal was lost is asked again", async () => {
  const script = await Script.loggedIn();
  const waiting = outcome(script.client.quickMatch());
  script.redial();
  script.welcome({ lastRequestId: 2 });
  for (const reply of [{ roomList: {} }, { error: { code: 10 } }]) {
    await settle();
    script.answer(reply);
  }
  assert.deepEqual([await waiting, requests(script)], ["FULL", ["listRooms", "quickMatch"]]);
});

test("an update's room is there for its events, and a play time of zero is not absent", async () => {
  const script = await Script.joined({}, { room: room({}) });
  const [{ client }, heard] = [script, []];
  client.on("roomChanged", ({ playing }) => heard.push(playing));
  client.onEvent(Say, (_, { playTimeMs }) => heard.push([client.room.playing, playTimeMs]));
  script.time = 500;
  script.update({ room: room({ playing: true }, 500), events: [{ message: typed(Say, {}), playTimeMs: 0 }] });
  script.time = 750;
  assert.deepEqual([heard, client.room.playTimeMs], [[true, [true, 0]], 250]);

  script.update({ room: { info: {}, ownNumber: 9 } });
  assert.equal(script.heard.at(-1)[1].kind, "protocol");
});

test("a spectator's own components are the zone's", async () => {
  const script = await Script.joined({}, {});
  const sizes = [];
  script.client.onZoneComponent(Hat, (hat) => sizes.push([hat?.size, script.client.zone.get(Hat)?.size]));
  for (const removed of [false, true]) {
    script.update({ changes: [{ ofZone: true, component: typed(Hat, { size: 3 }), removed }] });
  }
  assert.deepEqual(sizes, [
    [3, 3],
    [undefined, undefined],
  ]);
});

test("a join's password and message are sent, and again if its reply is lost", async () => {
  const script = await Script.loggedIn();
  await assert.rejects(script.client.join("cave", { message: { size: 3 } }), /\[Type, fields\]/);
  await assert.rejects(script.client.setReady(), TypeError);
  const joining = script.client.join("cave", { password: "psst", message: [Hat, { size: 3 }] });
  const { join } = script.socket.sent.at(-1);
  assert.deepEqual([join.password, Hat.decode(join.message.payload).size], ["psst", 3]);
  script.redial();
  script.welcome({ lastRequestId: 2, left: {} });
  assert.deepEqual(script.socket.sent.at(-1).join, join);
  script.answer({ error: { code: 6 } });
  await assert.rejects(joining, { code: "BAD_CREDENTIALS" });
});

test("a lost join is not repeated by one who has been sent away since", async () => {
  const script = await Script.loggedIn();
  const joining = script.client.join("cave");
  script.redial();
  const replies = [{ requestId: 2, joined: { zone: { ...ZONE, id: "cave" }, avatar: AVATAR } }];
  script.welcome({ lastRequestId: 2, left: { cause: 1 }, replies });
  await joining;
  assert.deepEqual([script.socket.sent.length, script.names], [1, ["reconnecting", "joined", "left", "resumed"]]);
});

test("a join that a transfer answers fails, and the transfer is announced", async () => {
  const script = await Script.loggedIn();
  const joining = script.client.join();
  script.answer({ transfer: { zone: ZONE } });
  await assert.rejects(joining, { kind: "refused", code: "NOT_FOUND" });
  assert.deepEqual(script.names, ["transferred"]);
});

test("a room that closes in the middle of a resume is left, with its cause", async () => {
  const script = await Script.loggedIn();
  script.say({ joined: { zone: ZONE, avatar: AVATAR, room: room({}) } });
  script.redial();
  script.welcome();
  script.say({ left: { cause: 2, detail: "Over" } });
  script.say({ transfer: { zone: { ...ZONE, id: "town" } } });
  assert.deepEqual(script.names, ["joined", "reconnecting", "left", "resumed", "transferred"]);
  assert.deepEqual([script.heard[2][2], script.client.room], [{ cause: "CLOSED", detail: "Over" }, undefined]);
});
