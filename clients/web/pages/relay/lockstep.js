import { Point } from "../generated/board_pb.js";
import { Started, Tick } from "../generated/relay_pb.js";
import { Board } from "./board.js";

/** Every page drops the same ones, so they stay in step. */
const MOST_POINTS_PER_STEP = 4096;

/** Runs a board on a relay room's events. It needs no page, so a Node client can play too. */
export class Lockstep {
  /** Only for one who has heard everything since play began. It stays after play. @type {Board | undefined} */
  board;
  step = 0;
  /** @type {[player: number, point: Point][]} */
  #waiting = [];

  /** @param {import("../../src/api.js").Client} client @param {() => void} changed Called after each step, too. */
  constructor(client, changed) {
    /** @param {Board | undefined} board */
    const restart = (board) => {
      [this.board, this.step, this.#waiting] = [board, 0, []];
      changed();
    };
    // A player can emit any message, these two included. Only the rules send as 0.
    client.onEvent(Started, ({ seed, intervalMs }, { senderId }) => senderId || restart(new Board(seed, intervalMs)));
    client.onEvent(Tick, (_, { senderId }) => {
      if (senderId || !this.board) return;
      for (const [player, point] of this.#waiting.splice(0)) this.board.apply(player, point);
      this.board.step();
      this.step++;
      changed();
    });
    client.onEvent(Point, (point, { senderId }) => {
      if (this.board && this.#waiting.length < MOST_POINTS_PER_STEP) this.#waiting.push([senderId, point]);
    });
    client.on("resumed", ({ eventsLost }) => eventsLost && restart(undefined));
    client.on("left", () => restart(undefined));
  }
}
