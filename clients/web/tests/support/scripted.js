// A client whose socket and clock are in the test's hands.
import { ClientMessage, ServerMessage } from "../../src/generated/sightgrid_pb.js";
import { Client } from "../../src/index.js";

export const ZONE = { id: "yard", name: "yard", stepsPerMetre: 100, stepsPerTurn: 360, viewRadius: 5000 };
export const AVATAR = { id: 1, kind: "player", name: "Ada", pose: { x: 100 } };
export const typed = (type, message) => ({ type: type.typeHash, payload: type.encode(message) });
export const CAVE = { ...ZONE, id: "cave" };
/** What a socket has sent: each message's kind and id. */
export const outline = ({ sent }) =>
  sent.map(({ requestId, ...body }) => `${Object.keys(body).find((key) => body[key])} ${requestId}`);
export const outcome = (promise) =>
  promise.then(
    () => "done",
    (error) => error.code || error.kind,
  );

export class Script {
  time = 0;
  sockets = [];
  /** Notifications, each as its name and its arguments. */
  heard = [];
  #tick = 0;
  #tokens = 0;

  constructor(options) {
    const { sockets } = this;
    class WebSocket {
      bufferedAmount = 0;
      sent = [];
      isClosed = false;
      constructor(url) {
        this.url = url;
        sockets.push(this);
      }
      send(bytes) {
        this.sent.push(ClientMessage.decode(bytes));
      }
      close() {
        this.isClosed = true;
      }
    }
    this.client = new Client({ WebSocket, autoPoll: false, clock: () => this.time, ...options });
    for (const name of [
      "joined",
      "left",
      "transferred",
      "entityEntered",
      "entityLeft",
      "corrected",
      "warned",
      "reconnecting",
      "resumed",
      "disconnected",
    ]) {
      this.client.on(name, (...what) => this.heard.push([name, ...what]));
    }
  }

  /** A script whose client has joined ZONE, at time 0 on both clocks. */
  static async joined(options, joined = { avatar: AVATAR }) {
    const script = new Script(options);
    await script.open();
    script.say({ joined: { zone: ZONE, ...joined } });
    script.say({ viewComplete: {} });
    script.heard = [];
    return script;
  }

  /** A script whose client has logged in, with request 1. */
  static async loggedIn({ resume, gameVersion, packed, ...options } = {}, loggedIn, urls) {
    const script = new Script({ resume, gameVersion, packed });
    await script.open(urls);
    const login = script.client.login("Ada", options);
    script.welcome({ resumed: false, ...loggedIn });
    await login;
    return script;
  }

  /** Logged in and joined, so it can resume. */
  static async playing(urls, options) {
    const script = await Script.loggedIn(options, {}, urls);
    script.say({ joined: { zone: ZONE, avatar: AVATAR } });
    script.say({ viewComplete: {} });
    script.heard = [];
    return script;
  }

  get socket() {
    return this.sockets.at(-1);
  }

  get names() {
    return this.heard.map(([name]) => name);
  }

  /** The error that the connection has ended with, if any. */
  get ending() {
    return this.heard.find(([name]) => name === "disconnected")?.[1];
  }

  get moves() {
    return this.socket.sent.flatMap((message) => message.move ?? []);
  }

  open(urls = "ws://scripted/ws") {
    const opening = this.client.connect(urls);
    this.socket.onopen();
    return opening;
  }

  say(message, socket = this.socket) {
    socket.onmessage({ data: ServerMessage.encode(message).buffer });
  }

  sayBytes(bytes) {
    this.socket.onmessage({ data: new Uint8Array(bytes).buffer });
  }

  answer(message) {
    this.say({ requestId: this.socket.sent.at(-1).requestId, ...message });
  }

  update(update) {
    this.say({ update: { tick: ++this.#tick, zoneTimeMs: Math.round(this.time), ...update } });
  }

  welcome(loggedIn) {
    const inZone = this.client.zone !== undefined && loggedIn?.resumed !== false;
    const token = Uint8Array.of(++this.#tokens);
    this.answer({ loggedIn: { zone: ZONE, token, resumed: true, inZone, ...loggedIn } });
  }

  /** Drops the link, and opens the client's next. */
  redial() {
    this.socket.onclose({});
    this.pickUp();
  }

  /** Waits for the client to dial, and opens that link. */
  pickUp() {
    for (let polls = 0; polls < 100 && this.socket.isClosed; polls++) this.play(50, 50);
    this.socket.onopen();
  }

  /** Drops the link, and lets the client back into ZONE. */
  resume(loggedIn, joined) {
    this.redial();
    this.welcome(loggedIn);
    this.say({ joined: { zone: ZONE, avatar: AVATAR, zoneTimeMs: this.time, ...joined } });
  }

  /** Lets time pass in frames, each of which calls `frame` and then polls. */
  play(ms, frameMs, frame = () => {}) {
    for (const end = this.time + ms; this.time < end; this.time += frameMs) {
      frame();
      this.client.poll();
    }
  }
}
