// Runs the .jslib in Chromium. Each line in is a call, "Name argument...", where "*BASE64" is a pointer to those
// bytes. Each line out is the result, then the bytes at the pointer that a result of that length would cover.
// With WASM64=1 a pointer is a BigInt, as in 64-bit WebAssembly.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { runInNewContext } from "node:vm";
import { chromium } from "playwright-core";

// As Emscripten links a library: only the text of its members reaches the page, and "$name" only if it is depended on.
function link(source) {
  const library = {};
  const dependencies = [];
  runInNewContext(source, {
    LibraryManager: { library },
    mergeInto: Object.assign,
    autoAddDeps: (_, name) => dependencies.push(name),
  });
  const text = (value) =>
    typeof value === "object"
      ? `{${Object.entries(value).map(([key, member]) => `${key}: ${text(member)}`)}}`
      : String(value);
  return Object.entries(library)
    .filter(([name]) => !name.startsWith("$") || dependencies.includes(name))
    .map(([name, value]) => `var ${name.replace("$", "")} = ${text(value)};`)
    .join("\n");
}

const runtime = `
  var HEAPU8 = new Uint8Array(1 << 20);
  var UTF8ToString = (at) => new TextDecoder().decode(HEAPU8.subarray(at, HEAPU8.indexOf(0, at)));`;

function call([line, isWasm64]) {
  const pointer = 1024;
  const [name, ...words] = line.split(" ");
  const { HEAPU8, [`Sightgrid${name}`]: target } = globalThis;
  if (target.length !== words.length) throw new Error(`${name} takes ${target.length} arguments`);
  const values = words.map((word) => {
    if (!word.startsWith("*")) return Number(word);
    HEAPU8.set(
      Uint8Array.from(atob(word.slice(1)), (character) => character.charCodeAt(0)),
      pointer,
    );
    return isWasm64 ? BigInt(pointer) : pointer;
  });
  const result = target(...values) ?? 0;
  const written = name === "Receive" && result > 0 && result <= values[2] ? result : 0;
  return `${result} ${btoa(String.fromCharCode(...HEAPU8.subarray(pointer, pointer + written)))}`;
}

const script =
  runtime + link(readFileSync(new URL("../../unity/Runtime/Plugins/Sightgrid.jslib", import.meta.url), "utf8"));
const site = createServer((_, response) =>
  response.setHeader("content-type", "text/html").end(`<script>${script}</script>`),
);
await new Promise((resolve) => site.listen(0, "127.0.0.1", resolve));
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
try {
  const page = await browser.newPage();
  await page.goto(`http://127.0.0.1:${site.address().port}/`);
  for await (const line of createInterface({ input: process.stdin })) {
    console.log(await page.evaluate(call, [line, process.env.WASM64 === "1"]));
  }
} finally {
  await browser.close();
  site.close();
}
