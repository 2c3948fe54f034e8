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
  for (let n = 0; n < Number(process.env.GUARDS ?? 0); n++) {
    api.on("before_tool_call", (call) => (call.toolName === "exec" ? { block: true } : undefined));
  }
};
