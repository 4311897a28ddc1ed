/** @import { Pen } from "../shared/pen.js" */

const MOST_EFFECTS = 300;

/** Drawings that last a moment. A hidden tab draws none, so the oldest also make way for new ones. */
export class Effects {
  /** @type {{ startedAt: number, ms: number, draw: (pen: Pen, progress: number) => void }[]} */
  #running = [];

  /** @param {number} ms @param {(pen: Pen, progress: number) => void} draw Progress runs from 0 to 1. */
  add(ms, draw) {
    if (this.#running.push({ startedAt: performance.now(), ms, draw }) > MOST_EFFECTS) this.#running.shift();
  }

  clear() {
    this.#running = [];
  }

  /** @param {Pen} pen */
  draw(pen) {
    const now = performance.now();
    this.#running = this.#running.filter(({ startedAt, ms }) => now - startedAt < ms);
    for (const { startedAt, ms, draw } of this.#running) draw(pen, (now - startedAt) / ms);
  }
}
