import { definePluginEntry } from "openclaw/plugin-sdk/core";

interface Glossary {
  define(term: string, meaning: string): void;
  find(query: string): { term: string; meaning: string }[];
}

const text = { type: "string", minLength: 1 } as const;

export default definePluginEntry({
  register(api) {
    const glossary = api.requireService<Glossary>("glossary").methods;

    api.registerTool({
      name: "define_term",
      description: "Record what a term means in this team.",
      inputSchema: {
        type: "object",
        properties: { term: text, meaning: text },
        required: ["term", "meaning"],
      },
      async execute({ term, meaning }) {
        await glossary.define(term, meaning);
        return `Defined ${term}.`;
      },
    });

    api.registerTool({
      name: "look_up_term",
      description: "Find what a term means in this team. The spelling need not be exact.",
      inputSchema: { type: "object", properties: { query: text }, required: ["query"] },
      annotations: { readOnlyHint: true },
      async execute({ query }) {
        try {
          return { matches: await glossary.find(query) };
        } catch (error) {
          // The Rust provider's code, passed on by the Python one.
          if ((error as { code?: unknown }).code === "empty_query") return { matches: [] };
          throw error;
        }
      },
    });
  },
});
