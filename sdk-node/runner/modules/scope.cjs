// Plugins written for loaders that compile everything to CommonJS use `require` and `__dirname`
// in ES modules. Globals serve them without a rewrite, and yield to a module's own declarations.

const { createRequire } = require("node:module");
const { dirname } = require("node:path");
const { siteOf } = require("./site.cjs");

/** @type {Record<string, (file: string) => unknown>} */
const SCOPE = { require: createRequire, __filename: (file) => file, __dirname: dirname };

/** Dependencies see nothing: they test these names to learn what they run in. @param {import("./sources.cjs").Sources} sources */
function provideCommonJsScope(sources) {
  for (const [name, valueFor] of Object.entries(SCOPE)) {
    Object.defineProperty(globalThis, name, {
      configurable: true,
      get: function get() {
        const site = siteOf(get);
        return site?.isModule && sources.isOwn(site.file) ? valueFor(site.file) : undefined;
      },
      set(value) {
        Object.defineProperty(globalThis, name, { value, configurable: true, writable: true });
      },
    });
  }
}

module.exports = { provideCommonJsScope };
