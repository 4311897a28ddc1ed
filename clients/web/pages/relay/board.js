// The game. It uses only whole numbers and what it is given, so every copy of it stays the same.

export const [COLUMNS, ROWS] = [40, 28];
/** A cursor's units in a cell. */
export const FINE = 16;
const MOST_STARS = 4;
const EVERY_MS = { star: 2000, ring: 50 };
const RADIUS = { brush: 1, burst: 5 };

/** @typedef {{ column: number, row: number }} Cell */

/** Players paint cells, and a star bursts in the colour of the first brush to touch it. */
export class Board {
  /** The player that holds each cell, or 0. */
  cells = new Float64Array(COLUMNS * ROWS);
  /** @type {Cell[]} */
  stars = [];
  /** Those that are still spreading. @type {(Cell & { player: number, radius: number })[]} */
  bursts = [];
  /** The brushes that are down. @type {Map<number, Cell>} */
  #brushes = new Map();
  #steps = 0;
  #random;
  #stepsPerStar;
  #stepsPerRing;

  /** @param {number} seed @param {number} intervalMs */
  constructor(seed, intervalMs) {
    // This generator never leaves zero.
    this.#random = seed || 1;
    this.#stepsPerStar = Math.ceil(EVERY_MS.star / intervalMs);
    this.#stepsPerRing = Math.ceil(EVERY_MS.ring / intervalMs);
    while (this.stars.length < MOST_STARS) this.#addStar();
  }

  /** @param {number} player @param {{ x: number, y: number, down: boolean }} point */
  apply(player, { x, y, down }) {
    // Another player chose the numbers, and a long line would take long to draw.
    const to = { column: Math.min(Math.floor(x / FINE), COLUMNS - 1), row: Math.min(Math.floor(y / FINE), ROWS - 1) };
    const from = this.#brushes.get(player);
    if (from || down) this.#stroke(player, from ?? to, to);
    if (down) this.#brushes.set(player, to);
    else this.#brushes.delete(player);
  }

  step() {
    if (++this.#steps % this.#stepsPerStar === 0 && this.stars.length < MOST_STARS) this.#addStar();
    if (this.#steps % this.#stepsPerRing !== 0) return;
    this.bursts = this.bursts.filter(({ radius }) => radius < RADIUS.burst);
    for (const burst of this.bursts) this.#paint(burst.player, burst, ++burst.radius);
  }

  /** FNV-1a of the whole state, a word at a time. */
  get hash() {
    const things = [...this.stars, ...this.bursts, ...this.#brushes.values()].flatMap(Object.values);
    const words = [this.#steps, this.#random, ...this.cells, ...things, ...this.#brushes.keys()];
    const hash = words.reduce((sum, word) => Math.imul(sum ^ word, 0x01000193), 0x811c9dc5);
    return (hash >>> 0).toString(16).padStart(8, "0");
  }

  /** @param {number} player */
  heldBy(player) {
    return this.cells.reduce((count, holder) => count + Number(holder === player), 0);
  }

  /** @param {number} player @param {Cell} from @param {Cell} to */
  #stroke(player, from, to) {
    const [across, down] = [to.column - from.column, to.row - from.row];
    const length = Math.max(Math.abs(across), Math.abs(down), 1);
    for (let along = 0; along <= length; along++) {
      const column = from.column + Math.round((across * along) / length);
      const row = from.row + Math.round((down * along) / length);
      this.#paint(player, { column, row }, RADIUS.brush);
      const touched = this.stars.findIndex((star) => isWithin(star, { column, row }, RADIUS.brush));
      if (touched >= 0) this.bursts.push({ ...this.stars.splice(touched, 1)[0], player, radius: RADIUS.brush });
    }
  }

  /** @param {number} player @param {Cell} centre @param {number} radius */
  #paint(player, centre, radius) {
    const [lastColumn, lastRow] = [
      Math.min(centre.column + radius, COLUMNS - 1),
      Math.min(centre.row + radius, ROWS - 1),
    ];
    for (let row = Math.max(centre.row - radius, 0); row <= lastRow; row++) {
      for (let column = Math.max(centre.column - radius, 0); column <= lastColumn; column++) {
        if (isWithin({ column, row }, centre, radius)) this.cells[row * COLUMNS + column] = player;
      }
    }
  }

  #addStar() {
    this.stars.push({ column: 1 + this.#roll(COLUMNS - 2), row: 1 + this.#roll(ROWS - 2) });
  }

  /** Xorshift. @param {number} limit */
  #roll(limit) {
    this.#random ^= this.#random << 13;
    this.#random ^= this.#random >>> 17;
    this.#random ^= this.#random << 5;
    return (this.#random >>> 0) % limit;
  }
}

/** The extra rounds off the single cells that would stick out. @param {Cell} cell @param {Cell} centre @param {number} radius */
function isWithin(cell, centre, radius) {
  const [across, down] = [cell.column - centre.column, cell.row - centre.row];
  return across * across + down * down < radius * radius + radius;
}
