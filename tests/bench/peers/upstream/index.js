// The echo in upstream OpenClaw's shape. Both hosts run this same plugin.
module.exports = {
  id: "echo",
  register(api) {
    api.registerTool({
      name: "echo",
      label: "Echo",
      description: "Returns its text.",
      parameters: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
      execute: async (_id, { text }) => ({ content: [{ type: "text", text }], details: {} }),
    });
  },
};
