// Checked by tsc and never run.

import { definePluginEntry } from "../types/index.js";

const schema = {
  type: "object",
  properties: {
    word: { type: "string" },
    unit: { enum: ["km", "mi"] },
    sizes: { type: "array", items: { type: ["integer", "null"] } },
  },
  required: ["word"],
} as const;

definePluginEntry<{ limit: number }>({
  register(api) {
    api.pluginConfig.limit satisfies number;
    api.registerTool({
      name: "typed",
      inputSchema: schema,
      execute(params, { signal }) {
        params satisfies { word: string; unit?: "km" | "mi"; sizes?: (number | null)[] };
        // @ts-expect-error: it is optional
        params.unit satisfies string;
        // @ts-expect-error: it is not in the schema
        params.other;
        signal satisfies AbortSignal;
      },
    });
    api.registerTool({
      name: "upstream",
      parameters: schema,
      execute(id, params) {
        id satisfies string;
        // @ts-expect-error: it is a string
        params.word satisfies number;
      },
    });
    api.registerTool({ name: "schemaless", execute: (params) => params.anything });

    api.on("tool.before_call", (event) => {
      event.toolName satisfies string;
      return event.params.path ? { block: true } : {};
    });
    api.on("message_sending", async ({ text, peer }) => ({ cancel: text.includes(peer) }));
    api.on("webhook.github", (event, { state }) => Object.assign(state, event));
    // @ts-expect-error: it is misspelt
    api.on("before_tool_cal", () => {});
    // @ts-expect-error: a tool call is blocked, not cancelled
    api.on("before_tool_call", () => ({ cancel: true }));
    api.registerHook({ hookName: "after_tool_call", handler: (event) => event.durationMs });
    api.registerHook(["command", "gateway:startup"], (event) => event.timestamp satisfies Date);
  },
});
