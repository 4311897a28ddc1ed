/** @import { Course, Table } from "../generated/pong_pb.js" */
/** @import { Point } from "../shared/pen.js" */

/** @param {Table} table @param {Course} course @param {number} timeMs @returns {Point} */
function along({ minZ, maxZ }, course, timeMs) {
  const [seconds, width] = [Math.max(timeMs - course.startMs, 0) / 1000, maxZ - minZ];
  const unfolded = Math.abs(course.z + course.velocityZ * seconds - minZ) % (2 * width);
  return { x: course.x + course.velocityX * seconds, z: maxZ - Math.abs(unfolded - width) };
}

/**
 * Where the ball is at a time that the server has yet to tell of. An entity's `pose` runs late, and a player who aimed
 * at that would miss. The next return is foreseen, so that the ball does not sink into a racket while the news comes.
 * @param {Table} table @param {Course} course @param {number} timeMs
 * @param {number | undefined} racketZ Of the racket that the ball is heading for, unless that has missed it.
 */
export function locate(table, course, timeMs, racketZ) {
  const x = course.velocityX < 0 ? table.leftX : table.rightX;
  const startMs = course.startMs + ((x - course.x) / course.velocityX) * 1000;
  const { z } = along(table, course, startMs);
  const offset = (z - (racketZ ?? Infinity)) / table.racketReach;
  if (timeMs < startMs || Math.abs(offset) > 1) return along(table, course, timeMs);
  const angle = (offset * table.steepestAngle * Math.PI) / 180;
  const velocityX = -Math.sign(course.velocityX) * Math.cos(angle) * table.ballSpeed;
  return along(table, { x, z, velocityX, velocityZ: Math.sin(angle) * table.ballSpeed, startMs }, timeMs);
}
