"""The same tools on the official Python SDK."""

from mcp.server.mcpserver import MCPServer

server = MCPServer("echo", log_level="ERROR")


@server.tool(structured_output=False)
async def echo(text: str) -> str:
    return text


@server.tool(structured_output=False)
def echo_sync(text: str) -> str:
    return text


@server.tool()
async def echo_json(value: dict) -> dict:
    return value


server.run()
