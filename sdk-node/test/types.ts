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
  },
});
