// The packed codec's vectors, which every client shares.
import { readFileSync, readdirSync } from "node:fs";
import { here } from "./tools.js";

/** Each has its file's `name`, and `steps` whose `receive` is in bytes. */
export const VECTORS = readdirSync(here("../vectors"))
  .filter((name) => name.endsWith(".json"))
  .map((name) => {
    const { steps } = JSON.parse(readFileSync(here(`../vectors/${name}`), "utf8"));
    return { name, steps: steps.map((step) => ({ ...step, receive: Buffer.from(step.receive, "hex") })) };
  });

/** A message type for any type hash, which decodes a payload to its hexadecimal. */
export const hexType = (typeHash) => ({ typeHash, decode: (bytes) => Buffer.from(bytes).toString("hex") });
