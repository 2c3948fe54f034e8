const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { readFileSync } = require("node:fs");
const path = require("node:path");
const { test } = require("node:test");
const { Script } = require("node:vm");
const { folder, start, startWith } = require("./host.cjs");

test("a throw in a timer ends the process, and nothing printed before it is lost", async (t) => {
  const plugin = await startWith(t, (api) => {
    const explode = () => {
      console.log("~".repeat(2_000_000));
      api.logger.warn("last", 1);
      throw new Error("from a timer");
    };
    api.registerTool({ name: "arm", execute: () => void setTimeout(explode) });
  });
  await plugin.call("arm");
  assert.equal(await plugin.exited, 1);
  assert.equal(plugin.output.split("~").length - 1, 2_000_000);
  assert.match(plugin.output, /Uncaught Error: from a timer\n.*explode.*index\.cjs:\d+/);
  assert.deepEqual(plugin.heard[0].params, { level: "warn", message: "last 1" });
});

test("an unhandled rejection is logged and the plugin goes on", async (t) => {
  const plugin = await startWith(t, (api) => {
    api.registerTool({ name: "drop", execute: () => void Promise.reject(new Error("dropped")) });
  });
  await plugin.call("drop");
  await plugin.call("drop");
  assert.equal(await plugin.stop(), 0);
  assert.match(plugin.output, /Unhandled rejection: Error: dropped/);
});

test("an error's message holds its causes, even when they form a loop", async (t) => {
  const plugin = await startWith(t, (api) => {
    const refused = new Error("refused");
    refused.cause = new Error("fetch failed", { cause: new AggregateError([refused]) });
    api.registerTool({ name: "fail", execute: () => Promise.reject(refused.cause) });
  });
  await assert.rejects(plugin.call("fail"), { code: -31000, message: /^fetch failed: .*refused/ });
});

test("a value that JSON cannot hold costs one call at most", async (t) => {
  const plugin = await startWith(t, (api) => {
    const values = { big: 1n, code: () => {}, text: "\ud800 \\ud800 😀" };
    api.registerTool({ name: "get", execute: ({ key }) => values[key] });
  });
  await assert.rejects(plugin.call("get", { key: "big" }), /JSON: .*BigInt/);
  await assert.rejects(plugin.call("get", { key: "code" }), /JSON: it is a function/);
  assert.equal(await plugin.call("get", { key: "text" }), "\ufffd \\ud800 😀");
});

test("requests name their parent when the first comes after many quiet calls", async (t) => {
  const plugin = await startWith(t, (api) => {
    api.registerTool({ name: "quiet", execute() {} });
    api.registerTool({
      name: "ask",
      async execute({ key }) {
        await new Promise(setImmediate);
        await api.store.get(key);
      },
    });
  });
  await Promise.all(Array.from({ length: 1500 }, () => plugin.call("quiet")));
  const ask = () => plugin.call("ask", { key: String(plugin.lastId + 1) });
  await ask();
  await Promise.all([ask(), ask(), ask()]);
  assert.equal(plugin.heard.length, 4);
  for (const { params } of plugin.heard) assert.equal(params.parent, Number(params.key));
});

test("a tool with parameters is called in upstream's way", async (t) => {
  const plugin = await startWith(t, (api) => {
    const execute = (id, params, signal, onUpdate) => {
      onUpdate({ content: [{ type: "text", text: "half" }] });
      const text = `${typeof id} ${params.n} ${signal.aborted}`;
      return { content: [{ type: "text", text }], details: { n: params.n } };
    };
    const parameters = { type: "object", required: ["n"] };
    api.registerTool({ name: "plain", label: "Plain", parameters, execute });
    api.registerTool({ name: "shaped", parameters, outputSchema: parameters, execute });
  });
  assert.deepEqual(plugin.registrations.tools[0], {
    name: "plain",
    title: "Plain",
    inputSchema: { type: "object", required: ["n"] },
  });
  const content = [{ type: "text", text: "string 1 false" }];
  assert.deepEqual(await plugin.call("plain", { n: 1 }, { progress: true }), { content });
  assert.equal(plugin.heard[0].params.message, "half");
  assert.deepEqual(await plugin.call("shaped", { n: 1 }), { content, structuredContent: { n: 1 } });
});

test("a copy of api works, has the manifest's id and sees the registry", async (t) => {
  const plugin = await start(t, {
    "index.mjs": `export default { id: "other", name: "Nice", async register(api) {
      await null;
      const { id, name, registry, registerTool } = { ...api };
      registerTool({ name: "who", execute: () => [id, name, registry] });
    } }`,
  });
  assert.deepEqual(await plugin.call("who"), ["probe", "Nice", [{ id: "probe" }]]);
});

test("a call's changes are announced once, before its answer", async (t) => {
  const plugin = await startWith(t, (api) => {
    const undo = api.registerTool({
      name: "swap",
      execute() {
        undo();
        api.registerTool({ name: "swap", title: "New", execute() {} });
        undo();
      },
    });
  });
  await plugin.call("swap");
  const titles = plugin.heard.map(({ params }) => params.tools.map((tool) => tool.title));
  assert.deepEqual(titles, [["New"]]);
});

test("a mistaken registration is refused with its reason", async (t) => {
  const twice = (api) => ["a", "a"].map((name) => api.registerTool({ name, execute() {} }));
  await assert.rejects(startWith(t, twice), /"a" is already registered/);
  const idle = (api) => api.registerTool({ name: "a" });
  await assert.rejects(startWith(t, idle), /"a" has no execute function/);
});

test("lines of any length and script arrive whole, one behind another", async (t) => {
  const plugin = await startWith(t, (api) => {
    api.registerTool({ name: "echo", execute: ({ text }) => text });
  });
  const texts = [1, 300, 9000, 2_000_000, 2, 70_000].flatMap((count) =>
    ["é字😀\n", "plain"].map((piece) => piece.repeat(count)),
  );
  const echoes = await Promise.all(texts.map((text) => plugin.call("echo", { text })));
  assert.ok(echoes.every((echo, place) => echo === texts[place]));
});

test("V8 accepts all that was precompiled", (t) => {
  const pack = path.join(folder(t), "pack");
  execFileSync(process.execPath, [require.resolve("../runner/precompile.cjs"), pack]);
  const bytes = readFileSync(pack);
  const code = bytes.subarray(bytes.indexOf("\n") + 1);
  const entries = JSON.parse(bytes.subarray(0, -code.length));
  assert.ok(require.resolve("../runner/link.cjs") in entries);
  for (const [filename, { source, start, end }] of Object.entries(entries)) {
    const script = new Script(source, { filename, cachedData: code.subarray(start, end) });
    assert.equal(script.cachedDataRejected, false, filename);
  }
});
