// The `hook` dialect: one exported function, with its events named in HOOK.md.

const { Code, ProtocolError } = require("../../runner/errors.cjs");
const { MESSAGE } = require("../openclaw/events.cjs");
const { addHook, andThen, internal } = require("../openclaw/hooks.cjs");
const { modules } = require("../openclaw/index.cjs");

/** @import { Dialect } from "../../runner/lifecycle.cjs" */
/** @import { Json } from "../../types/index.js" */
/** @import { Invoke } from "../openclaw/hooks.cjs" */

/** A compiler, or CommonJS, may put it under one more `default`. @param {Json} exported @param {string} name */
function findHandler(exported, name) {
  const candidates = [exported?.[name], exported?.default?.[name]];
  if (name === "default") candidates.push(exported);
  return candidates.find((candidate) => typeof candidate === "function");
}

/** `handler({event, payload})`. @param {Json} handler @returns {Invoke} */
function withPayload(handler) {
  return (payload, context, request) => {
    if (MESSAGE.test(request.event)) {
      const sender = payload.from ?? payload.message?.sender ?? payload.peer;
      payload.message = { ...payload.message, text: payload.content, sender };
    }
    // A handler of every webhook needs to know which one this is.
    const event = request.event.startsWith("webhook") ? request.event : request.spelling;
    return andThen(handler({ event, payload, context }), withoutStatus);
  };
}

/** @param {Json} returned */
function withoutStatus(returned) {
  if (returned?.status === undefined) return returned;
  const { status, ...result } = returned;
  if (status !== "error") return result;
  const cause = result.error ?? result.message;
  throw new Error('the handler returned the status "error"', { cause });
}

/** @type {Dialect["load"]} */
async function load({ entry, importFile, registry }) {
  const name = entry.export ?? "default";
  const handler = findHandler(await importFile(entry.main), name);
  if (!handler) {
    const form = name === "default" ? "default function handler" : `function ${name}`;
    throw new ProtocolError(Code.failed, `${entry.main} has no function as its "${name}" export`, {
      hint: `Add \`export ${form}(event) { … }\`.`,
    });
  }
  return {
    configure(config) {
      const invoke = entry.style === "upstream" ? internal(handler, config) : withPayload(handler);
      for (const { event, priority, observer } of entry.hooks) {
        addHook(registry, event, invoke, {
          priority: priority ?? undefined,
          observer: observer ?? undefined,
        });
      }
    },
    activate() {},
    deactivate() {},
  };
}

module.exports = { load, modules };
