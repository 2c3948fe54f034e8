import base64


def test_a_verdict_outlasts_whatever_the_handler_returns(run):
    host = run("""
        @hook("before_agent_run")
        def deny(ctx):
            ctx.block("closed")
            return {"outcome": "pass"}

        @hook("tool.after_call")
        async def too_late(ctx):
            ctx.block("closed")
    """)
    assert host.result(host.emit("before_agent_run", {})) == {
        "outcome": "block",
        "reason": "closed",
    }
    error = host.error(host.emit("after_tool_call", {}, spelling="tool.after_call"))
    assert error["message"] == "The event tool.after_call cannot be stopped"


def test_result_fields_may_be_in_snake_case_and_params_keep_their_names(run):
    host = run("""
        import dataclasses

        @dataclasses.dataclass
        class Verdict:
            block_reason: str
            params: dict

        @hook("before_tool_call")
        def check(ctx):
            return Verdict("why", {"max_size": 1})

        @hook("resolve_exec_env")
        def variables(ctx):
            return {"http_proxy": "none"}
    """)
    verdict = host.result(host.emit("before_tool_call", {}))
    assert verdict == {"blockReason": "why", "params": {"max_size": 1}}
    assert host.result(host.emit("resolve_exec_env", {})) == {"http_proxy": "none"}


def test_setting_the_text_rewrites_a_message_behind_a_plain_decorator(run):
    host = run("""
        @hook("message_sending")
        @lambda function: lambda ctx: function(ctx)
        async def erase(ctx):
            ctx.text = ""
    """)
    assert host.result(host.emit("message_sending", {"content": "secret"})) == {"content": ""}


def test_a_file_hook_gets_the_message_and_its_status_is_understood(project):
    source = """
        def handler(ctx):
            message = ctx.payload["message"]
            return {"status": message["text"] or "ok", "error": message["sender"] or None}
    """
    entry = {"dialect": "hook", "main": "handler.py", "hooks": [{"event": "message.received"}]}
    host = project({"handler.py": source}, export="handler", **entry).start()

    def hear(payload):
        return host.emit("message_received", payload, spelling="message.received")

    assert "status" not in host.result(hear({}))
    assert host.error(hear({"content": "error", "from": "ann"}))["message"].endswith(": ann")


def test_a_route_may_return_just_its_body(run):
    host = run("""
        @route("/find")
        async def find(request):
            return {"path": request.path, **request.query} if request.query else None
    """)
    found = host.result(host.http("/find", rest="?q=a+b"))
    assert found["headers"] == [["content-type", "application/json"]]
    assert base64.b64decode(found["body"]) == b'{"path":"/find","q":"a b"}'
    assert host.result(host.http("/find")) == {"status": 204, "headers": [], "body": ""}


def test_a_failed_service_is_logged_and_the_plugin_goes_on(run):
    host = run("""
        @service
        async def poll(plugin):
            raise OSError(plugin.id)
    """)
    assert "OSError: conformance" in host.logged("The service poll failed")["message"]
    assert host.result(host.send("ping", {})) == {}
