import { Field, Status, Steer } from "../generated/snake_pb.js";
import { find } from "../shared/dom.js";
import { complain } from "../shared/notice.js";

const KEYS = { left: ["ArrowLeft", "KeyA"], right: ["ArrowRight", "KeyD"], dash: ["Space", "ArrowUp", "KeyW"] };
const STRAIGHT_ENOUGH_DEGREES = 6;
/** A pointer this near the head shows no direction. */
const DEAD_PIXELS = 12;
/** A message waits for the next tick, and its effect for the next frame. */
const WAITS_MS = 20;

/** Turns keys, the mouse and touches into left, right and dash. */
export class Controls {
  #client;
  /** @type {Set<string>} */
  #keys = new Set();
  /** The pointers that hold the dash. @type {Set<number>} */
  #dashers = new Set();
  /** The finger that steers. @type {number | undefined} */
  #finger;
  /** The yaw that was pointed to, until a key takes over. @type {number | undefined} */
  #aim;
  /** Recent turns, as -1, 0 or 1, that the status cannot show yet. @type {{ turn: number, since: number }[]} */
  #turns = [];
  #sent = "";

  /** @param {import("../../src/api.js").Client} client */
  constructor(client) {
    this.#client = client;
    // The server lets go of the keys when a connection drops.
    client.on("resumed", () => (this.#sent = ""));
    // A slow or hidden page has few frames to do it in.
    client.onZoneComponent(Status, () => this.send());
    this.#listenToKeys();
    this.#listenToPointers();
  }

  /** Tells the server what is held, if that has changed. */
  send() {
    const [status, field] = [this.#client.zone?.get(Status), this.#client.zone?.get(Field)];
    if (!status?.playing || !field) return void (this.#aim = undefined);
    const holds = (/** @type {string[]} */ codes) => codes.some((code) => this.#keys.has(code));
    const now = performance.now();
    const coming = this.#turnOnItsWay(now) * field.turnDegrees;
    const off = this.#aim === undefined ? 0 : ((this.#aim - status.yaw - coming + 1980) % 360) - 180;
    const pointed = Math.abs(off) > STRAIGHT_ENOUGH_DEGREES ? Math.sign(off) : 0;
    const turn = Number(holds(KEYS.right)) - Number(holds(KEYS.left)) || pointed;
    const dash = holds(KEYS.dash) || this.#dashers.size > 0;
    const wish = [status.snake, turn, dash].join();
    if (wish === this.#sent) return;
    this.#sent = wish;
    this.#turns.push({ turn, since: now });
    this.#client.emit(Steer, { left: turn < 0, right: turn > 0, dash }).catch(complain);
  }

  /** In seconds of turning. Without it a snake would swing past the pointer, and back. @param {number} now */
  #turnOnItsWay(now) {
    const from = now - Math.min((this.#client.roundTripMs ?? 0) + WAITS_MS, 500);
    while (this.#turns.length > 1 && this.#turns[1].since <= from) this.#turns.shift();
    const lasts = (/** @type {number} */ index) =>
      (this.#turns[index + 1]?.since ?? now) - Math.max(this.#turns[index].since, from);
    return this.#turns.reduce((sum, { turn }, index) => sum + turn * lasts(index), 0) / 1000;
  }

  #listenToKeys() {
    addEventListener("keydown", ({ code, target }) => {
      if (target instanceof HTMLInputElement) return;
      this.#keys.add(code);
      if ([...KEYS.left, ...KEYS.right].includes(code)) this.#aim = undefined;
      this.send();
    });
    addEventListener("keyup", ({ code }) => {
      this.#keys.delete(code);
      this.send();
    });
    addEventListener("blur", () => {
      this.#keys.clear();
      this.#dashers.clear();
    });
  }

  #listenToPointers() {
    const [canvas, button] = [find("canvas", "world"), find("button", "dash")];
    const point = (/** @type {PointerEvent} */ { pointerType, pointerId, clientX, clientY }) => {
      const [x, z] = [clientX - canvas.clientWidth / 2, canvas.clientHeight / 2 - clientY];
      const steers = pointerType !== "touch" || pointerId === this.#finger;
      if (steers && Math.hypot(x, z) > DEAD_PIXELS) this.#aim = (Math.atan2(x, z) * 180) / Math.PI;
    };
    canvas.onpointermove = point;
    canvas.onpointerdown = (event) => {
      if (event.pointerType === "touch" && this.#finger === undefined) this.#finger = event.pointerId;
      else this.#dashers.add(event.pointerId);
      point(event);
    };
    button.onpointerdown = ({ pointerId }) => void this.#dashers.add(pointerId);
    canvas.oncontextmenu = button.oncontextmenu = (event) => event.preventDefault();
    const release = (/** @type {PointerEvent} */ { pointerId }) => {
      this.#dashers.delete(pointerId);
      if (pointerId === this.#finger) this.#finger = undefined;
    };
    addEventListener("pointerup", release);
    addEventListener("pointercancel", release);
  }
}
