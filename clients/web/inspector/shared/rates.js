const WINDOW_MS = 3000;

/** Turns running totals into rates over the last few seconds. */
export class Rates {
  /** @type {{ atMs: number, totals: Map<string, number> }[]} */
  #samples = [];

  clear() {
    this.#samples = [];
  }

  /** @param {number} atMs @param {Map<string, number>} totals */
  add(atMs, totals) {
    const last = this.#samples.at(-1);
    if (last?.atMs === atMs) return;
    // A seek backwards, a restart or a new connection.
    if (last && (atMs < last.atMs || [...totals].some(([key, total]) => total < (last.totals.get(key) ?? 0)))) {
      this.clear();
    }
    this.#samples.push({ atMs, totals });
    while (this.#samples.length > 2 && atMs - this.#samples[0].atMs > WINDOW_MS) this.#samples.shift();
  }

  /** Undefined until there are two samples. @param {string} key */
  perSecond(key) {
    if (this.#samples.length < 2) return undefined;
    const [first, last] = [this.#samples[0], this.#samples[this.#samples.length - 1]];
    return (((last.totals.get(key) ?? 0) - (first.totals.get(key) ?? 0)) * 1000) / (last.atMs - first.atMs);
  }
}
