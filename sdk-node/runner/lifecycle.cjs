const { createAgentAccess } = require("./agent.cjs");
const { Code, ProtocolError, toWire } = require("./errors.cjs");
const { Link } = require("./link.cjs");
const { installLoader } = require("./modules/loader.cjs");
const { Others } = require("./others.cjs");
const { Registry } = require("./registry.cjs");
const { createLogger, createMetrics, createStore } = require("./services.cjs");

/** @import { AgentAccess, Json, Logger, Metrics, RegisteredPlugin, Store } from "../types/index.js" */

/**
 * @typedef {object} Runtime What a dialect is given.
 * @property {{id: string, version: string, description?: string, root: string, dataDir: string}} plugin
 * @property {Json} entry As the host sent it.
 * @property {(file: string) => Promise<Json>} importFile Loads plugin code and gives its exports.
 * @property {Registry} registry
 * @property {Others} others Services, and other plugins' tools.
 * @property {Logger} logger
 * @property {Store} store
 * @property {Metrics} metrics
 * @property {AgentAccess} agent
 *
 * @typedef {object} Stages What a dialect gives back.
 * @property {(config: Json) => unknown} configure
 * @property {(plugins: RegisteredPlugin[]) => unknown} activate
 * @property {() => unknown} deactivate
 *
 * @typedef {object} Dialect
 * @property {Record<string, string>} modules Names that the host supplies, and their files.
 * @property {import("./modules/sources.cjs").PartlySupplied} [partial]
 * @property {(root: string, entry: Json) => import("./modules/sources.cjs").Lent} [lend]
 * @property {(runtime: Runtime) => Promise<Stages>} load
 */

const PROTOCOL_VERSION = 1;

/** @type {Map<string, () => Dialect>} Loaded on demand: a plugin pays only for its own. */
const DIALECTS = new Map([
  ["openclaw", () => require("../dialects/openclaw/index.cjs")],
  ["hook", () => require("../dialects/hook/index.cjs")],
  ["cordis", () => require("../dialects/cordis/index.cjs")],
]);

/**
 * Whether no config could mend the error. Reading from `undefined` is how a missing key shows.
 * @param {unknown} error
 */
function isBug(error) {
  if (error instanceof TypeError) return /is not a (function|constructor)/.test(error.message);
  return error instanceof ReferenceError;
}

/** Serves the host's requests with one plugin. */
class Lifecycle {
  #registry = new Registry();
  /** @type {Stages | undefined} */
  #loaded;

  link = new Link(
    {
      initialize: (params) => this.#initialize(params),
      configure: ({ config }) => this.#configure(config ?? {}),
      activate: ({ plugins, services }) => {
        this.#others.update(services ?? []);
        return this.#activate(plugins ?? []);
      },
      deactivate: async () => void (await this.#stages.deactivate()),
      ping: () => null,
      "tools/call": (params, call) => this.#registry.find("tools", params.name)(params, call),
      "hooks/call": (params, call) => this.#registry.find("hooks", params.handler)(params, call),
      "services/call": (params, call) =>
        this.#registry.find("services", params.service)(params, call),
      "http/request": (params, call) => this.#registry.find("routes", params.route)(params, call),
      "commands/call": (params, call) => this.#registry.find("commands", params.name)(params, call),
      "methods/call": (params, call) => this.#registry.find("methods", params.name)(params, call),
      "programs/run": (params, call) => this.#registry.find("programs", params.name)(params, call),
    },
    this.#registry.announce,
  );

  #others = new Others(this.link, this.#registry);

  get #stages() {
    if (!this.#loaded) throw new Error("the plugin has not been loaded");
    return this.#loaded;
  }

  /** @param {Json} params */
  async #initialize({ protocolVersions, plugin, entry, callsOthers }) {
    if (!protocolVersions.includes(PROTOCOL_VERSION)) {
      throw new Error(
        `this SDK speaks protocol version ${PROTOCOL_VERSION}, and the host offers ${protocolVersions}`,
      );
    }
    if (callsOthers) this.link.parents.trackAlways();
    this.link.listeners.set("services/changed", ({ services }) => this.#others.update(services));
    const dialect = DIALECTS.get(entry.dialect)?.();
    if (!dialect) throw new Error(`this SDK has no dialect "${entry.dialect}"`);
    this.#loaded = await dialect.load({
      plugin,
      entry,
      importFile: installLoader({
        root: plugin.root,
        compiled: entry.compiled ?? {},
        supplied: dialect.modules,
        partial: dialect.partial,
        lent: dialect.lend?.(plugin.root, entry),
      }),
      registry: this.#registry,
      others: this.#others,
      logger: createLogger(this.link),
      store: createStore(this.link),
      metrics: createMetrics(this.link),
      agent: createAgentAccess(this.link),
    });
    return { protocolVersion: PROTOCOL_VERSION };
  }

  /** @param {Json} config */
  async #configure(config) {
    try {
      await this.#stages.configure(config);
    } catch (error) {
      const { message, data } = toWire(error);
      throw new ProtocolError(isBug(error) ? Code.failed : Code.invalidConfig, message, data);
    }
    return this.#registry.take();
  }

  /** @param {RegisteredPlugin[]} plugins */
  async #activate(plugins) {
    this.#registry.onChange((all) => this.link.notify("registrations/changed", all));
    await this.#stages.activate(plugins);
  }
}

exports.Lifecycle = Lifecycle;
