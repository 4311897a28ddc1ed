import { ZoneClock } from "./clock.js";
import { breach, nameOf } from "./errors.js";
import { Left_Cause } from "./generated/sightgrid_pb.js";
import { hold } from "./held.js";
import { roomOf } from "./rooms.js";
import { Components, Typed } from "./typed.js";
import { ORIGIN, Units, convert, isSame, wrap } from "./units.js";

/** @import * as api from "./api.js" */
/** @import * as wire from "./generated/sightgrid_pb.js" */
/** @import { Held } from "./held.js" */
/** @import { Listeners } from "./listeners.js" */

const MAX_SLOT = 1 << 17;
const COLUMNS = /** @type {const} */ ({ x: "dx", y: "dy", z: "dz", yaw: "dyaw", pitch: "dpitch", roll: "droll" });

/** A view holds what is in sight, from a Joined and the updates after it. It outlasts a resume. */
export class View {
  lastSequence = 0n;
  /** The server has sent all that was in sight at the latest Joined. */
  isComplete = false;
  /** @type {api.Room | undefined} */
  room;
  /** @type {Map<number, Held>} */
  #slots = new Map();
  /** These entities, by id, are from before a resume and have yet to be sent again. @type {Map<number, Held>} */
  #heldOver = new Map();
  #tick = -1n;
  #zoneComponents;
  #entities;

  /**
   * @param {wire.Joined} joined
   * @param {Map<number, api.Entity>} entities The view keeps this up to date, and `end` leaves it empty.
   * @param {Listeners} listeners
   * @param {() => number} now
   */
  constructor(joined, entities, listeners, now) {
    this.#entities = entities;
    this.listeners = listeners;
    const time = Number(joined.zoneTimeMs);
    this.#zoneComponents = new Components(listeners);
    this.units = new Units(joined.zone);
    this.clock = new ZoneClock(now, time);
    /** @type {api.Zone} */
    this.zone = Object.freeze({ ...this.units.info, get: this.#zoneComponents.get.bind(this.#zoneComponents) });
    /** @type {Held | undefined} */
    this.own = joined.avatar && hold(joined.avatar, time, this);
    listeners.post("joined", this.zone);
    this.#seat(joined);
  }

  /** Returns whether a Joined is of the same zone and avatar. @param {wire.Joined} joined */
  isContinuedBy({ zone, avatar }) {
    return zone?.id === this.zone.id && Number(avatar?.id ?? 0) === (this.own?.entity.id ?? 0);
  }

  /** The slots start afresh, but their entities wait to be sent again. @param {wire.Joined} joined */
  resume(joined) {
    this.#tick = -1n;
    this.isComplete = false;
    this.#slots.delete(0);
    for (const held of this.#slots.values()) this.#heldOver.set(held.entity.id, held);
    this.#slots.clear();
    this.#seat(joined);
  }

  /** Lets go of what the server has not sent again since a resume. */
  complete() {
    this.isComplete = true;
    for (const { entity } of this.#heldOver.values()) this.#forget(entity, false);
    this.#heldOver.clear();
    // The first update would have brought the zone's components.
    if (this.#tick < 0) this.#zoneComponents.replace([]);
  }

  /** @param {wire.Left} [left] */
  end(left) {
    for (const entity of this.#entities.values()) this.#forget(entity, false);
    const cause = left?.cause ? nameOf(Left_Cause, left.cause) : "";
    this.listeners.post("left", this.zone, { cause, detail: left?.detail ?? "" });
  }

  /** @param {wire.Update} update */
  apply(update) {
    if (update.tick <= this.#tick) throw breach(`tick ${update.tick} came twice or out of order`);
    const isFirst = this.#tick < 0;
    const time = Number(update.zoneTimeMs);
    this.#tick = update.tick;
    this.clock.noteUpdate(time);
    const departed = this.#release(update.leaveSight, new Set(update.destroyed));
    for (const entity of update.enterSight) this.#enter(entity, time);
    if (update.moves) this.#move(update.moves, time);
    this.#change(update.changes, isFirst);
    this.#noteRoom(update.room);
    for (const event of update.events) this.#deliver(event, departed);
  }

  /** @param {wire.LastEvents} last */
  hearLast({ zoneId, events }) {
    if (zoneId !== this.units.info.id) return;
    for (const event of events) if (event.sequence > this.lastSequence) this.#deliver(event, new Map());
  }

  /** @param {wire.Joined} joined */
  #seat({ avatar, room }) {
    this.#noteRoom(room);
    if (!this.own || !avatar) return;
    this.#slots.set(0, this.own);
    this.own.components.replace(avatar.components);
  }

  /** @param {wire.Room | undefined} room */
  #noteRoom(room) {
    if (!room) return;
    this.room = roomOf(room, this.clock, this.listeners.report);
    this.listeners.post("roomChanged", this.room);
  }

  /** @param {api.Entity} entity @param {boolean} destroyed */
  #forget(entity, destroyed) {
    this.#entities.delete(entity.id);
    this.listeners.post("entityLeft", entity, { destroyed });
  }

  /** @param {number} slot @param {string} what */
  #held(slot, what) {
    const held = this.#slots.get(slot);
    if (!held) throw breach(`${what} for slot ${slot}, which is not held`);
    return held;
  }

  /** @param {number[]} slots @param {Set<number>} destroyed */
  #release(slots, destroyed) {
    /** @type {Map<number, api.Entity>} */
    const departed = new Map();
    for (const slot of slots) {
      if (slot === 0) throw breach("a leave for the player's own slot");
      const { entity } = this.#held(slot, "a leave");
      this.#slots.delete(slot);
      departed.set(entity.id, entity);
      this.#forget(entity, destroyed.has(slot));
    }
    return departed;
  }

  /** @param {wire.Entity} arrival @param {number} time */
  #enter(arrival, time) {
    const { slot, id, pose = ORIGIN } = arrival;
    if (slot === 0 || slot > MAX_SLOT || this.#slots.has(slot)) {
      throw breach(`an enter into slot ${slot}, which is in use or too high`);
    }
    let held = this.#heldOver.get(Number(id));
    this.#heldOver.delete(Number(id));
    if (!held) {
      if (this.#entity(Number(id))) throw breach(`entity ${id} entered twice`);
      held = hold(arrival, time, this);
      this.#entities.set(held.entity.id, held.entity);
      this.listeners.post("entityEntered", held.entity);
    } else if (!isSame(held.steps, pose)) {
      this.#place(held, pose, time - arrival.ageMs, false);
    }
    this.#slots.set(slot, held);
    held.components.replace(arrival.components);
  }

  /** @param {wire.ComponentChange[]} changes @param {boolean} isFirst Such an update has all of the zone's own. */
  #change(changes, isFirst) {
    const whole = [];
    for (const { slot, component, removed, ofZone } of changes) {
      if (!component) throw breach("a change without its component");
      const components = ofZone ? this.#zoneComponents : this.#held(slot, "a component change").components;
      if (ofZone && isFirst && !removed) whole.push(component);
      else components.store(component.type, removed ? undefined : component);
    }
    if (isFirst) this.#zoneComponents.replace(whole);
  }

  /** @param {wire.Moves} moves @param {number} time */
  #move(moves, time) {
    const rows = moves.dslot.length;
    const columns = [...Object.values(COLUMNS).map((name) => moves[name]), moves.ageMs];
    if (columns.some(({ length }) => length !== 0 && length !== rows)) {
      throw breach("a column of moves is neither empty nor as long as dslot");
    }
    if (rows > MAX_SLOT) throw breach(`${rows} moves in one update`);
    const snaps = new Set(moves.snapped);
    for (let row = 0, slot = 0; row < rows; row++) {
      slot += moves.dslot[row];
      const held = this.#held(slot, "a move");
      const steps = convert(
        held.steps,
        (length, axis) => (length + (moves[COLUMNS[axis]][row] ?? 0)) | 0,
        (angle, axis) => wrap(angle + (moves[COLUMNS[axis]][row] ?? 0), this.units.perTurn),
      );
      this.#place(held, steps, time - (moves.ageMs[row] ?? 0), snaps.has(slot));
    }
  }

  /** @param {Held} held @param {api.Pose} steps @param {number} trueAt @param {boolean} snapped */
  #place(held, steps, trueAt, snapped) {
    held.steps = steps;
    if (snapped) held.track.snap(this.units.fromSteps(steps), trueAt);
    else held.track.glide(this.units.fromSteps(steps), trueAt, this.clock.now());
    this.listeners.post("entityMoved", held.entity, { snapped });
  }

  /** @param {number} id */
  #entity(id) {
    return id === this.own?.entity.id ? this.own.entity : this.#entities.get(id);
  }

  /** @param {wire.Event} event @param {Map<number, api.Entity>} departed */
  #deliver(event, departed) {
    if (!event.message) throw breach("an event without its message");
    this.lastSequence = event.sequence;
    const senderId = Number(event.sender);
    const subjectId = Number(event.subject);
    const sender = this.#entity(senderId) ?? departed.get(senderId);
    const subject = this.#entity(subjectId) ?? departed.get(subjectId);
    /** @type {api.EventContext} */
    const info = {
      senderId,
      sender,
      senderName: event.senderName || (sender?.name ?? ""),
      subjectId,
      subject,
      sequence: Number(event.sequence),
      zoneTimeMs: Number(event.zoneTimeMs),
      playTimeMs: event.playTimeMs === undefined ? undefined : Number(event.playTimeMs),
    };
    this.listeners.post(`event ${event.message.type}`, new Typed(event.message, this.listeners.report), info);
  }
}
