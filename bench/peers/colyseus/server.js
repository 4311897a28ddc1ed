// usage: node server.js PLAYERS SIDE_CM
import process from "node:process";
import { Room, Server } from "@colyseus/core";
import { Encoder, StateView, schema, t } from "@colyseus/schema";
import { WebSocketTransport } from "@colyseus/ws-transport";
import { reportOnRequest, say } from "./control.js";

const [capacity, side] = process.argv.slice(2).map(Number);
const TICK_MS = 50;
const TICKS_PER_LOOK = 4;
const ENTER = 5000;
const LEAVE = 5500;
const COLUMNS = Math.floor(side / ENTER) + 1;

Encoder.BUFFER_SIZE = 4 * 1024 * 1024;

// x and z (16-bit centimetres) always change together, and one field encodes smaller than two.
const Pose = schema({ xz: t.int32(), yaw: t.uint16() }, "Pose");
const ZoneState = schema({ players: t.map(Pose).view() }, "ZoneState");

const totals = { ticks: 0, poses: 0, players: 0, pairs: 0 };

class Zone extends Room {
  state = new ZoneState();
  autoDispose = false;
  players = [];
  cells = Array.from({ length: COLUMNS * COLUMNS }, () => []);
  stamp = 0;

  onCreate() {
    this.onMessageBytes(0, (client, bytes) => this.onPose(client, bytes));

    // patchRate's setInterval drifts below 20 Hz, so patch on fixed deadlines instead.
    this.patchRate = null;
    let deadline = performance.now();
    const loop = () => {
      this.updateViews();
      this.broadcastPatch();
      totals.ticks++;
      const now = performance.now();
      deadline = Math.max(deadline + TICK_MS, now - TICK_MS);
      setTimeout(loop, Math.max(0, deadline - now));
    };
    setTimeout(loop, TICK_MS);
  }

  onJoin(client) {
    client.view = new StateView();
  }

  onLeave() {
    totals.players--;
  }

  onPose(client, bytes) {
    const player = (client.userData ??= this.spawn(client.view));
    player.x = bytes[0] | (bytes[1] << 8);
    player.z = bytes[2] | (bytes[3] << 8);
    player.pose.xz = (player.x << 16) | player.z;
    player.pose.yaw = bytes[4] | (bytes[5] << 8);
    totals.poses++;
  }

  spawn(view) {
    const player = { x: 0, z: 0, stamp: 0, pose: new Pose(), view, seen: [] };
    this.state.players.set(this.players.length.toString(36), player.pose);
    this.players.push(player);
    totals.players++;
    return player;
  }

  /** A quarter of the players look around each tick: five times a second each. */
  updateViews() {
    const { cells, players } = this;
    for (const cell of cells) cell.length = 0;
    for (const p of players) cells[column(p.z) * COLUMNS + column(p.x)].push(p);
    for (let i = totals.ticks % TICKS_PER_LOOK; i < players.length; i += TICKS_PER_LOOK) {
      this.look(players[i]);
    }
  }

  look(me) {
    const { seen, view } = me;
    const stamp = (me.stamp = ++this.stamp);
    totals.pairs -= seen.length;

    let kept = 0;
    for (const other of seen) {
      if (within(me, other, LEAVE)) {
        other.stamp = stamp;
        seen[kept++] = other;
      } else {
        view.remove(other.pose);
      }
    }
    seen.length = kept;

    const cx = column(me.x);
    const cz = column(me.z);
    for (let z = Math.max(cz - 1, 0); z <= Math.min(cz + 1, COLUMNS - 1); z++) {
      for (let x = Math.max(cx - 1, 0); x <= Math.min(cx + 1, COLUMNS - 1); x++) {
        for (const other of this.cells[z * COLUMNS + x]) {
          if (other.stamp !== stamp && within(me, other, ENTER)) {
            seen.push(other);
            view.add(other.pose);
          }
        }
      }
    }
    totals.pairs += seen.length;
  }
}

const column = (cm) => (cm / ENTER) | 0;
const within = (a, b, range) => (a.x - b.x) * (a.x - b.x) + (a.z - b.z) * (a.z - b.z) <= range * range;

const transport = new WebSocketTransport({ pingInterval: 0 });
const server = new Server({ transport, greet: false, gracefullyShutdown: false });
server.define("zone", Zone);
await server.listen(0, "127.0.0.1", capacity);
say({ port: transport.server.address().port });
reportOnRequest(totals);
