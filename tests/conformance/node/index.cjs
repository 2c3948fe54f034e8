// The plugin that ../README.md specifies.

const { spawnSync } = require("node:child_process");
const { setTimeout: sleep } = require("node:timers/promises");
const { definePluginEntry } = require("openclaw/plugin-sdk/core");

const stages = [];
const undoByName = new Map();
let ticks = 0;

const badResults = {
  nan: () => ({ n: NaN }),
  surrogate: () => "a\ud800b",
  unserialisable() {
    const cycle = {};
    cycle.self = cycle;
    return cycle;
  },
  deep: () => JSON.parse("[".repeat(200) + "]".repeat(200)),
};

const provide = (api, name) =>
  api.provideService({
    name,
    version: "1.2.0",
    methods: {
      add: (a, b) => a + b,
      who() {
        this.progress(1, 2, "half");
        return { provider: api.id, consumer: this.consumer, workspace: this.workspaceDir ?? null };
      },
      refuse(code) {
        throw Object.assign(new Error("refused"), { code });
      },
      tick() {
        return tools(api).tick({}, this);
      },
    },
  });

const tools = (api) => ({
  provide: ({ name }) => void undoByName.set(name, provide(api, name)),
  withdraw: ({ name }) => undoByName.get(name)(),
  require: ({ name }) => ({
    provider: api.requireService(name, { version: "^1", optional: true }).provider?.plugin ?? null,
  }),
  async use_service({ service, method, args }) {
    const remote = api.requireService(service, { optional: true });
    remote.release();
    const progress = [];
    try {
      const methods = remote.with({ onProgress: (_, __, message) => progress.push(message) });
      return { result: await methods[method](...args), progress };
    } catch (error) {
      return { error: error.message, code: typeof error.code === "string" ? error.code : null };
    }
  },
  use_tool: async (call) => ({ result: await api.callTool(call.name, call.arguments) }),
  echo: ({ value }) => value,
  state: () => ({
    id: api.id,
    dataDir: api.dataDir,
    config: api.pluginConfig,
    stages,
    registry: api.registry,
    ticks,
  }),
  fail({ message }) {
    throw new Error(message);
  },
  panic() {
    throw null;
  },
  sleep: ({ ms }, { signal }) => sleep(ms, "slept", { signal }),
  async tick(_, { signal }) {
    for (;;) {
      await sleep(5, null, { signal });
      ticks += 1;
    }
  },
  progress({ steps }, { progress }) {
    for (let step = 1; step <= steps; step++) progress(step, steps, `step ${step}`);
    return "done";
  },
  log: ({ level, message }) => api.logger[level](message),
  print({ text }) {
    console.log(text);
    console.error(text);
    return "printed";
  },
  store_set: ({ key, value }) => api.store.set(key, value),
  store_get: async ({ key }) => ({ value: (await api.store.get(key)) ?? null }),
  store_delete: async ({ key }) => ({ deleted: await api.store.delete(key) }),
  store_keys: async ({ prefix }) => ({ keys: await api.store.keys(prefix) }),
  store_big: ({ size }) => api.store.set("big", "x".repeat(size)),
  register({ name }) {
    undoByName.set(name, api.registerTool({ name, execute: () => "late" }));
  },
  unregister: ({ name }) => undoByName.get(name)(),
  big: ({ size }) => "x".repeat(size),
  bad_result: ({ kind }) => badResults[kind](),
  shell: ({ command }) => spawnSync(command, { shell: true, stdio: "inherit" }).status,
  metric: ({ name, value }) => api.metrics.record(name, value),
  linger() {
    setTimeout(() => {}, 3_600_000);
    return "lingering";
  },
});

module.exports = definePluginEntry({
  register(api) {
    stages.push("configure");
    provide(api, "probe");
    if (api.pluginConfig.refuse) throw new Error(api.pluginConfig.refuse);

    for (const [name, execute] of Object.entries(tools(api))) api.registerTool({ name, execute });
    api.registerTool({
      name: "add",
      description: "Add two integers.",
      inputSchema: {
        type: "object",
        properties: { a: { type: "integer" }, b: { type: "integer" } },
        required: ["a", "b"],
      },
      execute: ({ a, b }) => a + b,
    });

    api.on(
      "before_tool_call",
      ({ toolName, params }) => {
        if (toolName === "secret") {
          delete params.token;
          params.limit = 1;
        }
        if (toolName === "broken") throw new Error("broken hook");
        return toolName === "forbidden" ? { block: true, blockReason: "forbidden" } : undefined;
      },
      { priority: 10 },
    );
    api.on("after_tool_call", ({ toolName }) => api.store.set("observed", toolName), {
      observer: true,
    });
    const count = (_, { state, agentId }) => {
      state.count = (state.count ?? 0) + 1;
      return { appendSystemContext: `run ${state.count} of ${agentId}` };
    };
    api.on("agent.before_execute", count);
    api.on("agent.before_execute", count);
    api.on("message_sending", ({ text }) =>
      text === "forbidden" ? { cancel: true, cancelReason: text } : undefined,
    );

    api.registerHttpRoute({
      path: "/echo",
      match: "prefix",
      auth: "plugin",
      handler(req, res) {
        res.writeHead(201, { "x-seen": `${req.method} ${req.url} ${req.headers["x-name"]}` });
        req.pipe(res);
      },
    });
    api.registerHttpRoute({
      path: "/broken",
      handler: () => Promise.reject(new Error("broken route")),
    });

    for (const id of ["first", "second"]) {
      api.registerService({
        id,
        start: ({ logger }) => logger.info(`start ${id}`),
        stop: ({ logger }) => logger.info(`stop ${id}`),
      });
    }
  },
  activate: () => stages.push("activate"),
  deactivate: (api) => api.store.set("deactivated", true),
});
