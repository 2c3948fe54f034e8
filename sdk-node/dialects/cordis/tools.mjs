// `ctx.tools`, and its tools as the host's.

import { defineTool, ToolRuntime } from "@deepseek-ai/dsh-tools";

/** @import { Runtime } from "../../runner/lifecycle.cjs" */
/** @import { Json } from "../../types/index.js" */

/** @type {Map<string, number>} When each call of the host's that is in flight began, by its `callId`. */
export const hostCalls = new Map();

/** @param {unknown} value */
export const asContent = (value) => [
  { type: "text", text: typeof value === "string" ? value : JSON.stringify(value) },
];

/** Completes a tool with no `output`, which may answer `{success, data}` or `{success, error}`. @param {Json} tool */
function plain(tool) {
  /** @type {(args: Json, exec: Json) => Promise<unknown>} */
  const execute = async (args, exec) => {
    const result = await tool.execute(args, exec);
    if (result?.success === false) throw new Error(asContent(result.error ?? result)[0].text);
    const value = result?.success === true && "data" in result ? result.data : result;
    // ToolRuntime refuses what JSON would drop or convert, such as `undefined` and dates.
    return JSON.parse(JSON.stringify(value ?? null));
  };
  /** @type {(args: Json, value: Json) => Json} */
  const render = (_, value) => (value === null ? [] : asContent(value));
  const { parameters = { type: "object" } } = tool;
  const whole = { description: "", ...tool, parameters, execute };
  return parameters.type === "object"
    ? { ...whole, output: { schema: {}, render } }
    : defineTool({ ...whole, output: { schema: { type: "json" }, render } });
}

/** @type {Json} */
export const Tools = class extends ToolRuntime {
  /** @param {Json} tool */
  register(tool) {
    return super.register(tool.output ? tool : plain(tool));
  }

  /** @param {string} name @param {Json} tool */
  define(name, tool) {
    return this.register({ ...tool, name });
  }
};

/** As much of an agent as tools read. @param {string} id @param {string | undefined} cwd */
export function standInAgent(id, cwd) {
  const header = { id, sessionId: id, cwd };
  return { id, options: {}, session: { id, header, events: [], append() {}, requestHeader() {} } };
}

/** Keeps the host's list of tools the same as Cordis's. @param {Json} root @param {Runtime} runtime */
export function offerTools(root, { registry, plugin }) {
  /** @type {Map<object, () => void>} By Cordis's definition. */
  const offered = new Map();
  /** @type {Json} Plugins keep what they learn between calls under its session. */
  let agent;

  /** @type {import("../../runner/registry.cjs").Run} */
  async function run({ name, arguments: args = {}, workspaceDir }, { id, signal }) {
    agent ??= standInAgent(plugin.id, workspaceDir);
    const callId = `openclaw-${id}`;
    hostCalls.set(callId, performance.now());
    try {
      const { content, isError } = await root.tools.execute({
        callId,
        name,
        arguments: args,
        signal,
        agent,
      });
      return { content, isError };
    } finally {
      hostCalls.delete(callId);
    }
  }

  root.on("tools/change", () => {
    const current = root.tools.schemas().map((/** @type {Json} */ it) => root.tools.get(it.name));
    for (const [tool, withdraw] of offered) {
      if (current.includes(tool)) continue;
      withdraw();
      offered.delete(tool);
    }
    for (const tool of current) {
      if (offered.has(tool)) continue;
      const { name, description, parameters: inputSchema, timeoutMs } = tool;
      offered.set(tool, registry.addTool({ name, description, inputSchema, timeoutMs }, run));
    }
  });
}
