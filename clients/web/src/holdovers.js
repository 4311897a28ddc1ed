/** @import { Held } from "./held.js" */

const QUIET_MS = 1000;
const QUIET_TICKS = 3;
/** Strangers may never stop entering, so they prolong the wait only this many times over. */
const MOST_SPELLS = 5;

/**
 * The entities from before a resume that the server has not sent again. The bandwidth cap can spread a view over many
 * updates, and nothing marks its end but a quiet spell. Times are the server's own, so a stalled link is not quiet.
 */
export class Holdovers {
  /** @type {Map<number, Held>} */
  #byId = new Map();
  #quietMs;
  #claimedAt;
  #enteredAt;

  /** @param {Held[]} helds @param {number} time @param {number} tickRate */
  constructor(helds, time, tickRate) {
    for (const held of helds) this.#byId.set(held.entity.id, held);
    this.#quietMs = Math.max(QUIET_MS, (1000 * QUIET_TICKS) / (tickRate || Infinity));
    this.#claimedAt = this.#enteredAt = time;
  }

  get all() {
    return [...this.#byId.values()];
  }

  /** Notes an enter, and returns the entity if it was here before. @param {number} id @param {number} time */
  claim(id, time) {
    const held = this.#byId.get(id);
    this.#enteredAt = time;
    if (this.#byId.delete(id)) this.#claimedAt = time;
    return held;
  }

  /** @param {number} time */
  isQuiet(time) {
    return time >= Math.min(this.#enteredAt + this.#quietMs, this.#claimedAt + MOST_SPELLS * this.#quietMs);
  }
}
