import js from "@eslint/js";
import globals from "globals";

const emscripten = ["autoAddDeps", "mergeInto", "LibraryManager", "HEAPU8", "UTF8ToString", "sightgrid", "Uint8Array"];

export default [
  js.configs.recommended,
  { files: ["**/*.mjs"], languageOptions: { globals: globals.node } },
  {
    files: ["**/*.jslib"],
    languageOptions: {
      ecmaVersion: 5,
      sourceType: "script",
      globals: { ...globals.browser, ...Object.fromEntries(emscripten.map((name) => [name, "readonly"])) },
    },
  },
];
