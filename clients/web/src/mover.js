import { ORIGIN, complete, isSame } from "./units.js";

/** @import * as api from "./api.js" */
/** @import * as wire from "./generated/sightgrid_pb.js" */
/** @import { Held } from "./held.js" */
/** @import { View } from "./view.js" */

/** More than can be on their way in the time that it takes to notice a dead link. */
const POSES_KEPT = 512;

/** The player's own movement in one zone: only its newest pose waits, and goes out at a fixed rate. */
export class Mover {
  #view;
  #own;
  #epoch;
  #intervalMs;
  #dueAt = -Infinity;
  #isUnsent = false;
  #sampledAt = 0;
  /** In steps: where the server will have the player once all moves are in. */
  #expected;
  #serverPlaced;
  /** In steps: where the server may have the player, if it has not moved it. @type {api.Pose[]} */
  #trail;

  /** @param {View} view @param {Held} own @param {number} epoch @param {number} movesPerSecond */
  constructor(view, own, epoch, movesPerSecond) {
    this.#view = view;
    this.#own = own;
    this.#epoch = epoch;
    this.#intervalMs = 1000 / movesPerSecond;
    this.#expected = this.#serverPlaced = own.steps;
    this.#trail = [own.steps];
  }

  /** @param {Partial<api.Pose>} partial @param {number} now */
  moveTo(partial, now) {
    const pose = complete(partial, this.#own.track.latest);
    const steps = this.#view.units.toSteps(pose);
    this.#own.track.snap(pose, this.#view.clock.now());
    if (!isSame(steps, this.#expected)) [this.#expected, this.#sampledAt, this.#isUnsent] = [steps, now, true];
  }

  /** Goes on from where the player sees itself, unless the server has placed it meanwhile: then returns that pose.
   * @param {api.Pose | undefined} steps @param {number} epoch */
  resume(steps = ORIGIN, epoch) {
    if (!this.#trail.some((sent) => isSame(sent, steps))) return this.correct({ pose: steps, epoch });
    this.#epoch = epoch;
    this.#own.steps = this.#serverPlaced = { ...steps };
    this.#trail = [steps];
    this.#isUnsent = !isSame(steps, this.#expected);
    return undefined;
  }

  /** @param {{ pose?: api.Pose, epoch: number }} correction */
  correct({ pose = ORIGIN, epoch }) {
    this.#epoch = epoch;
    this.#own.steps = { ...pose };
    this.#own.track.snap(this.#view.units.fromSteps(pose), this.#view.clock.now());
    this.yieldToServer();
    return this.#own.track.latest;
  }

  /** If the server has placed the player since the last call, a move made before that is out of date. */
  yieldToServer() {
    if (this.#own.steps === this.#serverPlaced) return;
    this.#expected = this.#serverPlaced = this.#own.steps;
    [this.#trail, this.#isUnsent] = [[this.#expected], false];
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
    if (this.#trail.push(this.#expected) > POSES_KEPT) this.#trail.shift();
    // The protocol's clock wraps, and 0 means that there is none.
    return { pose: this.#expected, epoch: this.#epoch, clientTimeMs: this.#sampledAt >>> 0 || 1 };
  }
}
