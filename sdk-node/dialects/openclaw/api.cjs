const { adaptCommand, adaptMethod } = require("./commands.cjs");
const { addHook, internal, typed } = require("./hooks.cjs");
const { adaptTool } = require("./tools.cjs");

/** @import { Runtime } from "../../runner/lifecycle.cjs" */
/** @import { Json, PluginApi } from "../../types/index.js" */
/** @import { Background } from "./background.cjs" */

/**
 * Members are own properties that need no `this`, since plugins spread and destructure `api`.
 * @param {Runtime} runtime
 * @param {{name?: string, config: Json, plugins: PluginApi["registry"], background: Background}} state
 * @returns {PluginApi}
 */
function createApi(
  { plugin, registry, logger, store, metrics },
  { name, config, plugins, background },
) {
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
    metrics,

    /** @param {Json} tool */
    registerTool(tool) {
      const { declaration, run } = adaptTool(tool);
      return registry.addTool(declaration, run);
    },

    on: (event, handler, options) => addHook(registry, event, typed(handler), options),

    /** @param {Json} events @param {Json} [handler] @param {Json} [options] */
    registerHook(events, handler, options) {
      if (events?.hookName !== undefined) {
        return addHook(registry, events.hookName, typed(events.handler), { ...events, ...handler });
      }
      const invoke = internal(handler, config);
      const undos = [events].flat().map((event) => addHook(registry, event, invoke, options));
      return () => {
        for (const undo of undos) undo();
      };
    },

    registerHttpRoute({ path, match = "exact", auth = "gateway", handler }) {
      if (typeof path !== "string" || !path.startsWith("/") || typeof handler !== "function") {
        throw new TypeError(
          'api.registerHttpRoute takes a path that starts with "/" and a handler',
        );
      }
      if (!["exact", "prefix"].includes(match) || !["gateway", "plugin"].includes(auth)) {
        throw new TypeError(
          `the route ${path}: match is "exact" or "prefix", and auth is "gateway" or "plugin"`,
        );
      }
      // Loaded here, since `node:http` would slow the start of every plugin.
      return registry.addRoute({ path, match, auth }, require("./routes.cjs").serveRoute(handler));
    },

    registerCommand(command) {
      const { declaration, run } = adaptCommand(command, {});
      return registry.addNamed("commands", declaration, run);
    },

    registerGatewayMethod: (name, handler) =>
      registry.addNamed("methods", { name }, adaptMethod(name, handler)),

    registerService: (service) => background.add(service),
  };
}

module.exports = { createApi };
