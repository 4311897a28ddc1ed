export const [VARINT, FIXED64, DELIMITED, GROUP_START, GROUP_END, FIXED32] = [0, 1, 2, 3, 4, 5];

/** As in stock protobuf. */
export const DEEPEST = 100;

/** Reads protobuf's wire format, and never past `end`. */
export class Reader {
  at = 0;
  /** The upper 32 bits of the latest varint. */
  high = 0;

  /** @param {Uint8Array} bytes @param {number} maxObjects */
  constructor(bytes, maxObjects) {
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.end = bytes.length;
    this.objectsLeft = maxObjects;
  }

  /** @param {string} problem @returns {never} */
  fail(problem) {
    throw new RangeError(`${problem}, at byte ${this.at}`);
  }

  /** Two bytes can stand for an object a hundred times their size. */
  countObject() {
    if (this.objectsLeft-- <= 0) this.fail("there are more objects than maxObjects allows");
  }

  /** Passes over `count` bytes, and returns where they start. @param {number} count */
  take(count) {
    if (count > this.end - this.at) this.fail("the bytes end in the middle of a field");
    this.at += count;
    return this.at - count;
  }

  /** Returns the lower 32 bits, signed. */
  varint() {
    let low = 0;
    this.high = 0;
    for (let shift = 0; shift < 70; shift += 7) {
      const byte = this.bytes[this.take(1)];
      const bits = byte & 0x7f;
      if (shift < 32) low |= bits << shift;
      if (shift >= 28) this.high |= shift === 28 ? bits >> 4 : bits << (shift - 32);
      if (byte < 0x80) return low;
    }
    return this.fail("a varint is longer than 10 bytes");
  }

  varint64() {
    const low = BigInt(this.varint() >>> 0);
    return this.high === 0 ? low : (BigInt(this.high >>> 0) << 32n) | low;
  }

  tag() {
    const tag = this.varint() >>> 0;
    if (tag < 8 || this.high !== 0) this.fail("a field's number is out of range");
    return tag;
  }

  length() {
    const length = this.varint() >>> 0;
    if (this.high !== 0 || length > this.end - this.at) this.fail("a field is longer than the bytes that are left");
    return length;
  }

  delimited() {
    return this.bytes.subarray(this.take(this.length()), this.at);
  }

  /** Narrows `end` to one delimited field, and returns the end to restore after it. */
  enter() {
    const [length, outerEnd] = [this.length(), this.end];
    this.end = this.at + length;
    return outerEnd;
  }

  /** @param {number} tag @param {number} depth */
  skip(tag, depth) {
    const wireType = tag & 7;
    if (wireType === VARINT) this.varint();
    else if (wireType === FIXED64) this.take(8);
    else if (wireType === DELIMITED) this.take(this.length());
    else if (wireType === FIXED32) this.take(4);
    else if (wireType !== GROUP_START) this.fail(`wire type ${wireType} cannot start a field`);
    else if (depth >= DEEPEST) this.fail(`messages are nested more than ${DEEPEST} deep`);
    else {
      const endTag = tag - GROUP_START + GROUP_END;
      for (let inner = this.tag(); inner !== endTag; inner = this.tag()) this.skip(inner, depth + 1);
    }
  }
}
