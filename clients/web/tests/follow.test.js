// Transfers to another node, against scripted nodes.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as settle } from "node:timers/promises";
import { AVATAR, CAVE, Script, ZONE, outcome, outline } from "./support/scripted.js";
import { generate } from "./support/tools.js";

const { Say } = await generate("game").load("game");
const SOUTH = "ws://south/ws";
const away = (more) => ({ transfer: { zone: CAVE, address: SOUTH, token: Uint8Array.of(77), ...more } });
const JOINED = { joined: { zone: CAVE, avatar: AVATAR } };

function arrive(script, loggedIn) {
  script.socket.onopen();
  script.welcome({ zone: CAVE, ...loggedIn });
}

test("a join is followed from node to node, whether or not the login can resume", async () => {
  for (const resume of [true, false]) {
    const script = await Script.loggedIn({ resume, gameVersion: "7", password: "secret" });
    const joining = script.client.join("cave", { password: "door", message: [Say, { text: "red" }] });
    const [first, { join }] = [script.socket, script.socket.sent[1]];
    script.answer(away());
    const emitting = script.client.emit(Say, {});
    arrive(script, { lastRequestId: 2, left: { cause: 1 } });
    const [{ login }] = script.socket.sent;
    assert.deepEqual(
      [first.isClosed, script.socket.url, [...login.token], login.resumable, login.gameVersion, login.password],
      [true, SOUTH, [77], resume, "7", undefined],
    );
    script.say({ requestId: 2, ...away({ address: "ws://east/ws" }) });
    arrive(script, { zone: ZONE });
    assert.deepEqual(script.socket.sent[1].join, join);
    script.say({ requestId: 2, ...JOINED });
    script.answer({ done: {} });
    assert.deepEqual([(await joining).id, await emitting, script.names], ["cave", undefined, ["joined"]]);
    script.socket.onclose({});
    assert.equal(script.names.at(-1), resume ? "reconnecting" : "disconnected");
  }
});

test("a join gives up after eight hops, and the session goes on", async () => {
  const script = await Script.loggedIn();
  const joining = script.client.join("cave");
  for (let hop = 0; hop < 9; hop++) {
    script.answer(away());
    arrive(script);
  }
  await assert.rejects(joining, { code: "UNAVAILABLE", message: /8 hops/ });
  assert.deepEqual([script.sockets.length, outline(script.socket), script.names], [10, ["login 0"], []]);
});

test("an unasked transfer looks local: the zone's requests fail, and the lobby's go again", async () => {
  const script = await Script.playing();
  const { client } = script;
  const voided = [client.emit(Say, {}), client.setReady(true), client.leave()].map(outcome);
  const listing = client.listRooms();
  client.on("transferred", () => voided.push(outcome(client.join())));
  script.say(away());
  assert.deepEqual([script.names, Object.keys(script.heard[1][1])], [["left", "transferred"], ["zone"]]);
  arrive(script, { lastRequestId: 5 });
  assert.deepEqual(outline(script.socket), ["login 0", "listRooms 5", "join 6"]);
  script.answer(JOINED);
  script.say({ requestId: 5, roomList: { total: 3 } });
  assert.deepEqual(await Promise.all(voided), ["NOT_IN_ZONE", "NOT_IN_ZONE", "NOT_IN_ZONE", "done"]);
  assert.deepEqual([(await listing).total, script.names], [3, ["left", "transferred", "joined"]]);
});

test("an unasked transfer that crosses a join asks for no second one", async () => {
  const script = await Script.playing();
  const outcomes = [script.client.leave(), script.client.join("cave")].map(outcome);
  script.say(away({ zone: ZONE }));
  arrive(script, { zone: ZONE });
  script.answer(JOINED);
  assert.deepEqual([...(await Promise.all(outcomes)), ...script.names], ["NOT_IN_ZONE", "done", "left", "joined"]);
});

test("a game that is slow to load is not joined for, and hears if the zone is another after all", async () => {
  for (const [zone, names] of [
    [CAVE, ["left", "transferred"]],
    [ZONE, ["left", "transferred", "transferred"]],
  ]) {
    const script = await Script.playing();
    script.say(away());
    arrive(script, { zone });
    assert.deepEqual([outline(script.socket), script.names], [["login 0"], names]);
  }
});

test("the game sees nothing when only the connection moves, and its quick match goes on", async () => {
  const script = await Script.loggedIn();
  const matching = script.client.quickMatch({ size: 2 });
  script.answer({ done: {} });
  await settle();
  script.say(away({ zone: undefined, onlyConnection: true }));
  arrive(script);
  script.answer({ roomList: {} });
  await settle();
  assert.deepEqual([outline(script.socket), script.names], [["login 0", "listRooms 3", "quickMatch 4"], []]);
  script.say({ matched: { zone: CAVE, room: { id: "cave" } } });
  assert.equal((await matching).zone.id, "cave");
});

test("a resume that another node sends on keeps its view, its place in the events and its requests", async () => {
  const script = await Script.playing();
  script.update({ events: [{ message: { type: 1 }, sequence: 9 }] });
  outcome(script.client.emit(Say, {}));
  script.redial();
  script.welcome({ lastRequestId: 1 });
  script.say(away({ zone: ZONE }));
  arrive(script, { zone: ZONE });
  script.say({ joined: { zone: ZONE, avatar: AVATAR, zoneTimeMs: script.time } });
  assert.deepEqual(
    [outline(script.socket), script.socket.sent[1].join.afterSequence, script.names],
    [["login 0", "join 0", "emit 2"], 9n, ["reconnecting", "resumed"]],
  );
});

test("an address that does not answer is given up for one that is known", async () => {
  const script = await Script.loggedIn({ resume: false });
  const joining = script.client.join("cave");
  script.answer(away());
  script.play(3100, 50);
  script.pickUp();
  assert.deepEqual([script.socket.url, [...script.socket.sent[0].login.token]], ["ws://scripted/ws", [77]]);
  script.welcome({ resumed: false });
  script.answer(JOINED);
  assert.deepEqual([(await joining).id, script.names], ["cave", ["reconnecting", "resumed", "joined"]]);
});

test("a transfer that cannot be followed safely ends the session", async () => {
  for (const [url, transfer, message] of [
    [undefined, { address: "tcp://south:7777" }, /not a WebSocket URL/],
    [undefined, { token: undefined }, /without a login or a token/],
    ["wss://north/ws", {}, /has no TLS/],
  ]) {
    const script = await Script.playing(url);
    script.say(away(transfer));
    assert.deepEqual([script.sockets.length, script.names.at(-1)], [1, "disconnected"]);
    assert.match(script.heard.at(-1)[1].message, message);
  }
});

test("close() in the middle of a hop ends it", async () => {
  const script = await Script.playing();
  script.client.on("transferred", () => script.client.close());
  script.say(away());
  script.play(10_000, 100);
  assert.deepEqual([script.sockets.map((it) => it.isClosed), script.names.at(-1)], [[true, true], "disconnected"]);
});
