// A join without an id, which the server answers with a transfer to another zone.
import assert from "node:assert/strict";
import { test } from "node:test";
import { AVATAR, CAVE, Script, ZONE, outline } from "./support/scripted.js";
import { YARD, record, serve } from "./support/server.js";

const ELSEWHERE = { address: "ws://south/ws", token: Uint8Array.of(77) };

/** @param {Script} script */
function arrive(script, zone) {
  script.socket.onopen();
  script.welcome({ zone });
}

test("a diverted join shares the outcome of a listener's, on this node, on another, and over a cut link", async () => {
  const ways = [
    (script) => script.answer({ transfer: { zone: CAVE } }),
    (script) => {
      script.answer({ transfer: { zone: { ...ZONE, id: "town" } } });
      script.answer({ transfer: { zone: CAVE } });
    },
    (script) => {
      script.answer({ transfer: { zone: CAVE, ...ELSEWHERE } });
      arrive(script, CAVE);
    },
    (script) => {
      script.redial();
      script.welcome({ zone: CAVE, lastRequestId: 2 });
    },
  ];
  for (const divert of ways) {
    const script = await Script.loggedIn();
    script.client.on("transferred", () => script.client.join());
    const joining = script.client.join();
    divert(script);
    script.answer({ joined: { zone: CAVE, avatar: AVATAR } });
    assert.equal((await joining).id, "cave");
    assert.equal(script.heard.findLast(([name]) => name === "transferred")[1].zone.id, "cave");
  }
});

test("the game hears of a zone on another node before it is joined", async () => {
  const script = await Script.loggedIn();
  const joining = script.client.join();
  script.answer({ transfer: { zone: CAVE, ...ELSEWHERE } });
  arrive(script, CAVE);
  await assert.rejects(joining, { code: "NOT_FOUND", wasTransferred: true });
  assert.deepEqual([script.names, outline(script.socket)], [["transferred"], ["login 0"]]);
});

test("the way out of an instance is no diversion", async () => {
  const script = await Script.loggedIn();
  script.say({ joined: { zone: { ...ZONE, id: "duel-1", name: "duel" }, avatar: AVATAR } });
  script.say({ left: {} });
  const joining = script.client.join();
  script.answer({ transfer: { zone: ZONE, ...ELSEWHERE } });
  arrive(script, ZONE);
  script.answer({ joined: { zone: ZONE, avatar: AVATAR } });
  assert.deepEqual([(await joining).id, script.names], ["yard", ["joined", "left", "joined"]]);
});

test("an account whose zone is full at its login lands in the first, and hears why", async (t) => {
  const server = await serve(t, `${YARD}[[zone]]\nname = "hut"\nmax_players = 1`);
  const [ada, bob] = [await server.login("Guest"), await server.login("Bob")];
  const logIn = async (createAccount) => {
    await ada.logout();
    await ada.connect(server.url);
    return ada.login("Ada", { password: "a long password", createAccount, timeoutMs: 60_000 });
  };
  await logIn(true);
  await ada.join("hut");
  assert.equal((await logIn(false)).zone.id, "hut");
  await bob.join("hut");
  const warnings = record(ada, "warned");
  ada.on("transferred", () => ada.join());
  assert.deepEqual([(await ada.join()).id, warnings.map(([{ code }]) => code)], ["yard", ["FULL"]]);
});
