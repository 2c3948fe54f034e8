// What the host starts for a Node plugin: `main.cjs [PACK]`.
//
// Finding and compiling the runner's thirty modules takes Node as long as its own start. The pack, from
// precompile.cjs, holds them ready. V8 compiles afresh whatever was made under other flags.

const { readFileSync } = require("node:fs");
const Module = require("node:module");
const { dirname, join } = require("node:path");
const { Script } = require("node:vm");

const [packFile] = process.argv.splice(2);
const pack = packFile ? readFileSync(packFile) : Buffer.from("{}\n");
const codeStart = pack.indexOf("\n") + 1;
/** @type {Record<string, import("./precompile.cjs").Entry>} */
const entries = JSON.parse(pack.toString("utf8", 0, codeStart));

/** A `require` that shares its modules with Node's own. @param {string} file */
function load(file) {
  if (require.cache[file]) return require.cache[file].exports;
  if (!Object.hasOwn(entries, file)) return require(file);
  const { source, start, end } = entries[file];
  /** @param {string} name */
  const resolve = (name) => (name.startsWith(".") ? join(dirname(file), name) : name);
  /** @param {string} name */
  const own = (name) => load(resolve(name));
  const cachedData = pack.subarray(codeStart + start, codeStart + end);
  const run = new Script(source, { filename: file, cachedData }).runInThisContext();
  const module = Object.assign(new Module(file), { filename: file, paths: [] });
  require.cache[file] = module;
  run(module.exports, Object.assign(own, { resolve }), module, file);
  module.loaded = true;
  return module.exports;
}

load(join(__dirname, "process.cjs"));
