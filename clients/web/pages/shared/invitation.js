// A room's id travels in the fragment, which outlasts redirects and stays out of servers' logs.

/** @param {string} id */
export const invitationTo = (id) => new URL(`#${new URLSearchParams({ room: id })}`, location.href).href;

/** The room that a link leads to, or nothing. @param {string} link */
export const roomIn = (link) => new URLSearchParams(link.split("#")[1]).get("room") ?? "";

/** The room that the page's own address leads to. It is given once, so that a reload goes to the lobby. */
export function takeInvitation() {
  const id = roomIn(location.href);
  if (id) history.replaceState(null, "", location.pathname + location.search);
  return id;
}
