/** An overloaded zone puts a move off for up to 2 s, as does a great crowd, and its ticks run late. */
export const MAX_GAP_MS = 2500;
const MIN_PROMPT_GAP_MS = 300;
const FIRST_STEP_MS = 100;
const MIN_LONG_STEP_METRES = 1;
/** A shorter move than this is no hop, however quickly it is drawn. */
const MIN_HOP_METRES = 0.25;
/** This much of an entity's highest speed is remembered from one move to the next. */
const PEAK_SPEED_KEPT = 0.9;
/** An entity in a crowd that set off at an unknown time is taken to have run, at 5 m/s. */
const RUN_MS_PER_METRE = 200;

/**
 * Tells a pause from a slow sender, since the server sends nothing in either. After a long gap, an entity was moving
 * all along if it has gone too far for one step, or if the gap before was long too. Long gaps are the rule in a
 * crowd, so there it is also enough to have kept half its speed.
 */
export class Cadence {
  /** This is the latest gap that the entity spent moving. */
  usualGap = FIRST_STEP_MS;
  #longStep = MIN_LONG_STEP_METRES;
  #peakSpeed = 0;
  /** It is undefined before the first move. @type {boolean | undefined} */
  #wasLate;
  #maxGap;

  /** @param {number} tickRate @param {boolean} isOwn The server never puts off the player's own moves. */
  constructor(tickRate = 20, isOwn = false) {
    /** The longest gap that needs no explaining. */
    this.promptGap = Math.max(MIN_PROMPT_GAP_MS, 2500 / (tickRate || Infinity));
    this.#maxGap = isOwn ? 0 : MAX_GAP_MS;
  }

  /** Takes each move in turn, and returns how much of the gap before it the entity spent moving.
   * @param {number} gap @param {number} metres @param {boolean} isInCrowd */
  measure(gap, metres, isInCrowd) {
    if (gap <= 0) return 0;
    const isLate = gap > this.promptGap;
    const isLong = metres > this.#longStep;
    const hasKeptSpeed = isInCrowd && metres > MIN_HOP_METRES && metres / gap >= this.#peakSpeed / 2;
    const wasMoving = isLong || hasKeptSpeed || (this.#wasLate ?? isInCrowd) || gap <= 2 * this.usualGap;
    this.#wasLate = isLate;
    if (!isLate) this.#longStep = Math.max(this.#longStep, 2 * metres);
    if (!isLate || (wasMoving && gap <= this.#maxGap)) {
      this.usualGap = gap;
      this.#peakSpeed = Math.max(this.#peakSpeed * PEAK_SPEED_KEPT, metres / gap);
      return gap;
    }
    const stepMs = isLong ? this.usualGap : Math.min(this.usualGap, FIRST_STEP_MS);
    return isInCrowd ? Math.min(Math.max(stepMs, metres * RUN_MS_PER_METRE), gap, MAX_GAP_MS) : stepMs;
  }
}
