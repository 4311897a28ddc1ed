import { ask } from "./dialog.js";
import { make } from "./dom.js";

const TIMEOUT_MS = 15_000;
const TOKEN = "sightgrid admin token";
export const OPERATOR = "sightgrid operator";

export class ApiError extends Error {
  /** @param {number} status 0 if there was no answer. @param {string} message */
  constructor(status, message) {
    super(message.charAt(0).toUpperCase() + message.slice(1));
    this.status = status;
  }
}

/** @param {string} zone */
export const zonePath = (zone) => `zones/${encodeURIComponent(zone)}`;

/** @param {string} path Below api/. @param {AbortSignal} [signal] */
export const get = (path, signal) => request(path, { signal });

/** @param {string} path Below api/. */
export function post(path, body = {}) {
  const operator = sessionStorage.getItem(OPERATOR);
  const headers = {
    "Content-Type": "application/json",
    ...(operator && { "X-Operator": encodeURIComponent(operator) }),
  };
  return request(path, { method: "POST", headers, body: JSON.stringify(body) });
}

/** Requests wait for the open form, so that the server's log does not fill with refusals.
 * @type {Promise<void> | undefined} */
let asking;

/** @param {string} path @param {RequestInit} options */
async function request(path, options) {
  for (;;) {
    await asking;
    const token = sessionStorage.getItem(TOKEN);
    try {
      return await send(path, options, token);
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 401)) throw error;
      if (token === sessionStorage.getItem(TOKEN)) asking ??= askForToken().finally(() => (asking = undefined));
    }
  }
}

function askForToken() {
  const field = make("input", { type: "password", required: true, autocomplete: "off" });
  const text = "It is the admin_token in the server's settings. This tab keeps it until it closes.";
  const title = ["This server needs a token"];
  return ask({ title, text, fields: { Token: field }, verb: "Unlock", isRequired: true }, async () => {
    const token = field.value.trim();
    // A header cannot carry anything else.
    if (/[^ -~]/.test(token)) throw new Error("A token has only ASCII characters");
    await send("server", {}, token).catch((error) => {
      throw error.status === 401 ? new Error("That is not the token") : error;
    });
    sessionStorage.setItem(TOKEN, token);
  });
}

/** @param {string} path @param {RequestInit} options @param {string | null} token @returns {Promise<any>} */
async function send(path, { signal, headers, ...options }, token) {
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  const response = await fetch(`api/${path}`, {
    ...options,
    cache: "no-store",
    headers: { ...headers, ...(token && { Authorization: `Bearer ${token}` }) },
    signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
  }).catch(() => undefined);
  // A proxy's error page is not JSON.
  const body = await response?.json().catch(() => undefined);
  signal?.throwIfAborted();
  if (response?.ok && body !== undefined) return body;
  if (!response || response.ok) throw new ApiError(0, "The server does not answer");
  throw new ApiError(response.status, String(body?.error ?? `The server answered with status ${response.status}`));
}
