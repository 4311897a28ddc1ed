import { ApiError } from "./api.js";

const RETRY_MS = 1000;

/** Repeats a step, never two at once, and not while the tab is hidden. */
export class Poll {
  #periodMs;
  #step;
  #onFailure;
  #run = new AbortController();

  /**
   * @param {number} periodMs
   * @param {(signal: AbortSignal) => Promise<void>} step
   * @param {(error: ApiError) => void} [onFailure] It goes on trying, since what is gone may come back.
   */
  constructor(periodMs, step, onFailure = () => {}) {
    this.#periodMs = periodMs;
    this.#step = step;
    this.#onFailure = onFailure;
  }

  /** Steps now. A step under way is aborted, so its answer cannot land on a newer question. */
  async restart() {
    this.#run.abort();
    const { signal } = (this.#run = new AbortController());
    while (!signal.aborted) {
      let dueAt = performance.now() + this.#periodMs;
      try {
        await this.#step(signal);
      } catch (error) {
        if (signal.aborted) return;
        if (error instanceof ApiError) this.#onFailure(error);
        else reportError(error);
        dueAt = performance.now() + RETRY_MS;
      }
      // A slow server gets a rest too.
      await new Promise((wake) => setTimeout(wake, Math.max(dueAt - performance.now(), this.#periodMs / 4)));
      while (document.hidden) {
        await new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true }));
      }
    }
  }
}
