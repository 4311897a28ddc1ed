import { wrap } from "./units.js";

/** @import { Pose } from "./api.js" */
/** @typedef {{ w: number, x: number, y: number, z: number }} Quaternion */

const RADIANS_PER_DEGREE = Math.PI / 180;
/** A sine or a cosine below this is only rounding error. */
const EPSILON = 1e-6;

/** The pose that is `part` of the way between two. @param {Pose} from @param {Pose} to @param {number} part */
export function blend(from, to, part) {
  const pose = {
    x: from.x + (to.x - from.x) * part,
    y: from.y + (to.y - from.y) * part,
    z: from.z + (to.z - from.z) * part,
    yaw: turn(from.yaw, to.yaw, part),
    pitch: turn(from.pitch, to.pitch, part),
    roll: turn(from.roll, to.roll, part),
  };
  // Yaw and pitch turn about axes at right angles, so they blend apart, which keeps an upright entity free of roll.
  if (from.roll === to.roll || (from.yaw === to.yaw && from.pitch === to.pitch)) return pose;

  const rotation = slerp(rotationOf(from), rotationOf(to), part);
  const nearer = part < 0.5 ? from : to;
  return { ...pose, ...anglesOf(rotation, nearer.pitch > 90 && nearer.pitch < 270) };
}

/** Turns one angle the short way. @param {number} from @param {number} to @param {number} part */
function turn(from, to, part) {
  return from === to ? from : wrap(from + (wrap(to - from + 180, 360) - 180) * part, 360);
}

/** Unity's order: roll about z, then pitch about x, then yaw about y. @param {Pose} pose @returns {Quaternion} */
function rotationOf({ yaw, pitch, roll }) {
  const half = RADIANS_PER_DEGREE / 2;
  const sinYaw = Math.sin(yaw * half);
  const cosYaw = Math.cos(yaw * half);
  const sinPitch = Math.sin(pitch * half);
  const cosPitch = Math.cos(pitch * half);
  const sinRoll = Math.sin(roll * half);
  const cosRoll = Math.cos(roll * half);
  return {
    w: cosYaw * cosPitch * cosRoll + sinYaw * sinPitch * sinRoll,
    x: cosYaw * sinPitch * cosRoll + sinYaw * cosPitch * sinRoll,
    y: sinYaw * cosPitch * cosRoll - cosYaw * sinPitch * sinRoll,
    z: cosYaw * cosPitch * sinRoll - sinYaw * sinPitch * cosRoll,
  };
}

/** Turns the short way, at a steady rate.
 * @param {Quaternion} from @param {Quaternion} to @param {number} part @returns {Quaternion} */
function slerp(from, to, part) {
  const dot = from.w * to.w + from.x * to.x + from.y * to.y + from.z * to.z;
  const angle = Math.acos(Math.min(Math.abs(dot), 1));
  const sine = Math.sin(angle);
  if (sine < EPSILON) return from;
  const fromWeight = Math.sin((1 - part) * angle) / sine;
  const toWeight = ((dot < 0 ? -1 : 1) * Math.sin(part * angle)) / sine;
  return {
    w: from.w * fromWeight + to.w * toWeight,
    x: from.x * fromWeight + to.x * toWeight,
    y: from.y * fromWeight + to.y * toWeight,
    z: from.z * fromWeight + to.z * toWeight,
  };
}

/** Each rotation has two sets of angles: one with the pitch short of the vertical, and one with it past.
 * @param {Quaternion} rotation @param {boolean} isPastVertical */
function anglesOf({ w, x, y, z }, isPastVertical) {
  const forwardX = 2 * (x * z + w * y);
  const forwardZ = 1 - 2 * (x * x + y * y);
  const level = Math.hypot(forwardX, forwardZ);
  const side = isPastVertical ? -1 : 1;
  const pitch = degreesOf(2 * (w * x - y * z), side * level);
  // Straight up or down, yaw and roll share an axis, so the yaw takes the whole turn.
  if (level < EPSILON) return { yaw: degreesOf(2 * (w * y - x * z), 1 - 2 * (y * y + z * z)), pitch, roll: 0 };
  return {
    yaw: degreesOf(side * forwardX, side * forwardZ),
    pitch,
    roll: degreesOf(side * 2 * (x * y + w * z), side * (1 - 2 * (x * x + z * z))),
  };
}

/** @param {number} sine @param {number} cosine */
const degreesOf = (sine, cosine) => wrap(Math.atan2(sine, cosine) / RADIANS_PER_DEGREE, 360);
