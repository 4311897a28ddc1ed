export const NOTIFICATIONS = [
  "joined",
  "left",
  "transferred",
  "roomChanged",
  "entityEntered",
  "entityLeft",
  "entityMoved",
  "corrected",
  "warned",
  "reconnecting",
  "resumed",
  "disconnected",
];

/** Notifications wait until a whole message is applied, so that no listener sees half of one. */
export class Listeners {
  /** @type {Map<string, Set<{ hear: (...what: any[]) => void }>>} */
  #byTopic = new Map();
  /** @type {[string, unknown[]][]} */
  #posted = [];
  #isDelivering = false;

  /** @param {string} topic @param {(...what: any[]) => void} hear */
  add(topic, hear) {
    const listener = { hear };
    const listeners = this.#byTopic.get(topic) ?? new Set();
    this.#byTopic.set(topic, listeners.add(listener));
    return () => void listeners.delete(listener);
  }

  /** Even if nobody listens yet: an earlier notification's listener may add one.
   * @param {string} topic @param {unknown[]} what */
  post(topic, ...what) {
    this.#posted.push([topic, what]);
  }

  /** @type {import("./typed.js").Report} */
  report = (error) => {
    this.post("warned", error);
    queueMicrotask(() => this.deliver());
  };

  deliver() {
    // A listener that closes the client posts more, which must wait its turn.
    if (this.#isDelivering) return;
    this.#isDelivering = true;
    for (const [topic, what] of this.#posted) {
      for (const { hear } of [...(this.#byTopic.get(topic) ?? [])]) {
        try {
          hear(...what);
        } catch (error) {
          // As with the DOM's events: it is reported as uncaught, and the other listeners still hear.
          queueMicrotask(() => {
            throw error;
          });
        }
      }
    }
    this.#posted = [];
    this.#isDelivering = false;
  }
}
