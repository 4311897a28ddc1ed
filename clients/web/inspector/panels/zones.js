// The list of zones and rooms. The chosen one is in the URL's hash.
import { get } from "../shared/api.js";
import { faint, find, isolated, make, write } from "../shared/dom.js";
import { count, dotted, percent, titleOf } from "../shared/format.js";
import { Poll } from "../shared/poll.js";
import { openZone, state, watch } from "../shared/state.js";

/** @import { ZoneSummary } from "../shared/answers.js" */

const MOST_LISTED = 100;

/** @param {string} zone */
const hashOf = (zone) => `#${new URLSearchParams({ zone })}`;
const followHash = () => openZone(new URLSearchParams(location.hash.slice(1)).get("zone") ?? "");

/** It is changed in place, since a link that is replaced loses its focus, and a click that has begun. */
class Row {
  #title = isolated("");
  #load = faint("");
  #facts = make("small", { className: "faint" });
  #level = make("i");
  #bar = make("span", { className: "load" }, this.#level);
  link = make("a", {}, this.#title, this.#load, this.#facts, this.#bar);
  item = make("li", {}, this.link);

  /** @param {string} id */
  constructor(id) {
    Object.assign(this.link, { href: hashOf(id), title: id });
  }

  /** @param {ZoneSummary} zone */
  show(zone) {
    const { room, players, entities, load, overload } = zone;
    const population = room
      ? dotted(zone.name, `${players} of ${room.size}`, room.playing ? "playing" : "waiting")
      : dotted(count(players, "player"), count(entities, "entity", "entities"));
    write(this.#title, titleOf(zone));
    write(this.#load, zone.asleep ? "asleep" : percent(load));
    write(this.#facts, dotted(population, overload && `overload ${overload}`, zone.recording && "recording"));
    this.#level.style.width = `${Math.min(1, load) * 100}%`;
    this.#bar.classList.toggle("bad", overload > 0 || load > 0.8);
  }
}

export function startZones() {
  const [list, search] = [find("ul", "zone-list"), find("input", "zone-search")];
  /** @type {Map<string, Row>} */
  let rows = new Map();

  function markChosen() {
    for (const [id, { link }] of rows) link.ariaCurrent = String(id === state.zoneId);
  }

  /** @param {ZoneSummary[]} zones */
  function show(zones) {
    const before = rows;
    rows = new Map(zones.map(({ id }) => [id, before.get(id) ?? new Row(id)]));
    for (const [id, { item }] of before) if (!rows.has(id)) item.remove();
    for (const zone of zones) rows.get(zone.id)?.show(zone);
    // The order follows the load, but must not change under the pointer.
    const isInUse = list.matches(":hover, :has(:focus-visible)");
    [...rows.values()].forEach(({ item }, at) => {
      if (!item.isConnected) list.append(item);
      if (!isInUse && list.children[at] !== item) list.children[at].before(item);
    });
    markChosen();
  }

  const poll = new Poll(1000, async (signal) => {
    const text = encodeURIComponent(search.value.trim());
    /** @type {ZoneSummary[]} */
    const zones = await get(`zones?limit=${MOST_LISTED + 1}&search=${text}`, signal);
    show(zones.slice(0, MOST_LISTED));
    const note = zones.length > MOST_LISTED ? `The first ${MOST_LISTED}. Search for others.` : "";
    write(find("p", "zone-list-note"), zones.length === 0 ? "None found." : note);
    if (!state.zoneId && zones.length > 0) location.replace(hashOf(zones[0].id));
  });

  let typing = 0;
  search.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(() => poll.restart(), 150);
  };
  watch(["zoneId"], markChosen);
  addEventListener("hashchange", followHash);
  followHash();
  poll.restart();
}
