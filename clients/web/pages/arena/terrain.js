/** @import { Zone } from "../../src/api.js" */
/** @import { Box, Pen, Point } from "../shared/pen.js" */

const GRID_METRES = 5;

/** @param {Pen} pen @param {Zone} zone @param {Box[]} walls @param {Point} eye */
export function drawTerrain(pen, zone, walls, eye) {
  const hue = zone.name === "meadow" ? 165 : 250;
  pen.shape({ fill: "#070b14" }, (path) => path.rect(0, 0, pen.width, pen.height));
  pen.boxes([zone], { fill: `hsl(${hue} 35% 17%)`, stroke: `hsl(${hue} 40% 45%)`, width: 3 });
  drawGrid(pen, zone, eye, `hsl(${hue} 60% 70% / 0.1)`);
  pen.circle(eye, zone.viewRadius, { fill: pen.glow(eye, zone.viewRadius, `hsl(${hue} 70% 60% / 0.16)`, "#0000") });

  pen.boxes(walls, { fill: "#070b1499" }, -4);
  pen.boxes(walls, { stroke: `hsl(${hue + 45} 25% 55%)`, width: 3 });
  pen.boxes(walls, { fill: `hsl(${hue + 45} 22% 33%)` });
  drawSight(pen, zone, eye);
}

/** @param {Pen} pen @param {Zone} zone @param {Point} eye @param {string} stroke */
function drawGrid(pen, zone, eye, stroke) {
  const reach = Math.max(pen.width, pen.height) / pen.scale / 2;
  const [minX, maxX] = [Math.max(zone.minX, eye.x - reach), Math.min(zone.maxX, eye.x + reach)];
  const [minZ, maxZ] = [Math.max(zone.minZ, eye.z - reach), Math.min(zone.maxZ, eye.z + reach)];
  pen.shape({ stroke }, (path) => {
    for (let x = Math.ceil(minX / GRID_METRES) * GRID_METRES; x < maxX; x += GRID_METRES) {
      path.moveTo(...pen.pixel({ x, z: minZ }));
      path.lineTo(...pen.pixel({ x, z: maxZ }));
    }
    for (let z = Math.ceil(minZ / GRID_METRES) * GRID_METRES; z < maxZ; z += GRID_METRES) {
      path.moveTo(...pen.pixel({ x: minX, z }));
      path.lineTo(...pen.pixel({ x: maxX, z }));
    }
  });
}

/** Entities enter at the solid ring, and leave at the dashed one. @param {Pen} pen @param {Zone} zone @param {Point} eye */
function drawSight(pen, zone, eye) {
  pen.shape({ fill: "#070b14a8" }, (path) => {
    path.rect(0, 0, pen.width, pen.height);
    path.arc(...pen.pixel(eye), zone.viewRadius * pen.scale, 2 * Math.PI, 0, true);
  });
  pen.circle(eye, zone.viewRadius, { stroke: "#5eead422", width: 9 });
  pen.circle(eye, zone.viewRadius, { stroke: "#5eead4cc", width: 1.5 });
  pen.circle(eye, zone.viewRadius + zone.viewMargin, { stroke: "#5eead455", dash: [3, 7] });
}

/** @param {Pen} pen @param {Zone} zone @param {Box[]} walls @param {Point} eye */
export function drawMap(pen, zone, walls, eye) {
  const across = Math.max(zone.maxX - zone.minX, zone.maxZ - zone.minZ);
  pen.begin({ x: (zone.minX + zone.maxX) / 2, z: (zone.minZ + zone.maxZ) / 2 }, across);
  pen.boxes(walls, { fill: "#64748b" });
  pen.circle(eye, zone.viewRadius, { fill: "#5eead422", stroke: "#5eead488" });
  pen.circle(eye, 2.5 / pen.scale, { fill: "#fff" });
}
