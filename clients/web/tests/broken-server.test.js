import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { WebSocket, WebSocketServer } from "ws";
import { ServerMessage } from "../src/generated/sightgrid_pb.js";
import { Client } from "../src/index.js";
import { Script, ZONE } from "./support/scripted.js";

const BOB = { id: 2, slot: 1 };
const update = (fields) => ({ update: { tick: 9, ...fields } });

test("each breach of the protocol ends the connection with its cause", async () => {
  const many = (length, make) => Array.from({ length }, (_, at) => make(at));
  for (const [message, cause] of [
    [update({ tick: 1 }), /tick 1 came twice/],
    [update({ leaveSight: [5] }), /a leave for slot 5/],
    [update({ leaveSight: [0] }), /own slot/],
    [update({ enterSight: [{ id: 3, slot: 1 }] }), /slot 1, which is in use/],
    [update({ enterSight: [{ id: 3, slot: 2 ** 32 - 1 }] }), /too high/],
    [update({ enterSight: [{ id: 2, slot: 2 }] }), /entity 2 entered twice/],
    [update({ enterSight: [{ id: 2n ** 53n, slot: 2 }] }), /has the id/],
    [update({ enterSight: many(200_000, () => ({})) }), /more objects/],
    [update({ moves: { dslot: [-1] } }), /a move for slot -1/],
    [update({ moves: { dslot: [1], dx: [1, 2] } }), /a column of moves/],
    [update({ moves: { dslot: many(200_000, () => 0) } }), /200000 moves/],
    [update({ changes: [{ slot: 1 }] }), /without its component/],
    [update({ changes: [{ slot: 7, component: {} }] }), /a component change for slot 7/],
    [update({ changes: many(2000, (type) => ({ component: { type } })) }), /more than 1024 components/],
    [update({ events: [{}] }), /without its message/],
    [{ joined: {} }, /a zone is missing/],
    [{ transfer: { zone: { ...ZONE, stepsPerTurn: 0 } } }, /no size for its steps/],
    [{ pong: { clientTimeMs: 2n ** 63n } }, /ping that was not sent/],
    [{ requestId: 1, done: {} }, /reply to a ping request/],
  ]) {
    const script = await Script.joined();
    script.update({ enterSight: [BOB] });
    const waiting = script.client.ping();
    script.say(message);
    await assert.rejects(waiting, { kind: "protocol", message: cause });
    assert.deepEqual(
      [script.names.at(-1), script.socket.isClosed, script.client.others.size],
      ["disconnected", true, 0],
    );
  }
});

async function listen(t, server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  return `ws://127.0.0.1:${server.address().port}/ws`;
}

test("over a real socket, a broken server gives a clear error", async (t) => {
  const server = createServer();
  const [url, sockets] = [await listen(t, server), new WebSocketServer({ server })];
  const hugeFrameHeader = Buffer.from("827f0000000004000000", "hex");
  for (const [misbehave, kind, message] of [
    [(socket) => socket.send("hello"), "protocol", /it sent text/],
    [(socket) => socket.send(Buffer.from("12ffffffff07", "hex")), "protocol", /longer than the bytes that are left/],
    [(socket) => socket.send(ServerMessage.encode(update({}))), "protocol", /an update outside a zone/],
    [(_, request) => request.socket.write(hugeFrameHeader), "io", /Max payload size exceeded/],
    [(socket) => socket.terminate(), "io", /the connection was lost/],
  ]) {
    sockets.once("connection", (socket, request) => socket.once("message", () => misbehave(socket, request)));
    const client = new Client({ WebSocket });
    await client.connect(url);
    await assert.rejects(client.login("Ada"), { kind, message });
  }
});

test("a server that is mute, is not a WebSocket or is not there gives a clear error", async (t) => {
  const server = createServer((request, response) => request.url.endsWith("?mute") || response.writeHead(404).end());
  const [url, client] = [await listen(t, server), new Client({ WebSocket })];
  await assert.rejects(client.connect(`${url}?mute`, { timeoutMs: 100 }), { kind: "timedOut" });
  await assert.rejects(client.connect(url), { kind: "io", message: /cannot connect to ws:.* 404/ });
  server.close();
  await assert.rejects(client.connect(url), { kind: "io", message: /cannot connect to ws:.*ECONNREFUSED/ });
});

test("a socket of the ws package names its user agent", async (t) => {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  t.after(() => server.close());
  await once(server, "listening");
  const client = new Client({ WebSocket });
  const [[, request]] = await Promise.all([
    once(server, "connection"),
    client.connect(`ws://127.0.0.1:${server.address().port}/ws`),
  ]);
  client.close();
  assert.equal(request.headers["user-agent"], "sightgrid-js");
});
