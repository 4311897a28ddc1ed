import { Cadence } from "./cadence.js";
import { breach } from "./errors.js";
import { Track } from "./track.js";
import { Components } from "./typed.js";
import { ORIGIN } from "./units.js";

/** @import * as api from "./api.js" */
/** @import * as wire from "./generated/sightgrid_pb.js" */

/**
 * @typedef {object} Held
 * @property {api.Entity} entity The part that users see.
 * @property {api.Pose} steps What the server last sent, from which its next difference starts.
 * @property {Track} track
 * @property {Components} components
 */

/** An entity as it comes into sight, without its components yet.
 * @param {wire.Entity} arrival @param {number} time @param {import("./view.js").View} view @returns {Held} */
export function hold({ id, slot, kind, name, pose = ORIGIN, ageMs }, time, { units, clock, listeners }) {
  if (id === 0n || id >= 2n ** 53n) throw breach(`an entity has the id ${id}`);
  const track = new Track(units.fromSteps(pose), time - ageMs, new Cadence(units.info.tickRate, slot === 0));
  /** @type {api.Entity} */
  const entity = {
    id: Number(id),
    kind,
    name,
    get: (type) => components.get(type),
    get pose() {
      return track.at(clock.now());
    },
    get latestPose() {
      return track.latest;
    },
  };
  const components = new Components(listeners, entity);
  return { entity, steps: pose, track, components };
}
