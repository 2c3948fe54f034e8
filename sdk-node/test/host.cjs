// Plays the host to a real runner process.

const { execFileSync, spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const { tmpdir } = require("node:os");
const path = require("node:path");
const { createInterface } = require("node:readline");

const RUNNER = path.join(__dirname, "../runner/main.cjs");
const TSC = path.join(__dirname, "../../node_modules/.bin/tsc");

function folder(t, files = {}) {
  const root = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), "node sdk é-")));
  t.after(() => fs.rmSync(root, { recursive: true }));
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(root, name)), { recursive: true });
    fs.writeFileSync(path.join(root, name), text);
  }
  return root;
}

/** Prepares what the README asks of the host, with tsc where the host has oxc. */
function compile(t, root) {
  const cache = folder(t);
  const names = fs.readdirSync(root, { recursive: true }).filter((name) => /\.c?ts$/.test(name));
  const options = "--ignoreConfig --noCheck --noResolve --module preserve --inlineSourceMap";
  const places = ["--rootDir", root, "--sourceRoot", root, "--outDir", cache];
  execFileSync(TSC, [...options.split(" "), ...places, ...names], { cwd: root });
  return Object.fromEntries(
    names.map((name) => {
      const emitted = path.join(cache, name.replace(/ts$/, "js"));
      const copy = emitted.replace(/\.js$/, ".mjs");
      fs.renameSync(emitted, copy);
      return [path.join(root, name), copy];
    }),
  );
}

class Plugin {
  /** The plugin's requests and notifications, in order. */
  heard = [];
  output = "";
  #waiting = new Map();
  #lastId = 0;
  #child;

  constructor(t, root, flags) {
    const stdio = ["ignore", "pipe", "pipe", "pipe", "pipe"];
    const child = spawn(process.execPath, [...flags, RUNNER], { cwd: root, stdio });
    this.#child = child;
    this.root = root;
    this.exited = once(child, "close").then(([code]) => code);
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (chunk) => {
        this.output += chunk;
      });
    }
    createInterface(child.stdio[4]).on("line", (line) => this.#receive(JSON.parse(line)));
    t.after(() => child.kill("SIGKILL"));
  }

  #receive(message) {
    if (!message.method) return this.#waiting.get(message.id)(message);
    this.heard.push(message);
    if (message.id) this.send({ id: message.id, result: {} });
  }

  get lastId() {
    return this.#lastId;
  }

  send(message) {
    this.#child.stdio[3].write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  async request(method, params) {
    const id = ++this.#lastId;
    const { result, error } = await new Promise((resolve) => {
      this.#waiting.set(id, resolve);
      this.#child.once("close", () => resolve({ error: { message: `exited: ${this.output}` } }));
      this.#child.setMaxListeners(0);
      this.send({ id, method, params });
    });
    if (error) throw Object.assign(new Error(error.message), error, error.data);
    return result;
  }

  call(name, args = {}, extra = {}) {
    return this.request("tools/call", { name, arguments: args, ...extra });
  }

  /** Calls the first handler of `spelling`, or of the family that `extra.handler` names. */
  emit(event, payload, { spelling = event, ...extra } = {}) {
    const params = { handler: `${spelling}#1`, event, spelling, payload, context: {} };
    return this.request("hooks/call", { ...params, ...extra });
  }

  stop() {
    this.#child.stdio[3].end();
    return this.exited;
  }
}

async function startFolder(t, root, main, flags = ["--expose-internals"], entry = {}) {
  const plugin = new Plugin(t, root, flags);
  const compiled = main.endsWith("ts") ? compile(t, root) : undefined;
  await plugin.request("initialize", {
    protocolVersions: [1],
    plugin: { id: "probe", version: "1.2.3", root, dataDir: root },
    entry: { dialect: "openclaw", main: path.join(root, main), compiled, ...entry },
  });
  plugin.registrations = await plugin.request("configure", { config: {} });
  await plugin.request("activate", { plugins: [{ id: "probe" }] });
  return plugin;
}

/** Starts a plugin made of these files, of which the first is the entry. */
function start(t, files, flags) {
  return startFolder(t, folder(t, files), Object.keys(files)[0], flags);
}

/** Starts a plugin with this function, which can use nothing around it, as its `register`. */
function startWith(t, register) {
  return start(t, { "index.cjs": `module.exports = ${register}` });
}

/** Starts this source as the handler of a HOOK.md folder. */
function startHook(t, source, entry) {
  const root = folder(t, { "handler.js": source });
  return startFolder(t, root, "handler.js", undefined, { dialect: "hook", ...entry });
}

module.exports = { folder, start, startFolder, startHook, startWith };
