// `precompile.cjs PACK` writes the pack that main.cjs starts from: a line of JSON with the sources of
// the usual modules, and then V8's code for each.

const { readFileSync, writeFileSync } = require("node:fs");
const { Script } = require("node:vm");

/** @typedef {{source: string, start: number, end: number}} Entry */

require("./lifecycle.cjs");
require("../dialects/openclaw/index.cjs");
require("../dialects/hook/index.cjs");
const loaded = Object.keys(require.cache).filter((file) => file !== __filename);
const files = [require.resolve("./process.cjs"), ...loaded];

/** @type {Record<string, Entry>} */
const entries = {};
let start = 0;
const codes = files.map((filename) => {
  const source = `(function (exports, require, module, __filename) {${readFileSync(filename)}})`;
  const code = new Script(source, { filename }).createCachedData();
  entries[filename] = { source, start, end: start + code.length };
  start += code.length;
  return code;
});
writeFileSync(
  process.argv[2],
  Buffer.concat([Buffer.from(`${JSON.stringify(entries)}\n`), ...codes]),
);
