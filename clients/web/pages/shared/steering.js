/** By position on the keyboard, so that they work in any layout. Up the screen is +z.
 * @type {Record<string, [number, number] | undefined>} */
const KEYS = {
  KeyW: [0, 1],
  KeyA: [-1, 0],
  KeyS: [0, -1],
  KeyD: [1, 0],
  ArrowUp: [0, 1],
  ArrowLeft: [-1, 0],
  ArrowDown: [0, -1],
  ArrowRight: [1, 0],
};

/** In pixels: a drag this long is full speed. */
export const STICK_RADIUS = 44;

/** @param {KeyboardEvent} event */
export const isForGame = (event) =>
  !(event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey || event.altKey);

/** Where the player wants to go, from the keys or from a drag. */
export class Steering {
  /** @type {Set<string>} */
  #held = new Set();
  /** In pixels. @type {{ pointerId: number, x: number, y: number, dx: number, dy: number } | undefined} */
  stick;

  /** @param {HTMLElement} surface */
  constructor(surface) {
    addEventListener("keydown", (event) => {
      if (KEYS[event.code] && isForGame(event)) this.#held.add(event.code);
    });
    addEventListener("keyup", ({ code }) => this.#held.delete(code));
    // A key that is let go in another window sends no keyup here.
    addEventListener("blur", () => this.#held.clear());

    surface.onpointerdown = ({ pointerId, clientX, clientY, button }) => {
      if (button !== 0 || this.stick) return;
      this.stick = { pointerId, x: clientX, y: clientY, dx: 0, dy: 0 };
      surface.setPointerCapture(pointerId);
    };
    surface.onpointermove = ({ pointerId, clientX, clientY }) => {
      if (this.stick?.pointerId !== pointerId) return;
      [this.stick.dx, this.stick.dy] = limit(clientX - this.stick.x, clientY - this.stick.y, STICK_RADIUS);
    };
    surface.onpointerup = surface.onpointercancel = ({ pointerId }) => {
      if (this.stick?.pointerId === pointerId) this.stick = undefined;
    };
  }

  /** X and z, with a length of at most 1. */
  get direction() {
    let [x, z] = this.stick ? [this.stick.dx / STICK_RADIUS, -this.stick.dy / STICK_RADIUS] : [0, 0];
    for (const code of this.#held) {
      const [dx, dz] = KEYS[code] ?? [0, 0];
      [x, z] = [x + dx, z + dz];
    }
    return limit(x, z, 1);
  }
}

/** @param {number} a @param {number} b @param {number} longest */
function limit(a, b, longest) {
  const scale = Math.min(1, longest / Math.hypot(a, b));
  return [a * scale, b * scale];
}
