const assert = require("node:assert/strict");
const { test } = require("node:test");
const { startHook, startWith } = require("./host.cjs");

test("an event has the text and the peer, even when its payload is sparse", async (t) => {
  const plugin = await startWith(t, (api) => {
    api.on("message_received", ({ text, peer }) => ({ text, peer }));
    api.registerHook({ hookName: "before_prompt_build", handler: (event) => ({ event }) });
  });
  const hear = (payload, context) => plugin.emit("message_received", payload, { context });
  assert.deepEqual(await hear({ content: "hi", from: "ann" }), { text: "hi", peer: "ann" });
  assert.deepEqual(await hear({}, { senderId: "bo" }), { text: "", peer: "bo" });
  const { event } = await plugin.emit("before_prompt_build", {});
  assert.deepEqual(event, { prompt: "", text: "", messages: [], peer: "" });
});

test("only the params that a handler changed are sent back", async (t) => {
  const plugin = await startWith(t, (api) => {
    api.on("before_tool_call", async ({ toolName, params }) => {
      if (toolName === "copy") return { params: { ...params } };
      if (toolName === "ask") return { requireApproval: { title: "Sure?", onResolution() {} } };
      params.nested.depth = 2;
      delete params.token;
      return { params: { added: true } };
    });
  });
  const params = { kept: 1, token: "t", nested: { depth: 1 } };
  const call = (toolName) => plugin.emit("before_tool_call", { toolName, params });
  assert.equal(await call("copy"), null);
  assert.deepEqual(await call("ask"), { requireApproval: { title: "Sure?" } });
  assert.deepEqual(await call("edit"), {
    params: { token: null, nested: { depth: 2 }, added: true },
  });
});

test("an edit to the text rewrites a message", async (t) => {
  const plugin = await startWith(t, (api) => {
    api.on("message_sending", (event) => {
      event.text = event.text.replace("secret", "");
    });
  });
  assert.deepEqual(await plugin.emit("message_sending", { content: "secret" }), { content: "" });
  assert.equal(await plugin.emit("message_sending", { content: "plain" }), null);
});

test("a matcher keeps other tools' calls from a handler", async (t) => {
  const plugin = await startWith(t, (api) => {
    api.on("before_tool_call", () => ({ block: true }), { matcher: ["apply-patch"] });
  });
  const call = (toolName) => plugin.emit("before_tool_call", { toolName });
  assert.deepEqual(await call("Apply_Patch"), { block: true });
  assert.equal(await call("read"), null);
});

test("upstream's internal hooks get their own event, for a family too", async (t) => {
  const plugin = await startWith(t, (api) => {
    api.registerHook(["command", "agent:bootstrap"], (event) => {
      const { type, action, sessionKey, timestamp, context, messages } = event;
      if (type === "agent") context.bootstrapFiles.push({ name: "EXTRA.md" });
      else messages.push(`${action} ${sessionKey} ${context.senderId} ${timestamp.getTime() > 0}`);
    });
  });
  const member = { handler: "command#1", spelling: "command:new", context: { sessionKey: "s" } };
  assert.deepEqual(await plugin.emit("command_new", { senderId: "ann" }, member), {
    messages: ["new s ann true"],
  });
  assert.deepEqual(await plugin.emit("agent_bootstrap", {}, { spelling: "agent:bootstrap" }), {
    bootstrapFiles: [{ name: "EXTRA.md" }],
  });
});

test("a file hook gets the event as spelled, and its status is understood", async (t) => {
  const source = `import "openclaw/hooks";
    export default async ({ event, payload: { message } }) =>
      message.text ? { status: message.text, message: event + " from " + message.sender } : { status: "ok" };`;
  const hooks = [{ event: "message.received", priority: 3 }];
  const plugin = await startHook(t, source, { style: "tutorial", export: "default", hooks });
  assert.deepEqual(plugin.registrations.hooks, [{ id: "message.received#1", ...hooks[0] }]);
  const hear = (payload) =>
    plugin.emit("message_received", payload, { spelling: "message.received" });
  assert.equal(await hear({}), null);
  await assert.rejects(hear({ content: "error", from: "ann" }), /message.received from ann/);
});

test("a file hook in upstream's style may be a named export", async (t) => {
  const entry = { style: "upstream", export: "run", hooks: [{ event: "command:stop" }] };
  const plugin = await startHook(t, "exports.run = (e) => e.messages.push(e.action)", entry);
  assert.deepEqual(await plugin.emit("command_stop", {}, { spelling: "command:stop" }), {
    messages: ["stop"],
  });
  await assert.rejects(startHook(t, "exports.other = 1", entry), /no function as its "run" export/);
});

test("a route gets Node's own request and response", async (t) => {
  const plugin = await startWith(t, (api) => {
    api.registerHttpRoute({
      path: "/r",
      handler(req, res) {
        if (req.method === "DELETE") return false;
        if (req.method === "PUT") return req.destroy();
        req.setTimeout(1000);
        res.setHeader("Set-Cookie", ["a=1", "b=2"]);
        req.pipe(res);
      },
    });
  });
  const body = Buffer.alloc(300_000, 255).toString("base64");
  const route = plugin.registrations.routes[0].id;
  const send = (method) =>
    plugin.request("http/request", { route, method, url: "/r", headers: [], body });
  const headers = ["a=1", "b=2"].map((cookie) => ["set-cookie", cookie]);
  assert.deepEqual(await send("POST"), { status: 200, headers, body });
  assert.equal((await send("DELETE")).status, 404);
  await assert.rejects(send("PUT"), /hang up/);
});

test("a service that fails to start is logged, is not stopped and spares the others", async (t) => {
  const plugin = await startWith(t, (api) => {
    const stop = ({ logger }) => logger.info("stopped");
    api.registerService({ id: "bad", start: () => Promise.reject(new Error("no luck")), stop });
    api.registerService({ id: "good", start() {}, stop });
  });
  await plugin.request("deactivate", {});
  const lines = plugin.heard.map(({ params }) => params.message.split("\n")[0]);
  assert.deepEqual(lines, ['the service "bad" did not start: Error: no luck', "stopped"]);
});
