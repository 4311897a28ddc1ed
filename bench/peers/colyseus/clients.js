// usage: node clients.js PLAYERS SIDE_CM PORT OBSERVERS
import { Buffer } from "node:buffer";
import { once } from "node:events";
import process from "node:process";
import { Client, Protocol } from "@colyseus/sdk";
import WebSocket from "ws";
import { reportOnRequest, say } from "./control.js";

const [count, side, port, observers] = process.argv.slice(2).map(Number);
const host = `127.0.0.1:${port}`;
const POSE_MS = 100;
const STRIDE = 50; // centimetres per pose: 5 m/s
const REACH = Math.min(5000, side);

const totals = { updates: 0, bytes: 0, all_bytes: 0 };

/** Random nearby waypoints, mirrored at the edges so that density stays even. The replicon driver walks the same paths. */
class Walker {
  constructor(index) {
    this.seed = Math.imul(index + 1, 0x632be5ab);
    this.x = this.toX = this.draw() * side;
    this.z = this.toZ = this.draw() * side;
  }

  draw() {
    let h = (this.seed = (this.seed + 0x9e3779b9) | 0);
    h = Math.imul(h ^ (h >>> 16), 0x85ebca6b);
    h = Math.imul(h ^ (h >>> 13), 0xc2b2ae35);
    return ((h ^ (h >>> 16)) >>> 0) / 2 ** 32;
  }

  near(at) {
    return side - Math.abs(side - Math.abs(at + (2 * this.draw() - 1) * REACH));
  }

  step() {
    while (Math.hypot(this.toX - this.x, this.toZ - this.z) < STRIDE) {
      [this.toX, this.toZ] = [this.near(this.x), this.near(this.z)];
    }
    const yaw = Math.atan2(this.toX - this.x, this.toZ - this.z);
    this.x += STRIDE * Math.sin(yaw);
    this.z += STRIDE * Math.cos(yaw);
    const pose = Buffer.allocUnsafe(6);
    pose.writeUInt16LE(Math.round(this.x), 0);
    pose.writeUInt16LE(Math.round(this.z), 2);
    pose.writeUInt16LE(Math.trunc((yaw / Math.PI) * 32768) & 0xffff, 4);
    return pose;
  }
}

/** The real SDK: decodes every patch and counts the positions that are new to it. */
async function joinObserver() {
  const room = await new Client(`http://${host}`).joinOrCreate("zone");
  room.connection.transport.ws.addEventListener("message", ({ data }) => {
    totals.bytes += data.byteLength;
    totals.all_bytes += data.byteLength;
  });
  const last = new WeakMap();
  room.onStateChange((state) =>
    state.players?.forEach((pose) => {
      if (last.get(pose) !== pose.xz) totals.updates++;
      last.set(pose, pose.xz);
    }),
  );
  return (pose) => room.sendBytes(0, pose);
}

/** Joins in the same way, then drops what it receives. */
async function joinDrain() {
  const reply = await fetch(`http://${host}/matchmake/join/zone`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: "{}",
  });
  const seat = await reply.json();
  const socket = new WebSocket(`ws://${host}/${seat.processId}/${seat.roomId}?sessionId=${seat.sessionId}`);
  await once(socket, "message");
  socket.on("message", (data) => (totals.all_bytes += data.length));
  socket.send(Buffer.of(Protocol.JOIN_ROOM));
  const header = Buffer.of(Protocol.ROOM_DATA_BYTES, 0);
  return (pose) => socket.send(Buffer.concat([header, pose]));
}

const players = [];
for (let i = 0; i < count; i++) {
  players.push({ walker: new Walker(i), send: await (i < observers ? joinObserver() : joinDrain()) });
}

const start = performance.now();
let sent = 0;
setInterval(() => {
  for (const due = ((performance.now() - start) / POSE_MS) * count; sent < due; sent++) {
    const { walker, send } = players[sent % count];
    send(walker.step());
  }
}, 1);
say({ ready: true });
reportOnRequest(totals);
