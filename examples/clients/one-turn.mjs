// Calls a tool as an agent would, and lets the hooks see the reply: one-turn.mjs URL TOOL JSON

import { Client, ClientError } from "openclaw-plugin-sdk/client";

const [url, name, args] = process.argv.slice(2);
if (args === undefined) {
  console.error("usage: one-turn.mjs URL TOOL JSON");
  process.exit(2);
}
const host = new Client({ url });
for (const tool of await host.tools()) console.log(`tool: ${tool.name}`);

let reply;
try {
  reply = (await host.call(name, JSON.parse(args))).text;
} catch (error) {
  if (!(error instanceof ClientError)) throw error;
  reply = `${error.kind}: ${error.message}`;
}

const { stopped, reason, result } = await host.emit("message_sending", { content: reply });
console.log(stopped ? `withheld: ${reason}` : `reply: ${result.content ?? reply}`);
