const { traceOf } = require("../../runner/errors.cjs");

/** @import { Runtime } from "../../runner/lifecycle.cjs" */
/** @import { Service, ServiceContext } from "../../types/index.js" */

/** The services that run from activation to deactivation. One that fails takes no other with it. */
class Background {
  /** @type {Map<Service, Promise<boolean> | undefined>} With whether each has started. */
  #services = new Map();
  #active = false;
  #registry;
  /** @type {ServiceContext} */
  #context;

  /** @param {Runtime} runtime @param {import("./upstream.cjs").Setting} setting */
  constructor({ plugin, registry, logger }, setting) {
    this.#registry = registry;
    this.#context = { ...setting, stateDir: plugin.dataDir, logger };
  }

  /** @param {Service} service */
  add(service) {
    if (typeof service?.id !== "string" || typeof service.start !== "function") {
      throw new TypeError("api.registerService takes an object with an id and a start function");
    }
    const unlist = this.#registry.addBackground(service.id);
    this.#services.set(service, this.#active ? this.#attempt(service, "start") : undefined);
    return () => {
      unlist();
      this.#stop(service);
    };
  }

  async start() {
    for (const service of this.#services.keys()) {
      const started = this.#attempt(service, "start");
      this.#services.set(service, started);
      await started;
    }
    this.#active = true;
  }

  async stop() {
    this.#active = false;
    for (const service of [...this.#services.keys()].reverse()) await this.#stop(service);
  }

  /** @param {Service} service */
  async #stop(service) {
    const started = this.#services.get(service);
    this.#services.delete(service);
    if (await started) await this.#attempt(service, "stop");
  }

  /** @param {Service} service @param {"start" | "stop"} step */
  async #attempt(service, step) {
    try {
      await service[step]?.(this.#context);
      return true;
    } catch (error) {
      this.#context.logger.error(`the service "${service.id}" did not ${step}: ${traceOf(error)}`);
      return false;
    }
  }
}

exports.Background = Background;
