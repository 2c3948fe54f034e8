// Upstream's `api.runtime`.

const system = require("./helpers/system.cjs");
const { addHook } = require("./hooks.cjs");
const { withMissing } = require("./unsupported.cjs");

/** @import { Runtime } from "../../runner/lifecycle.cjs" */
/** @import { Json } from "../../types/index.js" */

const MAX_SYSTEM_EVENTS = 100;

/** @param {Runtime} runtime @param {Json} config The host's config, as the plugin sees it. */
function createRuntime(runtime, config) {
  /** @type {(name: string, members: object, missing: string) => object} */
  const group = (name, members, missing) => withMissing(members, `api.runtime.${name}`, missing);
  const members = {
    version: runtime.entry.upstream?.release,
    config: group(
      "config",
      { current: () => config, loadConfig: () => config },
      "mutateConfigFile replaceConfigFile writeConfigFile",
    ),
    system: group(
      "system",
      {
        runCommandWithTimeout: system.runCommandWithTimeout,
        enqueueSystemEvent: systemEvents(runtime),
      },
      "requestHeartbeat requestHeartbeatNow runHeartbeatOnce",
    ),
    state: group(
      "state",
      { resolveStateDir: system.resolveStateDir },
      "openKeyedStore openSyncKeyedStore openBlobStore",
    ),
    logging: {
      getChildLogger: (/** @type {Json} */ bindings) =>
        system.createSubsystemLogger(Object.values(bindings ?? {}).join(" ") || runtime.plugin.id),
      shouldLogVerbose: () => false,
    },
    llm: {
      /** @param {Json} request */
      async complete({ model, messages, systemPrompt, maxTokens, temperature, signal }) {
        const options = { messages, system: systemPrompt, maxTokens, temperature, signal };
        const { text, usage, ...answer } = await runtime.agent.getModel(model).generate(options);
        const tokens = { inputTokens: usage.input, outputTokens: usage.output };
        return { text, content: text, model: answer.model, usage: tokens };
      },
    },
    events: withMissing({}, "api.runtime.events", "onAgentEvent onSessionTranscriptUpdate"),
  };
  return withMissing(
    members,
    "api.runtime",
    `agent channel decisions gateway hooks imageGeneration media mediaUnderstanding modelAuth
    modelConfig musicGeneration nodes sandbox subagent taskFlow tasks tools tts videoGeneration
    webSearch worktrees`,
  );
}

/** Queues text for a session's next prompt, with a hook that lasts while any waits. @param {Runtime} runtime */
function systemEvents({ registry }) {
  /** @type {{text: string, sessionKey?: string}[]} */
  let waiting = [];
  /** @type {(() => void) | undefined} */
  let unhook;
  /** @type {import("./hooks.cjs").Invoke} */
  const deliver = (_event, _context, { context }) => {
    const due = waiting.filter((it) => !it.sessionKey || it.sessionKey === context?.sessionKey);
    waiting = waiting.filter((it) => !due.includes(it));
    if (waiting.length === 0) unhook = void unhook?.();
    return due.length > 0 && { prependContext: due.map((it) => `System: ${it.text}`).join("\n") };
  };
  return (/** @type {string} */ text, /** @type {Json} */ options) => {
    waiting = [...waiting, { text, sessionKey: options?.sessionKey }].slice(-MAX_SYSTEM_EVENTS);
    unhook ??= addHook(registry, "before_prompt_build", deliver);
    return true;
  };
}

module.exports = { createRuntime };
