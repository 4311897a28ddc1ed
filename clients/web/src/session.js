import { SightgridError, nameOf } from "./errors.js";
import { Error_Code } from "./generated/sightgrid_pb.js";
import { Link } from "./link.js";
import { Matchmaking } from "./matchmaking.js";
import { Outage, isPassing, turnedAway } from "./outage.js";
import { Presence } from "./presence.js";
import { Requests } from "./requests.js";
import { Typed } from "./typed.js";

/** @import * as api from "./api.js" */
/** @import * as wire from "./generated/sightgrid_pb.js" */
/** @import { Listeners } from "./listeners.js" */
/** @typedef {Required<Omit<api.ClientOptions, "autoPoll">>} Settings */

/** Pongs also tell a resumed view that it has been quiet for long enough. */
const PING_INTERVAL_MS = { usual: 2000, settling: 250 };
/** How long a ping may go unanswered. A resume costs little, so it is tried before requests time out. */
const PATIENCE_MS = { usual: 30_000, resumable: 6000 };
/** Polls this far apart may mean a blocked thread, with replies still unread in the socket. */
const LONG_GAP_MS = 200;

/**
 * One login, over as many links as it takes. It has no timer. Messages are applied as they come, not queued for a
 * poll, so a hidden tab stays current.
 */
export class Session {
  #requests = new Requests();
  /** The login that resumes, with the newest token. @type {api.Init<wire.Login> | undefined} */
  #ticket;
  /** @type {Outage | undefined} */
  #outage;
  /** Why it ended. @type {SightgridError | undefined} */
  #error;
  /** @type {(error: SightgridError) => void} */
  #failToOpen = () => {};
  #polledAt;
  #link;
  #url;
  #settings;
  #listeners;
  #ended;

  /**
   * @param {string} url @param {Settings} settings @param {Map<number, api.Entity>} entities
   * @param {Listeners} listeners @param {(error: SightgridError) => void} ended
   */
  constructor(url, settings, entities, listeners, ended) {
    this.#url = url;
    this.#settings = settings;
    this.#listeners = listeners;
    this.#ended = ended;
    this.#polledAt = settings.now();
    this.presence = new Presence(settings, entities, listeners);
    this.matchmaking = new Matchmaking(this.request.bind(this), this.#requests);
    let open = () => {};
    /** @type {Promise<void>} */
    this.opened = new Promise((resolve, reject) => ([open, this.#failToOpen] = [resolve, reject]));
    this.#link = this.#dial(settings.timeoutMs, open);
  }

  /** @param {api.Init<wire.ClientMessage>} message @param {number} timeoutMs */
  request(message, timeoutMs) {
    if (this.#error) throw this.#error;
    // Deadlines stand still through an outage.
    if (this.#outage) return this.#requests.add(message, this.#outage.startedAt + timeoutMs, undefined).reply;
    if (!this.#link.isOpen) throw new SightgridError("io", "the connection is not open yet: await connect()");
    const { bytes, reply } = this.#requests.add(message, this.#settings.now() + timeoutMs, this.#link);
    // The rules should judge a request from where the player sees itself.
    if (!message.ping) this.#sendMove(this.presence.mover?.take());
    this.#link.write(bytes);
    return reply;
  }

  poll() {
    const now = this.#settings.now();
    // Only what was due before a long gap expires now. Skipping it all would never time out a hidden tab.
    const readUpTo = now - this.#polledAt > LONG_GAP_MS ? this.#polledAt : now;
    this.#polledAt = now;
    this.#link.expire(readUpTo, this.#ticket ? PATIENCE_MS.resumable : PATIENCE_MS.usual);
    const overdue = this.#outage?.overdue(readUpTo, this.#settings.resumeTimeoutMs);
    if (overdue) return this.end(overdue);
    if (!this.#outage) {
      this.#requests.expire(readUpTo);
      if (this.#link.isReady) this.#sendMove(this.presence.mover?.takeIfDue(now));
    } else if (this.#outage.takeTurn(now)) {
      // A resume's login and join have no id, so that they cannot change which request the server last acted on.
      this.#link = this.#dial(PATIENCE_MS.resumable, () => this.#link.send({ login: this.#ticket }));
    }
    this.#link.pingIfDue(now, this.presence.view?.isSettling ? PING_INTERVAL_MS.settling : PING_INTERVAL_MS.usual);
  }

  /** Ends it without leaving the player to wait for a resume that will not come. @param {SightgridError} error */
  close(error) {
    if (this.#ticket && this.#link.isOpen) this.#link.send({ logout: {} });
    this.end(error);
  }

  /** @param {SightgridError} error */
  end(error) {
    if (this.#error) return;
    [this.#error, this.#ticket, this.#outage] = [error, undefined, undefined];
    this.#link.end(error);
    this.#failToOpen(error);
    for (const request of this.#requests.all) request.settle(error);
    this.matchmaking.end(error);
    this.presence.exitZone();
    this.#ended(error);
  }

  /** @param {number} timeoutMs @param {() => void} opened */
  #dial(timeoutMs, opened) {
    return new Link(this.#url, this.#settings, timeoutMs, {
      opened,
      receive: (message) => {
        if (message.matched) this.matchmaking.hear(message.matched);
        else if (this.#outage && !message.pong) this.#resume(message, this.#outage);
        else this.#receive(message);
        // A zone's clock needs a round trip.
        if (message.joined) this.#link.pingSoon();
        this.#listeners.deliver();
      },
      ended: (error) => this.#lose(error),
    });
  }

  /** @param {api.Init<wire.Move> | undefined} move */
  #sendMove(move) {
    if (move) this.#link.send({ move });
  }

  /** @param {wire.ServerMessage} message */
  #receive(message) {
    this.presence.apply(message);
    const request = this.#requests.get(message.requestId);
    if (message.loggedIn) {
      const [{ token, lastRequestId }, login] = [message.loggedIn, request?.message.login];
      const { protocolVersion, gameVersion, resumable } = login ?? {};
      if (resumable && token.length) this.#ticket = { protocolVersion, gameVersion, resumable, token };
      this.#requests.continueFrom(lastRequestId);
    }
    // The session goes on at another node.
    if (message.transfer?.address) this.#ticket = undefined;
    if (request || message.requestId === 0) this.#answer(request, message);
  }

  /** @param {import("./requests.js").Request | undefined} request @param {wire.ServerMessage} message */
  #answer(request, message) {
    if (!message.error) return request?.settle(message);
    const { detail, reason: wireReason } = message.error;
    const code = nameOf(Error_Code, message.error.code);
    const reason = wireReason && new Typed(wireReason, this.#listeners.report);
    const error = new SightgridError("refused", `the server refused with ${code}: ${detail}`, { code, reason });
    if (request) request.settle(error);
    else this.#listeners.post("error", error);
  }

  /** @param {SightgridError} error */
  #lose(error) {
    if (!this.#ticket || !isPassing(error)) return this.end(error);
    const now = this.#settings.now();
    if (!this.#outage) this.#listeners.post("reconnecting", error);
    (this.#outage ??= new Outage(now)).backOff(error, now);
    this.#listeners.deliver();
  }

  /** @param {wire.ServerMessage} message @param {Outage} outage */
  #resume(message, outage) {
    const { loggedIn, joined, left, transfer, error } = message;
    if (loggedIn) {
      this.#ticket = { ...this.#ticket, token: loggedIn.token };
      const join = this.presence.catchUp(loggedIn, this.#requests.upTo(loggedIn.lastRequestId), outage);
      outage.isJoining = join !== undefined;
      if (join) return this.#link.send({ join });
    } else if (outage.isJoining && (joined || error)) {
      this.presence.rejoin(joined, outage);
      this.#answer(outage.lostJoin, message);
    } else if (outage.isJoining && (left || transfer)) {
      this.#receive(message);
      outage.eventsLost = true;
      // The join's own answer is still to come, unless this is it: the room has closed.
      if (left) return;
      outage.lostJoin?.settle(message);
    } else {
      const isLoggingOut = this.#requests.all.some(({ message }) => message.logout);
      return error && this.#link.end(turnedAway(error, isLoggingOut));
    }
    this.#outage = undefined;
    this.#sendMove(this.presence.mover?.take());
    for (const request of this.#requests.all) {
      request.deadline += this.#settings.now() - outage.startedAt;
      this.#link.write(request.bytes);
    }
    this.#listeners.post("resumed", { eventsLost: outage.eventsLost });
  }
}
