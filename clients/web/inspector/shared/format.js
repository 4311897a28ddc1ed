/** @import { Entity, ZoneSummary } from "./answers.js" */

/** @param {number} value */
export const whole = (value) => Math.round(value).toLocaleString("en");

/** @param {number} value @param {string} noun */
export const count = (value, noun, plural = `${noun}s`) => `${whole(value)} ${value === 1 ? noun : plural}`;

/** To a tenth, without a trailing zero. @param {number} value */
export const short = (value) => String(Math.round(value * 10) / 10);

/** @param {number} share */
export const percent = (share) => `${(share * 100).toFixed(share < 0.1 ? 1 : 0)}%`;

/** @param {number} value */
export function bytes(value) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, value)) / 3));
  return `${(value / 1000 ** power).toFixed(power ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/** @param {number} ms */
export function clock(ms) {
  const seconds = (Math.floor((ms % 60_000) / 100) / 10).toFixed(1);
  return `${Math.floor(ms / 60_000)}:${seconds.padStart(4, "0")}`;
}

/** Keeps both ends, since long names tend to differ at the last. @param {string} text @param {number} most */
export function abridge(text, most) {
  const [letters, head] = [[...text], Math.floor(most / 3)];
  return letters.length <= most ? text : [...letters.slice(0, head), "…", ...letters.slice(head + 1 - most)].join("");
}

/** Those that are there, in one line. @param {unknown[]} parts */
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

/** @param {Pick<Entity, "id" | "kind" | "name">} entity */
export const nameOf = ({ id, kind, name }) => name || `${kind} ${id}`;

/** @param {ZoneSummary} zone */
export const titleOf = (zone) => zone.room?.title || zone.id;
