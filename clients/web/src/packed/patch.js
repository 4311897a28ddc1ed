import { breach } from "../errors.js";

/** No message could have brought a longer payload whole, and patches must not grow one for ever. */
const MAX_PAYLOAD_BYTES = 8 << 20;
const MAX_VARINT_BYTES = 10;

/** Returns a component's new payload, and leaves the old one as it was.
 * @param {Uint8Array} old @param {Uint8Array} patch */
export function applyPatch(old, patch) {
  const oldBytes = new Cursor(old);
  const edits = new Cursor(patch);
  // Nothing is repeated, so the result is never longer than both together.
  const payload = new Uint8Array(old.length + patch.length);
  let length = 0;
  while (edits.remaining > 0) {
    const kept = edits.varint();
    const dropped = edits.varint();
    const added = edits.varint();
    length = oldBytes.copy(kept, payload, length);
    oldBytes.take(dropped);
    length = edits.copy(added, payload, length);
  }
  length = oldBytes.copy(oldBytes.remaining, payload, length);
  if (length > MAX_PAYLOAD_BYTES) throw breach(`a patch makes a component of ${length} bytes`);
  return payload.slice(0, length);
}

const misfit = () => breach("a patch does not fit its component");

/** A cursor reads bytes in order, and never past their end. */
class Cursor {
  #bytes;
  #at = 0;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.#bytes = bytes;
  }

  get remaining() {
    return this.#bytes.length - this.#at;
  }

  /** Passes over `count` bytes, and returns where they start. @param {number} count */
  take(count) {
    if (count > this.remaining) throw misfit();
    this.#at += count;
    return this.#at - count;
  }

  /** Returns where the copy ends in `target`. @param {number} count @param {Uint8Array} target @param {number} at */
  copy(count, target, at) {
    const start = this.take(count);
    // For the few bytes of a usual edit, a loop is quicker than a subarray.
    for (let index = 0; index < count; index++) target[at + index] = this.#bytes[start + index];
    return at + count;
  }

  varint() {
    let value = 0;
    for (let index = 0; index < MAX_VARINT_BYTES; index++) {
      const byte = this.#bytes[this.take(1)];
      value += (byte & 0x7f) * 2 ** (7 * index);
      if (byte < 0x80) return value;
    }
    throw misfit();
  }
}
