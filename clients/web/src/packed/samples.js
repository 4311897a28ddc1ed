import { breach } from "../errors.js";
import { BitReader, unzigzag } from "./bits.js";

/** @import { ApplyRow } from "./stream.js" */

const AXES = 6;
const COUNT_ORDER = 6;
const SLOT_ORDER = 10;
const BASE_ORDER = 4;
const WIDTH_BITS = 6;
/** A row can take a single bit, so without a limit one message could queue millions of notifications. */
const MAX_SAMPLES = 1 << 18;

/** Reads `Crowd.samples`. Each row's differences are from the origin.
 * @param {Uint8Array[]} blocks @param {ApplyRow} applyRow */
export function readSamples(blocks, applyRow) {
  const pose = [0, 0, 0, 0, 0, 0];
  let total = 0;
  for (const block of blocks) {
    const reader = new BitReader(block);
    const count = reader.number(COUNT_ORDER);
    total += count;
    if (total > MAX_SAMPLES) throw breach(`more than ${MAX_SAMPLES} samples in one update`);
    let slot = reader.number(SLOT_ORDER);
    const slotColumn = new Column(reader, 1);
    const axisColumns = pose.map(() => new Column(reader, 0));
    const ageColumn = new Column(reader, 0);
    for (let row = 0; row < count; row++) {
      slot = (slot + slotColumn.read(reader)) >>> 0;
      for (let axis = 0; axis < AXES; axis++) pose[axis] = axisColumns[axis].read(reader);
      applyRow(slot, pose, ageColumn.read(reader) >>> 0);
    }
  }
}

/** A column's cells all have one width, and are added to one base. */
class Column {
  #base;
  #width;

  /** @param {BitReader} reader @param {number} minWidth */
  constructor(reader, minWidth) {
    this.#base = unzigzag(reader.number(BASE_ORDER));
    this.#width = reader.bits(WIDTH_BITS);
    if (this.#width < minWidth || this.#width > 32) throw breach(`a column of samples is ${this.#width} bits wide`);
  }

  /** @param {BitReader} reader */
  read(reader) {
    return (this.#base + reader.bits(this.#width)) | 0;
  }
}
