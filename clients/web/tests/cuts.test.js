// The real server, through a proxy that cuts links.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { Terrain } from "../pages/generated/arena_pb.js";
import { proxy } from "./support/proxy.js";
import { YARD, named, record, serve } from "./support/server.js";
import { dice, generate, until } from "./support/tools.js";

const { Say, Hat } = await generate("game").load("game");
const CUTS = 20;

const stateOf = (entity) => [entity.id, entity.name, entity.latestPose, entity.get(Hat)];
const byId = (entities) => entities.map(stateOf).sort(([a], [b]) => a - b);

function transcript(client) {
  const lines = [];
  client.onEvent(Say, ({ text }) => lines.push(text));
  return lines;
}

for (const seed of [1, 2, 3]) {
  test(`through random cuts, the view ends exact and every event comes once (seed ${seed})`, async (t) => {
    const server = await serve(t, YARD.replace("view_radius = 12", "view_radius = 80\nmax_speed = 0"));
    const [link, rollCut, roll] = [await proxy(t, server), dice(seed), dice(seed + 100)];
    const [bob, cat] = [await server.join("Bob"), await server.join("Cat")];
    const ada = await server.join("Ada", {}, link.url);
    await until(() => named(ada, "Cat") && named(bob, "Cat"));
    const [bobWas, avatarWas] = [await until(() => named(ada, "Bob")), ada.avatar];
    const [heard, truth] = [transcript(ada), transcript(bob)];
    const [resumes, leaves, seenToLeave] = [
      record(ada, "resumed"),
      record(ada, "entityLeft"),
      record(bob, "entityLeft"),
    ];
    const mishaps = ["left", "disconnected", "warned", "corrected"].map((name) => record(ada, name));

    // A handshake takes some 230 bytes up and 130 down. One link in three is cut in the resume that follows it.
    let links = 0;
    link.allowance = () => {
      if (++links > CUTS) return [Infinity, Infinity];
      const spread = links % 3 ? 1500 : 150;
      return rollCut(2) ? [200 + rollCut(spread), Infinity] : [Infinity, 120 + rollCut(2 * spread)];
    };
    link.cut();

    const [said, requests] = [[], []];
    let unanswered = 0;
    const send = (request) => {
      unanswered++;
      requests.push(request.catch((error) => error.kind).finally(() => unanswered--));
    };
    for (let round = 0; links <= CUTS && !mishaps[1].length; round++) {
      for (const client of [ada, bob]) {
        said.push(`${client.avatar.name} ${round}`);
        send(client.emit(Say, { text: said.at(-1) }, { to: "zone", echo: true }));
        client.moveTo({ x: roll(40) - 20, z: roll(40) - 20 });
        send(roll(3) ? client.setComponent(Hat, { size: roll(50) }) : client.removeComponent(Hat));
      }
      if (round === 5) await Promise.all([cat.logout(), server.join("Dan", { x: 5 })]);
      await sleep(40);
      // The server keeps only its last 128 replies, and this test expects none to be lost.
      await until(() => unanswered < 100);
    }
    const failures = new Set((await Promise.all(requests)).filter(Boolean));
    assert.deepEqual([...failures], []);

    await bob.emit(Say, { text: "end" }, { to: "zone", echo: true });
    await until(() => heard.includes("end") && truth.includes("end"));
    assert.deepEqual(heard, truth);
    for (const name of ["Ada", "Bob"]) {
      const theirs = (lines) => lines.filter((line) => line.startsWith(name));
      assert.deepEqual(theirs(heard), theirs(said));
    }
    const world = (client) => byId([client.avatar, ...client.others.values()]);
    await until(() => isDeepStrictEqual(world(ada), world(bob)));
    assert.ok(named(ada, "Bob") === bobWas && ada.avatar === avatarWas && named(ada, "Dan"));
    const names = (notes) => notes.map(([entity]) => entity.name);
    assert.deepEqual([names(leaves), names(seenToLeave), mishaps.flat()], [["Cat"], ["Cat"], []]);
    assert.ok(resumes.length > 1 && resumes.length <= CUTS && resumes.every(([how]) => !how.eventsLost));
  });
}

test("a join and a leave whose replies are cut off", async (t) => {
  const server = await serve(t);
  const link = await proxy(t, server);
  const [ada, bob] = [await server.login("Ada", link.url), await server.join("Bob")];
  const enters = record(bob, "entityEntered");

  link.isMute = true;
  const joining = ada.join("", { pose: { x: 3 } });
  const seen = await until(() => named(bob, "Ada"));
  link.isMute = false;
  link.cut();
  assert.deepEqual([(await joining).id, ada.avatar.id, ada.avatar.pose.x], ["yard", seen.id, 3]);

  link.isMute = true;
  const leaving = ada.leave();
  await until(() => !named(bob, "Ada"));
  link.isMute = false;
  link.cut();
  await leaving;
  assert.deepEqual([ada.zone, enters.length], [undefined, 1]);
  assert.equal((await ada.join()).id, "yard");
});

test("a session that has run out ends the client, and close() does not leave one behind", async (t) => {
  const server = await serve(t, YARD.replace("[server]", "[server]\nresume_grace = 0.1"));
  const link = await proxy(t, server);
  const [ada, bob] = [await server.join("Ada", {}, link.url), await server.join("Bob")];
  await until(() => named(bob, "Ada"));
  const closes = record(ada, "disconnected");
  link.allowance = () => (named(bob, "Ada") ? [0, 0] : [Infinity, Infinity]);
  link.cut();
  const [error] = await until(() => closes[0]);
  assert.deepEqual([error.kind, error.code, ada.zone], ["disconnected", "BAD_CREDENTIALS", undefined]);

  const patient = await serve(t, YARD.replace("[server]", "[server]\nresume_grace = 600"));
  const [cat, dan] = [await patient.join("Cat"), await patient.join("Dan")];
  await until(() => named(dan, "Cat"));
  cat.close();
  await until(() => !named(dan, "Cat"));
});

test("a view that the bandwidth cap spreads over seconds comes back without a leave", async (t) => {
  const server = await serve(t, `${YARD}bandwidth = 2000`);
  const [link, crowd] = [await proxy(t, server), []];
  for (let at = 0; at < 12; at++) crowd.push(await server.join(`Extra ${at}`, { x: at / 2 }));
  const ada = await server.join("Ada", {}, link.url);
  await until(() => ada.others.size === crowd.length);
  const [enters, leaves, text] = [record(ada, "entityEntered"), record(ada, "entityLeft"), "a".repeat(400)];

  link.allowance = () => [0, 0];
  link.cut();
  await Promise.all(crowd.map((client) => client.setComponent(Say, { text })));
  await crowd.pop().logout();
  link.allowance = () => [Infinity, Infinity];
  await until(() => [...ada.others.values()].every((entity) => entity.get(Say)?.text === text));
  assert.deepEqual([enters, leaves.map(([{ name }]) => name), ada.others.size], [[], ["Extra 11"], 11]);
});

test("a map of 4 MB that takes a slow link ten seconds arrives without a resume", async (t) => {
  const map = `${".".repeat(2000)}\n`.repeat(2000);
  const zone = `[[zone]]\nname = "plain"\nrules = "arena"\nsettings = { wolves = 0 }\nmap = """\n${map}"""`;
  const server = await serve(t, YARD.slice(0, YARD.indexOf("[[zone]]")) + zone);
  const link = await proxy(t, server);
  link.bytesPerSecond = 400_000;
  const ada = await server.login("Ada", link.url);
  const mishaps = ["reconnecting", "disconnected"].map((name) => record(ada, name));
  await ada.join();
  await until(() => ada.zone?.get(Terrain) || mishaps.flat().length);
  assert.deepEqual(mishaps.flat(), []);
});
