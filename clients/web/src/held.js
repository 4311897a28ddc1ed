import { Cadence } from "./cadence.js";
import { breach } from "./errors.js";
import { Track } from "./track.js";
import { Components } from "./typed.js";
import { ORIGIN, isSame } from "./units.js";

/** @import * as api from "./api.js" */
/** @import * as wire from "./generated/sightgrid_pb.js" */
/** @import { View } from "./view.js" */

/** Returns when a pose was true. @param {number} zoneTime @param {number} ageMs */
export const sampleTime = (zoneTime, ageMs) => Math.max(zoneTime - ageMs, 0);

/** This is all that the client holds of one entity. Users see only its `entity`. */
export class Held {
  hasSlot = false;
  hasCrowdSlot = false;
  #view;

  /** It has no components yet. @param {wire.Entity} arrival @param {number} time @param {View} view */
  constructor({ id, kind, name, pose = ORIGIN, ageMs }, time, view, isOwn = false) {
    if (id === 0n || id >= 2n ** 53n) throw breach(`an entity has the id ${id}`);
    const { units, clock, listeners } = view;
    this.#view = view;
    /** Its slot's next row is a difference from this. A crowd's samples do not change it. @type {api.Pose} */
    this.baseline = pose;
    /** This is the newest pose from either kind of slot. @type {api.Pose} */
    this.steps = pose;
    this.trueAt = sampleTime(time, ageMs);
    const track = new Track(units.fromSteps(pose), this.trueAt, new Cadence(units.info.tickRate, isOwn));
    this.track = track;
    /** @type {api.Entity} */
    this.entity = {
      id: Number(id),
      kind,
      name,
      get: (type) => this.components.get(type),
      get pose() {
        return track.at(clock.now());
      },
      get latestPose() {
        return track.latest;
      },
    };
    this.components = new Components(listeners, this.entity);
  }

  /** An entity that is held without either kind of slot is from before a resume, and has yet to be sent again. */
  get isInSight() {
    return this.hasSlot || this.hasCrowdSlot;
  }

  /** @param {api.Pose} steps @param {number} trueAt @param {boolean} snapped */
  place(steps, trueAt, snapped) {
    const { units, clock, listeners } = this.#view;
    this.steps = steps;
    this.trueAt = trueAt;
    if (snapped) this.track.snap(units.fromSteps(steps), trueAt);
    else this.track.glide(units.fromSteps(steps), trueAt, clock.now(), this.hasCrowdSlot);
    listeners.post("entityMoved", this.entity, { snapped });
  }

  /** A crowd may repeat a pose that the client has.
   * @param {api.Pose} steps @param {number} trueAt @param {boolean} snapped */
  placeIfNew(steps, trueAt, snapped) {
    if (trueAt !== this.trueAt || !isSame(steps, this.steps)) this.place(steps, trueAt, snapped);
  }

  /** Takes the state of a second enter. Listeners hear only of what differs.
   * @param {wire.Entity} arrival @param {number} time @param {boolean} snapped */
  refresh({ pose = ORIGIN, ageMs, components }, time, snapped) {
    const trueAt = sampleTime(time, ageMs);
    // After a resume, an entity that is where it was has not moved, whatever its age.
    if (!this.isInSight) this.trueAt = trueAt;
    this.placeIfNew(pose, trueAt, snapped);
    this.components.replace(components);
  }
}
