import { DELIMITED, FIXED32, FIXED64, VARINT } from "./reader.js";

/** @import { Reader } from "./reader.js" */
/** @import { Writer } from "./writer.js" */

/**
 * @typedef {object} Values What a type holds.
 * @property {unknown} zero
 * @property {string} expected
 * @property {(value: any) => any} accept The value as the wire will have it, or undefined if it does not fit.
 *
 * @typedef {object} Encoding
 * @property {number} wireType
 * @property {(reader: Reader) => unknown} read
 * @property {(writer: Writer, value: any) => void} write
 *
 * @typedef {Values & Encoding} Scalar
 */

/** @param {number} min @param {number} max @returns {Values} */
const integers = (min, max) => ({
  zero: 0,
  expected: `an integer from ${min} to ${max}`,
  accept: (value) => (Number.isInteger(value) && value >= min && value <= max ? value + 0 : undefined),
});

/** @param {bigint} min @param {bigint} max @returns {Values} */
const bigints = (min, max) => ({
  zero: 0n,
  expected: `a bigint or a safe integer from ${min} to ${max}`,
  accept(value) {
    const isExact = typeof value === "bigint" || Number.isSafeInteger(value);
    return isExact && value >= min && value <= max ? BigInt(value) : undefined;
  },
});

/** @param {unknown} zero @param {(value: any) => unknown} round @returns {Values} */
const like = (zero, round = (value) => value) => ({
  zero,
  expected: `a ${typeof zero}`,
  accept: (value) => (typeof value === typeof zero ? round(value) : undefined),
});

/** @param {Values} values @param {Encoding["read"]} read @param {Encoding["write"]} write @returns {Scalar} */
const varint = (values, read, write) => ({ ...values, wireType: VARINT, read, write });

/**
 * @param {Values} values
 * @param {4 | 8} size
 * @param {"Int32" | "Uint32" | "Float32" | "Float64" | "BigInt64" | "BigUint64"} accessor
 * @returns {Scalar}
 */
function fixed(values, size, accessor) {
  const [get, set] = /** @type {const} */ ([`get${accessor}`, `set${accessor}`]);
  return {
    ...values,
    wireType: size === 4 ? FIXED32 : FIXED64,
    read: (reader) => reader.view[get](reader.take(size), true),
    write(writer, value) {
      const start = writer.take(size);
      writer.view[set](start, /** @type {never} */ (value), true);
    },
  };
}

const [I32, U32] = [integers(-(2 ** 31), 2 ** 31 - 1), integers(0, 2 ** 32 - 1)];
const [I64, U64] = [bigints(-(2n ** 63n), 2n ** 63n - 1n), bigints(0n, 2n ** 64n - 1n)];
// Without ignoreBOM, a leading U+FEFF would be dropped.
const [fromUtf8, toUtf8] = [new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }), new TextEncoder()];

/** @param {number} bits */
const unzigzag32 = (bits) => (bits >>> 1) ^ -(bits & 1);
/** @param {bigint} bits */
const unzigzag64 = (bits) => (bits >> 1n) ^ -(bits & 1n);

/** Unlike instanceof, it knows arrays from other frames and test sandboxes.
 * @param {any} value @returns {value is Uint8Array} */
export const isBytes = (value) => value?.[Symbol.toStringTag] === "Uint8Array";

/** @type {Record<string, Scalar>} */
export const SCALARS = {
  int32: varint(
    I32,
    (from) => from.varint(),
    (to, n) => to.varint(n, n >> 31),
  ),
  uint32: varint(
    U32,
    (from) => from.varint() >>> 0,
    (to, n) => to.varint(n),
  ),
  sint32: varint(
    I32,
    (from) => unzigzag32(from.varint()),
    (to, n) => to.varint((n << 1) ^ (n >> 31)),
  ),
  int64: varint(
    I64,
    (from) => BigInt.asIntN(64, from.varint64()),
    (to, n) => to.varint64(n),
  ),
  uint64: varint(
    U64,
    (from) => from.varint64(),
    (to, n) => to.varint64(n),
  ),
  sint64: varint(
    I64,
    (from) => unzigzag64(from.varint64()),
    (to, n) => to.varint64((n << 1n) ^ (n >> 63n)),
  ),
  bool: varint(
    like(false),
    (from) => (from.varint() | from.high) !== 0,
    (to, is) => to.varint(Number(is)),
  ),
  fixed32: fixed(U32, 4, "Uint32"),
  sfixed32: fixed(I32, 4, "Int32"),
  fixed64: fixed(U64, 8, "BigUint64"),
  sfixed64: fixed(I64, 8, "BigInt64"),
  float: fixed(like(0, Math.fround), 4, "Float32"),
  double: fixed(like(0), 8, "Float64"),
  string: {
    ...like(""),
    wireType: DELIMITED,
    read(reader) {
      const bytes = reader.delimited();
      try {
        return fromUtf8.decode(bytes);
      } catch {
        return reader.fail("a string is not UTF-8");
      }
    },
    write: (writer, text) => writer.delimited(toUtf8.encode(text)),
  },
  bytes: {
    zero: Object.freeze(new Uint8Array()),
    expected: "a Uint8Array",
    accept: (value) => (isBytes(value) ? value : undefined),
    wireType: DELIMITED,
    read(reader) {
      reader.countObject();
      return new Uint8Array(reader.delimited());
    },
    write: (writer, bytes) => writer.delimited(bytes),
  },
};
