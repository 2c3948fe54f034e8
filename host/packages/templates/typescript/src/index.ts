import { definePluginEntry } from "openclaw/plugin-sdk/core";

interface Config {
  greeting: string;
}

export default definePluginEntry<Config>({
  register(api) {
    api.registerTool({
      name: "greet",
      description: "Greet someone by name.",
      inputSchema: {
        type: "object",
        properties: { name: { type: "string", description: "Who to greet." } },
        required: ["name"],
      },
      async execute({ name }) {
        await api.store.set("last", name);
        return `${api.pluginConfig.greeting}, ${name}!`;
      },
    });
  },
});
