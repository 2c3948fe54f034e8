// Plugins written for loaders that compile everything to CommonJS use `require` and `__dirname`
// in ES modules. Globals serve them without a rewrite, and yield to a module's own declarations.

const { createRequire } = require("node:module");
const { dirname } = require("node:path");
const { fileURLToPath } = require("node:url");

/** @type {Record<string, (file: string) => unknown>} */
const SCOPE = { require: createRequire, __filename: (file) => file, __dirname: dirname };

/** The file whose code called `callee`. @param {() => unknown} callee */
function callerOf(callee) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Error.prepareStackTrace = (_, sites) => sites[0]?.getFileName();
  Error.stackTraceLimit = 1;
  /** @type {{stack?: string}} */
  const holder = {};
  Error.captureStackTrace(holder, callee);
  const name = holder.stack;
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return name?.startsWith("file:") ? fileURLToPath(name) : undefined;
}

/** Dependencies see nothing: they test these names to learn what they run in. @param {import("./sources.cjs").Sources} sources */
function provideCommonJsScope(sources) {
  for (const [name, valueFor] of Object.entries(SCOPE)) {
    Object.defineProperty(globalThis, name, {
      configurable: true,
      get: function get() {
        const file = callerOf(get);
        return file && sources.isOwn(file) ? valueFor(file) : undefined;
      },
      set(value) {
        Object.defineProperty(globalThis, name, { value, configurable: true, writable: true });
      },
    });
  }
}

module.exports = { provideCommonJsScope };
