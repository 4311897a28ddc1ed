import { breach } from "../errors.js";
import { adapt, orderOf, unzigzag } from "./bits.js";
import { Predictor } from "./predictor.js";

/** @import { BitReader } from "./bits.js" */
/** @typedef {(slot: number, differences: number[], ageMs: number) => void} ApplyRow It must not keep the list. */

/**
 * A stream reads `Update.packed`, and holds all that the server and the client remember of the updates since a Joined.
 * Both know which slots to expect in an update, so it names only the surprises.
 */
export class MoveStream {
  tick = 0n;
  zoneTimeMs = 0n;
  #elapsedMs = 0;
  #gapLevel = 0;
  /** These are by slot, up to the highest that has been used. A free slot has none. @type {(Predictor | undefined)[]} */
  #predictors = [new Predictor(0)];
  #stepsPerTurn;

  /** @param {number} stepsPerTurn */
  constructor(stepsPerTurn) {
    this.#stepsPerTurn = stepsPerTurn;
  }

  get #nowMs() {
    return Number(BigInt.asIntN(32, this.zoneTimeMs));
  }

  /** Takes the clock from an update's plain fields. @param {bigint} tick @param {bigint} zoneTimeMs */
  setClock(tick, zoneTimeMs) {
    this.tick = tick;
    this.zoneTimeMs = zoneTimeMs;
  }

  /** @param {BitReader} reader */
  readClock(reader) {
    if (this.tick === 0n) throw breach("the first packed update has no tick");
    this.tick = BigInt.asUintN(64, this.tick + BigInt(reader.number(0) + 1));
    this.#elapsedMs = (this.#elapsedMs + unzigzag(reader.number(0))) | 0;
    if (this.#elapsedMs < 0) throw breach("a packed update's time runs backwards");
    this.zoneTimeMs = BigInt.asUintN(64, this.zoneTimeMs + BigInt(this.#elapsedMs));
  }

  /** @param {number} slot */
  leave(slot) {
    this.#predictors[slot] = undefined;
  }

  /** @param {number} slot @param {number} ageMs */
  enter(slot, ageMs) {
    this.#predictors[slot] = new Predictor(this.#nowMs - ageMs);
  }

  /** @param {BitReader} reader @param {ApplyRow} applyRow */
  readMoves(reader, applyRow) {
    const nowMs = this.#nowMs;
    let surprise = this.#readGap(reader);
    for (let slot = 0; slot < this.#predictors.length; slot++) {
      const predictor = this.#predictors[slot];
      let hasMoved = predictor?.expectsMove(nowMs);
      if (slot === surprise) {
        hasMoved = !hasMoved;
        surprise += 1 + this.#readGap(reader);
      }
      if (!hasMoved) continue;
      if (!predictor) throw breach(`a move for slot ${slot}, which is not held`);
      predictor.read(reader, nowMs, this.#stepsPerTurn);
      applyRow(slot, predictor.differences, (nowMs - predictor.timeMs) >>> 0);
    }
    if (surprise !== this.#predictors.length) throw breach("a packed gap leads past the last slot");
  }

  /** @param {BitReader} reader */
  #readGap(reader) {
    const gap = reader.number(orderOf(this.#gapLevel));
    this.#gapLevel = adapt(this.#gapLevel, gap);
    return gap;
  }
}
