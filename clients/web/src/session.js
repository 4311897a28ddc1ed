import { SightgridError, nameOf, refusal } from "./errors.js";
import { Error_Code } from "./generated/sightgrid_pb.js";
import { Matchmaking } from "./matchmaking.js";
import { turnedAway } from "./outage.js";
import { Presence } from "./presence.js";
import { Requests } from "./requests.js";
import { Typed } from "./typed.js";
import { Uplink } from "./uplink.js";

/** @import * as api from "./api.js" */
/** @import * as wire from "./generated/sightgrid_pb.js" */
/** @import { Listeners } from "./listeners.js" */
/** @import { Outage } from "./outage.js" */
/** @typedef {Required<Omit<api.ClientOptions, "autoPoll" | "clock">> & { now: () => number }} Settings */

/** Pongs also tell a resumed view that it has been quiet for long enough. */
const PING_INTERVAL_MS = { usual: 2000, settling: 250 };
/** Polls this far apart may mean a blocked thread, with replies still unread in the socket. */
const LONG_GAP_MS = 200;
/** Polls this far apart mean a hidden tab, whose next one may be too late for a resume. */
const THROTTLED_GAP_MS = 5000;
const MOST_HOPS = 8;

/** @param {wire.ServerMessage} message */
const isUnavailable = ({ error }) => error?.code === Error_Code.CODE_UNAVAILABLE;

/**
 * One login, over as many links and nodes as it takes. It has no timer. Messages are applied as they come, not queued
 * for a poll, so a hidden tab stays current.
 */
export class Session {
  #requests = new Requests();
  /** Why it ended. @type {SightgridError | undefined} */
  #error;
  #polledAt;
  #lastPollGap = 0;
  #uplink;
  #settings;
  #listeners;
  #ended;

  /**
   * @param {import("./route.js").Route} route @param {Settings} settings @param {Map<number, api.Entity>} entities
   * @param {Listeners} listeners @param {(error: SightgridError) => void} ended
   */
  constructor(route, settings, entities, listeners, ended) {
    this.#settings = settings;
    this.#listeners = listeners;
    this.#ended = ended;
    this.#polledAt = settings.now();
    this.presence = new Presence(settings, entities, listeners);
    this.matchmaking = new Matchmaking(this.request.bind(this), this.#requests);
    this.#uplink = new Uplink(route, settings, {
      receive: (message) => this.#dispatch(message),
      isLoggingIn: () => this.#requests.has("login"),
      isThrottled: () => Math.max(this.#lastPollGap, settings.now() - this.#polledAt) > THROTTLED_GAP_MS,
      reopened: (outage) => this.#carryOn(outage),
      reconnecting: (cause) => {
        listeners.post("reconnecting", cause);
        listeners.deliver();
      },
      ended: (error) => this.end(error),
    });
    this.opened = this.#uplink.opened;
  }

  /** @param {api.Init<wire.ClientMessage>} message @param {number} timeoutMs */
  request(message, timeoutMs) {
    if (this.#error) throw this.#error;
    const { link, outage } = this.#uplink;
    // Deadlines stand still through an outage.
    if (outage) return this.#requests.add(message, outage.startedAt + timeoutMs, undefined).reply;
    if (!link.isOpen) throw new SightgridError("io", "the connection is not open yet: await connect()");
    const { bytes, reply } = this.#requests.add(message, this.#settings.now() + timeoutMs, link);
    if (message.login) this.#uplink.beginLogin();
    // The rules should judge a request from where the player sees itself.
    if (!message.ping) this.#sendMove(this.presence.mover?.take());
    link.write(bytes);
    return reply;
  }

  poll() {
    const now = this.#settings.now();
    // Only what was due before a long gap expires now. Skipping it all would never time out a hidden tab.
    const readUpTo = now - this.#polledAt > LONG_GAP_MS ? this.#polledAt : now;
    this.#lastPollGap = now - this.#polledAt;
    this.#polledAt = now;
    this.#uplink.poll(now, readUpTo);
    const { link, outage } = this.#uplink;
    if (!outage) this.#requests.expire(readUpTo);
    if (!outage && link.isReady) this.#sendMove(this.presence.mover?.takeIfDue(now));
    link.pingIfDue(now, this.presence.view?.isSettling ? PING_INTERVAL_MS.settling : PING_INTERVAL_MS.usual);
  }

  /** Ends it without leaving the player to wait for a resume that will not come. @param {SightgridError} error */
  close(error) {
    if (this.#uplink.canResume && this.#uplink.link.isOpen) this.#uplink.link.send({ logout: {} });
    this.end(error);
  }

  /** @param {SightgridError} error */
  end(error) {
    if (this.#error) return;
    this.#error = error;
    this.#uplink.end(error);
    for (const request of this.#requests.all) request.settle(error);
    this.matchmaking.end(error);
    this.presence.exitZone();
    this.#ended(error);
  }

  /** @param {api.Init<wire.Move> | undefined} move */
  #sendMove(move) {
    if (move) this.#uplink.link.send({ move });
  }

  /** @param {wire.ServerMessage} message */
  #dispatch(message) {
    const { outage } = this.#uplink;
    if (message.matched) this.matchmaking.hear(message.matched);
    else if (message.lastEvents) this.presence.view?.hearLast(message.lastEvents);
    else if (message.transfer?.address) this.#follow(message, message.transfer, outage);
    else if (outage && !message.pong) this.#resume(message, outage);
    else this.#receive(message);
    // A zone's clock needs a round trip.
    if (message.joined) this.#uplink.link.pingSoon();
    this.#listeners.deliver();
  }

  /** @param {wire.ServerMessage} message */
  #receive(message) {
    this.presence.apply(message);
    const request = this.#requests.get(message.requestId);
    const { login, join } = request?.message ?? {};
    if (login && isUnavailable(message) && this.#uplink.tryNext()) return;
    if (message.loggedIn) {
      this.#uplink.keep(message.loggedIn.token, login);
      this.#requests.continueFrom(message.loggedIn.lastRequestId);
    }
    if (message.joined && join) this.presence.joinMessage = join.message;
    if (request || message.requestId === 0) this.#answer(request, message);
  }

  /** @param {import("./requests.js").Request | undefined} request @param {wire.ServerMessage} message */
  #answer(request, message) {
    if (!message.error) return request?.settle(message);
    const { code, detail, reason, mayHaveActed } = message.error;
    const more = { reason: reason && new Typed(reason, this.#listeners.report), mayHaveActed };
    const error = refusal(nameOf(Error_Code, code), detail, more);
    if (request) request.settle(error);
    else this.#listeners.post("warned", error);
  }

  /** @param {wire.ServerMessage} message @param {wire.Transfer} transfer @param {Outage | undefined} outage */
  #follow(message, transfer, outage) {
    // During an outage it answers the outage's own join, which has no id.
    const answered = outage ? outage.lostJoin : this.#requests.get(message.requestId);
    if (answered?.message.join && this.presence.isDiverted(answered.message.join, transfer)) {
      // As on one server, the game loads the other zone's scene and joins again.
      this.presence.apply(message);
      answered.settle(message);
      if (outage) outage.lostJoin = undefined;
    } else if (!outage && message.requestId === 0 && !transfer.onlyConnection) {
      // A join that it has crossed goes again, so the game must not be asked for a second.
      if (this.#requests.has("join")) this.presence.exitZone();
      else this.presence.apply(message);
    }
    this.#requests.recall();
    if (outage?.hops === MOST_HOPS) {
      // The session has left this node all the same, so only the join is given up.
      const detail = `the zone was not found in ${MOST_HOPS} hops`;
      const error = { code: Error_Code.CODE_UNAVAILABLE, detail, mayHaveActed: false };
      this.#answerJoin({ ...message, transfer: undefined, error }, outage);
    }
    this.#uplink.follow(transfer);
  }

  /** @param {wire.ServerMessage} message @param {Outage} outage */
  #resume(message, outage) {
    const [{ loggedIn, joined, left, transfer, error }, { link, knowsOthers }] = [message, this.#uplink];
    if (loggedIn) {
      this.#uplink.keep(loggedIn.token);
      const join = this.presence.catchUp(loggedIn, this.#requests, outage);
      outage.isJoining = join !== undefined;
      if (join) return link.send({ join });
    } else if (outage.isJoining && (joined || error)) {
      // The zone may be between hosts. The other half of the time is for getting back without it.
      const hasTime = this.#settings.now() - outage.startedAt < this.#settings.resumeTimeoutMs / 2;
      const isWorthRepeating = isUnavailable(message) && (knowsOthers || outage.isFresh) && hasTime;
      if (error && isWorthRepeating) return link.end(turnedAway(error, false));
      this.#answerJoin(message, outage);
    } else if (outage.isJoining && (left || transfer)) {
      this.#receive(message);
      outage.eventsLost = true;
      // The join's own answer is still to come, unless this is it: the room has closed.
      if (left) return;
      outage.lostJoin?.settle(message);
    } else {
      return error && link.end(turnedAway(error, this.#requests.has("logout")));
    }
    this.#carryOn(outage);
  }

  /** @param {wire.ServerMessage} message @param {Outage} outage */
  #answerJoin(message, outage) {
    this.presence.rejoin(message.joined, outage);
    this.#answer(outage.lostJoin, message);
    outage.lostJoin = undefined;
  }

  /** Ends an outage, and sends what has waited. @param {Outage} outage */
  #carryOn(outage) {
    this.#uplink.outage = undefined;
    this.#sendMove(this.presence.mover?.take());
    this.#requests.sendAll(this.#uplink.link, this.#settings.now() - outage.startedAt);
    if (outage.hasMoved) this.matchmaking.renew();
    if (outage.isAnnounced) this.#listeners.post("resumed", { eventsLost: outage.eventsLost });
  }
}
