// The ways to define an entry and its config.

const { loadBundledEntryExportSync } = require("./modules.cjs");
const { jsonResult, textResult } = require("./tools.cjs");

/** @import { Json } from "../../../types/index.js" */

/** @type {typeof import("../../../types/index.js").definePluginEntry} */
const definePluginEntry = (entry) => entry;

/** @param {Json} plugin */
function defineToolPlugin({ tools, ...entry }) {
  /** @param {Json} api */
  const register = (api) => {
    const config = api.pluginConfig;
    for (const { execute, factory, optional, ...tool } of tools((/** @type {Json} */ it) => it)) {
      /** @type {(...args: Json[]) => Promise<unknown>} */
      const run = async (toolCallId, params, signal, onUpdate) => {
        const value = await execute(params, config, { api, signal, toolCallId, onUpdate });
        return typeof value === "string" ? textResult(value, value) : jsonResult(value);
      };
      const create = (/** @type {Json} */ toolContext) => factory({ api, config, toolContext });
      api.registerTool(factory ? create : { ...tool, execute: run }, { optional });
    }
  };
  return { ...entry, register };
}

/** The channel does not run here, but whatever else the entry registers does. @param {Json} entry */
function defineChannelPluginEntry(entry) {
  /** @param {Json} api */
  const register = (api) => {
    api.registerChannel({ id: entry.plugin?.id ?? entry.id });
    entry.setRuntime?.(api.runtime);
    for (const step of ["registerCliMetadata", "registerFull", "registerCapabilities"]) {
      entry[step]?.(api);
    }
  };
  return { id: entry.id, name: entry.name, description: entry.description, register };
}

/** The same, with modules named in place of values. @param {Json} entry */
function defineBundledChannelEntry({ importMetaUrl, runtime, ...entry }) {
  /** @param {unknown} given */
  const setRuntime = (given) =>
    runtime && loadBundledEntryExportSync(importMetaUrl, runtime)(given);
  return defineChannelPluginEntry({ ...entry, setRuntime });
}

function emptyPluginConfigSchema() {
  return {
    jsonSchema: { type: "object", additionalProperties: false, properties: {} },
    /** @param {unknown} value */
    safeParse: (value) =>
      value === undefined || JSON.stringify(value) === "{}"
        ? { success: true, data: value }
        : { success: false, error: { issues: [{ path: [], message: "config must be empty" }] } },
  };
}

/** @param {Json} schema A Zod schema. @param {Json} [options] */
function buildPluginConfigSchema(schema, options) {
  return {
    uiHints: options?.uiHints,
    safeParse: options?.safeParse ?? ((/** @type {unknown} */ value) => schema.safeParse(value)),
    get jsonSchema() {
      return schema.toJSONSchema({ target: "draft-07", unrepresentable: "any" });
    },
  };
}

/** Keeps `api.runtime` for the plugin's other modules. @param {string | {errorMessage: string}} options */
function createPluginRuntimeStore(options) {
  /** @type {unknown} */
  let kept = null;
  return {
    /** @param {unknown} runtime */
    setRuntime(runtime) {
      kept = runtime;
    },
    clearRuntime() {
      kept = null;
    },
    tryGetRuntime: () => kept,
    getRuntime() {
      if (kept) return kept;
      throw new Error(typeof options === "string" ? options : options.errorMessage);
    },
  };
}

module.exports = {
  buildPluginConfigSchema,
  createPluginRuntimeStore,
  defineBundledChannelEntry,
  defineChannelPluginEntry,
  definePluginEntry,
  defineToolPlugin,
  emptyPluginConfigSchema,
};
