import { SightgridError, nameOf } from "./errors.js";
import { Error_Code } from "./generated/sightgrid_pb.js";

const FIRST_DELAY_MS = 200;
const LONGEST_DELAY_MS = 3000;

/** Whether another link might do better. @param {SightgridError} error */
export const isPassing = ({ kind, code }) =>
  kind === "io" || kind === "timedOut" || ["TIMED_OUT", "TOO_SLOW", "UNAVAILABLE"].includes(code);

/** @param {{ code: number, detail: string }} refusal Of a resume's login. @param {boolean} isLoggingOut */
export function turnedAway(refusal, isLoggingOut) {
  const word = nameOf(Error_Code, refusal.code);
  const isOver = word === "BAD_CREDENTIALS";
  const detail = isOver ? "the session ended while the connection was down, so log in again" : refusal.detail;
  // The end of the session is what a logout asked for.
  const code = isOver && isLoggingOut ? "LOGGED_OUT" : word;
  return new SightgridError("disconnected", `the server refused a resume with ${word}: ${detail}`, { code });
}

/** The time from losing a link to being back: when to try again, and when to give up. */
export class Outage {
  /** This attempt has logged in, and waits for its join. */
  isJoining = false;
  /** The join whose reply was lost, which the resume's own join answers.
   * @type {import("./requests.js").Request | undefined} */
  lostJoin;
  /** A view ended meanwhile, and its last events with it. */
  eventsLost = false;
  #delayMs = FIRST_DELAY_MS;
  #retryAt = Infinity;
  #cause = "";

  /** @param {number} now */
  constructor(now) {
    this.startedAt = now;
  }

  /** @param {SightgridError} error @param {number} now */
  backOff(error, now) {
    // Jitter keeps the players who dropped together from coming back together.
    this.#retryAt = now + this.#delayMs * (0.25 + 0.75 * Math.random());
    this.#delayMs = Math.min(2 * this.#delayMs, LONGEST_DELAY_MS);
    [this.#cause, this.isJoining] = [error.message, false];
  }

  /** @param {number} now */
  takeTurn(now) {
    if (now < this.#retryAt) return false;
    this.#retryAt = Infinity;
    return true;
  }

  /** The error to give up with, once it is time. @param {number} now @param {number} timeoutMs */
  overdue(now, timeoutMs) {
    if (now - this.startedAt < timeoutMs) return undefined;
    return new SightgridError("timedOut", `could not resume within ${timeoutMs / 1000} s: ${this.#cause}`);
  }
}
