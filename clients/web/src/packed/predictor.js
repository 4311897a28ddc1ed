import { adapt, orderOf, unzigzag } from "./bits.js";

/** @import { BitReader } from "./bits.js" */

const AXES = 6;
const FIRST_ANGLE = 3;
/** After a pause of more than this many intervals, the last step says nothing about the next. */
const MAX_STRETCH = 4;
/** A turn of more than this share of a circle in one step is a flick, which is not expected to go on. */
const FLICK_SHARE = 16;
/** A move is expected this much before its interval is over, since ticks and clocks round to milliseconds. */
const EARLY_MS = 2;
/** It is expected later by as much as the last one was old when it was sent, up to this. */
const MAX_LAG_MS = 6;
/** The ratio of two intervals is a whole number of these parts. */
const RATIO_PARTS = 65536;

/** A predictor guesses one slot's next move from its last, as the server's does. A row holds only the error. */
export class Predictor {
  /** These are the latest row's differences, in the order x, y, z, yaw, pitch, roll. */
  differences = [0, 0, 0, 0, 0, 0];
  #intervalMs = 0;
  /** The next interval is expected to be this long. */
  #usualMs = 0;
  #lagMs = 0;
  /** The interval's level comes first, and then those of the axes. */
  #levels = [0, 0, 0, 0, 0, 0, 0];

  /** @param {number} timeMs The slot's pose was true then. Only its lowest 32 bits count. */
  constructor(timeMs) {
    this.timeMs = timeMs | 0;
  }

  /** Returns whether the next move has come due within the last interval. @param {number} nowMs */
  expectsMove(nowMs) {
    const dueMs = this.timeMs + this.#usualMs + this.#lagMs - EARLY_MS;
    return (nowMs - dueMs) >>> 0 < this.#usualMs;
  }

  /**
   * Reads a row into `differences` and `timeMs`.
   * @param {BitReader} reader @param {number} nowMs @param {number} stepsPerTurn
   */
  read(reader, nowMs, stepsPerTurn) {
    const hasAll = reader.bits(1) === 1;
    const lastMs = this.#intervalMs;
    const intervalMs = (this.#usualMs + this.#residual(reader, 0, hasAll)) | 0;
    const goesOn = lastMs > 0 && intervalMs >= 0 && intervalMs <= MAX_STRETCH * lastMs;
    const ratio = goesOn ? Math.floor((intervalMs * RATIO_PARTS) / lastMs) : 0;
    for (let axis = 0; axis < AXES; axis++) {
      const last = this.differences[axis];
      const isFlick = axis >= FIRST_ANGLE && Math.abs(last) > stepsPerTurn / FLICK_SHARE;
      const predicted = isFlick ? 0 : Math.floor((last * ratio + RATIO_PARTS / 2) / RATIO_PARTS);
      this.differences[axis] = (predicted + this.#residual(reader, 1 + axis, hasAll)) | 0;
    }
    this.timeMs = (this.timeMs + intervalMs) | 0;
    this.#intervalMs = intervalMs;
    const isSteady = Math.abs(intervalMs - lastMs) < lastMs / 2;
    this.#usualMs = isSteady ? Math.floor((intervalMs + lastMs) / 2) : intervalMs;
    this.#lagMs = Math.min((nowMs - this.timeMs) >>> 0, MAX_LAG_MS);
  }

  /** @param {BitReader} reader @param {number} field @param {boolean} hasAll The row has even its idle fields. */
  #residual(reader, field, hasAll) {
    const level = this.#levels[field];
    if (level === 0 && !hasAll) return 0;
    const value = reader.number(orderOf(level));
    this.#levels[field] = adapt(level, value);
    return unzigzag(value);
  }
}
