/** @import { Camera } from "./camera.js" */

/** @type {Record<string, string>} */
const colours = {};

/** One of the style sheets' variables. @param {string} name */
export const colour = (name) =>
  (colours[name] ||= getComputedStyle(document.documentElement).getPropertyValue(`--${name}`));

/** @param {HTMLCanvasElement} canvas */
export const penOf = (canvas) => /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

/** Clears a canvas, and readies it for drawing in CSS pixels. @param {HTMLCanvasElement} canvas @param {Camera} camera */
export function begin(canvas, camera) {
  const [width, height] = [camera.width, camera.height].map((side) => Math.ceil(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = penOf(canvas);
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width / devicePixelRatio, height / devicePixelRatio);
  return pen;
}

/** Adds to the path. @param {CanvasRenderingContext2D} pen @param {number} x @param {number} y @param {number} radius */
export function circle(pen, x, y, radius) {
  pen.moveTo(x + radius, y);
  pen.arc(x, y, radius, 0, 2 * Math.PI);
}
