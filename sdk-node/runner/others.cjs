// Other plugins, as any dialect may hand them out: services in both directions, and their tools.

const { Code, HostError, ProtocolError, toWire } = require("./errors.cjs");

/** @import { Link } from "./link.cjs" */
/** @import { Registry } from "./registry.cjs" */
/** @import { CallOptions, Json, Provider, RequiredService, ServiceApi } from "../types/index.js" */

class Others {
  /** @type {Map<string, Provider>} */
  #providers = new Map();
  /** @type {Set<{name: string, listener: (provider: Provider | undefined) => void}>} */
  #watchers = new Set();
  #link;
  #registry;

  /** @param {Link} link @param {Registry} registry */
  constructor(link, registry) {
    this.#link = link;
    this.#registry = registry;
  }

  /** Takes in the host's list of what is available. @param {Provider[]} services */
  update(services) {
    const before = this.#providers;
    this.#providers = new Map(services.map((provider) => [provider.name, provider]));
    for (const { name, listener } of [...this.#watchers]) {
      const now = this.#providers.get(name);
      if (JSON.stringify(now) === JSON.stringify(before.get(name))) continue;
      // Async, so that a listener's failure is logged and does not end the process.
      void (async () => listener(now))();
    }
  }

  /** @type {ServiceApi["provideService"]} */
  provideService = ({ name, version, methods }) => {
    const names = Object.keys(methods ?? {});
    const table = /** @type {Record<string, Json>} */ (methods);
    if (typeof name !== "string" || typeof version !== "string" || names.length === 0) {
      throw new TypeError("provideService takes a name, a version and an object of methods");
    }
    const declaration = { name, version, methods: names };
    return this.#registry.addService(declaration, async ({ method, args, consumer }, call) => {
      if (!names.includes(method)) {
        throw new ProtocolError(Code.notFound, `the service "${name}" has no method "${method}"`);
      }
      try {
        return await table[method].apply(Object.assign(call, { consumer }), args);
      } catch (error) {
        throw withOwnCode(error);
      }
    });
  };

  /** @type {ServiceApi["requireService"]} */
  requireService = (name, { version, optional = false } = {}) => {
    if (typeof name !== "string") throw new TypeError("requireService takes a service's name");
    const provider = () => this.#providers.get(name);
    /** @type {RequiredService<Json>["call"]} */
    const call = (method, args = [], options = {}) =>
      this.#ask("services/call", { service: name, method, args }, options);
    /** @type {(options?: CallOptions) => Json} */
    const methodsWith = (options) =>
      new Proxy(Object.create(null), {
        // With a `then`, awaiting the proxy or returning it from async code would call the provider.
        get: (_, method) =>
          typeof method === "string" && method !== "then"
            ? (/** @type {Json[]} */ ...args) => call(method, args, options)
            : undefined,
      });
    return {
      get provider() {
        return provider();
      },
      methods: methodsWith(),
      with: methodsWith,
      call,
      onChange: (listener) => {
        const watcher = { name, listener };
        this.#watchers.add(watcher);
        return () => void this.#watchers.delete(watcher);
      },
      release: this.#registry.addRequirement({ name, version, optional }),
    };
  };

  /** @type {ServiceApi["callTool"]} */
  callTool = (name, args = {}, options = {}) =>
    this.#ask("tools/call", { name, arguments: args }, options);

  /** @param {string} method @param {object} fields @param {CallOptions} options */
  #ask(method, fields, options) {
    // The host must know of a requirement before the first call that relies on it.
    this.#registry.announce();
    return this.#link.nested(method, { ...fields, progress: !!options.onProgress }, options);
  }
}

/** Keeps an error's string `code`, such as ENOENT, for the consumer. @param {Json} error */
function withOwnCode(error) {
  if (typeof error?.code !== "string" || error instanceof HostError) return error;
  const { code, message, data } = toWire(error);
  return new ProtocolError(code, message, { ...data, code: error.code });
}

exports.Others = Others;
