import { breach, nameOf } from "./errors.js";
import { Correction_Cause } from "./generated/sightgrid_pb.js";
import { Mover } from "./mover.js";
import { loseReply } from "./requests.js";
import { Units } from "./units.js";
import { View } from "./view.js";

/** @import * as api from "./api.js" */
/** @import * as wire from "./generated/sightgrid_pb.js" */
/** @import { Listeners } from "./listeners.js" */
/** @import { Outage } from "./outage.js" */
/** @import { Request } from "./requests.js" */
/** @import { Settings } from "./session.js" */

/** Where the player is, as the server's messages tell it. */
export class Presence {
  /** @type {View | undefined} */
  view;
  /** @type {Mover | undefined} */
  mover;
  /** Of the zone that a join without an id leads to. @type {Units | undefined} */
  nextUnits;
  roundTripMs = 0;
  #settings;
  #entities;
  #listeners;

  /** @param {Settings} settings @param {Map<number, api.Entity>} entities @param {Listeners} listeners */
  constructor(settings, entities, listeners) {
    this.#settings = settings;
    this.#entities = entities;
    this.#listeners = listeners;
  }

  /** @param {wire.ServerMessage} message */
  apply({ update, loggedIn, joined, left, correction, pong, transfer }) {
    if (update) {
      if (!this.view) throw breach("an update outside a zone");
      this.view.apply(update);
      this.mover?.yieldToServer();
    } else if (loggedIn) {
      this.nextUnits = new Units(loggedIn.zone);
    } else if (joined) {
      this.#enterZone(joined);
    } else if (left) {
      this.exitZone(left);
    } else if (correction) {
      if (!this.mover) throw breach("a correction without an avatar");
      this.#listeners.post("correction", this.mover.correct(correction), nameOf(Correction_Cause, correction.cause));
    } else if (pong) {
      const askedAt = Number(pong.clientTimeMs);
      if (askedAt > this.#settings.now()) throw breach("a pong for a ping that was not sent");
      this.roundTripMs = this.#settings.now() - askedAt;
      this.view?.clock.notePong(Number(pong.zoneTimeMs), askedAt);
      this.view?.settleIfQuiet(Number(pong.zoneTimeMs));
    } else if (transfer) {
      this.#transfer(new Units(transfer.zone), transfer.address, transfer.token);
    }
  }

  /**
   * Works out what became of the player while it was away, and returns the join that puts it back, if it needs one.
   * @param {wire.LoggedIn} loggedIn @param {Request[]} unanswered Those that took effect. @param {Outage} outage
   * @returns {api.Init<wire.Join> | undefined}
   */
  catchUp(loggedIn, unanswered, outage) {
    const [units, { view }] = [new Units(loggedIn.zone), this];
    if (loggedIn.left) this.exitZone(loggedIn.left);
    let lostJoin;
    for (const request of unanswered) {
      if (request.message.leave) {
        this.exitZone();
        lostJoin = undefined;
      } else if (request.message.join && !this.view) {
        lostJoin ??= request;
      }
    }
    if (loggedIn.left) {
      // The lost join may be of the very zone that sent the player away.
      if (loggedIn.left.cause) lostJoin = undefined;
    } else if (units.info.id !== this.nextUnits?.info.id && units.info.id !== lostJoin?.message.join?.zoneId) {
      this.#transfer(units, "", new Uint8Array());
      [lostJoin, outage.eventsLost] = [undefined, true];
    }
    this.nextUnits = units;
    outage.lostJoin = lostJoin;
    outage.eventsLost ||= view !== this.view;
    for (const request of unanswered) if (request !== lostJoin) loseReply(request);
    // Joining again finds the entity that a lost join made, or gets the refusal that it got.
    if (lostJoin) return { ...lostJoin.message.join };
    return this.view && { afterSequence: this.view.lastSequence };
  }

  /** Takes the answer to a resume's join. @param {wire.Joined | undefined} joined @param {Outage} outage */
  rejoin(joined, outage) {
    const { view } = this;
    if (joined && view?.isContinuedBy(joined)) {
      view.resume(joined);
      const placed = this.mover?.resume(joined.avatar?.pose, joined.epoch);
      if (placed) this.#listeners.post("correction", placed, "TELEPORTED");
    } else if (joined) {
      this.#enterZone(joined);
    } else {
      this.exitZone();
    }
    if (joined?.eventsLost || (view && view !== this.view)) outage.eventsLost = true;
  }

  /** @param {wire.Left} [left] */
  exitZone(left) {
    this.view?.end(left);
    this.view = this.mover = undefined;
  }

  /** @param {wire.Joined} joined */
  #enterZone(joined) {
    this.exitZone();
    this.view = new View(joined, this.#entities, this.#listeners, this.#settings.now);
    this.mover = this.view.own && new Mover(this.view, this.view.own, joined.epoch, this.#settings.moveRate);
    this.nextUnits = this.view.units;
  }

  /** @param {Units} units @param {string} address @param {Uint8Array} token */
  #transfer(units, address, token) {
    this.exitZone();
    this.nextUnits = units;
    this.#listeners.post("transfer", { zone: units.info, address, token });
  }
}
