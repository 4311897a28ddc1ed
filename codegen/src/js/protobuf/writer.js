/** Writes protobuf's wire format into a buffer that grows. */
export class Writer {
  bytes = new Uint8Array(64);
  view = new DataView(this.bytes.buffer);
  at = 0;

  /** Makes room for `count` bytes, and returns where they start. It may replace `bytes` and `view`.
   * @param {number} count */
  take(count) {
    if (this.at + count > this.bytes.length) {
      const larger = new Uint8Array(2 * (this.at + count));
      larger.set(this.bytes);
      this.bytes = larger;
      this.view = new DataView(larger.buffer);
    }
    this.at += count;
    return this.at - count;
  }

  /** @param {number} low @param {number} high The two halves of 64 bits. */
  varint(low, high = 0) {
    this.at = this.take(10);
    while (high !== 0 || low >>> 7 !== 0) {
      this.bytes[this.at++] = low | 0x80;
      low = (low >>> 7) | (high << 25);
      high >>>= 7;
    }
    this.bytes[this.at++] = low;
  }

  /** @param {bigint} value */
  varint64(value) {
    this.varint(Number(value & 0xffffffffn), Number((value >> 32n) & 0xffffffffn));
  }

  /** @param {number} number @param {number} wireType */
  tag(number, wireType) {
    this.varint((number << 3) | wireType);
  }

  /** @param {Uint8Array} bytes */
  raw(bytes) {
    const start = this.take(bytes.length);
    this.bytes.set(bytes, start);
  }

  /** @param {Uint8Array} bytes */
  delimited(bytes) {
    this.varint(bytes.length);
    this.raw(bytes);
  }

  /** Puts the length of all that was written since `start` in front of it. @param {number} start */
  delimitSince(start) {
    const length = this.at - start;
    const lengthBytes = Math.ceil((32 - Math.clz32(length | 1)) / 7);
    this.take(lengthBytes);
    this.bytes.copyWithin(start + lengthBytes, start, start + length);
    this.at = start;
    this.varint(length);
    this.at += length;
  }
}
