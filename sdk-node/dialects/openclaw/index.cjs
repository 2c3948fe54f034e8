// The `openclaw` dialect: an entry with `register(api)`.

const { Code, ProtocolError } = require("../../runner/errors.cjs");
const { createApi } = require("./api.cjs");
const { Background } = require("./background.cjs");

/** @import { Dialect } from "../../runner/lifecycle.cjs" */
/** @import { Json, PluginApi, PluginEntry } from "../../types/index.js" */

const SDK = require.resolve("./sdk.cjs");
const MAX_WRAPPERS = 4;

/** @type {Dialect["modules"]} */
const modules = {
  "openclaw/plugin-sdk": SDK,
  "openclaw/plugin-sdk/core": SDK,
  "openclaw/plugin-sdk/plugin-entry": SDK,
  "openclaw/hooks": require.resolve("../hook/sdk.cjs"),
};

/**
 * Each compiler that a plugin passes through may wrap its entry in another `default`.
 * @param {Json} exported
 * @returns {PluginEntry | undefined}
 */
function findEntry(exported, depth = 0) {
  if (exported == null || depth > MAX_WRAPPERS) return undefined;
  const inner = findEntry(exported.default, depth + 1);
  if (inner) return inner;
  const hasStage = [exported.register, exported.activate].some((f) => typeof f === "function");
  if (hasStage) return exported;
  return typeof exported === "function" ? { register: exported } : undefined;
}

/** @type {Dialect["load"]} */
async function load(runtime) {
  const { main } = runtime.entry;
  const entry = findEntry(await runtime.importFile(main));
  if (!entry) {
    throw new ProtocolError(Code.failed, `${main} does not export a plugin`, {
      hint: "Add `export default definePluginEntry({ register(api) { … } })`.",
    });
  }
  /** @type {PluginApi} */
  let api;
  /** @type {PluginApi["registry"][number][]} Filled in place, for those who copy `api`. */
  const plugins = [];
  const background = new Background(runtime);
  return {
    configure(config) {
      api = createApi(runtime, { name: entry.name, config, plugins, background });
      return entry.register?.(api);
    },
    async activate(registered) {
      plugins.push(...registered);
      await entry.activate?.(api);
      await background.start();
    },
    async deactivate() {
      await background.stop();
      await entry.deactivate?.(api);
    },
  };
}

module.exports = { load, modules };
