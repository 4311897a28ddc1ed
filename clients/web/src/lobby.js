import { checkOptions } from "./errors.js";
import { infoOf, settingsOf } from "./rooms.js";
import { Units } from "./units.js";

/** @import * as api from "./api.js" */
/** @import { Reservation } from "./generated/sightgrid_pb.js" */

const SETTINGS = Object.keys(settingsOf({}));

/** The calls of `Client` that find, make and run rooms. */
export class Lobby {
  #connection;

  /** @param {import("./connection.js").Connection} connection */
  constructor(connection) {
    this.#connection = connection;
  }

  /** @type {api.Client["createRoom"]} */
  async createRoom(options = {}) {
    checkOptions("createRoom", options, ["template", ...SETTINGS]);
    const createRoom = { ...settingsOf(options), template: options.template };
    return this.#reservation(await this.#connection.ask({ createRoom }, "roomCreated", options));
  }

  /** @type {api.Client["listRooms"]} */
  async listRooms({ timeoutMs, ...listRooms } = {}) {
    const { rooms, next, total, clients } = await this.#connection.ask({ listRooms }, "roomList", { timeoutMs });
    return { rooms: rooms.map((room) => infoOf(room, this.#connection.listeners.report)), next, total, clients };
  }

  /** @type {api.Client["quickMatch"]} */
  async quickMatch(options = {}) {
    checkOptions("quickMatch", options, ["template", "map", "size", "signal"]);
    const { template, map, size, signal } = options;
    const { matchmaking } = this.#connection.connected();
    return this.#reservation(
      await matchmaking.wait({ template, map, size }, this.#connection.timeout(options), signal),
    );
  }

  /** @type {api.Client["cancelMatch"]} */
  async cancelMatch(options) {
    await this.#connection.connected().matchmaking.cancel(this.#connection.timeout(options));
  }

  /** @type {api.Client["setReady"]} */
  async setReady(ready, options) {
    // Leaving it out would otherwise mean the opposite of what it seems to.
    if (typeof ready !== "boolean") throw new TypeError("setReady() takes true or false");
    await this.#connection.ask({ setReady: { ready } }, "done", options);
  }

  /** @type {api.Client["startPlay"]} */
  async startPlay(options) {
    await this.#connection.ask({ startPlay: {} }, "done", options);
  }

  /** @type {api.Client["finishPlay"]} */
  async finishPlay(options) {
    await this.#connection.ask({ finishPlay: {} }, "done", options);
  }

  /** @type {api.Client["editRoom"]} */
  async editRoom(changes) {
    checkOptions("editRoom", changes, SETTINGS);
    const removal = changes.message === null ? { message: { type: 0 } } : {};
    await this.#connection.ask({ editRoom: { ...settingsOf(changes), ...removal } }, "done", changes);
  }

  /** @type {api.Client["kickMember"]} */
  async kickMember(number, reason, options) {
    await this.#connection.ask({ kickMember: { number, reason } }, "done", options);
  }

  /** @param {Reservation} reservation @returns {api.Reservation} */
  #reservation({ zone, room }) {
    return { zone: new Units(zone).info, room: infoOf(room, this.#connection.listeners.report) };
  }
}
