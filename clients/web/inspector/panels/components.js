import { fill, make } from "../shared/dom.js";
import { dotted } from "../shared/format.js";

/** A zone's terrain can be megabytes. */
const MOST_CHARACTERS = 2000;
const SCOPES = { everyone: "", owner: "owner only", server: "server only" };

/** @param {Element} element @param {import("../shared/answers.js").Component[]} components */
export function showComponents(element, components) {
  const cards = components.map(({ name, scope, saved, bytes, value, hex }) => {
    const undecoded = hex === null ? `${bytes} bytes, too many to show` : `bytes ${hex}`;
    const text = value === null ? undecoded : JSON.stringify(value, null, 1).replace(/\n */g, " ");
    return make(
      "div",
      { className: "component" },
      make("small", { className: "faint" }, dotted(SCOPES[scope] ?? scope, saved && "saved")),
      name,
      make("code", {}, text.length > MOST_CHARACTERS ? `${text.slice(0, MOST_CHARACTERS)}…` : text),
    );
  });
  fill(element, cards.length > 0 ? cards : [make("p", { className: "faint" }, "No components.")]);
}
