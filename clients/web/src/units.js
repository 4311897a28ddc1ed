import { breach } from "./errors.js";

/** @import * as api from "./api.js" */
/** @import * as wire from "./generated/sightgrid_pb.js" */

/** @type {api.Pose} */
export const ORIGIN = Object.freeze({ x: 0, y: 0, z: 0, yaw: 0, pitch: 0, roll: 0 });
const AXES = /** @type {(keyof api.Pose)[]} */ (Object.keys(ORIGIN));

/** @param {number} value @param {number} period */
export const wrap = (value, period) => (value > 0 && value < period ? value : ((value % period) + period) % period);

/** @param {api.Pose} pose @param {api.Pose} other */
export const isSame = ({ x, y, z, yaw, pitch, roll }, other) =>
  x === other.x && y === other.y && z === other.z && yaw === other.yaw && pitch === other.pitch && roll === other.roll;

/** Converts between one zone's steps, and metres and degrees. */
export class Units {
  #perMetre;

  /** @param {wire.ZoneInfo | undefined} zone */
  constructor(zone) {
    if (!zone?.stepsPerMetre || !zone.stepsPerTurn) throw breach("a zone is missing, or has no size for its steps");
    const perMetre = zone.stepsPerMetre;
    this.#perMetre = perMetre;
    this.perTurn = zone.stepsPerTurn;
    /** @type {api.ZoneInfo} */
    this.info = Object.freeze({
      id: zone.id,
      name: zone.name,
      tickRate: zone.tickRate,
      viewRadius: zone.viewRadius / perMetre,
      viewMargin: zone.viewMargin / perMetre,
      minX: zone.minX / perMetre,
      minZ: zone.minZ / perMetre,
      maxX: zone.maxX / perMetre,
      maxZ: zone.maxZ / perMetre,
    });
  }

  /** Adds a row to a pose in steps. @param {api.Pose} steps @param {number[]} differences @returns {api.Pose} */
  move(steps, differences) {
    return {
      x: (steps.x + differences[0]) | 0,
      y: (steps.y + differences[1]) | 0,
      z: (steps.z + differences[2]) | 0,
      yaw: wrap(steps.yaw + differences[3], this.perTurn),
      pitch: wrap(steps.pitch + differences[4], this.perTurn),
      roll: wrap(steps.roll + differences[5], this.perTurn),
    };
  }

  /** @param {api.Pose} steps @returns {api.Pose} */
  fromSteps({ x, y, z, yaw, pitch, roll }) {
    return {
      x: x / this.#perMetre,
      y: y / this.#perMetre,
      z: z / this.#perMetre,
      yaw: this.#degrees(yaw),
      pitch: this.#degrees(pitch),
      roll: this.#degrees(roll),
    };
  }

  /** @param {number} angle */
  #degrees(angle) {
    return (wrap(angle, this.perTurn) * 360) / this.perTurn;
  }

  /** @param {api.Pose} pose */
  toSteps(pose) {
    return convert(
      pose,
      (metres, axis) => {
        const steps = Math.round(metres * this.#perMetre);
        if (Math.abs(steps) >= 2 ** 31) throw new RangeError(`a pose's ${axis} of ${metres} m is beyond any zone`);
        return steps;
      },
      (degrees) => wrap(Math.round((degrees * this.perTurn) / 360), this.perTurn),
    );
  }
}

/** A user's pose, with what it leaves out taken from `base`. @param {Partial<api.Pose>} pose @param {api.Pose} base */
export function complete(pose, base) {
  /** @type {Convert} */
  const given = (fallback, axis) => {
    const value = pose[axis] ?? fallback;
    if (!Number.isFinite(value)) throw new RangeError(`a pose's ${axis} must be a finite number, not ${value}`);
    return value;
  };
  return convert(base, given, (angle, axis) => wrap(given(angle, axis), 360));
}

/** A misspelt axis would otherwise do nothing, without a word. @param {Partial<api.Pose>} pose */
export function expectAnAxis(pose) {
  if (!AXES.some((axis) => pose?.[axis] !== undefined)) throw new TypeError(`a pose needs one of: ${AXES.join(", ")}`);
}

/** @typedef {(value: number, axis: keyof api.Pose) => number} Convert */

/** @param {api.Pose} pose @param {Convert} length @param {Convert} angle @returns {api.Pose} */
function convert({ x, y, z, yaw, pitch, roll }, length, angle) {
  return {
    x: length(x, "x"),
    y: length(y, "y"),
    z: length(z, "z"),
    yaw: angle(yaw, "yaw"),
    pitch: angle(pitch, "pitch"),
    roll: angle(roll, "roll"),
  };
}
