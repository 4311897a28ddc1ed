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

/** A text box that its placeholder names. @param {string} label @param {Partial<HTMLInputElement>} properties */
export const field = (label, properties = {}) =>
  make("input", { ariaLabel: label, placeholder: label, autocomplete: "off", ...properties });

/** Cheap enough for every frame. @param {string} id @param {string | number} value */
export function show(id, value) {
  const element = document.getElementById(id);
  if (element && element.textContent !== String(value)) element.textContent = String(value);
}

/** The server that served this page, which may be behind a proxy under a longer path. */
export const SERVER_URL = new URL("../../ws", import.meta.url).href.replace(/^http/, "ws");
