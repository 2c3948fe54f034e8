// The two ways to write a tool, each turned into a declaration and a function.

/** @import { Run } from "../../runner/registry.cjs" */
/** @import { Json, UpstreamTool } from "../../types/index.js" */

/** @param {Json} tool */
function adaptTool(tool) {
  if (typeof tool !== "object" || typeof tool?.name !== "string" || tool.name === "") {
    throw new TypeError("api.registerTool takes an object with a name and an execute function");
  }
  const { name, description, annotations, inputSchema, parameters, outputSchema, timeoutMs } = tool;
  if (typeof tool.execute !== "function") {
    throw new TypeError(`the tool "${name}" has no execute function`);
  }
  /** @type {Run} */
  const run =
    parameters && !inputSchema
      ? runAsUpstream(tool)
      : (params, call) => tool.execute(params.arguments ?? {}, call);
  const declaration = {
    name,
    title: tool.title ?? tool.label,
    description,
    annotations,
    inputSchema: inputSchema ?? parameters ?? { type: "object" },
    outputSchema,
    timeoutMs,
  };
  return { declaration, run };
}

/** @param {UpstreamTool} tool @returns {Run} */
function runAsUpstream(tool) {
  // A signal costs more than the rest of the call, and most tools have no parameter for it.
  const ignoresSignal = tool.execute.length === 2;
  return async (params, call) => {
    const id = String(call.id);
    const args = tool.prepareArguments?.(params.arguments ?? {}) ?? params.arguments ?? {};
    const result = ignoresSignal
      ? tool.execute(id, args)
      : tool.execute(id, args, call.signal, updatesAsProgress(call));
    return withoutDetails(await result, tool);
  };
}

/** @param {import("../../runner/call.cjs").Call} call @returns {(partial: Json) => void} */
function updatesAsProgress(call) {
  let updates = 0;
  return (partial) => call.progress(++updates, undefined, partial?.content?.[0]?.text);
}

/**
 * `details` is meant for a user interface and not for the model, and many MCP clients would show
 * it to the model in place of the text. It is sent only when the tool declares its shape.
 * @param {Json} result
 * @param {UpstreamTool} tool
 */
function withoutDetails(result, tool) {
  if (!Array.isArray(result?.content)) return result;
  const { content, isError, details, structuredContent } = result;
  return {
    content,
    isError,
    structuredContent: structuredContent ?? (tool.outputSchema ? details : undefined),
  };
}

module.exports = { adaptTool };
