/** @import { Box, Point } from "../shared/pen.js" */

/** In metres. It also keeps the straight line between two moves from cutting a corner. */
const CLEARANCE = 0.8;

/** A zone's walls, each a run of cells along a row. @param {Box} bounds @param {string[]} rows @returns {Box[]} */
export function wallsOf({ minX, minZ, maxX, maxZ }, rows) {
  const depth = (maxZ - minZ) / rows.length;
  return rows.flatMap((row, down) => {
    const width = (maxX - minX) / row.length;
    return [...row.matchAll(/#+/g)].map(({ index, 0: run }) => ({
      minX: minX + index * width,
      maxX: minX + (index + run.length) * width,
      minZ: maxZ - (down + 1) * depth,
      maxZ: maxZ - down * depth,
    }));
  });
}

/** Takes each axis in turn, so as to slide along a wall. @param {Point} from @param {Point} to @param {Box} bounds
 * @param {Box[]} walls */
export function slide(from, to, bounds, walls) {
  /** @param {Point} point */
  const roomAt = ({ x, z }) => {
    const toWalls = walls.map((wall) => Math.max(wall.minX - x, x - wall.maxX, wall.minZ - z, z - wall.maxZ));
    return Math.min(CLEARANCE, x - bounds.minX, bounds.maxX - x, z - bounds.minZ, bounds.maxZ - z, ...toWalls);
  };
  // One whom the server has put nearer than the clearance can still walk away.
  const least = roomAt(from);
  const x = roomAt({ x: to.x, z: from.z }) >= least ? to.x : from.x;
  return { x, z: roomAt({ x, z: to.z }) >= least ? to.z : from.z };
}
