// The official SDK's server on loopback: Streamable HTTP at /mcp, the older HTTP and SSE at /sse.
// It prints its port.

import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

const sessions = new Map();

function connect(transport) {
  const server = new McpServer({ name: "remote", version: "1" });
  const tool = (name, run) =>
    server.registerTool(name, {}, (extra) => ({
      content: [{ type: "text", text: `${run(extra)}` }],
    }));
  tool("team", (extra) => extra.requestInfo.headers["x-team"]);
  tool("forget", () => sessions.clear());
  return server.connect(transport);
}

const http = createServer(async (request, response) => {
  const url = new URL(request.url, "http://localhost");
  const id = request.headers["mcp-session-id"];
  if (request.headers.authorization !== "Bearer open-sesame") {
    response.writeHead(401).end();
  } else if (url.pathname === "/sse" && request.method === "GET") {
    const transport = new SSEServerTransport("/messages", response);
    sessions.set(transport.sessionId, transport);
    await connect(transport);
  } else if (url.pathname === "/messages") {
    await sessions.get(url.searchParams.get("sessionId")).handlePostMessage(request, response);
  } else if (url.pathname !== "/mcp" || (id && !sessions.has(id))) {
    response.writeHead(404).end();
  } else if (id) {
    await sessions.get(id).handleRequest(request, response);
  } else {
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (session) => sessions.set(session, transport),
    });
    await connect(transport);
    await transport.handleRequest(request, response);
  }
});
http.listen(0, "127.0.0.1", () => console.log(http.address().port));
