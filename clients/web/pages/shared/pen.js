/** @typedef {{ x: number, z: number }} Point */
/** @typedef {{ minX: number, minZ: number, maxX: number, maxZ: number }} Box */
/** @typedef {{ fill?: string | CanvasGradient, stroke?: string, width?: number, dash?: number[] }} Style */

/** A yaw as the canvas measures angles. @param {number} degrees */
export const bearing = (degrees) => ((degrees - 90) * Math.PI) / 180;

/** @param {number} size */
const font = (size) => `600 ${size}px system-ui, sans-serif`;

/** Draws shapes that are placed in metres, seen from above. Sizes of lines and text are in pixels. */
export class Pen {
  /** Pixels for each metre. */
  scale = 1;
  width = 0;
  height = 0;
  #centre = { x: 0, z: 0 };
  /** @type {{ x: number, y: number, width: number }[]} */
  #labels = [];

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  }

  /** Starts a frame. @param {Point} centre @param {number} metresAcross Of the shorter side. */
  begin(centre, metresAcross) {
    const { canvas } = this.context;
    [this.width, this.height] = [canvas.clientWidth, canvas.clientHeight];
    const density = Math.min(devicePixelRatio, 2);
    const [across, down] = [Math.round(this.width * density), Math.round(this.height * density)];
    if (canvas.width !== across || canvas.height !== down) [canvas.width, canvas.height] = [across, down];
    this.context.setTransform(density, 0, 0, density, 0, 0);
    this.context.clearRect(0, 0, this.width, this.height);
    this.#labels = [];
    [this.#centre, this.scale] = [centre, Math.min(this.width, this.height) / metresAcross];
  }

  /** @param {Point} point @returns {[number, number]} */
  pixel({ x, z }) {
    return [this.width / 2 + (x - this.#centre.x) * this.scale, this.height / 2 - (z - this.#centre.z) * this.scale];
  }

  /** @param {Style} style @param {(path: CanvasRenderingContext2D) => void} trace In pixels. */
  shape({ fill, stroke, width = 1, dash = [] }, trace) {
    const { context } = this;
    context.beginPath();
    trace(context);
    if (fill) {
      context.fillStyle = fill;
      context.fill();
    }
    if (stroke) {
      Object.assign(context, { strokeStyle: stroke, lineWidth: width, lineJoin: "round" });
      context.setLineDash(dash);
      context.stroke();
    }
  }

  /** @param {Point} at @param {number} radius @param {Style} style */
  circle(at, radius, style, startAngle = 0) {
    this.shape(style, (path) => path.arc(...this.pixel(at), radius * this.scale, startAngle, startAngle + 2 * Math.PI));
  }

  /** @param {Point & { yaw: number }} from @param {number} radius @param {number} degrees @param {Style} style */
  sector(from, radius, degrees, style) {
    const [start, end] = [bearing(from.yaw - degrees / 2), bearing(from.yaw + degrees / 2)];
    this.shape(style, (path) => {
      path.moveTo(...this.pixel(from));
      path.arc(...this.pixel(from), radius * this.scale, start, end);
      path.closePath();
    });
  }

  /** As one shape, so that neighbours have no seams. @param {Box[]} boxes @param {Style} style */
  boxes(boxes, style, raisedPixels = 0) {
    this.shape(style, (path) => {
      for (const { minX, minZ, maxX, maxZ } of boxes) {
        const [left, top] = this.pixel({ x: minX, z: maxZ });
        path.rect(left, top - raisedPixels, (maxX - minX) * this.scale, (maxZ - minZ) * this.scale);
      }
    });
  }

  /** A fill that goes from one colour to another. @param {Point} at @param {number} radius @param {string[]} colours */
  glow(at, radius, ...colours) {
    const gradient = this.context.createRadialGradient(...this.pixel(at), 0, ...this.pixel(at), radius * this.scale);
    colours.forEach((colour, index) => gradient.addColorStop(index / (colours.length - 1), colour));
    return gradient;
  }

  /** @param {string} text @param {number} x @param {number} y In pixels. @param {string} colour */
  text(text, x, y, colour, size = 12) {
    Object.assign(this.context, { font: font(size), textAlign: "center", textBaseline: "middle", fillStyle: colour });
    this.context.fillText(text, x, y);
  }

  /** Small text, left out where it would cover an earlier label. @param {string} text @param {number} x @param {number} y */
  label(text, x, y) {
    const width = this.widthOf(text, 11);
    if (this.#labels.some((it) => Math.abs(it.y - y) < 13 && Math.abs(it.x - x) < (it.width + width) / 2 + 2)) return;
    this.#labels.push({ x, y, width });
    this.text(text, x, y, "#cbd8e6", 11);
  }

  /** In pixels. @param {string} text */
  widthOf(text, size = 12) {
    this.context.font = font(size);
    return this.context.measureText(text).width;
  }

  /** @param {number} opacity @param {() => void} draw */
  faded(opacity, draw) {
    const before = this.context.globalAlpha;
    this.context.globalAlpha *= Math.min(Math.max(opacity, 0), 1);
    draw();
    this.context.globalAlpha = before;
  }
}
