import { breach, nameOf } from "./errors.js";
import { Correction_Cause, Left_Cause } from "./generated/sightgrid_pb.js";
import { Mover } from "./mover.js";
import { loseReply } from "./requests.js";
import { Units } from "./units.js";
import { View } from "./view.js";

/** @import * as api from "./api.js" */
/** @import * as wire from "./generated/sightgrid_pb.js" */
/** @import { Listeners } from "./listeners.js" */
/** @import { Outage } from "./outage.js" */
/** @import { Requests } from "./requests.js" */
/** @import { Settings } from "./session.js" */

const ROOM_DIED = { cause: Left_Cause.CAUSE_CLOSED, detail: "its server has stopped" };

/** Where the player is, as the server's messages tell it. */
export class Presence {
  /** @type {View | undefined} */
  view;
  /** @type {Mover | undefined} */
  mover;
  /** Of the zone that a join without an id leads to. @type {Units | undefined} */
  nextUnits;
  /** What the latest join told the rules, for a zone that starts again. @type {api.Init<wire.Join>["message"]} */
  joinMessage;
  roundTripMs = 0;
  /** The game has been told of a transfer, and has yet to join. */
  #isTransferred = false;
  /** Of the instance last joined. Once the player is out of it, a join without an id leads to a lasting zone.
   * @type {Units | undefined} */
  #instanceUnits;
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
      this.#listeners.post("corrected", this.mover.correct(correction), nameOf(Correction_Cause, correction.cause));
    } else if (pong) {
      const askedAt = Number(pong.clientTimeMs);
      if (askedAt > this.#settings.now()) throw breach("a pong for a ping that was not sent");
      this.roundTripMs = this.#settings.now() - askedAt;
      this.view?.clock.notePong(Number(pong.zoneTimeMs), askedAt);
      this.view?.settleIfQuiet(Number(pong.zoneTimeMs));
    } else if (transfer) {
      this.#transfer(new Units(transfer.zone));
    }
  }

  /**
   * Works out what became of the player while it was away, and returns the join that puts it back, if it needs one.
   * @param {wire.LoggedIn} loggedIn @param {Requests} requests @param {Outage} outage
   * @returns {api.Init<wire.Join> | undefined}
   */
  catchUp(loggedIn, requests, outage) {
    const [units, { view }, hasNodeDied] = [new Units(loggedIn.zone), this, !loggedIn.resumed];
    if (hasNodeDied) outage.isFresh = outage.hasMoved = true;
    // After a move it would be old news, of a zone that the player is known to be out of.
    const left = hasNodeDied && view?.room ? ROOM_DIED : view || !outage.hasMoved ? loggedIn.left : undefined;
    if (left) this.exitZone(left);
    const unanswered = requests.takeActedOn(loggedIn);
    // A join that leads from node to node is seen through before other requests go, so that they are not left behind.
    const waiting = outage.lostJoin ?? (outage.hasMoved && !view ? requests.nextJoin : undefined);
    if (waiting) unanswered.unshift(waiting);
    let lostJoin;
    for (const request of unanswered) {
      if (request.message.leave) {
        this.exitZone();
        lostJoin = undefined;
      } else if (request.message.join && !this.view) {
        lostJoin ??= request;
      }
    }
    const wanted = lostJoin?.message.join?.zoneId;
    // Each node has its own idea of where to start, which is nothing to a player who is in the lobby.
    const isBound = !outage.hasMoved || (!wanted && (this.view || this.#isTransferred || (lostJoin && hasNodeDied)));
    if (left) {
      // The lost join may be of the very zone that sent the player away.
      if (left.cause) lostJoin = undefined;
    } else if (isBound && units.info.id !== this.nextUnits?.info.id && units.info.id !== wanted) {
      this.#transfer(units);
      [lostJoin, outage.eventsLost] = [undefined, true];
    }
    this.nextUnits = units;
    outage.lostJoin = lostJoin;
    outage.eventsLost ||= view !== this.view;
    for (const request of unanswered) if (request !== lostJoin) loseReply(request, hasNodeDied);
    // Joining again finds the entity that a lost join made, or gets the refusal that it got.
    if (lostJoin) return { ...lostJoin.message.join };
    return this.view && (outage.isFresh ? { message: this.joinMessage } : { afterSequence: this.view.lastSequence });
  }

  /** Takes the answer to a resume's join. @param {wire.Joined | undefined} joined @param {Outage} outage */
  rejoin(joined, outage) {
    const { view } = this;
    if (joined && outage.lostJoin) this.joinMessage = outage.lostJoin.message.join?.message;
    if (joined && !outage.isFresh && view?.isContinuedBy(joined)) {
      view.resume(joined);
      const placed = this.mover?.resume(joined.avatar?.pose, joined.epoch);
      if (placed) this.#listeners.post("corrected", placed, "TELEPORTED");
    } else if (joined) {
      this.#enterZone(joined);
    } else {
      this.exitZone();
    }
    if (joined?.eventsLost || (view && view !== this.view)) outage.eventsLost = true;
  }

  /** Whether a transfer that answers this join names a zone that the game is not ready for.
   * @param {api.Init<wire.Join>} join @param {wire.Transfer} transfer */
  isDiverted(join, { zone, onlyConnection }) {
    if (join.zoneId || onlyConnection || this.nextUnits === this.#instanceUnits) return false;
    return zone?.id !== this.nextUnits?.info.id;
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
    [this.nextUnits, this.#isTransferred] = [this.view.units, false];
    if (this.view.zone.id !== this.view.zone.name) this.#instanceUnits = this.view.units;
  }

  /** @param {Units} units */
  #transfer(units) {
    this.exitZone();
    [this.nextUnits, this.#isTransferred] = [units, true];
    this.#listeners.post("transferred", { zone: units.info });
  }
}
