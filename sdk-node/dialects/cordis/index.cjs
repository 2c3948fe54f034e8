// The `cordis` dialect: the entries of a cordis.yml, mounted on real Cordis.

const { Code, ProtocolError } = require("../../runner/errors.cjs");
const { withSettings } = require("./config.cjs");
const { lend } = require("./modules.cjs");

/** @import { Dialect } from "../../runner/lifecycle.cjs" */
/** @import { Json } from "../../types/index.js" */

/** @param {Json[]} entries @returns {Json[]} Those that are sure to be mounted. */
const certain = (entries) =>
  entries
    .filter((entry) => !entry.disabled)
    .flatMap((entry) => (entry.group ? certain(entry.config) : [entry]));

/** @type {Dialect["load"]} */
async function load(runtime) {
  // Node 20 lacks it, and DeepSeek Harness is written for 22.
  /** @type {Json} */ (Promise).withResolvers ??= () => {
    /** @type {Json} */
    const resolvers = {};
    resolvers.promise = new Promise((resolve, reject) =>
      Object.assign(resolvers, { resolve, reject }),
    );
    return resolvers;
  };
  const { Application } = await import("./application.mjs");
  const application = new Application(runtime);
  // Cordis's loader only logs a module that does not load.
  for (const { id, name } of certain(runtime.entry.entries)) {
    const plugin = await application.importPlugin(name);
    if (typeof plugin !== "function" && typeof plugin?.apply !== "function") {
      throw new ProtocolError(Code.failed, `the entry "${id}" does not export a Cordis plugin`, {
        hint: `Add \`export function apply(ctx) { … }\` to ${name}, or export a Service as the default.`,
      });
    }
  }
  return {
    configure: (config) => application.start(withSettings(runtime.entry, config)),
    activate() {},
    deactivate() {
      // Unloading withdraws every tool and guard, which the host must go on listing.
      runtime.registry.onChange(() => {});
      return application.stop();
    },
  };
}

module.exports = { lend, load, modules: {} };
