import { convert, wrap } from "./units.js";

/** @import { Pose } from "./api.js" */

const POSES_KEPT = 64;
/** A longer gap than this, and than twice the usual one, means that the entity stood still. */
const SILENCE_MS = 300;
const LONGEST_LAG_MS = 1000;
const SPARE_MS = 20;
/** How much of a peak is remembered from one pose to the next. */
const PEAK_KEPT = 0.98;
/** How much faster or slower than the clock a track may play, to reach its lag. */
const SLEW = 0.15;

/**
 * An entity's recent poses, played back a little late so that there is always a next one to glide to. Far entities
 * are sent less often than near ones, so each track finds its own lag. Times are on the zone's clock.
 */
export class Track {
  #samples;
  #usualGap = 100;
  #stoodStill = false;
  /** The lag covers the longest recent gap between poses, and the oldest that one has been on arrival. */
  #peakGap = 100;
  #peakAge = 30;
  /** The moment last shown, and when that was. */
  #shown = -Infinity;
  #shownAt = -Infinity;

  /** @param {Pose} pose @param {number} time */
  constructor(pose, time) {
    this.#samples = [{ pose, time }];
  }

  get #last() {
    return this.#samples[this.#samples.length - 1];
  }

  get latest() {
    return this.#last.pose;
  }

  /** @param {Pose} pose @param {number} time */
  snap(pose, time) {
    this.#samples = [{ pose, time }];
  }

  /** @param {Pose} pose @param {number} time When it was true. @param {number} now */
  glide(pose, time, now) {
    const last = this.#last;
    const gap = time - last.time;
    const stoodStill = gap > Math.max(SILENCE_MS, 2 * this.#usualGap);
    // Starting no earlier than what is on screen avoids a jump when a pose is late.
    const start = Math.min(Math.max(stoodStill ? time - this.#usualGap : last.time, this.#shown), time);
    if (start > last.time) this.#samples.push({ pose: last.pose, time: start });
    this.#samples.push({ pose, time: Math.max(time, last.time) });
    this.#samples.splice(0, this.#samples.length - POSES_KEPT);

    // One silence is a pause, but several in a row are a slow sender's pace.
    if (gap > 0 && gap <= LONGEST_LAG_MS && (!stoodStill || this.#stoodStill)) this.#usualGap = gap;
    this.#stoodStill = stoodStill;
    this.#peakGap = Math.max(this.#usualGap, this.#peakGap * PEAK_KEPT);
    this.#peakAge = Math.max(Math.min(now - time, LONGEST_LAG_MS), this.#peakAge * PEAK_KEPT);
  }

  /** @param {number} now */
  at(now) {
    const time = this.#advance(now);
    while (this.#samples.length > 1 && this.#samples[1].time <= time) this.#samples.shift();
    const [from, to] = this.#samples;
    if (!to || time <= from.time) return from.pose;
    const part = (time - from.time) / (to.time - from.time);
    return convert(
      from.pose,
      (length, axis) => length + (to.pose[axis] - length) * part,
      (angle, axis) => wrap(angle + (wrap(to.pose[axis] - angle + 180, 360) - 180) * part, 360),
    );
  }

  /** @param {number} now */
  #advance(now) {
    const wanted = now - Math.min(this.#peakGap + this.#peakAge + SPARE_MS, LONGEST_LAG_MS);
    const elapsed = now - this.#shownAt;
    const steady = this.#shown + elapsed;
    const nearest = Math.min(Math.max(wanted, steady - SLEW * elapsed), steady + SLEW * elapsed);
    this.#shown = elapsed > LONGEST_LAG_MS ? wanted : nearest;
    this.#shownAt = now;
    return this.#shown;
  }
}
