// Writes each script of scripts.mjs to a JSON file, with its messages encoded.
// With --check, it only fails if a file is stale.
import { Buffer } from "node:buffer";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import process from "node:process";
import { ClientMessage, ResumePoint, ServerMessage } from "../web/src/generated/sightgrid_pb.js";
import { scripts } from "./scripts.mjs";

/** @param {Uint8Array} bytes */
const hex = (bytes) => Buffer.from(bytes).toString("hex");

/** Shows a message to people who read the JSON. @param {unknown} message */
function describe(message) {
  const text = JSON.stringify(message, (_, value) => (value instanceof Uint8Array ? hex(value) : value));
  return text.replaceAll('"', "");
}

/** @param {Record<string, any>} step */
function encode(step) {
  if (step.receive) return { receive: hex(ServerMessage.encode(step.receive)), text: describe(step.receive) };
  if (step.sent) return { sent: step.sent.map((each) => hex(ClientMessage.encode(each))), text: describe(step.sent) };
  if (step.message) return { ...step, message: hex(step.message) };
  if (step.point) return { ...step, point: hex(ResumePoint.encode(step.point)) };
  if (step.expect?.point) return { expect: { ...step.expect, point: hex(ResumePoint.encode(step.expect.point)) } };
  return step;
}

for (const [name, { about, steps }] of Object.entries(scripts)) {
  const lines = steps.flat(Infinity).map((step) => `    ${JSON.stringify(encode(step))}`);
  const json = `{\n  "about": ${JSON.stringify(about)},\n  "steps": [\n${lines.join(",\n")}\n  ]\n}\n`;
  const file = new URL(`${name}.json`, import.meta.url);
  if (!process.argv.includes("--check")) {
    writeFileSync(file, json);
  } else if (!existsSync(file) || readFileSync(file, "utf8") !== json) {
    console.error(`${name}.json is stale: run node clients/scripts/build.mjs`);
    process.exitCode = 1;
  }
}
