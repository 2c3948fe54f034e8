"""A model on loopback that answers from a script, in OpenAI's or Anthropic's wire format."""

import contextlib
import json
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

INPUT_TOKENS, OUTPUT_TOKENS = 100, 20


@dataclass
class Say:
    text: str = ""
    calls: list = field(default_factory=list)
    """Pairs of a name and its arguments. A string is sent as it stands."""
    cut: bool = False
    """The stream ends after the first word."""
    hold: threading.Event | None = None
    """The stream waits for this after the first word."""


@dataclass
class Refuse:
    status: int
    message: str = "no"
    headers: dict = field(default_factory=dict)


def call(name, /, **arguments):
    return Say(calls=[(name, arguments)])


def parts(say):
    calls = [
        (f"call_{at}", name, given if isinstance(given, str) else json.dumps(given))
        for at, (name, given) in enumerate(say.calls)
    ]
    return re.findall(r"\S+\s*", say.text), calls


def openai_events(say):
    def delta(reason=None, **fields):
        return None, {"choices": [{"index": 0, "delta": fields, "finish_reason": reason}]}

    words, calls = parts(say)
    yield from (delta(content=word) for word in words)
    for at, (id, name, text) in enumerate(calls):
        yield delta(tool_calls=[{"index": at, "id": id, "function": {"name": name}}])
        for piece in (text[:3], text[3:]):
            yield delta(tool_calls=[{"index": at, "function": {"arguments": piece}}])
    yield delta("tool_calls" if calls else "stop")
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    yield None, {"choices": [], "usage": usage}
    yield None, "[DONE]"


def anthropic_events(say):
    words, calls = parts(say)
    blocks = [({"type": "text"}, [{"type": "text_delta", "text": word} for word in words])]
    for id, name, text in calls:
        deltas = [{"type": "input_json_delta", "partial_json": it} for it in (text[:3], text[3:])]
        blocks.append(({"type": "tool_use", "id": id, "name": name}, deltas))
    yield "message_start", {"message": {"usage": {"input_tokens": INPUT_TOKENS}}}
    for at, (block, deltas) in enumerate(blocks):
        yield "content_block_start", {"index": at, "content_block": block}
        yield from (("content_block_delta", {"index": at, "delta": delta}) for delta in deltas)
        yield "content_block_stop", {"index": at}
    reason = {"stop_reason": "tool_use" if calls else "end_turn"}
    yield "message_delta", {"delta": reason, "usage": {"output_tokens": OUTPUT_TOKENS}}
    yield "message_stop", {}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        formats = {"/v1/chat/completions": openai_events, "/v1/messages": anthropic_events}
        key = self.headers["x-api-key"] or self.headers["Authorization"].removeprefix("Bearer ")
        step = self.server.script.pop(0) if self.server.script else "ok"
        self.server.requests.append({**body, "key": key, "at": time.time()})
        with contextlib.suppress(ConnectionError):
            if isinstance(step, Refuse):
                self.begin(step.status, "application/json", step.headers)
                self.wfile.write(json.dumps({"error": {"message": step.message}}).encode())
            else:
                self.stream(Say(step) if isinstance(step, str) else step, formats[self.path])

    def begin(self, status, media_type, headers):
        self.send_response(status)
        for name, value in {"Content-Type": media_type, **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def stream(self, say, events):
        self.begin(200, "text/event-stream", {})
        for name, data in events(say):
            text = data if isinstance(data, str) else json.dumps(data)
            self.wfile.write(((f"event: {name}\n" if name else "") + f"data: {text}\n\n").encode())
            if '"content":' in text or "text_delta" in text:
                if say.cut:
                    return
                if say.hold:
                    say.hold.wait(120)

    def log_message(self, *_):
        pass


class ModelServer(ThreadingHTTPServer):
    """Each request takes the next step of `script`, and after the last is answered with "ok"."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.requests = [], []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def will(self, *steps):
        self.script.extend(steps)

    def said(self, at=-1):
        """The role and content of each message of a request, without the system prompt."""
        messages = self.requests[at]["messages"]
        return [(it["role"], it.get("content")) for it in messages if it["role"] != "system"]

    def system(self, at=-1):
        request = self.requests[at]
        return request.get("system") or request["messages"][0]["content"]
