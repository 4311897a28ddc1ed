import process from "node:process";
import { createInterface } from "node:readline";

export const say = (value) => console.log(JSON.stringify(value));

/** Answers each line on stdin with the running totals, and exits when stdin closes. */
export function reportOnRequest(totals) {
  createInterface({ input: process.stdin })
    .on("line", () => say({ time: performance.now() / 1000, ...totals }))
    .on("close", () => process.exit(0));
}
