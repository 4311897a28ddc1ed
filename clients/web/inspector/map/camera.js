/** @import { Point, Zone } from "../shared/answers.js" */

const MOST_SCALE = 200;
const FIT_MARGIN = 0.94;

/** Maps metres to CSS pixels, with north up. */
export class Camera {
  x = 0;
  z = 0;
  /** Pixels in a metre. */
  scale = 1;
  width = 1;
  height = 1;
  /** @type {Pick<Zone, "min" | "max">} */
  #bounds = { min: [-1, -1], max: [1, 1] };
  #isFitted = true;
  #onChange;

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
  }

  /** @param {number} x */
  left(x) {
    return (x - this.x) * this.scale + this.width / 2;
  }

  /** @param {number} z */
  top(z) {
    return (this.z - z) * this.scale + this.height / 2;
  }

  /** @param {number} left @param {number} top @returns {Point} */
  placeAt(left, top) {
    return [this.x + (left - this.width / 2) / this.scale, this.z - (top - this.height / 2) / this.scale];
  }

  /** @param {number} width @param {number} height */
  resize(width, height) {
    [this.width, this.height] = [Math.max(1, width), Math.max(1, height)];
    if (this.#isFitted) this.fit();
    else this.#onChange();
  }

  fit(bounds = this.#bounds) {
    const { min, max } = (this.#bounds = bounds);
    this.scale = this.#fittingScale();
    this.centre((min[0] + max[0]) / 2, (min[1] + max[1]) / 2);
    this.#isFitted = true;
  }

  /** Stays over the zone, so that it cannot be lost. @param {number} x @param {number} z */
  centre(x, z) {
    const { min, max } = this.#bounds;
    [this.x, this.z] = [clamp(x, min[0], max[0]), clamp(z, min[1], max[1])];
    this.#isFitted = false;
    this.#onChange();
  }

  /** Centres, and zooms in if a circle would be small. @param {number} x @param {number} z @param {number} radius */
  approach(x, z, radius) {
    this.zoom(Math.max(1, Math.min(this.width, this.height) / (radius * 3.6) / this.scale));
    this.centre(x, z);
  }

  /** Moves the picture. @param {number} right @param {number} down */
  pan(right, down) {
    this.centre(this.x - right / this.scale, this.z + down / this.scale);
  }

  /** What is under the given pixel stays there. @param {number} factor */
  zoom(factor, left = this.width / 2, top = this.height / 2) {
    const [x, z] = this.placeAt(left, top);
    const fitting = this.#fittingScale();
    this.scale = clamp(this.scale * factor, fitting / 2, Math.max(MOST_SCALE, fitting));
    this.pan(left - this.left(x), top - this.top(z));
  }

  #fittingScale() {
    const { min, max } = this.#bounds;
    return Math.min(this.width / (max[0] - min[0]), this.height / (max[1] - min[1])) * FIT_MARGIN;
  }
}

/** @param {number} value @param {number} least @param {number} most */
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
