// The benchmarks' plugin in JavaScript.
const takes = (name, type) => ({
  type: "object",
  properties: { [name]: { type } },
  required: [name],
});

module.exports = (api) => {
  api.registerTool({
    name: "echo",
    inputSchema: takes("text", "string"),
    execute: ({ text }) => text,
  });
  api.registerTool({
    name: "echo_json",
    inputSchema: takes("value", "object"),
    execute: ({ value }) => value,
  });
  if (process.env.SERVICES && api.id === "bench") {
    const { echo } = api.requireService("mirror").methods;
    api.registerTool({ name: "remote_echo", execute: ({ text }) => echo(text) });
    api.registerTool({ name: "remote_echo_json", execute: ({ value }) => echo(value) });
  } else if (process.env.SERVICES) {
    api.provideService({ name: "mirror", version: "1.0.0", methods: { echo: (value) => value } });
  }
  for (let n = 0; n < Number(process.env.GUARDS ?? 0); n++) {
    api.on("before_tool_call", (call) => (call.toolName === "exec" ? { block: true } : undefined));
  }
};
