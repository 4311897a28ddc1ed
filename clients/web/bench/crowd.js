// Replays a capture through the real client, and prints how long a second of it takes to decode and to draw.
// A capture holds ServerMessages as they come on TCP, each after its length as a varint, from LoggedIn on.
import { readFileSync } from "node:fs";
import { Reader } from "../src/generated/protobuf/reader.js";
import { ServerMessage } from "../src/generated/sightgrid_pb.js";
import { Client } from "../src/index.js";

const FRAME_MS = 1000 / 60;
const PASSES = 3;

/** Returns a capture's messages, without those that answer the captured client's pings and other requests. */
function readCapture(path) {
  const reader = new Reader(readFileSync(path), Infinity);
  const messages = [];
  while (reader.at < reader.end) {
    const length = reader.varint();
    // A capture may stop in the middle of a message.
    if (length > reader.end - reader.at) break;
    const { buffer } = new Uint8Array(reader.bytes.subarray(reader.take(length), reader.at));
    const { joined, update, viewComplete, correction } = ServerMessage.decode(buffer);
    if (joined || update || viewComplete || correction) messages.push({ buffer, endsFirstView: Boolean(viewComplete) });
  }
  const firstViewLength = messages.findIndex(({ endsFirstView }) => endsFirstView) + 1;
  if (firstViewLength === 0 || firstViewLength === messages.length) {
    throw new Error(`${path} has no ViewComplete, or nothing after it`);
  }
  const buffers = messages.map(({ buffer }) => buffer);
  return { firstView: buffers.slice(0, firstViewLength), steady: buffers.slice(firstViewLength) };
}

/** Returns a client, and a function that gives it a message. Its clock stands still, so it keeps the updates' time. */
async function connect() {
  let socket;
  class WebSocket {
    constructor() {
      socket = this;
    }
    send() {}
    close() {}
  }
  const clock = { now: 0 };
  const client = new Client({ WebSocket, autoPoll: false, clock: () => clock.now });
  client.on("disconnected", (error) => {
    throw error;
  });
  const opening = client.connect("ws://capture/ws");
  socket.onopen();
  await opening;
  return { client, clock, receive: (data) => socket.onmessage({ data }) };
}

function timed(work) {
  const start = performance.now();
  work();
  return performance.now() - start;
}

/** Returns each message's zone time, which a packed update tells only to a client that has had all before it. */
async function zoneTimes({ firstView, steady }) {
  const { client, receive } = await connect();
  firstView.forEach(receive);
  const start = client.zoneTimeMs;
  return steady.map((data) => {
    receive(data);
    return client.zoneTimeMs - start;
  });
}

/** Replays a capture. With `times` it also reads every entity's pose in every frame, as a game would. */
async function replay({ firstView, steady }, times) {
  const { client, clock, receive } = await connect();
  const counts = { entityMoved: 0, entityEntered: 0, entityLeft: 0 };
  const firstViewMs = timed(() => firstView.forEach(receive));
  const entities = client.others.size;
  const start = client.zoneTimeMs;
  for (const name of Object.keys(counts)) client.on(name, () => counts[name]++);
  let decodeMs = 0;
  let drawMs = 0;
  for (const [at, data] of steady.entries()) {
    while (times && clock.now < times[at]) {
      clock.now += FRAME_MS;
      drawMs += timed(() => client.others.forEach((entity) => entity.pose));
    }
    decodeMs += timed(() => receive(data));
  }
  return { entities, firstViewMs, seconds: (client.zoneTimeMs - start) / 1000, decodeMs, drawMs, counts };
}

if (process.argv.length !== 3) {
  console.error("usage: node clients/web/bench/crowd.js CAPTURE");
  process.exit(2);
}
const capture = readCapture(process.argv[2]);
for (let pass = 1; pass <= PASSES; pass++) {
  const { entities, firstViewMs, seconds, decodeMs, counts } = await replay(capture);
  if (pass === 1) {
    const rates = Object.entries(counts).map(([name, count]) => `${Math.round(count / seconds)} ${name}`);
    console.log(`${entities} entities, then ${seconds.toFixed(1)} s with ${rates.join(", ")} a second`);
  }
  const perSecond = (decodeMs / seconds).toFixed(1);
  console.log(`pass ${pass}: the first view takes ${firstViewMs.toFixed(0)} ms, and each second ${perSecond} ms`);
}
const { seconds, drawMs } = await replay(capture, await zoneTimes(capture));
console.log(`reading every entity's pose takes ${((drawMs / seconds / 1000) * FRAME_MS).toFixed(2)} ms a frame`);
