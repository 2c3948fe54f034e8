"""Serves `hooks/call`, and turns what a handler did into its result."""

import json
import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from openclaw._runner.dispatch import Method, chained
from openclaw._runner.link import Json
from openclaw._runner.wire import to_json
from openclaw.errors import PluginError
from openclaw.plugins.hooks import HookContext

if TYPE_CHECKING:
    from openclaw.plugins import PluginBase

# The field of each event that a handler may rewrite.
_REWRITABLE = {
    "before_tool_call": "params",
    "tool_result_persist": "message",
    "agent_bootstrap": "bootstrapFiles",
    "message_sending": "content",
    "reply_payload_sending": "payload",
    "before_message_write": "message",
}


def serve_hook(plugin: "PluginBase", function: Callable[..., Any], *, in_file: bool) -> Method:
    """`in_file` is for the handler of a HOOK.md folder."""
    start = chained(function)

    def handle(request: Json) -> Any:
        name = request["event"]
        ctx = HookContext(
            name,
            request.get("payload"),
            request.get("context"),
            plugin,
            # A handler of every webhook needs to know which one this is.
            spelling=None if name.startswith("webhook") else request.get("spelling"),
            metadata=request.get("state"),
        )
        if in_file and name.startswith("message_"):
            _add_message(ctx)
        # Copied only if the handler looks: most guards pass most calls on the tool's name alone.
        before: list[str] = []
        if field := _REWRITABLE.get(name):
            payload = ctx._payload
            ctx._before_first_use = lambda: before.append(to_json(payload.get(field)))
        state = to_json(ctx.metadata) if ctx.metadata else "{}"
        return start(ctx, partial(_result, ctx, before, state, in_file))

    return handle


def _add_message(ctx: HookContext) -> None:
    payload = ctx.payload
    senders = (payload.get("from"), payload.get("to"), ctx.context.get("senderId"))
    added = {"text": ctx.text, "sender": next(filter(None, senders), "")}
    payload["message"] = {**(payload.get("message") or {}), **added}


def _result(
    ctx: HookContext, before: list[str], state: str, in_file: bool, returned: object
) -> Json | None:
    result = {} if returned is None else _fields(ctx._name, returned)
    if in_file and result.pop("status", None) == "error":
        cause = result.get("error") or result.get("message") or "it gave no reason"
        raise PluginError(f'The handler returned the status "error": {cause}')
    if before:
        _add_edits(_REWRITABLE[ctx._name], before[0], ctx.payload, result)
    if ctx._system_prompts:
        texts = (*ctx._system_prompts, result.get("appendSystemContext"))
        result["appendSystemContext"] = "\n\n".join(filter(None, texts))
    if (to_json(ctx.metadata) if ctx.metadata else "{}") != state:
        result["$state"] = ctx.metadata
    return (result | ctx._verdict) or None


def _fields(event: str, returned: object) -> Json:
    """Under the host's names. Only an object, such as a dict or a dataclass, is an opinion."""
    fields = returned if isinstance(returned, dict) else json.loads(to_json(returned))
    if not isinstance(fields, dict):
        return {}
    if event == "resolve_exec_env":  # Its keys are the names of variables.
        return dict(fields)
    return {_camel(key) if "_" in key else key: value for key, value in fields.items()}


def _camel(name: str) -> str:
    return re.sub(r"(?<=[a-z])_([a-z])", lambda match: match[1].upper(), name)


def _add_edits(field: str, before: str, payload: Json, result: Json) -> None:
    edited = payload.get(field)
    if to_json(edited) == before:
        return
    if field == "params":
        old, new = json.loads(before) or {}, edited or {}
        changes = dict.fromkeys(key for key in old if key not in new)
        changes |= {k: v for k, v in new.items() if k not in old or to_json(v) != to_json(old[k])}
        if changes:
            result[field] = changes | (result.get(field) or {})
    elif result.get(field) is None:
        result[field] = edited
