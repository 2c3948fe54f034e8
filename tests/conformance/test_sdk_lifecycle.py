from stand_in_host import REGISTRY, eventually


def test_the_handshake_picks_a_shared_version(spawn):
    host = spawn()
    assert host.result(host.initialize(protocolVersions=[99, 1]))["protocolVersion"] == 1


def test_the_handshake_fails_without_a_shared_version(spawn):
    host = spawn()
    assert "version" in host.error(host.initialize(protocolVersions=[99]))["message"]


def test_an_unknown_request_is_refused(plugin):
    assert plugin.error(plugin.send("from/the/future", {}))["code"] == -32601


def test_unknown_notifications_and_answers_get_no_reply(plugin):
    before = len(plugin.messages)
    plugin.notify("from/the/future", {})
    plugin.notify("$/cancel", {"id": 999})
    plugin.write(b'{"jsonrpc":"2.0","id":999,"result":{}}\n')
    ping = plugin.send("ping", {})
    plugin.answer(ping)
    assert [m["id"] for m in plugin.messages[before:] if "method" not in m] == [ping]


def test_unknown_fields_are_ignored(spawn):
    host = spawn()
    host.result(host.initialize(future=[1]))
    host.result(host.send("configure", {"config": {}, "future": 1}))
    host.result(host.send("activate", {"plugins": [], "future": 1}))
    host.write(
        b'{"jsonrpc":"2.0","id":50,"method":"tools/call","future":1,'
        b'"params":{"name":"echo","arguments":{"value":"hi"},"future":1}}\n'
    )
    assert host.result(50) == "hi"


def test_the_plugin_sees_its_identity_config_and_the_registry_in_order(spawn):
    config = {"units": "公制", "nested": {"list": [1, None]}}
    host = spawn().start(config)
    assert host.call("state") == {
        "id": "conformance",
        "dataDir": str(host.data_dir),
        "config": config,
        "stages": ["configure", "activate"],
        "registry": REGISTRY,
        "ticks": 0,
    }


def test_a_refused_config_gives_the_reason(spawn):
    host = spawn()
    host.result(host.initialize())
    error = host.error(host.send("configure", {"config": {"refuse": "units are unknown"}}))
    assert error["code"] == -31006
    assert "units are unknown" in error["message"]


def test_configure_answers_with_described_tools(plugin):
    add = plugin.tools["add"]
    assert add["description"] == "Add two integers."
    assert add["inputSchema"]["type"] == "object"
    assert sorted(add["inputSchema"]["required"]) == ["a", "b"]
    assert add["inputSchema"]["properties"]["a"]["type"] == "integer"


def test_no_change_is_announced_before_configure_is_answered(plugin):
    configured = next(
        i for i, m in enumerate(plugin.messages) if m.get("result") == plugin.registrations
    )
    assert "registrations/changed" not in [m.get("method") for m in plugin.messages[:configured]]


def test_late_changes_announce_the_whole_set(plugin):
    def announced(names):
        def latest():
            changes = plugin.sent("registrations/changed")
            return changes and {t["name"] for t in changes[-1]["tools"]} == names and changes[-1]

        return plugin.wait(latest)

    plugin.call("register", name="extra")
    assert announced({*plugin.tools, "extra"})["hooks"] == plugin.registrations["hooks"]
    assert plugin.call("extra") == "late"
    plugin.call("unregister", name="extra")
    announced(set(plugin.tools))
    assert plugin.failure("extra")["code"] == -31010


def test_state_can_be_saved_at_deactivation(plugin):
    plugin.result(plugin.send("deactivate", {}))
    assert plugin.store == {"deactivated": True}
    assert plugin.unload() == 0


def test_the_process_exits_at_the_end_of_input_before_the_handshake(spawn):
    assert spawn().unload() == 0


def test_the_process_exits_at_the_end_of_input_whatever_is_running(plugin, tmp_path):
    assert plugin.call("linger") == "lingering"
    if "block" in plugin.tools:
        plugin.begin("block", path=str(tmp_path / "never"))
    plugin.begin("tick")
    eventually(lambda: plugin.call("state")["ticks"])
    assert plugin.unload() == 0
