// The same tools on the official TypeScript SDK.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const server = new McpServer({ name: "echo", version: "1.0.0" });
server.registerTool("echo", { inputSchema: { text: z.string() } }, ({ text }) => ({
  content: [{ type: "text", text }],
}));
server.registerTool("echo_json", { inputSchema: { value: z.looseObject({}) } }, ({ value }) => ({
  content: [{ type: "text", text: JSON.stringify(value) }],
  structuredContent: value,
}));
await server.connect(new StdioServerTransport());
