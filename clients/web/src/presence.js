import { breach, nameOf } from "./errors.js";
import { Correction_Cause } from "./generated/sightgrid_pb.js";
import { Mover } from "./mover.js";
import { Units } from "./units.js";
import { View } from "./view.js";

/** @import * as api from "./api.js" */
/** @import * as wire from "./generated/sightgrid_pb.js" */
/** @import { Listeners } from "./listeners.js" */
/** @import { Settings } from "./session.js" */

/**
 * Presence is where the player is, as the server's messages tell it: inside a zone (there is a view), in transit (the
 * game has been told of a transfer, and has yet to join), or outside.
 */
export class Presence {
  /** @type {View | undefined} */
  view;
  /** @type {Mover | undefined} */
  mover;
  isInTransit = false;
  /** These are the units of the zone of the latest login, transfer or join. @type {Units | undefined} */
  nextUnits;
  /** A join without an id leads to this zone. After an instance, nobody knows which. @type {string | undefined} */
  expectedId;
  /** The view's own join told the rules this, and so does a rejoin. @type {api.Init<wire.Join>["message"]} */
  joinMessage;
  /** An earlier client had heard its zone's events up to here, and this one has yet to join that zone.
   * @type {{ zoneId: string, lastSequence: bigint } | undefined} */
  inherited;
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
  apply({ update, viewComplete, joined, left, correction, pong, transfer }) {
    if (update) {
      if (!this.view) throw breach("an update outside a zone");
      this.view.apply(update);
      this.mover?.yieldToServer();
    } else if (viewComplete) {
      this.view?.complete();
    } else if (joined) {
      this.#enterZone(joined);
    } else if (left) {
      this.exitZone(left);
    } else if (correction) {
      if (!this.mover) throw breach("a correction without an avatar");
      this.#listeners.post("corrected", this.mover.correct(correction), nameOf(Correction_Cause, correction.cause));
    } else if (pong) {
      const askedAt = Number(pong.clientTimeMs);
      if (askedAt > this.#settings.now()) throw breach("a pong for a ping that was not sent");
      this.roundTripMs = this.#settings.now() - askedAt;
      this.view?.clock.notePong(Number(pong.zoneTimeMs), askedAt);
    } else if (transfer) {
      this.transfer(transfer.zone);
    }
  }

  /** Notes where a join without an id leads. @param {wire.ZoneInfo | undefined} zone */
  expect(zone) {
    this.nextUnits = new Units(zone);
    this.expectedId = this.nextUnits.info.id;
  }

  /** Returns whether the game is not ready for this zone. @param {wire.ZoneInfo | undefined} zone */
  isUnexpected(zone) {
    return this.expectedId !== undefined && zone?.id !== this.expectedId;
  }

  /**
   * Takes the answer to a rejoin. Returns whether the view goes on, rather than starting afresh.
   * @param {wire.Joined} joined @param {boolean} hasStayed The player has been in the zone all along.
   */
  rejoin(joined, hasStayed) {
    if (!hasStayed || !this.view?.isContinuedBy(joined)) {
      this.#enterZone(joined);
      return false;
    }
    this.view.resume(joined);
    const placed = this.mover?.resume(joined);
    if (placed) this.#listeners.post("corrected", placed, "TELEPORTED");
    return true;
  }

  /** @param {wire.Left} [left] */
  exitZone(left) {
    if (this.view && this.view.zone.id !== this.view.zone.name) this.expectedId = undefined;
    this.view?.end(left);
    this.view = this.mover = this.inherited = undefined;
  }

  /** @param {wire.ZoneInfo | undefined} zone */
  transfer(zone) {
    this.exitZone();
    this.expect(zone);
    this.isInTransit = true;
    this.#listeners.post("transferred", { zone: this.nextUnits?.info });
  }

  /** @param {wire.Joined} joined */
  #enterZone(joined) {
    const { inherited } = this;
    this.exitZone();
    this.view = new View(joined, this.#entities, this.#listeners, this.#settings.now);
    if (inherited?.zoneId === this.view.zone.id) this.view.lastSequence = inherited.lastSequence;
    this.mover = this.view.own && new Mover(this.view, this.view.own, joined.epoch, this.#settings.moveRate);
    this.expect(joined.zone);
    this.isInTransit = false;
  }
}
