// The host's events, put to Cordis's listeners. The host sees one handler for each event that has any.

import { renderContextSections, renderPrompt } from "@deepseek-ai/dsh-system-prompt";
import { asContent, hostCalls, standInAgent } from "./tools.mjs";

/** @import { Runtime } from "../../runner/lifecycle.cjs" */
/** @import { Json } from "../../types/index.js" */
/** @typedef {{payload: Json, context: Json, signal: AbortSignal, agent: Json, isOwn: boolean}} Heard */

/** The host fires these for the plugin's own tools too, so Cordis's own firing is not passed on. */
const FIRED_TWICE = ["tools/pre-execute", "tools/result"];
const MESSAGE_TYPES = { user: "user/message", assistant: "assistant/message", tool: "tool/result" };

/** @param {Heard} heard */
function executionOf({ payload, signal, agent }) {
  const { toolCallId: callId, toolName: name, params = {}, durationMs: duration } = payload;
  return { callId, rootCallId: callId, name, arguments: params, agent, signal, duration };
}

/** @param {Heard} heard */
function resultOf({ payload: { result, error } }) {
  const content = result?.content ?? (error ? asContent(error) : []);
  return (result?.isError ?? Boolean(error))
    ? { isError: true, content, error: { message: content[0]?.text ?? "" } }
    : { isError: false, content, value: result?.structuredContent };
}

/** @param {string} name @returns {(root: Json, heard: Heard) => unknown} */
const ofSession = (name) => (root, heard) => root.parallel(name, heard.agent.session);

/** @type {Record<string, (root: Json, heard: Heard) => unknown>} Each gives the handler's result. */
const EVENTS = {
  async "tools/pre-execute"(root, heard) {
    const allow = async () => ({ kind: "allow" });
    const { kind, reason } = await root.waterfall("tools/pre-execute", executionOf(heard), allow);
    if (kind === "ask")
      return { requireApproval: { title: heard.payload.toolName, description: reason } };
    return kind === "allow" ? null : { block: true, blockReason: reason };
  },

  async "tools/post-execute"(root, heard) {
    // ToolRuntime has fired it, with the tool's value, which the host never sees.
    if (heard.isOwn) return null;
    const [execution, result] = [executionOf(heard), resultOf(heard)];
    const accept = async () => ({ kind: "accept" });
    const decision = await root.waterfall("tools/post-execute", execution, result, accept);
    if (decision.kind === "block") return { result: { content: decision.feedback, isError: true } };
    const content = "value" in decision ? asContent(decision.value) : decision.content;
    return content && { result: { content, isError: result.isError } };
  },

  "tools/result": (root, heard) =>
    root.parallel("tools/result", executionOf(heard), resultOf(heard)),

  async "system-prompt/assemble"(root, { agent, signal }) {
    const assembly = await root.systemPrompt.assemble({ agent, signal });
    const contexts = renderContextSections(assembly).map((/** @type {Json} */ it) => it.text);
    return { appendSystemContext: renderPrompt(assembly), appendContext: contexts.join("\n\n") };
  },

  async "llm/stream"(root, { payload, signal, agent }) {
    const { provider, model, systemPrompt: system, historyMessages: messages = [] } = payload;
    const options = { provider, model, system, messages, signal, sessionId: agent.session.id };
    // The model is asked afterwards, so the stream is empty. Reading it runs listeners that are generators.
    for await (const _ of await root.waterfall("llm/stream", options, async function* () {}));
    /** @type {Json[]} */
    const all = options.messages;
    // The host keeps the system prompt apart from the messages.
    const instructions = all.filter((it) => it.role === "system").map((it) => it.content);
    return {
      systemPrompt: [...instructions, options.system].filter(Boolean).join("\n\n"),
      historyMessages: all.filter((it) => it.role !== "system"),
    };
  },

  "session/created": ofSession("session/created"),
  "session/disposed": ofSession("session/disposed"),
  "session/flush": ofSession("session/flush"),
  "session/event"(root, { payload: { message }, agent }) {
    const type = Reflect.get(MESSAGE_TYPES, message?.role);
    return root.parallel("session/event", agent.session, { type, time: Date.now(), data: message });
  },
};

/** @type {Record<string, (transform: Json) => (...args: Json[]) => unknown>} */
const TRANSFORMS = {
  "llm/stream": (transform) =>
    async function* (options, next) {
      Object.assign(options, await transform(options));
      yield* await next();
    },

  "tools/post-execute": (transform) => async (execution, result, next) => {
    const decision = await next();
    if (decision.kind === "block") return decision;
    const content = decision.content ?? result.content;
    const since = hostCalls.get(execution.callId) ?? performance.now();
    const duration = Math.round(execution.duration ?? performance.now() - since);
    const given = { ...execution, duration, result: structuredClone({ ...result, content }) };
    const after = ((await transform(given)) ?? given).result?.content ?? content;
    const isSame = JSON.stringify(after) === JSON.stringify(content);
    return isSame ? decision : { kind: "accept", content: after };
  },

  "system-prompt/assemble": (transform) => async (assembly, _, next) => {
    Object.assign(assembly, await transform(assembly));
    for (const section of assembly.sections) section.text ??= section.content;
    return next();
  },
};

/**
 * The listener for `ctx.waterfall(name, (value) => value)`, if that is what the call is.
 * @param {string} name @param {unknown} transform
 */
export function asListener(name, transform) {
  const isTransform = typeof transform === "function" && transform.length > 0;
  return isTransform && Object.hasOwn(TRANSFORMS, name) ? TRANSFORMS[name](transform) : undefined;
}

/** @param {Json} root @param {Runtime} runtime */
export function bridgeEvents(root, { registry, plugin }) {
  /** @type {Map<string, {users: number, withdraw: () => void}>} */
  const hooks = new Map();

  /** Has the host send the event, until each caller has released it. @param {string} event */
  function subscribe(event) {
    const hook = hooks.get(event) ?? {
      users: 0,
      withdraw: registry.addHook({ event }, ({ payload, context }, { signal }) => {
        const id = payload.sessionId ?? context.sessionId ?? context.sessionKey ?? plugin.id;
        const agent = standInAgent(id, context.workspaceDir);
        const isOwn = payload.pluginId === plugin.id;
        return EVENTS[event](root, { payload, context, signal, agent, isOwn });
      }),
    };
    hooks.set(event, hook);
    hook.users += 1;
    return () => {
      if (--hook.users > 0) return;
      hook.withdraw();
      hooks.delete(event);
    };
  }

  root.once("system-prompt/change", () => void subscribe("system-prompt/assemble"));
  root.on(
    "internal/listener",
    /** @this {Json} @param {string} name @param {Json} listener @param {Json} options */
    function (name, listener, options) {
      if (!Object.hasOwn(EVENTS, name) || options?.isBridged) return undefined;
      const ctx = this;
      return ctx.effect(function* () {
        const once = FIRED_TWICE.includes(name) ? unlessHostCall(listener) : listener;
        yield ctx.on(name, once, { ...options, isBridged: true });
        yield subscribe(name);
      });
    },
  );
}

/** @param {Json} listener */
function unlessHostCall(listener) {
  /** @this {unknown} @param {Json} execution @param {Json} next In a waterfall; otherwise the result. */
  return function (execution, next) {
    if (!hostCalls.has(execution.callId)) return listener.call(this, execution, next);
    return typeof next === "function" ? next() : undefined;
  };
}
