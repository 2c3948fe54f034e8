// Drives `/mcp` with the official TypeScript client, and prints what it saw as JSON.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ToolListChangedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";

const [url, token] = process.argv.slice(2);
let onListening;
const listening = new Promise((resolve) => {
  onListening = resolve;
});
const transport = new StreamableHTTPClientTransport(new URL(url), {
  requestInit: { headers: { Authorization: `Bearer ${token}` } },
  async fetch(target, options) {
    const response = await fetch(target, options);
    if (options.method === "GET") onListening();
    return response;
  },
});
const client = new Client({ name: "test", version: "1" });
await client.connect(transport);

const sum = (await client.callTool({ name: "add", arguments: { a: 2, b: 3 } })).content[0].text;
const steps = [];
await client.callTool({ name: "progress", arguments: { steps: 2 } }, undefined, {
  onprogress: ({ progress }) => steps.push(progress),
});

await listening;
await new Promise((resolve) => {
  client.setNotificationHandler(ToolListChangedNotificationSchema, resolve);
  client.callTool({ name: "register", arguments: { name: "late" } });
});
const listsLate = (await client.listTools()).tools.some((tool) => tool.name === "late");

console.log(JSON.stringify({ sum, steps, listsLate }));
process.exit();
