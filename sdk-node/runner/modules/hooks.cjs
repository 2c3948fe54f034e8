// Node's `resolve` and `load` hooks for `import`. They work whether or not `next` returns a
// promise, so they can run in this thread or, through `module.register`, in a loader thread.

const { readFileSync } = require("node:fs");
const { createRequire } = require("node:module");
const { fileURLToPath, pathToFileURL } = require("node:url");
const { Facades } = require("./facades.cjs");
const { Sources } = require("./sources.cjs");

/** @import { Json } from "../../types/index.js" */
/** @typedef {(target: string, context: Json, next: (target: string, context: Json) => Json) => Json} Hook */

/** @type {Sources} */
let sources;
/** @type {Facades} */
let facades;

/** @param {import("./sources.cjs").Layout} layout */
function initialize(layout) {
  sources = new Sources(layout);
  facades = new Facades(sources);
}

/** @param {string | undefined} url */
const fileOf = (url) => (url?.startsWith("file:") ? fileURLToPath(url) : undefined);
/** @param {string} file */
const resolved = (file) => ({ url: pathToFileURL(file).href, shortCircuit: true });
/** @param {{conditions?: Iterable<string>}} context */
const isRequire = ({ conditions = [] }) => [...conditions].includes("require");

/** @type {Hook} */
function resolve(specifier, context, next) {
  if (isRequire(context)) return next(specifier, context);
  const importer = fileOf(context.parentURL);
  const facade = importer && facades.urlFor(specifier, importer);
  if (facade) return { url: facade, shortCircuit: true };
  const file = sources.redirect(specifier, importer);
  if (file) return resolved(file);
  const lender = sources.lenderOf(specifier, importer);
  if (lender) return next(specifier, { ...context, parentURL: pathToFileURL(`${lender}/`).href });
  if (!importer || !sources.isOwn(importer)) return next(specifier, context);

  /** Code written for a compiler or bundler leaves out extensions and `/index.js`. @param {unknown} error */
  const asRequireWould = (error) => {
    try {
      return resolved(createRequire(importer).resolve(specifier));
    } catch {
      throw error;
    }
  };
  try {
    const result = next(specifier, context);
    return result instanceof Promise ? result.catch(asRequireWould) : result;
  } catch (error) {
    return asRequireWould(error);
  }
}

/** @type {Hook} */
function load(url, context, next) {
  const file = isRequire(context) ? undefined : fileOf(url);
  const loaded = file && (sources.compiled(file) ?? loadLeniently(file, context.importAttributes));
  return loaded ? { ...loaded, shortCircuit: true } : next(url, context);
}

/** What Node would refuse for want of a declaration. @param {string} file @param {Json} attributes */
function loadLeniently(file, attributes) {
  if (file.endsWith(".json") && !attributes?.type) {
    return { format: "module", source: jsonAsModule(file) };
  }
  if (sources.isOwn(file) && sources.isModule(file)) {
    return { format: "module", source: readFileSync(file, "utf8") };
  }
  return undefined;
}

/** The value is the default export and its keys are named ones, as in TypeScript. @param {string} file */
function jsonAsModule(file) {
  const value = require(file);
  const keys = value?.constructor === Object ? Object.keys(value) : [];
  const named = keys
    .filter((key) => key !== "default")
    .map((key) => JSON.stringify(key))
    .map((key, n) => `const key${n} = value[${key}]; export { key${n} as ${key} };`);
  const literal = JSON.stringify(JSON.stringify(value));
  return `const value = JSON.parse(${literal}); export default value; ${named.join(" ")}`;
}

module.exports = { initialize, load, resolve };
