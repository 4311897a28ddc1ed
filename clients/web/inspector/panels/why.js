// Why the selected entity and a second one see each other, or do not.
import { get, zonePath } from "../shared/api.js";
import { fill, find, isolated, make } from "../shared/dom.js";
import { nameOf } from "../shared/format.js";
import { Poll } from "../shared/poll.js";
import { state, update, watch } from "../shared/state.js";
import { startFinder } from "./finder.js";

/** @import { Figure, World } from "../map/world.js" */
/** @import { Why } from "../shared/answers.js" */

/** @param {Figure} viewer @param {Figure} target @param {AbortSignal} signal */
async function explain(viewer, target, signal) {
  /** @type {Why} */
  const why = await get(`${zonePath(state.zoneId)}/why?viewer=${viewer.id}&target=${target.id}`, signal);
  const verb = why.visible ? " sees " : " cannot see ";
  return make(
    "div",
    { className: why.visible ? "answer visible" : "answer" },
    make("b", {}, isolated(nameOf(viewer)), verb, isolated(nameOf(target))),
    `: ${why.reason.replaceAll("_", " ")}`,
    make("p", { className: "faint" }, why.detail),
  );
}

/** @param {World} world */
export function startWhy(world) {
  const answers = find("div", "answers");
  /** @param {string} text */
  const say = (text) => fill(answers, [make("p", { className: "answer faint" }, text)]);

  const poll = new Poll(
    500,
    async (signal) => {
      if (state.other === undefined) return;
      const [first, second] = [world.get(state.selected), world.get(state.other)];
      if (!first || !second) return say("One of the two is no longer in this zone.");
      if (!first.player && !second.player) return say("Neither is a player, and only players have sight.");
      const cards = [];
      if (first.player) cards.push(await explain(first, second, signal));
      if (second.player && second.id !== first.id) cards.push(await explain(second, first, signal));
      fill(answers, cards);
    },
    (error) => say(error.message),
  );

  watch(["selected", "other"], () => {
    answers.replaceChildren();
    poll.restart();
  });
  startFinder(find("input", "other-search"), world, ({ id }) => update({ other: id }));
}
