// The ways to write a hook handler, each turned into a function that serves `hooks/call`.

const { watchEdits } = require("./edits.cjs");
const { eventOf } = require("./events.cjs");

/** @import { Call } from "../../runner/call.cjs" */
/** @import { Registry, Run } from "../../runner/registry.cjs" */
/** @import { HookOptions, Json } from "../../types/index.js" */
/** @typedef {(event: Json, context: Context, request: Json) => unknown} Invoke */

const INTERNAL_NAME = /^([a-z]+):(.+)$/;

/** Upstream's `ctx`, with what the plugin keeps for the run. */
class Context {
  #call;

  /** @param {Json} request @param {Call} call */
  constructor(request, call) {
    this.#call = call;
    Object.assign(this, request.context);
    /** @type {Json} */
    this.state = request.state ?? {};
  }

  get abortSignal() {
    return this.#call.signal;
  }
}

/**
 * @param {Registry} registry
 * @param {string} event
 * @param {Invoke} invoke
 * @param {HookOptions} [options]
 */
function addHook(registry, event, invoke, options) {
  if (typeof event !== "string" || event === "") {
    throw new TypeError('a hook needs the name of an event, such as "before_tool_call"');
  }
  const { priority, observer, timeoutMs, matcher } = options ?? {};
  const run = matcher == null ? serve(invoke) : onlyFor(matcher, serve(invoke));
  return registry.addHook({ event, priority, observer, timeoutMs }, run);
}

/** @param {Invoke} invoke @returns {Run} */
function serve(invoke) {
  return (request, call) => {
    const event = eventOf(request);
    const context = new Context(request, call);
    const collectEdits = watchEdits(request.event, event);
    const stateBefore = JSON.stringify(context.state);

    /** @param {unknown} returned */
    const finish = (returned) => {
      const isOpinion = typeof returned === "object" && !Array.isArray(returned);
      /** @type {Record<string, Json>} */
      const result = isOpinion && returned !== event ? { ...returned } : {};
      collectEdits?.(result);
      if (JSON.stringify(context.state) !== stateBefore) result.$state = context.state ?? {};
      return Object.keys(result).length > 0 ? result : null;
    };
    return andThen(invoke(event, context, request), finish);
  };
}

/** Spares a synchronous handler the promise. @param {Json} value @param {(value: Json) => unknown} next */
function andThen(value, next) {
  return typeof value?.then === "function" ? Promise.resolve(value).then(next) : next(value);
}

/** @param {string | readonly string[]} matcher @param {Run} run @returns {Run} */
function onlyFor(matcher, run) {
  const names = [matcher].flat();
  if (names.length === 0 || names.some((name) => typeof name !== "string")) {
    throw new TypeError("a hook's matcher is a tool's name, or a list of at least one");
  }
  /** @param {string} name */
  const plain = (name) => name.toLowerCase().replaceAll("-", "_");
  const wanted = new Set(names.map(plain));
  return (request, call) => {
    const tool = request.payload?.toolName;
    return typeof tool !== "string" || wanted.has(plain(tool)) ? run(request, call) : null;
  };
}

/** `handler(event, ctx)`. @param {Json} handler @returns {Invoke} */
function typed(handler) {
  if (typeof handler !== "function") throw new TypeError("a hook's handler must be a function");
  return (event, context) => handler(event, context);
}

/**
 * For a name such as `command:new`, upstream's internal event; for any other, as `typed`.
 * @param {Json} handler
 * @param {Json} pluginConfig
 * @returns {Invoke}
 */
function internal(handler, pluginConfig) {
  const otherwise = typed(handler);
  return (event, context, request) => {
    const [, type, action] = INTERNAL_NAME.exec(request.spelling) ?? [];
    if (!type) return otherwise(event, context, request);
    // The event itself, so that edits to it are seen.
    Object.assign(event, { ...request.context, pluginConfig, ...event });
    const sessionKey = event.sessionKey ?? "";
    /** @type {string[]} */
    const messages = [];
    const whole = { type, action, sessionKey, timestamp: new Date(), context: event, messages };
    return andThen(handler(whole), () => (messages.length > 0 ? { messages } : null));
  };
}

module.exports = { addHook, andThen, internal, typed };
