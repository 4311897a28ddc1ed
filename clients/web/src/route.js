import { breach } from "./errors.js";

const MAX_LEARNT = 16;

/** @param {string} url */
const isWebSocket = (url) => /^wss?:\/\/[^/]/i.test(url);
/** @param {string} url */
const isSecure = (url) => /^wss:/i.test(url);

/** A route lists the addresses that a session knows: those that it was given, then those that transfers named. */
export class Route {
  #urls;
  #given;
  #at = 0;

  /** @param {string | URL | readonly (string | URL)[]} urls */
  constructor(urls) {
    this.#urls = [...new Set([urls].flat().map(String))];
    this.#given = this.#urls.length;
    const wrong = this.#given ? this.#urls.find((url) => !isWebSocket(url)) : "an empty list";
    if (wrong !== undefined) throw new TypeError(`expected a URL such as ws://host:7780/ws, not ${wrong}`);
  }

  get current() {
    return this.#urls[this.#at];
  }

  /** There are this many besides the current one. */
  get others() {
    return this.#urls.length - 1;
  }

  advance() {
    this.#at = (this.#at + 1) % this.#urls.length;
  }

  /** @param {string} url A transfer has named it. */
  turnTo(url) {
    if (!isWebSocket(url)) throw breach(`a transfer to ${url}, which is not a WebSocket URL`);
    // The token would travel in the clear.
    if (isSecure(this.current) && !isSecure(url)) throw breach(`a transfer from wss:// to ${url}, which has no TLS`);
    if (!this.#urls.includes(url) && this.#urls.push(url) > this.#given + MAX_LEARNT) {
      this.#urls.splice(this.#given, 1);
    }
    this.#at = this.#urls.indexOf(url);
  }
}
