import { breach } from "../errors.js";

/** Maps 0, 1, 2 and 3 back to 0, -1, 1 and -2. @param {number} value */
export const unzigzag = (value) => (value >>> 1) ^ -(value & 1);

/** A level follows the size of recent numbers, and so picks the order of the next. @param {number} level */
export const orderOf = (level) => level >> 2;

/** Returns the level after a number has been read with it. @param {number} level @param {number} value */
export const adapt = (level, value) => (level + 4 * (32 - Math.clz32(value))) >> 1;

/** Reads the packed codec's fields and numbers, from each byte's lowest bit to its highest. */
export class BitReader {
  #bytes;
  #position = 0;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.#bytes = bytes;
  }

  /** Reads an unsigned field of 32 bits at most. @param {number} width */
  bits(width) {
    if (this.#position + width > 8 * this.#bytes.length) throw breach("packed bits end too soon");
    let value = 0;
    for (let done = 0; done < width;) {
      const offset = this.#position & 7;
      const count = Math.min(8 - offset, width - done);
      value |= ((this.#bytes[this.#position >> 3] >> offset) & ((1 << count) - 1)) << done;
      this.#position += count;
      done += count;
    }
    return value >>> 0;
  }

  /** Reads a run of ones that names a range, and then the number's place in that range. @param {number} order */
  number(order) {
    let ones = 0;
    while (this.bits(1) === 1) {
      ones++;
      if (ones + order > 34) throw tooLarge();
    }
    if (ones < 2) return ((ones << order) + this.bits(order)) >>> 0;
    const width = order + ones - 2;
    const value = 2 ** width + 2 ** order + this.bits(width);
    if (value >= 2 ** 32) throw tooLarge();
    return value >>> 0;
  }
}

const tooLarge = () => breach("a packed number has more than 32 bits");
