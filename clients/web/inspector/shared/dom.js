/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} id
 */
export function find(tag, id) {
  const element = document.querySelector(`${tag}#${id}`);
  if (!element) throw new Error(`the page has no ${tag} with the id ${id}`);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/**
 * A new element. Strings among its children stay text.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Partial<HTMLElementTagNameMap[Tag]>} properties @param {(Node | string)[]} children
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/** A player's words, which cannot reorder those around them. @param {string} text */
export const isolated = (text) => make("bdi", {}, text);

/** @param {string} text */
export const faint = (text) => make("span", { className: "faint" }, text);

/** @param {Element} element @param {string} text */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Replaces only the children that differ, so that text can be selected while its neighbours change.
 * @param {Element} element @param {Element[]} children */
export function fill(element, children) {
  children.forEach((child, at) => {
    const old = element.children[at];
    if (!old) element.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (element.children.length > children.length) element.lastElementChild?.remove();
}

/** Those without a value are left out. @param {HTMLDListElement} list @param {Record<string, unknown>} facts */
export function fillFacts(list, facts) {
  const known = Object.entries(facts).filter(([, value]) => value);
  fill(
    list,
    known.flatMap(([name, value]) => [make("dt", {}, name), make("dd", {}, String(value))]),
  );
}

/** Shows a line that fades. @param {string} text */
export function toast(text, isProblem = false) {
  const line = find("p", "toast");
  line.textContent = text;
  line.classList.toggle("bad", isProblem);
  line.animate({ opacity: [1, 1, 1, 1, 0] }, isProblem ? 8000 : 3000);
}
