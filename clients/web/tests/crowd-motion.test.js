// How an entity is drawn while a crowd samples it at changing rates, on a virtual clock.
import assert from "node:assert/strict";
import { test } from "node:test";
import { block } from "./support/crowd.js";
import { Script } from "./support/scripted.js";
import { dice } from "./support/tools.js";

const FRAME_MS = 10;
const NEAR_MS = 100;
const FAR_MS = 2000;
const PACES = [0.4, 1.5, 5];

/** An entity in a crowd that walks along x at `pace` metres a second. */
class Walker {
  #steps = 0;

  static async enter(pace) {
    const script = await Script.joined();
    script.update({ crowd: { enterSight: [{ id: 2, slot: 7 }] } });
    return Object.assign(new Walker(), { script, pace, entity: script.client.others.get(2), drawnX: 0 });
  }

  /** How far the drawn pose is behind the newest, in the time that it takes to walk there. */
  get lagMs() {
    return (1000 * (this.entity.latestPose.x - this.drawnX)) / this.pace;
  }

  /** Draws for a time, and returns each frame's speed as a share of the true one. */
  draw(ms) {
    const speeds = [];
    this.script.play(ms, FRAME_MS, () => {
      const { x } = this.entity.pose;
      speeds.push(((x - this.drawnX) * 1000) / FRAME_MS / this.pace);
      this.drawnX = x;
    });
    return speeds;
  }

  /** Sends a sample of where it is after `walkedMs` more of walking. */
  sample(walkedMs, ageMs = 0) {
    this.#steps += (this.pace * walkedMs) / 10;
    this.script.update({ crowd: { samples: [block([{ slot: 7, x: Math.round(this.#steps), ageMs }])] } });
  }

  /** Walks on for `count` samples, and returns the speeds drawn. */
  walk(count, gapMs) {
    return Array.from({ length: count }).flatMap(() => {
      const speeds = this.draw(gapMs);
      this.sample(gapMs);
      return speeds;
    });
  }
}

function assertWithin(speeds, lowest, highest) {
  const stray = speeds.findIndex((speed) => speed < lowest || speed > highest);
  assert.equal(stray, -1, `frame ${stray} has ${speeds[stray]} of the true speed`);
}

test("an entity that is sampled every 2 s glides from its first sample on", async () => {
  for (const pace of PACES) {
    const walker = await Walker.enter(pace);
    walker.walk(1, FAR_MS);
    assertWithin(walker.walk(10, FAR_MS).slice(10), 0.95, 1.05);
  }
});

test("uneven far samples neither hold an entity up for long nor make it hop", async () => {
  const roll = dice(5);
  const walker = await Walker.enter(1.5);
  walker.walk(2, FAR_MS);
  for (let sample = 0; sample < 200; sample++) {
    const speeds = walker.walk(1, 100 * (1 + roll(20)));
    assertWithin(speeds, 0, 2.05);
    const stillMs = speeds.filter((speed) => speed === 0).length * FRAME_MS;
    assert.ok(stillMs <= FAR_MS / 4, `${stillMs}`);
  }
});

test("an entity that comes among the nearest catches up without a hop or a stop", async () => {
  for (const pace of PACES) {
    const walker = await Walker.enter(pace);
    walker.walk(4, FAR_MS);
    assertWithin(walker.walk(50, NEAR_MS), 0.95, 2.05);
    assert.ok(walker.lagMs < 300, `${walker.lagMs}`);
  }
});

test("an entity that is among the nearest for up to a second never stops", async () => {
  for (const pace of PACES) {
    for (const nearSamples of [1, 3, 6, 10]) {
      const walker = await Walker.enter(pace);
      walker.walk(4, FAR_MS);
      for (let pass = 0; pass < 3; pass++) {
        assertWithin([...walker.walk(nearSamples, NEAR_MS), ...walker.walk(3, FAR_MS)], 0.2, 2.05);
      }
    }
  }
});

test("an entity that leaves the nearest waits for its first far sample at most, and glides on from there", async () => {
  for (const pace of PACES) {
    const walker = await Walker.enter(pace);
    walker.walk(100, NEAR_MS);
    assertWithin(walker.walk(1, FAR_MS), 0, 1.05);
    assertWithin(walker.walk(5, FAR_MS).slice(10), 0.95, 1.05);
  }
});

test("one of the nearest that stops is drawn there at once, and sets off again without a lag", async () => {
  const walker = await Walker.enter(5);
  walker.walk(4, FAR_MS);
  walker.walk(100, NEAR_MS);
  walker.draw(300);
  assert.equal(walker.lagMs, 0);
  assertWithin(walker.draw(1200), 0, 0);
  walker.sample(NEAR_MS);
  walker.walk(3, NEAR_MS);
  assert.ok(walker.lagMs < 400, `${walker.lagMs}`);
});

test("a far entity that sets off after a long stand does not hop", async () => {
  const walker = await Walker.enter(5);
  walker.draw(20_000);
  walker.sample(1500);
  assertWithin(walker.walk(4, FAR_MS), 0, 1.05);
});

test("a stop that is told late does not make the entity lag once it is near", async () => {
  const walker = await Walker.enter(1.5);
  walker.walk(4, FAR_MS);
  walker.draw(FAR_MS);
  walker.sample(400, 1600);
  walker.draw(5000);
  walker.sample(NEAR_MS);
  walker.walk(30, NEAR_MS);
  assert.ok(walker.lagMs < 450, `${walker.lagMs}`);
});
