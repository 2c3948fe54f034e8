// The `openclaw` dialect: an entry with `register(api)`.

const { Code, ProtocolError } = require("../../runner/errors.cjs");
const { createApi } = require("./api.cjs");
const { Background } = require("./background.cjs");
const { current } = require("./current.cjs");
const { prepare, settingOf } = require("./upstream.cjs");

/** @import { Dialect, Runtime } from "../../runner/lifecycle.cjs" */
/** @import { Json, PluginApi, PluginEntry } from "../../types/index.js" */

const MAX_WRAPPERS = 4;

/** @type {Dialect["modules"]} */
const modules = {
  "openclaw/plugin-sdk": require.resolve("./sdk.cjs"),
  "openclaw/hooks": require.resolve("../hook/sdk.cjs"),
};
const partial = { prefix: "openclaw/plugin-sdk", standIns: require.resolve("./stand-ins.cjs") };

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

/** @param {Runtime} runtime @param {string} file */
async function loadEntry(runtime, file) {
  const entry = findEntry(await runtime.importFile(file));
  if (entry) return entry;
  throw new ProtocolError(Code.failed, `${file} does not export a plugin`, {
    hint: "Add `export default definePluginEntry({ register(api) { … } })`.",
  });
}

/** @type {Dialect["load"]} */
async function load(runtime) {
  current.runtime = runtime;
  const { main, others = [], upstream } = runtime.entry;
  if (upstream) prepare(runtime, settingOf(runtime, {}));
  /** @type {PluginEntry[]} */
  const entries = [];
  for (const file of [main, ...others]) entries.push(await loadEntry(runtime, file));
  /** @type {PluginApi} */
  let api;
  /** @type {Background} */
  let background;
  /** @type {PluginApi["registry"][number][]} Filled in place, for those who copy `api`. */
  const plugins = [];
  return {
    async configure(config) {
      const setting = settingOf(runtime, config);
      /** @type {(() => void)[]} */
      const deferred = [];
      background = new Background(runtime, setting);
      const { name } = entries[0];
      api = createApi(runtime, { name, config, setting, plugins, background, deferred });
      for (const entry of entries) await entry.register?.(api);
      for (const work of deferred) work();
      current.isLoading = false;
    },
    async activate(registered) {
      plugins.push(...registered);
      for (const entry of entries) await entry.activate?.(api);
      await background.start();
    },
    async deactivate() {
      await background.stop();
      for (const entry of entries.toReversed()) await entry.deactivate?.(api);
    },
  };
}

module.exports = { load, modules, partial };
