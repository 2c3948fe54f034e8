import { defineTool as defineHarnessTool } from "@deepseek-ai/dsh-tools";

export * from "@deepseek-ai/dsh-tools";
export { default } from "@deepseek-ai/dsh-tools";

/**
 * A tool with no `output` is a plain one, which `ctx.tools` completes.
 * @param {{output?: object}} definition
 */
export const defineTool = (definition) =>
  definition.output ? defineHarnessTool(definition) : definition;
