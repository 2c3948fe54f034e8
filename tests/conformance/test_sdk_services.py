"""Providing services, and calling those and the tools of other plugins."""

from stand_in_host import encode, eventually


def serve(plugin, method, *args, service="probe", **fields):
    return plugin.send(
        "services/call", {"service": service, "method": method, "args": args, **fields}
    )


def asked(plugin, method):
    return plugin.wait(lambda: [it for it in plugin.messages if it.get("method") == method])[0]


def test_a_service_is_registered_with_its_version_and_methods(plugin):
    [service] = plugin.registrations["services"]
    assert (service["name"], service["version"]) == ("probe", "1.2.0")
    assert sorted(service["methods"]) == ["add", "refuse", "tick", "who"]
    assert plugin.result(serve(plugin, "add", 2, 3)) == 5
    assert plugin.error(serve(plugin, "constructor"))["code"] == -31010


def test_a_method_knows_its_caller_and_reports_progress(plugin):
    call = serve(plugin, "who", consumer="other", context={"workspaceDir": "/repo"}, progress=True)
    assert plugin.result(call) == {
        "provider": "conformance",
        "consumer": "other",
        "workspace": "/repo",
    }
    assert plugin.sent("$/progress") == [{"id": call, "progress": 1, "total": 2, "message": "half"}]


def test_a_method_fails_with_a_code_of_its_own(plugin):
    error = plugin.error(serve(plugin, "refuse", "ENOENT"))
    assert (error["message"], error["data"]["code"]) == ("refused", "ENOENT")


def test_services_come_and_go_at_run_time(plugin):
    def provided():
        return [it["name"] for it in plugin.sent("registrations/changed")[-1]["services"]]

    plugin.call("provide", name="late")
    assert provided() == ["probe", "late"]
    assert plugin.result(serve(plugin, "add", 1, 1, service="late")) == 2
    plugin.call("withdraw", name="late")
    assert provided() == ["probe"]


def test_a_requirement_is_announced_and_follows_its_provider(plugin):
    assert plugin.call("require", name="geo") == {"provider": None}
    required = plugin.sent("registrations/changed")[-1]["requires"]
    assert required == [{"name": "geo", "version": "^1", "optional": True}]
    geo = {"name": "geo", "version": "1.0.0", "methods": [], "plugin": "maps"}
    for services, provider in [([geo], "maps"), ([], None)]:
        plugin.notify("services/changed", {"services": services})
        assert plugin.call("require", name="geo") == {"provider": provider}


def test_a_call_to_a_service_names_its_parent_and_hears_progress(plugin):
    call = plugin.begin("use_service", service="geo", method="find", args=["Oslo", 2])
    request = asked(plugin, "services/call")
    assert request["params"] == {
        "service": "geo",
        "method": "find",
        "args": ["Oslo", 2],
        "progress": True,
        "parent": call,
    }
    plugin.notify("$/progress", {"id": request["id"], "progress": 1, "message": "looking"})
    plugin.write(encode({"id": request["id"], "result": [59, 10]}))
    assert plugin.result(call) == {"result": [59, 10], "progress": ["looking"]}


def test_the_providers_code_reaches_the_consumer(plugin):
    call = plugin.begin("use_service", service="geo", method="find", args=[])
    error = {"code": -31000, "message": "nowhere", "data": {"code": "no_such_city"}}
    plugin.write(encode({"id": asked(plugin, "services/call")["id"], "error": error}))
    assert plugin.result(call) == {"error": "nowhere", "code": "no_such_city"}


def test_a_call_to_a_service_is_cancelled_with_its_parent(plugin):
    call = plugin.begin("use_service", service="geo", method="find", args=[])
    request = asked(plugin, "services/call")
    plugin.notify("$/cancel", {"id": call})
    assert eventually(lambda: plugin.sent("$/cancel")) == [{"id": request["id"]}]


def test_a_plugin_that_calls_others_names_the_parent_however_long_it_has_run(spawn):
    plugin = spawn().start(callsOthers=True)
    for call in [plugin.begin("echo", value=1) for _ in range(1100)]:
        plugin.result(call)
    plugin.begin("tick")
    call = plugin.begin("use_tool", name="search", arguments={"q": 1})
    request = asked(plugin, "tools/call")
    assert request["params"]["parent"] == call
    assert (request["params"]["name"], request["params"]["arguments"]) == ("search", {"q": 1})
    content = [{"type": "text", "text": "found"}]
    plugin.write(encode({"id": request["id"], "result": {"content": content}}))
    assert plugin.result(call)["result"]["content"] == content
