import { SightgridError } from "./errors.js";

/** @import * as api from "./api.js" */
/** @import * as wire from "./generated/sightgrid_pb.js" */
/** @typedef {(message: api.Init<wire.ClientMessage>, timeoutMs: number) => Promise<unknown>} Ask */
/** @typedef {(outcome: wire.Reservation | Error) => void} Settle */

const cancelled = () => new SightgridError("cancelled", "the quick match was cancelled");

/** One session's wait for a quick match, which outlasts its request and any resume. */
export class Matchmaking {
  /** Of the wait, while there is one. @type {Settle | undefined} */
  #settle;
  /** Asks again, for a wait that the server has accepted. @type {(() => void) | undefined} */
  #renew;
  #matchedId = "";
  #ask;
  #requests;

  /** @param {Ask} ask @param {import("./requests.js").Requests} requests */
  constructor(ask, requests) {
    this.#ask = ask;
    this.#requests = requests;
  }

  /**
   * @param {api.Init<wire.QuickMatch>} quickMatch @param {number} timeoutMs @param {AbortSignal | undefined} signal
   * @returns {Promise<wire.Reservation>}
   */
  wait(quickMatch, timeoutMs, signal) {
    return new Promise((resolve, reject) => {
      if (signal?.aborted) throw cancelled();
      // A cancel that fails has nobody to tell, and a seat that is not taken lapses by itself.
      const giveUp = () => void this.cancel(timeoutMs).catch(() => {});
      // The server would replace the wait anyway, but a cancel marks where the old one's `matched` can no longer come.
      if (this.#settle) giveUp();
      signal?.addEventListener("abort", giveUp);
      /** @type {Settle} */
      const settle = (outcome) => {
        this.#settle = this.#renew = undefined;
        signal?.removeEventListener("abort", giveUp);
        if (outcome instanceof Error) reject(outcome);
        else resolve(outcome);
      };
      this.#settle = settle;
      const enqueue = async (isInDoubt = true) => {
        this.#renew = undefined;
        try {
          await this.#enqueue(quickMatch, timeoutMs, settle, isInDoubt);
          if (this.#settle === settle) this.#renew = enqueue;
        } catch (thrown) {
          if (this.#settle !== settle) return;
          const error = /** @type {SightgridError} */ (thrown);
          settle(error);
          // It may be waiting all the same, and others would be matched with a player who never comes.
          if (error.kind === "timedOut" || error.code === "UNAVAILABLE") giveUp();
        }
      };
      enqueue(false);
    });
  }

  /** @param {number} timeoutMs */
  async cancel(timeoutMs) {
    this.#settle?.(cancelled());
    await this.#ask({ cancelMatch: {} }, timeoutMs);
  }

  /** @param {wire.Reservation} matched */
  hear(matched) {
    const id = matched.zone?.id ?? "";
    const isCancelling = this.#requests.has("cancelMatch");
    // A resume repeats it, perhaps once the next wait has begun.
    if (id !== this.#matchedId && !isCancelling) this.#settle?.(matched);
    this.#matchedId = id;
  }

  /** Another node may not know of the wait. */
  renew() {
    this.#renew?.();
  }

  /** @param {SightgridError} error */
  end(error) {
    this.#settle?.(error);
  }

  /** @param {api.Init<wire.QuickMatch>} quickMatch @param {number} timeoutMs @param {Settle} settle
   * @param {boolean} isInDoubt */
  async #enqueue(quickMatch, timeoutMs, settle, isInDoubt) {
    while (this.#settle === settle) {
      try {
        if (!isInDoubt) return await this.#ask({ quickMatch }, timeoutMs);
        // This node may not know of the wait, so it asks again, after a trip that a repeated `matched` would precede.
        await this.#ask({ listRooms: { limit: 1 } }, timeoutMs);
        isInDoubt = false;
      } catch (error) {
        isInDoubt = error instanceof SightgridError && error.kind === "replyLost";
        if (!isInDoubt) throw error;
      }
    }
  }
}
