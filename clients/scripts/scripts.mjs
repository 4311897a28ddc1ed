// The source of the scripts that every client must pass. README.md explains the steps.
import { Announcement, Error_Code, Left_Cause } from "../web/src/generated/sightgrid_pb.js";

const [A, B, C] = ["ws://a", "ws://b", "ws://c"];
const AVATAR = 1;

const token = (number) => Uint8Array.of(0xa0, number);
const say = (text) => Announcement.encode({ text });
const typed = (text) => ({ type: Announcement.typeHash, payload: say(text) });
const zone = (id) => ({ id, name: id, tickRate: 20, stepsPerMetre: 100, stepsPerTurn: 360, maxX: 9000, maxZ: 9000 });
const entity = (id, slot, x = 0) => ({ id, slot, kind: "player", pose: { x } });
const event = (sequence) => ({ sequence, message: typed(String(sequence)) });

// These make the server's messages.
const joined = (zoneId, more) => ({ joined: { zone: zone(zoneId), avatar: entity(AVATAR, 0), ...more } });
const refusal = (code) => ({ error: { code: Error_Code[`CODE_${code}`], detail: "no" } });
const transfer = (zoneId) => ({ transfer: { zone: zone(zoneId) } });
const hop = (zoneId, address, number) => ({ transfer: { zone: zone(zoneId), address, token: token(number) } });
const loggedIn = (zoneId, number, more) => ({
  loggedIn: { name: "Ada", playerId: "p", zone: zone(zoneId), token: token(number), ...more },
});
const resumed = (zoneId, number, more) => loggedIn(zoneId, number, { resumed: true, ...more });
const done = { done: {} };

// These make the client's messages.
const LOGIN = { protocolVersion: 1, resumable: true, exactResume: true, packed: true };
const tokenLogin = (number, attempt, more) => ({ login: { ...LOGIN, token: token(number), attempt, ...more } });
const emitted = (requestId, text) => ({ requestId, emit: { message: typed(text) } });
const moved = (x, epoch = 0) => ({ move: { pose: { x }, epoch } });
const REJOIN = { join: {} };

// These make steps.
const receive = (message, requestId = 0) => ({ receive: { requestId, ...message } });
const sent = (...messages) => ({ sent: messages });
const expect = (what) => ({ expect: what });
const emit = (text) => ({ call: "emit", message: say(text), as: text });
const join = (zoneId) => ({ call: "join", zone: zoneId, as: "join" });
const move = (x) => ({ call: "move", x });
const dial = (address, number, attempt, more) => [{ dial: address }, sent(tokenLogin(number, attempt, more))];
const reconnect = (number = 1, attempt = 1) => [{ drop: true }, dial(A, number, attempt)];
const reconnectMissing = (repliesFrom) => [{ drop: true }, dial(A, 1, 1, { repliesFrom })];

/** After these steps the client has token 1, has used request 1, and is in no zone. */
const inLobby = [
  { call: "login", name: "Ada", as: "login" },
  sent({ requestId: 1, login: { ...LOGIN, name: "Ada" } }),
  receive(loggedIn("town", 1), 1),
  expect({ notifications: [], outcomes: { login: "ok" }, zone: null }),
];

/** After these steps the client has also used request 2, to join the town as the red team. */
const inTown = [
  inLobby,
  { call: "join", zone: "", message: say("red"), as: "first join" },
  sent({ requestId: 2, join: { message: typed("red") } }),
  receive(joined("town"), 2),
  receive({ viewComplete: {} }),
  expect({ notifications: ["joined"], outcomes: { "first join": "ok" }, zone: "town" }),
];

/** The server says that the player is still in the town, and the client joins it again. */
const backInTown = (more) => [receive(resumed("town", 2, { inZone: true, lastRequestId: 2, ...more })), sent(REJOIN)];

export const scripts = {
  "view-complete": {
    about: "Entities from before a resume stay until ViewComplete, however long that takes, and events come once.",
    steps: [
      inTown,
      receive({ update: { tick: 1, enterSight: [entity(2, 1), entity(3, 2), entity(4, 3)], events: [event(7)] } }),
      expect({ notifications: ["entered 2", "entered 3", "entered 4", "event 7"] }),
      reconnect(),
      receive(resumed("town", 2, { inZone: true, lastRequestId: 2 })),
      sent({ join: { afterSequence: 7 } }),
      receive(joined("town", { zoneTimeMs: 1000 })),
      receive({ update: { tick: 20, zoneTimeMs: 1000, enterSight: [entity(3, 1), entity(5, 2)], events: [event(8)] } }),
      expect({ notifications: ["reconnecting", "resumed", "entered 5", "event 8"], inSight: [2, 3, 4, 5] }),
      receive({ update: { tick: 1200, zoneTimeMs: 60_000 } }),
      receive({ update: { tick: 1201, zoneTimeMs: 60_050, enterSight: [entity(2, 3)] } }),
      expect({ notifications: [], inSight: [2, 3, 4, 5] }),
      receive({ viewComplete: {} }),
      expect({ notifications: [], inSight: [2, 3, 5] }),
    ],
  },
  "replies-repeated": {
    about: "A repeated reply settles its request once the view is back. Only what never arrived is sent again.",
    steps: [
      inTown,
      ["forgotten", "granted", "refused", "unheard"].map(emit),
      sent(emitted(3, "forgotten"), emitted(4, "granted"), emitted(5, "refused"), emitted(6, "unheard")),
      reconnectMissing(3),
      emit("meanwhile"),
      backInTown({
        lastRequestId: 5,
        replies: [
          { requestId: 2, ...joined("town") },
          { requestId: 4, ...done },
          { requestId: 5, ...refusal("REFUSED") },
        ],
      }),
      expect({ notifications: ["reconnecting"], outcomes: { granted: "pending", refused: "pending" } }),
      receive(joined("town")),
      sent(emitted(6, "unheard"), emitted(7, "meanwhile")),
      expect({
        notifications: ["resumed"],
        outcomes: { forgotten: "lost", granted: "ok", refused: "REFUSED", unheard: "pending", meanwhile: "pending" },
      }),
    ],
  },
  "resume-cut-short": {
    about: "A second drop during a resume neither loses nor doubles a request, and is not announced again.",
    steps: [
      inTown,
      ["granted", "unheard"].map(emit),
      sent(emitted(3, "granted"), emitted(4, "unheard")),
      reconnectMissing(3),
      backInTown({ lastRequestId: 3, replies: [{ requestId: 3, ...done }] }),
      reconnect(2, 2),
      receive(resumed("town", 3, { inZone: true, lastRequestId: 3, replies: [{ requestId: 3, ...done }] })),
      sent(REJOIN),
      receive(joined("town")),
      sent(emitted(4, "unheard")),
      expect({ notifications: ["reconnecting", "resumed"], outcomes: { granted: "ok", unheard: "pending" } }),
    ],
  },
  "leave-granted": {
    about: "A Leave whose reply was lost succeeds, and the client does not join again.",
    steps: [
      inTown,
      { call: "leave", as: "leave" },
      sent({ requestId: 3, leave: {} }),
      reconnectMissing(3),
      receive(resumed("town", 2, { left: {}, lastRequestId: 3, replies: [{ requestId: 3, left: {} }] })),
      sent(),
      expect({ notifications: ["reconnecting", "left", "resumed"], outcomes: { leave: "ok" }, zone: null }),
    ],
  },
  "leave-refused": {
    about: "A Leave that the rules refused leaves the player in its zone, though the refusal was lost.",
    steps: [
      inTown,
      { call: "leave", as: "leave" },
      sent({ requestId: 3, leave: {} }),
      reconnectMissing(3),
      backInTown({ lastRequestId: 3, replies: [{ requestId: 3, ...refusal("REFUSED") }] }),
      receive(joined("town")),
      expect({ notifications: ["reconnecting", "resumed"], outcomes: { leave: "REFUSED" }, zone: "town" }),
    ],
  },
  "joined-repeated": {
    about: "A repeated Joined puts the player in its zone, which the client then joins again as in any resume.",
    steps: [
      inLobby,
      join("cave"),
      sent({ requestId: 2, join: { zoneId: "cave" } }),
      reconnectMissing(2),
      receive(resumed("cave", 2, { inZone: true, lastRequestId: 2, replies: [{ requestId: 2, ...joined("cave") }] })),
      sent(REJOIN),
      receive(joined("cave")),
      expect({ notifications: ["reconnecting", "joined", "resumed"], outcomes: { join: "ok" }, zone: "cave" }),
    ],
  },
  "join-sent-again": {
    about: "A Join that took effect, and whose reply is not repeated, is sent again under its own id.",
    steps: [
      inLobby,
      join("cave"),
      sent({ requestId: 2, join: { zoneId: "cave" } }),
      reconnectMissing(2),
      receive(resumed("cave", 2, { inZone: true, lastRequestId: 2 })),
      sent({ requestId: 2, join: { zoneId: "cave" } }),
      receive(joined("cave"), 2),
      expect({ notifications: ["reconnecting", "resumed", "joined"], outcomes: { join: "ok" }, zone: "cave" }),
    ],
  },
  "dismissed-while-away": {
    about: "A player who was sent out of its zone hears that zone's last events once, and does not join again.",
    steps: [
      inTown,
      receive({ update: { tick: 1, events: [event(7)] } }),
      reconnect(),
      receive({ lastEvents: { zoneId: "town", events: [event(7), event(8)] } }),
      receive(resumed("town", 2, { lastRequestId: 2, left: { cause: Left_Cause.CAUSE_DISMISSED } })),
      sent(),
      expect({ notifications: ["event 7", "reconnecting", "event 8", "left", "resumed"], zone: null }),
    ],
  },
  "transferred-while-away": {
    about: "A transfer that the client missed is announced, and the game is left to join.",
    steps: [
      inTown,
      reconnect(),
      receive(resumed("cave", 2, { lastRequestId: 2 })),
      sent(),
      expect({ notifications: ["reconnecting", "transferred cave", "resumed"], zone: null }),
    ],
  },
  "transfer-redirected": {
    about: "A game that is loading one zone's scene is told if a node's death has changed where it is bound.",
    steps: [
      inTown,
      receive(transfer("cave")),
      reconnect(),
      receive(loggedIn("town", 2)),
      sent(),
      expect({ notifications: ["transferred cave", "reconnecting", "transferred town", "resumed"] }),
    ],
  },
  "lobby-stays-put": {
    about: "A player in no zone is not transferred because another node has another first zone.",
    steps: [
      inLobby,
      reconnect(),
      receive(loggedIn("cave", 2)),
      sent(),
      expect({ notifications: ["reconnecting", "resumed"], zone: null }),
    ],
  },
  "node-died": {
    about: "After a node's death the client joins with the same Join.message, and repeats no request that it had sent.",
    steps: [
      inTown,
      receive({ update: { tick: 1, enterSight: [entity(2, 1)], events: [event(7)] } }),
      emit("doubtful"),
      sent(emitted(3, "doubtful")),
      expect({ notifications: ["entered 2", "event 7"] }),
      reconnectMissing(3),
      receive(loggedIn("town", 2)),
      sent({ join: { message: typed("red") } }),
      receive(joined("town")),
      receive({ update: { tick: 1, events: [event(1)] } }),
      sent(),
      expect({
        notifications: ["reconnecting", "joined", "resumed", "event 1"],
        outcomes: { doubtful: "lost" },
        inSight: [],
      }),
    ],
  },
  "rejoin-refused": {
    about: "A zone that will not have the player back has sent it away. The session goes on.",
    steps: [
      inTown,
      reconnect(),
      receive(loggedIn("town", 2)),
      sent({ join: { message: typed("red") } }),
      receive(refusal("FULL")),
      expect({ notifications: ["reconnecting", "left", "resumed"], zone: null }),
      join("cave"),
      sent({ requestId: 3, join: { zoneId: "cave" } }),
    ],
  },
  "rejoin-transferred": {
    about: "A transfer that answers the client's own Join is announced like any other.",
    steps: [
      inTown,
      reconnect(),
      backInTown(),
      receive(transfer("cave")),
      sent(),
      expect({ notifications: ["reconnecting", "transferred cave", "resumed"], zone: null }),
    ],
  },
  "rejoin-as-another-entity": {
    about: "If the player has another entity after a resume, its view starts afresh.",
    steps: [
      inTown,
      receive({ update: { tick: 1, enterSight: [entity(2, 1)] } }),
      reconnect(),
      backInTown(),
      receive(joined("town", { avatar: entity(9, 0) })),
      expect({ notifications: ["entered 2", "reconnecting", "joined", "resumed"], inSight: [] }),
    ],
  },
  "pose-goes-on": {
    about: "If the avatar stands where one of its own moves put it, the player goes on from where it has walked to.",
    steps: [
      inTown,
      move(100),
      sent(moved(100)),
      reconnect(),
      move(200),
      backInTown(),
      receive(joined("town", { avatar: entity(AVATAR, 0, 100), epoch: 4, lastMoveTimeMs: 1 })),
      sent(moved(200, 4)),
      expect({ notifications: ["reconnecting", "resumed"] }),
    ],
  },
  "pose-never-moved": {
    about: "If no move has been applied since the server last placed the player, the player goes on too.",
    steps: [
      inTown,
      reconnect(),
      move(200),
      backInTown(),
      receive(joined("town")),
      sent(moved(200)),
      expect({ notifications: ["reconnecting", "resumed"] }),
    ],
  },
  "pose-placed": {
    about: "If the server has placed the player meanwhile, even on its own trail, the player goes there.",
    steps: [
      inTown,
      move(100),
      sent(moved(100)),
      reconnect(),
      move(200),
      backInTown(),
      receive(joined("town", { avatar: entity(AVATAR, 0, 100) })),
      sent(),
      expect({ notifications: ["reconnecting", "corrected", "resumed"] }),
    ],
  },
  "token-dead": {
    about: "A token that the server refuses ends the session.",
    steps: [inLobby, reconnect(), receive(refusal("BAD_CREDENTIALS")), expect({ notifications: ["reconnecting", "ended"] })],
  },
  "token-dead-after-logout": {
    about: "A refused token shows that a Logout whose reply was lost has taken effect.",
    steps: [
      inLobby,
      { call: "logout", as: "logout" },
      sent({ requestId: 2, logout: {} }),
      reconnectMissing(2),
      receive(refusal("BAD_CREDENTIALS")),
      expect({ outcomes: { logout: "ok" } }),
    ],
  },
  "login-unavailable": {
    about: "A resume that gets UNAVAILABLE tries again, with the next attempt.",
    steps: [
      inLobby,
      reconnect(),
      receive(refusal("UNAVAILABLE")),
      dial(A, 1, 2),
      receive(resumed("town", 2, { lastRequestId: 1 })),
      expect({ notifications: ["reconnecting", "resumed"] }),
    ],
  },
  "hop-behind-join": {
    about: "A request that was sent behind a Join follows it from node to node.",
    steps: [
      inLobby,
      join("cave"),
      emit("behind"),
      sent({ requestId: 2, join: { zoneId: "cave" } }, emitted(3, "behind")),
      [B, C].map((address, index) => [
        receive(hop("cave", address, 10 + index), 2),
        dial(address, 10 + index, 1 + index),
        receive(resumed("cave", 2 + index, { lastRequestId: 2 })),
        sent({ requestId: 2, join: { zoneId: "cave" } }, emitted(3, "behind")),
      ]),
      receive(joined("cave"), 2),
      receive(done, 3),
      expect({ notifications: ["joined"], outcomes: { join: "ok", behind: "ok" }, zone: "cave" }),
    ],
  },
  "hop-unasked": {
    about: "A transfer to another node looks like one within a node, and voids the requests for the zone that was left.",
    steps: [
      inTown,
      emit("crossed"),
      sent(emitted(3, "crossed")),
      receive(hop("cave", B, 10)),
      dial(B, 10, 1),
      receive(resumed("cave", 2, { lastRequestId: 3 })),
      sent(),
      expect({ notifications: ["transferred cave"], outcomes: { crossed: "NOT_IN_ZONE" }, zone: null }),
    ],
  },
  "hop-with-the-zone": {
    about: "When a zone itself moves to another node, the game is told of a transfer to the same zone.",
    steps: [
      inTown,
      receive(hop("town", B, 10)),
      dial(B, 10, 1),
      receive(resumed("town", 2, { lastRequestId: 2 })),
      sent(),
      expect({ notifications: ["transferred town"], zone: null }),
    ],
  },
  "hop-only-connection": {
    about: "The game hears nothing when only the connection moves.",
    steps: [
      inLobby,
      receive({ transfer: { ...hop("town", B, 10).transfer, onlyConnection: true } }),
      dial(B, 10, 1),
      receive(resumed("town", 2, { lastRequestId: 1 })),
      sent(),
      expect({ notifications: [], zone: null }),
    ],
  },
  "hop-diverted": {
    about: "A plain Join that is sent on to another zone than the game has loaded is not repeated there.",
    steps: [
      inLobby,
      join(""),
      sent({ requestId: 2, join: {} }),
      receive(hop("cave", B, 10), 2),
      dial(B, 10, 1),
      receive(resumed("cave", 2, { lastRequestId: 2 })),
      sent(),
      expect({ notifications: ["transferred cave"], zone: null }),
    ],
  },
  "hop-while-rejoining": {
    about: "A resume on another node is led back to the player's own, which has the same entity and the lost reply.",
    steps: [
      inTown,
      emit("granted"),
      sent(emitted(3, "granted")),
      reconnectMissing(3),
      backInTown({ lastRequestId: 3 }),
      receive(hop("town", B, 10)),
      dial(B, 10, 2, { repliesFrom: 3 }),
      receive(resumed("town", 3, { inZone: true, lastRequestId: 3, replies: [{ requestId: 3, ...done }] })),
      sent(REJOIN),
      receive(joined("town")),
      sent(),
      expect({ notifications: ["reconnecting", "resumed"], outcomes: { granted: "ok" }, zone: "town" }),
    ],
  },
  "hop-limit": {
    about: "A Join is given up at its ninth transfer, and the session goes on.",
    steps: [
      inLobby,
      join("cave"),
      [1, 2, 3, 4, 5, 6, 7, 8, 9].map((count) => [
        sent({ requestId: 2, join: { zoneId: "cave" } }),
        receive(hop("cave", B, 10 + count), 2),
        dial(B, 10 + count, count),
        receive(resumed("cave", 1 + count, { lastRequestId: 2 })),
      ]),
      sent(),
      expect({ notifications: [], outcomes: { join: "UNAVAILABLE" }, zone: null }),
    ],
  },
  "point-handed-out": {
    about: "The resume point holds the newest token, the last attempt and the last event.",
    steps: [
      inTown,
      expect({ point: { token: token(1), zoneId: "town" } }),
      reconnect(),
      backInTown(),
      receive(joined("town")),
      receive({ update: { tick: 1, events: [event(7)] } }),
      expect({ point: { token: token(2), attempt: 1, zoneId: "town", lastSequence: 7 } }),
    ],
  },
  "point-logged-in-with": {
    about: "A new client carries on from a resume point: its attempts, request ids and events follow the old client's.",
    steps: [
      { call: "resume", point: { token: token(2), attempt: 4, zoneId: "town", lastSequence: 7 }, as: "login" },
      sent({ requestId: 1, ...tokenLogin(2, 5) }),
      receive(resumed("town", 3, { inZone: true, lastRequestId: 40, replies: [{ requestId: 1, left: {} }] }), 1),
      expect({ notifications: [], outcomes: { login: "ok" }, zone: null }),
      join(""),
      sent({ requestId: 41, join: { afterSequence: 7 } }),
      receive(joined("town"), 41),
      expect({ notifications: ["joined"], outcomes: { join: "ok" } }),
      reconnect(3, 6),
      receive(resumed("town", 4, { inZone: true, lastRequestId: 41 })),
      sent({ join: { afterSequence: 7 } }),
    ],
  },
  "point-out-of-date": {
    about: "The last event of a resume point counts for nothing once the player has left that zone.",
    steps: [
      { call: "resume", point: { token: token(2), zoneId: "town", lastSequence: 7 }, as: "login" },
      sent({ requestId: 1, ...tokenLogin(2, 1) }),
      receive(loggedIn("town", 3), 1),
      join(""),
      sent({ requestId: 2, join: {} }),
    ],
  },
};
