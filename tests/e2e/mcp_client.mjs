// Drives `openclaw mcp` with the official TypeScript client, and prints what it saw as JSON.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ToolListChangedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";

const [command, ...plugins] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command, args: ["mcp"], env: process.env }));

const call = (name, args, options) =>
  client.callTool({ name, arguments: args }, undefined, options);
const names = async () => (await client.listTools()).tools.map((tool) => tool.name);
const failure = (promise) => promise.catch((error) => error.code);

const seen = { names: await names(), sums: [] };
for (const plugin of plugins) {
  seen.sums.push((await call(`${plugin}__add`, { a: 2, b: 3 })).content[0].text);
}
seen.unknown = await failure(call("no_such_tool", {}));
seen.tooLarge = await failure(call("echo", { value: "x".repeat(65 << 20) }));

const changed = new Promise((resolve) =>
  client.setNotificationHandler(ToolListChangedNotificationSchema, resolve),
);
await call("register", { name: "late" });
await changed;
seen.namesAfterChange = await names();

await client.close();
console.log(JSON.stringify(seen));
