const { adaptTool } = require("./tools.cjs");

/** @import { Runtime } from "../../runner/lifecycle.cjs" */
/** @import { Json, PluginApi } from "../../types/index.js" */

/**
 * Members are own properties that need no `this`, since plugins spread and destructure `api`.
 * @param {Runtime} runtime
 * @param {{name?: string, config: Json, plugins: PluginApi["registry"]}} state
 * @returns {PluginApi}
 */
function createApi({ plugin, registry, logger, store }, { name, config, plugins }) {
  return {
    id: plugin.id,
    name: name ?? plugin.id,
    version: plugin.version,
    description: plugin.description,
    rootDir: plugin.root,
    dataDir: plugin.dataDir,
    pluginConfig: config,
    registry: plugins,
    logger,
    store,

    /** @param {Json} tool */
    registerTool(tool) {
      const { declaration, run } = adaptTool(tool);
      return registry.addTool(declaration, run);
    },

    on(event, handler, { priority, observer, timeoutMs } = {}) {
      if (typeof event !== "string" || typeof handler !== "function") {
        throw new TypeError("api.on takes an event's name and a function");
      }
      return registry.addHook({ event, priority, observer, timeoutMs }, ({ payload, context }) =>
        handler(payload ?? {}, context ?? {}),
      );
    },
  };
}

module.exports = { createApi };
