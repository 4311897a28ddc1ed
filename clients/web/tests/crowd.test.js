// Crowd slots and patches, from a scripted server. The vectors have the codec's own cases.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Announcement } from "../src/generated/sightgrid_pb.js";
import { block } from "./support/crowd.js";
import { AVATAR, Script, ZONE, typed } from "./support/scripted.js";
import { record } from "./support/server.js";

const note = (text) => typed(Announcement, { text });
const BOB = { id: 2, slot: 9, name: "Bob", pose: { x: 100 }, components: [note("a")] };
/** This is a change that puts one letter in place of the last of a one-letter note. */
const patchTo = (letter, fields) => ({
  component: { type: Announcement.typeHash },
  patch: Uint8Array.of(2, 1, 1, letter.charCodeAt(0)),
  ...fields,
});

test("every login asks for the packed codec, unless the option is off", async () => {
  for (const packed of [undefined, false]) {
    const script = await Script.loggedIn({ packed });
    script.redial();
    assert.deepEqual(
      script.sockets.map(({ sent }) => sent[0].login.packed),
      [packed ?? true, packed ?? true],
    );
  }
});

test("across a resume an entity keeps its object, whichever kind of slot it had and gets", async () => {
  const script = await Script.playing();
  const { others } = script.client;
  const crowd = { enterSight: [BOB, { id: 4, slot: 4 }, { id: 5, slot: 5 }] };
  script.update({ enterSight: [{ id: 3, slot: 1 }], crowd });
  const before = new Map(others);
  script.resume();
  script.time += 500;
  script.heard = [];
  const moved = record(script.client, "entityMoved");
  script.update({
    enterSight: [{ ...BOB, slot: 1 }],
    crowd: {
      enterSight: [
        { id: 3, slot: 4, pose: { x: 50 } },
        { id: 4, slot: 9 },
      ],
      samples: [
        block([
          { slot: 5, x: 70 },
          { slot: 9, x: 0 },
        ]),
      ],
    },
  });
  assert.deepEqual([script.names, moved.map(([{ id }]) => id)], [[], [3]]);
  script.say({ viewComplete: {} });
  assert.deepEqual(script.heard, [["entityLeft", before.get(5), { destroyed: false }]]);
  for (const id of [2, 3, 4]) assert.equal(others.get(id), before.get(id));
});

test("the end of a view takes a crowd's entities with it", async () => {
  const script = await Script.joined();
  script.update({ enterSight: [{ ...BOB, slot: 1 }], crowd: { enterSight: [BOB, { id: 3, slot: 0 }] } });
  script.heard = [];
  script.say({ left: {} });
  assert.deepEqual([script.names, script.client.others.size], [["entityLeft", "entityLeft", "left"], 0]);
});

test("an event names those that enter or leave a crowd in its update, also to a spectator", async () => {
  for (const joined of [{ avatar: AVATAR }, {}]) {
    const script = await Script.joined({}, joined);
    const heard = [];
    script.client.onEvent(Announcement, (_, { sender, subject }) => heard.push(sender.name, subject.name));
    script.update({ crowd: { enterSight: [BOB] } });
    script.update({
      crowd: { leaveSight: [9], destroyed: [9], enterSight: [{ id: 3, slot: 9, name: "Cy" }] },
      events: [{ message: note("bye"), sender: 2, subject: 3 }],
    });
    assert.deepEqual(heard, ["Bob", "Cy"]);
  }
});

test("a patch applies to what the server last sent, whatever the game has done since", async () => {
  const script = await Script.joined({}, { avatar: { ...AVATAR, components: [note("a")] } });
  const { client } = script;
  client.avatar.get(Announcement).text = "edited by the game";
  void client.setComponent(Announcement, { text: "not yet accepted" });
  script.update({ changes: [patchTo("b")] });
  assert.equal(client.avatar.get(Announcement).text, "b");
});

test("patches cannot grow a component without bound", async () => {
  const script = await Script.joined({}, { avatar: { ...AVATAR, components: [note("a")] } });
  const patch = new Uint8Array(6 + 2 ** 21);
  patch.set([0, 0, 0x80, 0x80, 0x80, 1]);
  for (let count = 0; count < 4; count++) script.update({ changes: [patchTo("b", { patch })] });
  assert.match(script.ending.message, /a patch makes a component of 8388611 bytes/);
});

test("too many samples or entities end the connection", async () => {
  const flooded = await Script.joined();
  flooded.update({ crowd: { samples: Array(300).fill(block(Array(1000).fill({ slot: 1 }))) } });
  assert.match(flooded.ending.message, /more than 262144 samples/);

  const script = await Script.joined({}, { zone: ZONE });
  for (let first = 1; first <= 2 ** 17 + 1; first += 2 ** 15) {
    const enterSight = Array.from({ length: 2 ** 15 }, (_, at) => ({ id: first + at, slot: first + at }));
    script.update({ crowd: { enterSight } });
  }
  assert.match(script.ending.message, /more than 131072 entities/);
});
