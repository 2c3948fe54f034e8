// The services that cross the edge of the process, as cordis.yml lists them.

import { Service } from "@deepseek-ai/cordis";

/** @import { Runtime } from "../../runner/lifecycle.cjs" */
/** @import { Json } from "../../types/index.js" */

/** Those that its author wrote and did not mark as private. @param {Json} object @returns {string[]} */
function methodsOf(object) {
  if (!object || object === Service.prototype || object === Object.prototype) return [];
  const own = Object.entries(Object.getOwnPropertyDescriptors(object))
    .filter(([name, { value }]) => typeof value === "function" && !/^(_|constructor$)/.test(name))
    .map(([name]) => name);
  return [...own, ...methodsOf(Object.getPrototypeOf(object))];
}

/**
 * Offers each service for as long as an entry provides it.
 * @param {Json} root @param {Runtime} runtime
 * @param {boolean} mayComeLater Whether entries may still be waiting for an optional service.
 */
export async function offerServices(root, { entry, others, plugin }, mayComeLater) {
  for (const { service: name, version, methods: chosen } of entry.provides) {
    if (!mayComeLater && !root.get(name)) {
      throw new Error(`cordis.yml has "${name}" under \`provides\`, and no entry provides it`);
    }
    await root.inject([name], (/** @type {Json} */ ctx) => {
      const service = ctx.get(name);
      /** @type {string[]} */
      const names = chosen?.length ? chosen : methodsOf(service);
      const methods = names.map((method) => {
        if (typeof service[method] !== "function")
          throw new Error(`the service "${name}" has no method "${method}"`);
        return [method, (/** @type {Json[]} */ ...args) => service[method](...args)];
      });
      return others.provideService({
        name,
        version: version ?? plugin.version,
        methods: Object.fromEntries(methods),
      });
    });
  }
}

/**
 * A service that the host waits for is there from the start, so that its consumers register their tools,
 * and stay loaded while its provider restarts.
 * @param {Json} root @param {Runtime} runtime
 * @returns {string[]} The names of those that are optional.
 */
export function borrowServices(root, { entry, others }) {
  const optionals = [];
  for (const required of entry.requires) {
    const { service: name = required, version, optional } = required;
    const service = others.requireService(name, { version: version?.toString(), optional });
    if (!optional) {
      root.provide(name, service.methods);
      continue;
    }
    optionals.push(name);
    /** @type {(() => void) | undefined} */
    let withdraw;
    service.onChange((provider) => {
      withdraw?.();
      withdraw = provider && root.provide(name, service.methods);
    });
  }
  return optionals;
}
