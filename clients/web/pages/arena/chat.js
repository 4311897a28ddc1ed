import { find } from "../shared/dom.js";
import { Ruleset, Said, Say } from "../generated/arena_pb.js";
import { colourOf } from "../shared/colours.js";
import { complain } from "../shared/notice.js";
import { isForGame } from "../shared/steering.js";

const LINES_KEPT = 40;

/** @param {import("../../src/api.js").Client} client */
export function startChat(client) {
  const [lines, words, reach] = [find("ol", "lines"), find("input", "words"), find("button", "reach")];
  let world = false;

  client.onEvent(Said, (said) => {
    // Each in a bdi, so that right-to-left text cannot reorder its neighbour.
    const [name, text] = [said.name, said.text].map((textContent) =>
      Object.assign(document.createElement("bdi"), { textContent }),
    );
    name.style.color = said.name === client.avatar?.name ? "var(--accent)" : colourOf(said.name);
    const line = lines.appendChild(document.createElement("li"));
    line.classList.toggle("world", said.world);
    line.append(name, " ", text);
    if (lines.children.length > LINES_KEPT) lines.children[0].remove();
  });
  client.onZoneComponent(Ruleset, (rules) => rules && (words.maxLength = rules.longestText));

  reach.onclick = () => {
    world = !world;
    reach.textContent = world ? "World" : "Local";
    words.focus();
  };
  find("form", "say").onsubmit = (event) => {
    event.preventDefault();
    const text = words.value.trim();
    words.value = "";
    words.blur();
    if (!text) return;
    client.emit(Say, { text, world }).catch((error) => {
      if (error.kind !== "replyLost") words.value ||= text;
      complain(error);
    });
  };
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") words.blur();
    if (event.key !== "Enter" || !isForGame(event) || event.target instanceof HTMLButtonElement) return;
    event.preventDefault();
    words.focus();
  });
}
