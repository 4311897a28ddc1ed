import { bearing } from "../shared/pen.js";
import { yawToward } from "./battle.js";

/** @import { Entity } from "../../src/api.js" */
/** @import { Pen } from "../shared/pen.js" */

/** A pose's yaw is the gun's, so the hull's is worked out from the way that the tank has come.
 * @type {WeakMap<Entity, { x: number, z: number, yaw: number }>} */
const hulls = new WeakMap();

/** @param {Entity} tank */
function hullYaw(tank) {
  const { x, z } = tank.pose;
  const last = hulls.get(tank) ?? tank.pose;
  const moved = Math.hypot(x - last.x, z - last.z);
  // It reverses rather than turn by more than a right angle.
  const turn = ((((yawToward(last, tank.pose) - last.yaw + 90) % 180) + 180) % 180) - 90;
  const yaw = last.yaw + turn * Math.min(moved * 1.5, 1);
  hulls.set(tank, { x, z, yaw });
  return yaw;
}

/** @param {Pen} pen @param {Entity} tank @param {number} radius @param {string} colour */
export function drawTank(pen, tank, radius, colour) {
  const { context } = pen;
  /** In radii, with x forward. @param {string} fill @param {[number, number, number, number]} box */
  const plate = (fill, box, corner = 0.15) =>
    pen.shape({ fill, stroke: "#070b14", width: 0.07 }, (path) => path.roundRect(...box, corner));
  /** @param {number} yaw @param {() => void} draw */
  const turned = (yaw, draw) => {
    context.save();
    context.translate(...pen.pixel(tank.pose));
    context.scale(radius * pen.scale, radius * pen.scale);
    context.rotate(bearing(yaw));
    draw();
    context.restore();
  };
  turned(hullYaw(tank), () => {
    for (const side of [-0.9, 0.5]) plate("#64748b", [-1, side, 2, 0.4]);
    plate(colour, [-0.85, -0.6, 1.7, 1.2]);
    plate("#00000040", [-0.85, -0.6, 1.7, 1.2]);
  });
  turned(tank.pose.yaw, () => {
    plate("#e8f0f7", [0, -0.13, 1.5, 0.26], 0.05);
    plate(colour, [-0.5, -0.45, 1, 0.9], 0.35);
  });
}
