import { faint, isolated, make } from "../shared/dom.js";

/** @import { Figure, World } from "../map/world.js" */

const MOST_SHOWN = 8;

/**
 * Makes a text box suggest the zone's entities.
 * @param {HTMLInputElement} input @param {World} world @param {(figure: Figure) => void} onChoice
 */
export function startFinder(input, world, onChoice) {
  const list = make("ul", { id: `${input.id}-matches`, role: "listbox", hidden: true });
  const box = make("div", { className: "finder" });
  input.replaceWith(box);
  box.append(Object.assign(input, { role: "combobox", autocomplete: "off", ariaExpanded: "false" }), list);
  input.setAttribute("aria-controls", list.id);
  /** @type {Figure[]} */
  let matches = [];
  let active = 0;

  /** @param {Figure} figure @param {number} at */
  function option(figure, at) {
    const properties = { id: `${list.id}-${at}`, role: "option", ariaSelected: String(at === active) };
    const item = make("li", properties, isolated(figure.name), faint(` ${figure.kind} ${figure.id}`));
    item.onclick = () => choose(figure);
    return item;
  }

  /** @param {boolean} isOpen */
  function show(isOpen) {
    [list.hidden, input.ariaExpanded] = [!isOpen, String(isOpen)];
    list.replaceChildren(...matches.map(option));
    if (matches.length === 0) list.append(make("li", { className: "faint" }, "None in this zone"));
    input.setAttribute("aria-activedescendant", isOpen ? `${list.id}-${active}` : "");
  }

  function search() {
    [matches, active] = [world.search(input.value).slice(0, MOST_SHOWN), 0];
    show(input.value.trim() !== "");
  }

  /** @param {Figure} figure */
  function choose(figure) {
    input.value = "";
    search();
    // It has moved since it was listed.
    onChoice(world.get(figure.id) ?? figure);
  }

  input.oninput = input.onfocus = search;
  input.onblur = () => show(false);
  // A blur would close the list before the click.
  list.onmousedown = (event) => event.preventDefault();
  input.onkeydown = (event) => {
    if (event.key === "Escape") input.blur();
    else if (event.key === "Enter") {
      if (matches.length === 0) search();
      if (matches[active]) choose(matches[active]);
    } else if (["ArrowDown", "ArrowUp"].includes(event.key) && matches.length > 0) {
      event.preventDefault();
      active = (active + (event.key === "ArrowDown" ? 1 : matches.length - 1)) % matches.length;
      show(true);
    }
  };
}
