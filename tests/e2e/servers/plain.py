"""An MCP server that misbehaves on request. `--modern` makes it refuse a handshake."""

import json
import os
import sys

MODERN = "--modern" in sys.argv
NAME = os.environ.get("NAME", "plain")
tools = ["about", "ask", "wait", "count", "grow", "die", "fail", "huge"]
prompts = [{"name": "greet", "arguments": [{"name": "who"}]}]
asked, cancelled, waiting, subscription = {}, [], [], {}


def send(**message):
    print(json.dumps({**message, "jsonrpc": "2.0"}), flush=True)


def data(value):
    return {"content": [{"type": "text", "text": json.dumps(value)}], "structuredContent": value}


def call(id, name, arguments, meta):
    if name == "about":
        about = {"args": sys.argv[1:], "cwd": os.getcwd(), "prefix": sys.prefix}
        about |= {"env": dict(os.environ), "cancelled": cancelled, "waiting": waiting}
        send(id=id, result=data(about))
    elif name == "ask" and MODERN:
        send(id=id, result={"resultType": "input_required", "requestState": "x"})
    elif name == "ask":
        asked[f"ask-{id}"] = id
        send(id=f"ask-{id}", method=arguments["method"], params={})
    elif name == "wait":
        waiting.append(id)
    elif name == "count":
        report = {"progressToken": meta["progressToken"], "progress": 1, "total": 2}
        send(method="notifications/progress", params=report)
        send(id=id, result=data({}))
    elif name == "grow":
        tools.append("grown")
        prompts.append({"name": "grown"})
        if subscription or not MODERN:
            send(method="notifications/tools/list_changed")
        send(id=id, result=data({}))
    elif name == "die":
        with open(os.path.expanduser("~/deaths"), "a") as deaths:
            deaths.write("x")
        sys.exit("last words")
    elif name == "huge":
        send(result={"content": [{"type": "text", "text": "x" * (65 << 20)}]}, id=id)
    else:
        send(id=id, error={"code": -32603, "message": "out of order"})


def answer(method, params):
    if method == ("server/discover" if MODERN else "initialize"):
        offers = {"tools": {}, "resources": {}, "prompts": {}}
        return {"protocolVersion": "2024-11-05", "capabilities": offers}
    if method == "tools/list":
        start = int(params.get("cursor", 0))
        page = [{"name": name, "inputSchema": {"type": "object"}} for name in tools[start:][:3]]
        return {"tools": page} | ({"nextCursor": str(start + 3)} if tools[start + 3 :] else {})
    if method == "resources/list":
        return {"resources": [{"uri": "memo://today", "name": "today"}]}
    if method == "resources/templates/list":
        return {"resourceTemplates": [{"uriTemplate": "memo://days/{day}", "name": "day"}]}
    if method == "resources/read":
        return {"contents": [{"uri": params["uri"], "text": f"{NAME} has {params['uri']}"}]}
    if method == "prompts/list":
        return {"prompts": prompts}
    if method == "prompts/get":
        text = f"{NAME} greets {params['arguments']['who']}"
        return {"messages": [{"role": "user", "content": {"type": "text", "text": text}}]}
    return None


print("Plain server is starting", flush=True)
for line in sys.stdin:
    message = json.loads(line)
    id, method, params = message.get("id"), message.get("method"), message.get("params", {})
    meta = params.get("_meta", {})
    if method is None:
        send(id=asked.pop(id), result=data(message))
    elif method == "notifications/cancelled":
        cancelled.append(params["requestId"])
    elif id is None:
        pass
    elif MODERN and "io.modelcontextprotocol/protocolVersion" not in meta:
        send(id=id, error={"code": -32602, "message": "the request has no version"})
    elif method == "subscriptions/listen":
        subscription = params
    elif method == "tools/call":
        call(id, params["name"], params["arguments"], meta)
    elif result := answer(method, params):
        send(id=id, result=result)
    else:
        send(id=id, error={"code": -32601, "message": "no such method"})
