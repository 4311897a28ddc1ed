// Writes what a server sends to a client in a crowd.

const zigzag = (value) => ((value << 1) ^ (value >> 31)) >>> 0;

class BitWriter {
  #bits = [];

  bits(value, width) {
    for (let bit = 0; bit < width; bit++) this.#bits.push((value >>> bit) & 1);
  }

  number(value, order) {
    const quotient = value >>> order;
    const ones = quotient < 2 ? quotient : 2 + Math.floor(Math.log2(quotient - 1));
    this.#bits.push(...Array(ones).fill(1), 0);
    if (ones < 2) this.bits(value, order);
    else this.bits(value - (2 ** (ones - 2) + 1) * 2 ** order, order + ones - 2);
  }

  finish() {
    const bytes = new Uint8Array(Math.ceil(this.#bits.length / 8));
    this.#bits.forEach((bit, at) => (bytes[at >> 3] |= bit << (at & 7)));
    return bytes;
  }
}

/** Returns a block of `Crowd.samples`. Each sample has a crowd `slot`, and may have axes in steps and an `ageMs`. */
export function block(samples) {
  const rows = samples.map(({ slot, x = 0, y = 0, z = 0, yaw = 0, pitch = 0, roll = 0, ageMs = 0 }, row) => {
    return [slot - samples[Math.max(row - 1, 0)].slot, x, y, z, yaw, pitch, roll, ageMs];
  });
  const writer = new BitWriter();
  writer.number(rows.length, 6);
  writer.number(samples[0].slot, 10);
  const columns = rows[0].map((_, column) => {
    const base = rows.reduce((lowest, row) => Math.min(lowest, row[column]), Infinity);
    const span = rows.reduce((widest, row) => Math.max(widest, row[column] - base), column === 0 ? 1 : 0);
    return { base, width: 32 - Math.clz32(span) };
  });
  for (const { base, width } of columns) {
    writer.number(zigzag(base), 4);
    writer.bits(width, 6);
  }
  for (const row of rows) columns.forEach(({ base, width }, column) => writer.bits(row[column] - base, width));
  return writer.finish();
}
