/** An overloaded zone puts a move off for up to 2 s, and its ticks run late. */
export const MAX_GAP_MS = 2500;
const MIN_PROMPT_GAP_MS = 300;
const FIRST_STEP_MS = 100;
const MIN_LONG_STEP_METRES = 1;

/**
 * Tells a pause from a slow sender, since the server sends nothing in either. After a long gap, an entity was moving
 * all along if it has gone too far for one step, or if the gap before was long too.
 */
export class Cadence {
  #usualGap = FIRST_STEP_MS;
  #longStep = MIN_LONG_STEP_METRES;
  #wasLate = false;
  #maxGap;

  /** @param {number} tickRate @param {boolean} isOwn The server never puts off the player's own moves. */
  constructor(tickRate = 20, isOwn = false) {
    /** The longest gap that needs no explaining. */
    this.promptGap = Math.max(MIN_PROMPT_GAP_MS, 2500 / (tickRate || Infinity));
    this.#maxGap = isOwn ? 0 : MAX_GAP_MS;
  }

  /** Takes each move in turn, and returns how much of the gap before it the entity spent moving.
   * @param {number} gap @param {number} metres */
  measure(gap, metres) {
    if (gap <= 0) return 0;
    const isLate = gap > this.promptGap;
    const isLong = metres > this.#longStep;
    const isPace = !isLate || (gap <= this.#maxGap && (isLong || this.#wasLate || gap <= 2 * this.#usualGap));
    this.#wasLate = isLate;
    if (!isLate) this.#longStep = Math.max(this.#longStep, 2 * metres);
    if (isPace) this.#usualGap = gap;
    return isPace || isLong ? this.#usualGap : Math.min(this.#usualGap, FIRST_STEP_MS);
  }
}
