import { blend } from "./blend.js";
import { Cadence, MAX_GAP_MS } from "./cadence.js";

/** @import { Pose } from "./api.js" */

const MAX_POSES = 256;
/** The most of a pose's age on arrival that the lag makes up for. */
const MAX_AGE_MS = 1000;
const SPARE_MS = 20;
const MAX_LAG_MS = MAX_GAP_MS + MAX_AGE_MS + SPARE_MS;
/** How much of a peak is remembered from one pose to the next. A slow pace that has ended is forgotten sooner. */
const PEAK_KEPT = { usual: 0.98, slowPace: 0.8 };
/** How much faster or slower than the clock a track may play, to reach its lag. */
const SLEW = 0.15;
/** A track that is this far behind its lag plays at twice the speed, and one that is nearer in proportion. */
const FAR_BEHIND_MS = 1000;

/**
 * An entity's recent poses, played back a little late so that there is always a next one to glide to. Far entities
 * are sent less often than near ones, so each track finds its own lag. Times are on the zone's clock.
 */
export class Track {
  #samples;
  #cadence;
  /** The lag covers the longest recent gap between poses, and the oldest that one has been on arrival. */
  #peakGap = 100;
  #peakAge = 30;
  /** The moment last shown, and when that was. */
  #shown = -Infinity;
  #shownAt = -Infinity;

  /** @param {Pose} pose @param {number} time */
  constructor(pose, time, cadence = new Cadence()) {
    this.#samples = [{ pose, time }];
    this.#cadence = cadence;
  }

  get #last() {
    return this.#samples[this.#samples.length - 1];
  }

  get #lag() {
    return this.#peakGap + this.#peakAge + SPARE_MS;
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
    const metres = Math.hypot(pose.x - last.pose.x, pose.y - last.pose.y, pose.z - last.pose.z);
    const duration = this.#cadence.measure(gap, metres);
    this.#notePeaks(gap, duration, now - time);

    // A track that has run dry shows a still pose, so it can take up its new lag unseen.
    if (gap > this.#cadence.promptGap && this.#shown >= last.time) {
      this.#shown = now - this.#lag;
      this.#shownAt = now;
    }
    // Starting no earlier than what is on screen avoids a jump when a pose is late.
    const start = Math.min(Math.max(time - duration, this.#shown), time);
    if (start > last.time) this.#samples.push({ pose: last.pose, time: start });
    this.#samples.push({ pose, time: Math.max(time, last.time) });
    while (this.#samples.length > MAX_POSES || this.#samples[1].time < time - MAX_LAG_MS) this.#samples.shift();
  }

  /** @param {number} now */
  at(now) {
    const time = this.#advance(now);
    while (this.#samples.length > 1 && this.#samples[1].time <= time) this.#samples.shift();
    const [from, to] = this.#samples;
    if (!to || time <= from.time) return from.pose;
    return blend(from.pose, to.pose, (time - from.time) / (to.time - from.time));
  }

  /** @param {number} gap @param {number} duration The part of the gap that was spent moving. @param {number} age */
  #notePeaks(gap, duration, age) {
    const { promptGap } = this.#cadence;
    if (duration < gap) this.#peakGap = Math.min(this.#peakGap, promptGap);
    const hasQuickened = gap <= promptGap && this.#peakGap > promptGap;
    this.#peakGap = Math.max(duration, this.#peakGap * (hasQuickened ? PEAK_KEPT.slowPace : PEAK_KEPT.usual));
    this.#peakAge = Math.max(Math.min(age, MAX_AGE_MS), this.#peakAge * PEAK_KEPT.usual);
  }

  /** @param {number} now */
  #advance(now) {
    const wanted = now - this.#lag;
    const elapsed = now - this.#shownAt;
    const steady = this.#shown + elapsed;
    const haste = Math.min(Math.max((wanted - steady) / FAR_BEHIND_MS, SLEW), 1);
    const nearest = Math.min(Math.max(wanted, steady - SLEW * elapsed), steady + haste * elapsed);
    this.#shown = elapsed > MAX_AGE_MS ? wanted : nearest;
    this.#shownAt = now;
    return this.#shown;
  }
}
