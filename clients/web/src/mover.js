import { ORIGIN, complete, isSame } from "./units.js";

/** @import * as api from "./api.js" */
/** @import * as wire from "./generated/sightgrid_pb.js" */
/** @import { Held } from "./held.js" */
/** @import { View } from "./view.js" */

/** A mover sends the player's own movement in one zone. Only its newest pose waits, and goes out at a fixed rate. */
export class Mover {
  #view;
  #own;
  #epoch;
  #intervalMs;
  #dueAt = -Infinity;
  #isUnsent = false;
  #sampledAt = 0;
  /** The server will have the player here, in steps, once all moves are in. */
  #expected;
  /** The server itself last put the player here, in steps. */
  #serverPlaced;

  /** @param {View} view @param {Held} own @param {number} epoch @param {number} movesPerSecond */
  constructor(view, own, epoch, movesPerSecond) {
    this.#view = view;
    this.#own = own;
    this.#epoch = epoch;
    this.#intervalMs = 1000 / movesPerSecond;
    this.#expected = this.#serverPlaced = own.baseline;
  }

  /** @param {Partial<api.Pose>} partial @param {number} now */
  moveTo(partial, now) {
    const pose = complete(partial, this.#own.track.latest);
    const steps = this.#view.units.toSteps(pose);
    this.#own.track.snap(pose, this.#view.clock.now());
    if (isSame(steps, this.#expected)) return;
    this.#expected = steps;
    this.#sampledAt = now;
    this.#isUnsent = true;
  }

  /**
   * Goes on from where the player sees itself, unless the server has placed it meanwhile. It then returns that pose.
   * @param {wire.Joined} joined
   */
  resume({ avatar, epoch, lastMoveTimeMs }) {
    const steps = avatar?.pose ?? ORIGIN;
    const isElsewhere = !isSame(steps, this.#expected);
    const wasPlaced = lastMoveTimeMs === undefined && !isSame(steps, this.#serverPlaced);
    if (wasPlaced && isElsewhere) return this.correct({ pose: steps, epoch });
    this.#epoch = epoch;
    this.#own.baseline = this.#serverPlaced = { ...steps };
    this.#isUnsent = isElsewhere;
    return undefined;
  }

  /** @param {{ pose?: api.Pose, epoch: number }} correction */
  correct({ pose = ORIGIN, epoch }) {
    this.#epoch = epoch;
    this.#own.baseline = { ...pose };
    this.#own.track.snap(this.#view.units.fromSteps(pose), this.#view.clock.now());
    this.yieldToServer();
    return this.#own.track.latest;
  }

  /** If the server has placed the player since the last call, a move made before that is out of date. */
  yieldToServer() {
    if (this.#own.baseline === this.#serverPlaced) return;
    this.#expected = this.#serverPlaced = this.#own.baseline;
    this.#isUnsent = false;
  }

  /** @param {number} now */
  takeIfDue(now) {
    if (now < this.#dueAt || !this.#isUnsent) return undefined;
    // Counting from when it was due keeps the rate when polls do not divide it. A long pause earns no burst.
    this.#dueAt = (now - this.#dueAt < this.#intervalMs ? this.#dueAt : now) + this.#intervalMs;
    return this.take();
  }

  /** @returns {api.Init<wire.Move> | undefined} */
  take() {
    if (!this.#isUnsent) return undefined;
    this.#isUnsent = false;
    // The protocol's clock wraps, and 0 means that there is none.
    return { pose: this.#expected, epoch: this.#epoch, clientTimeMs: this.#sampledAt >>> 0 || 1 };
  }
}
