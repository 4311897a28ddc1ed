import { ResumePoint } from "./generated/sightgrid_pb.js";

/** @import * as api from "./api.js" */

/** @param {api.Init<ResumePoint>} point */
export function formatPoint(point) {
  return Array.from(ResumePoint.encode(point), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** The error never quotes the text, which may hold a token. @param {unknown} text */
export function parsePoint(text) {
  const problem = "resume() takes the text of an earlier client.resumePoint, whole and unchanged";
  if (typeof text !== "string" || text.length % 2 || /[^0-9a-f]/.test(text)) throw new TypeError(problem);
  let point;
  try {
    point = ResumePoint.decode(Uint8Array.from(text.match(/../g) ?? [], (pair) => parseInt(pair, 16)));
  } catch (cause) {
    throw new TypeError(problem, { cause });
  }
  if (!point.token.length) throw new TypeError(problem);
  return point;
}
