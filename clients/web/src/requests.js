import { SightgridError } from "./errors.js";
import { ClientMessage } from "./generated/sightgrid_pb.js";

/** @import * as api from "./api.js" */
/** @import { ServerMessage } from "./generated/sightgrid_pb.js" */

/**
 * @typedef {object} Request
 * @property {number} id
 * @property {api.Init<ClientMessage>} message
 * @property {Uint8Array} bytes
 * @property {number} deadline
 * @property {Promise<ServerMessage>} reply
 * @property {(outcome: ServerMessage | SightgridError) => void} settle
 */

const MOST = { requests: 4096, bytes: 1 << 20 };
/** These will go out at once, so they must fit in the burst that a server allows by default. */
const MOST_WHILE_AWAY = { requests: 1024, bytes: 1 << 19 };

/** @param {Request} request */
const describe = ({ message }) => `the ${Object.keys(message)[0]} request`;

/** @param {Request} request */
export const loseReply = (request) =>
  request.settle(new SightgridError("replyLost", `${describe(request)} reached the server, but its reply was lost`));

/** Ids wrap. @param {number} id @param {number} other */
const isAfter = (id, other) => ((id - other) | 0) > 0;

/** The requests that have no reply yet, oldest first. They outlive a link, to be sent again on the next. */
export class Requests {
  /** @type {Map<number, Request>} */
  #byId = new Map();
  #bytes = 0;
  #lastId = 0;

  /**
   * @param {api.Init<ClientMessage>} message @param {number} deadline
   * @param {import("./link.js").Link | undefined} link None during a resume.
   */
  add(message, deadline, link) {
    const [id, most] = [(this.#lastId % 0xffffffff) + 1, link ? MOST : MOST_WHILE_AWAY];
    const bytes = ClientMessage.encode({ ...message, requestId: id });
    if (this.#byId.size >= most.requests)
      throw new SightgridError("backlog", `${most.requests} requests await a reply`);
    if (Math.max(this.#bytes, link?.unsentBytes ?? 0) + bytes.length > most.bytes) {
      throw new SightgridError("backlog", `over ${most.bytes >> 10} KiB would be waiting for the server`);
    }
    const request = /** @type {Request} */ ({ id, message, bytes, deadline });
    request.reply = new Promise((resolve, reject) => {
      request.settle = (outcome) => {
        if (this.#byId.delete(id)) this.#bytes -= bytes.length;
        if (outcome instanceof SightgridError) reject(outcome);
        else resolve(outcome);
      };
    });
    [this.#lastId, this.#bytes] = [id, this.#bytes + bytes.length];
    this.#byId.set(id, request);
    return request;
  }

  /** @param {number} id */
  get(id) {
    return this.#byId.get(id);
  }

  get all() {
    return [...this.#byId.values()];
  }

  /** Those that the server has acted on. It does not count pings. @param {number} lastId */
  upTo(lastId) {
    return this.all.filter(({ id, message }) => !message.ping && !isAfter(id, lastId));
  }

  /** A session that is taken over has used ids of its own. @param {number} lastId */
  continueFrom(lastId) {
    this.#lastId = Math.max(this.#lastId, lastId);
  }

  /** @param {number} now */
  expire(now) {
    for (const request of this.#byId.values()) {
      if (now < request.deadline) continue;
      request.settle(new SightgridError("timedOut", `the server did not answer ${describe(request)} in time`));
    }
  }
}
