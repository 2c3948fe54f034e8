const { adaptCommand } = require("./commands.cjs");
const { current } = require("./current.cjs");
const { addHook, internal, typed } = require("./hooks.cjs");
const { adaptTool } = require("./tools.cjs");
const { addUpstreamMembers } = require("./upstream.cjs");

/** @import { Runtime } from "../../runner/lifecycle.cjs" */
/** @import { Json, PluginApi, ToolOptions, UpstreamApi } from "../../types/index.js" */
/** @import { Background } from "./background.cjs" */

/**
 * Members are own properties that need no `this`, since plugins spread and destructure `api`.
 * @param {Runtime} runtime
 * @param {object} state
 * @param {string} [state.name]
 * @param {Json} state.config
 * @param {import("./upstream.cjs").Setting} state.setting
 * @param {PluginApi["registry"]} state.plugins
 * @param {Background} state.background
 * @param {(() => void)[]} state.deferred Gets what is to be done once `register` has returned.
 * @returns {PluginApi}
 */
function createApi(runtime, { name, config, setting, plugins, background, deferred }) {
  const { plugin, entry, registry, others, logger, store, metrics, agent } = runtime;
  /** @type {Omit<PluginApi, keyof UpstreamApi>} */
  const api = {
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
    ...agent,
    provideService: others.provideService,
    requireService: others.requireService,
    callTool: others.callTool,

    /** @param {Json} tool @param {ToolOptions} [options] */
    registerTool(tool, options) {
      /** @param {ReturnType<typeof adaptTool>} adapted */
      const offer = ({ declaration, run }) => {
        const optional =
          options?.optional || entry.upstream?.optionalTools.includes(declaration.name);
        return registry.addTool({ ...declaration, optional: optional ? true : undefined }, run);
      };
      const factory = tool?.contextVersion ? tool.create : tool;
      if (typeof factory !== "function") return offer(adaptTool(tool));
      /** @type {(() => void)[] | undefined} */
      let undos;
      const add = () => {
        undos ??= require("./factories.cjs").addFactory(runtime, setting, factory, offer);
      };
      // A factory may use what `register` has yet to define.
      if (current.isLoading) deferred.push(add);
      else add();
      return () => {
        undos ??= [];
        for (const undo of undos) undo();
      };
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
      const { declaration, run } = adaptCommand(command, setting.config);
      return registry.addNamed("commands", declaration, run);
    },

    registerService: (service) => background.add(service),
  };
  return addUpstreamMembers(api, runtime, setting);
}

module.exports = { createApi };
