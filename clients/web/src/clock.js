const TRIPS_KEPT = 8;

/** A zone's clock, estimated from the local one. The quickest recent round trip sets the offset between them. */
export class ZoneClock {
  #localNow;
  #startedAt;
  #offset;
  #latest = 0;
  /** @type {{ roundTrip: number, offset: number }[]} */
  #trips = [];

  /** @param {() => number} localNow @param {number} zoneTime */
  constructor(localNow, zoneTime) {
    this.#localNow = localNow;
    this.#startedAt = Math.floor(localNow());
    this.#offset = zoneTime - localNow();
  }

  now() {
    this.#latest = Math.max(this.#latest, this.#localNow() + this.#offset);
    return this.#latest;
  }

  /** An update cannot come from the future. If one seems to, the machine has slept or the estimate is behind.
   * @param {number} zoneTime */
  noteUpdate(zoneTime) {
    const least = zoneTime - this.#localNow();
    if (least <= this.#offset) return;
    this.#offset = least;
    this.#trips = [];
  }

  /** @param {number} zoneTime @param {number} askedAt */
  notePong(zoneTime, askedAt) {
    // An earlier ping may have been answered by another zone.
    if (askedAt < this.#startedAt || zoneTime === 0) return;
    const roundTrip = this.#localNow() - askedAt;
    this.#trips = [...this.#trips.slice(1 - TRIPS_KEPT), { roundTrip, offset: zoneTime - askedAt - roundTrip / 2 }];
    this.#offset = this.#trips.reduce((best, trip) => (trip.roundTrip <= best.roundTrip ? trip : best)).offset;
  }
}
