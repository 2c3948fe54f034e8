// The plugin that ../README.md specifies.

const { spawn } = require("node:child_process");
const fs = require("node:fs");
const { setTimeout: sleep } = require("node:timers/promises");
const { definePluginEntry } = require("openclaw/plugin-sdk/core");
const { EDITION } = require("./edition.cjs");

const [STAGE, FAULT] = fs.readFileSync("fault", "utf8").split(" ");
const block = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
let saved = null;

const faults = {
  raise() {
    throw new Error("on purpose");
  },
  exit() {
    console.error("last words");
    process.exit(7);
  },
  segfault() {
    console.error("last words");
    // Node's handler for WebAssembly's traps raises it again.
    process.kill(process.pid, "SIGSEGV");
    faults.hang();
  },
  throw() {
    setImmediate(faults.raise);
    return "done";
  },
  hang: () => block(3_600_000),
  spin() {
    process.on("SIGTERM", () => {});
    for (;;);
  },
  grow() {
    const held = Array.from({ length: 2048 }, () => Buffer.alloc(1 << 20, "x"));
    faults.hang();
    return held.length;
  },
  open() {
    const files = [];
    try {
      for (;;) files.push(fs.openSync("/dev/null"));
    } catch {
      return files.map((file) => fs.closeSync(file)).length;
    }
  },
};

const reach = (stage) => stage === STAGE && faults[FAULT]();

const tools = (api) => ({
  echo: ({ value }) => value,
  state: () => ({ pid: process.pid, config: api.pluginConfig, edition: EDITION, saved }),
  async sleep({ ms, steps = 1 }, { signal, progress }) {
    console.log("sleeping");
    try {
      for (let step = 0; step < steps; step++) progress(await sleep(ms, step, { signal }));
    } finally {
      console.log("woke");
    }
    return "done";
  },
  block: ({ ms }) => block(ms) && "done",
  misbehave: ({ how }) => faults[how](),
  write({ fd, parts }) {
    for (const [text, count] of parts) {
      for (let n = 0; n < count; n++) fs.writeFileSync(fd, text.replaceAll("#", n), "latin1");
    }
    return "done";
  },
  shell: ({ command }) => spawn(command, { shell: true, stdio: [0, 4, 2] }) && "done",
  set: ({ key, value, times = 1 }) => api.store.set(key, value.repeat(times)).then(() => "done"),
  get: ({ key }) => api.store.get(key),
});

reach("load");

module.exports = definePluginEntry({
  async register(api) {
    if (api.pluginConfig.refuse) throw new Error("`refuse` is set");
    reach("configure");
    saved = (await api.store.get("saved")) ?? null;
    for (const [name, execute] of Object.entries(tools(api))) api.registerTool({ name, execute });
  },
  activate: () => reach("activate"),
  deactivate: (api) => reach("deactivate") || api.store.set("saved", process.pid),
});
