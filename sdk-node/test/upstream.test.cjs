const assert = require("node:assert/strict");
const { test } = require("node:test");
const { start, startWith } = require("./host.cjs");

const UNSUPPORTED = /is a part of upstream OpenClaw that this host does not support/;
const names = (list) => list.map(({ name }) => name);

/** A plugin whose one tool, `run`, is the default export of the first file. */
function startTool(t, files, entry = "index.mjs") {
  const source = `import run from "./${Object.keys(files)[0]}";
    export default (api) => { api.registerTool({ name: "run", execute: (args) => run(api, args) }) };`;
  return start(t, { [entry]: source, ...files });
}

test("a command gets its arguments and its caller, under a name in lower case", async (t) => {
  const plugin = await startWith(t, (api) => {
    const handler = (ctx) => ({ text: `${ctx.commandBody} ${ctx.agentId}`, mediaUrl: "a.png" });
    api.registerCommand({ name: "Todo:List", acceptsArgs: true, handler });
  });
  assert.deepEqual(names(plugin.registrations.commands), ["todo:list"]);
  const params = { name: "todo:list", args: "all", context: { agentId: "a" } };
  assert.equal((await plugin.request("commands/call", params)).text, "/Todo:List all a\na.png");
});

test("a gateway method answers by responding, late too, or by returning", async (t) => {
  const plugin = await startWith(t, (api) => {
    api.registerGatewayMethod("late", ({ params, respond }) => {
      setImmediate(() => respond(true, params));
    });
    api.registerGatewayMethod("returns", () => 7);
    api.registerGatewayMethod("no", ({ respond }) => respond(false, null, { message: "never" }));
  });
  const call = (name) => plugin.request("methods/call", { name, params: { a: 1 } });
  assert.deepEqual([await call("late"), await call("returns")], [{ a: 1 }, 7]);
  await assert.rejects(call("no"), /never/);
});

test("a factory runs after register and once for each session, and its fault stays its own", async (t) => {
  const plugin = await startWith(t, (api) => {
    api.registerTool(() => {
      throw new Error("no key");
    });
    api.registerTool(() => null);
    api.registerTool(({ agentId }) => {
      let calls = 0;
      return [{ name, parameters: {}, execute: () => `${agentId} ${++calls}` }, { name: "bad" }];
    });
    const name = "count";
  });
  assert.deepEqual(names(plugin.registrations.tools), ["count"]);
  assert.match(plugin.registrations.notes.join(), /no key.*"bad" has no execute/);
  const as = (agentId) => plugin.call("count", {}, { context: { agentId } });
  assert.deepEqual([await as("a"), await as("b"), await as("a")], ["a 1", "b 1", "a 2"]);
});

test("what is not supported lets the plugin load, is named, and fails by name in use", async (t) => {
  const plugin = await start(t, {
    "index.mjs": `
      import { defineChannelPluginEntry, jsonResult } from "openclaw/plugin-sdk/channel-core";
      import { buildChat as build, /* why */ Base } from "openclaw/plugin-sdk/never-heard-of";
      import { relayed } from "./barrel.mjs";
      class Chat extends Base {}
      const plugin = { ...build({}).defaults, id: "chat", send: build(new Chat()).send };
      const uses = { send: plugin.send, relayed };
      export default defineChannelPluginEntry({ plugin, registerFull(api) {
        ({ ...api }).registerProvider({ id: "model" });
        uses.deep = () => api.runtime.channel.reply.dispatch();
        api.registerTool({ name: "use", execute: ({ what }) => uses[what]() });
        api.registerTool({ name: "fine", execute: () => jsonResult([]) });
      } });`,
    "barrel.mjs": `export * from "openclaw/plugin-sdk/relay";`,
  });
  const notes = plugin.registrations.notes.join("\n");
  for (const named of ['registerChannel("chat")', 'registerProvider("model")', "buildChat, Base"]) {
    assert.ok(notes.includes(named), notes);
  }
  for (const what of ["send", "relayed", "deep"]) {
    await assert.rejects(plugin.call("use", { what }), UNSUPPORTED);
  }
  assert.equal((await plugin.call("fine")).content[0].text, "[]");
});

for (const extension of ["mjs", "ts"]) {
  test(`what is not supported is absent to a probe in a .${extension} file`, async (t) => {
    const probe = `// é😀
      import { maybe } from "openclaw/plugin-sdk/core";
      export default async (api) => {
        const { subagent } = api.runtime;
        return [
          typeof maybe, typeof subagent, typeof api.registerMemoryCapability,
          typeof api.runtime?.tts?.speak, typeof api.runtime.channel.text,
          typeof (await import("openclaw/plugin-sdk/" + "gone")).withFileLock,
          typeof require("openclaw/plugin-sdk/gone").withFileLock,
        ];
      };`;
    const plugin = await startTool(t, { [`probe.${extension}`]: probe }, `index.${extension}`);
    assert.deepEqual(await plugin.call("run"), Array(7).fill("undefined"));
  });
}

test("a command that runs out of time is killed, and one that fails gives its code", async (t) => {
  const plugin = await startTool(t, {
    "run.mjs": "export default (api, a) => api.runtime.system.runCommandWithTimeout(a.argv, a.how)",
  });
  const how = { timeoutMs: 60_000, input: "in" };
  const failed = await plugin.call("run", { argv: ["sh", "-c", "cat; exit 3"], how });
  assert.deepEqual([failed.stdout, failed.code, failed.termination], ["in", 3, "exit"]);
  const slow = await plugin.call("run", { argv: ["sleep", "600"], how: 1 });
  assert.deepEqual([slow.code, slow.termination], [null, "timeout"]);
});

test("a system event comes before the next prompt of its own session, once", async (t) => {
  const plugin = await startWith(t, (api) => {
    api.runtime.system.enqueueSystemEvent("first", { sessionKey: "a" });
    api.runtime.system.enqueueSystemEvent("second", { sessionKey: "b" });
  });
  const prompt = (sessionKey) =>
    plugin.emit("before_prompt_build", {}, { context: { sessionKey } });
  assert.deepEqual(await prompt("a"), { prependContext: "System: first" });
  assert.equal(await prompt("a"), null);
  assert.deepEqual(await prompt("b"), { prependContext: "System: second" });
});

test("defineToolPlugin hands over the config and wraps what a tool returns", async (t) => {
  const plugin = await start(t, {
    "index.mjs": `
      import { defineToolPlugin } from "openclaw/plugin-sdk/tool-plugin";
      import { readNumberParam, normalizeAccountId } from "openclaw/plugin-sdk";
      export default defineToolPlugin({ tools: (tool) => [tool({
        name: "read", parameters: {}, optional: true,
        execute: (params, config) =>
          [readNumberParam(params, "maxCount", { required: true }), normalizeAccountId(" My Team! "), config],
      })] });`,
  });
  assert.equal(plugin.registrations.tools[0].optional, true);
  const { content } = await plugin.call("read", { max_count: "3" });
  assert.deepEqual(JSON.parse(content[0].text), [3, "my-team", {}]);
  await assert.rejects(plugin.call("read"), /maxCount required/);
});

test("a bundled channel entry loads its sibling modules by name", async (t) => {
  const plugin = await start(t, {
    "index.mjs": `
      import * as sdk from "openclaw/plugin-sdk/channel-entry-contract";
      export default sdk.defineBundledChannelEntry({
        id: "chat", importMetaUrl: import.meta.url,
        runtime: { specifier: "./tools.mjs", exportName: "setRuntime" },
        registerFull: sdk.loadBundledEntryExportSync(import.meta.url, { specifier: "./tools.mjs" }),
      });`,
    "tools.mjs": `
      import { createPluginRuntimeStore, createLazyRuntimeNamedExport } from "openclaw/plugin-sdk/x";
      export const { setRuntime, getRuntime } = createPluginRuntimeStore("not set");
      const late = createLazyRuntimeNamedExport(() => import("node:path"), "sep");
      export default (api) => api.registerTool({
        name: "run", execute: async () => getRuntime().state.resolveStateDir() + await late(),
      });`,
  });
  assert.equal(await plugin.call("run"), `${plugin.root}/`);
});
