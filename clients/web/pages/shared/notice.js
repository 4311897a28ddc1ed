import { SightgridError } from "../../src/index.js";
import { make } from "./dom.js";

/** @import { MessageType, Typed } from "../../src/api.js" */

const notice = document.body.appendChild(make("p", { id: "notice", role: "status" }));
const announcement = document.body.appendChild(make("p", { id: "announcement", className: "panel", role: "status" }));
/** @type {((reason: Typed) => string | undefined)[]} */
const wordings = [];

/** Shows a line that fades. @param {string} text */
export function notify(text) {
  notice.textContent = text;
  notice.animate({ opacity: [1, 1, 1, 0] }, 3000);
}

/** Shows an operator's words for long enough to read, where the game's own notices do not replace them.
 * @param {string} text */
export function announce(text) {
  announcement.textContent = text;
  for (const animation of announcement.getAnimations()) animation.cancel();
  announcement.animate({ opacity: [1, 1, 0], offset: [0, 0.95, 1] }, 8000 + 60 * text.length);
}

/** Teaches `explain` one of the game's own reasons for a refusal.
 * @template T @param {MessageType<T>} type @param {(reason: T) => string} inWords */
export function wordReason(type, inWords) {
  wordings.push((typed) => {
    const reason = typed.as(type);
    return reason ? inWords(reason) : undefined;
  });
}

/** An error in words for the player. @param {unknown} error */
export function explain(error) {
  if (!(error instanceof SightgridError)) throw error;
  const { reason, code, message } = error;
  const worded = reason && wordings.map((inWords) => inWords(reason)).find(Boolean);
  // What comes before the colon is for developers.
  const text = worded || (code ? message.replace(/^.*?: (?=.)/, "") : message);
  return text[0].toUpperCase() + text.slice(1);
}

/** @param {unknown} error */
export function complain(error) {
  if (!(error instanceof SightgridError && ["replyLost", "cancelled"].includes(error.kind))) notify(explain(error));
}
