import json
import socket

import pytest

PLUGIN = """
    from openclaw import PluginBase, tool

    class Greeter(PluginBase):
        @tool
        def who(self):
            return type(self).__name__
"""
BOMB = "from openclaw import PluginBase\nraise RuntimeError('must not be imported')"


def load_error(host):
    return host.error(host.initialize())


@pytest.mark.parametrize("main", [None, "pkg", "pkg.core", "pkg.core:Greeter", "./src/pkg/core.py"])
def test_every_form_of_entry_finds_the_class(project, main):
    files = {"src/pkg/__init__.py": "", "src/pkg/a.py": ""}
    files["src/pkg/core.py"] = PLUGIN + "\n    from . import a"
    assert project(files, main=main).start().call("who") == "Greeter"


def test_an_entry_file_needs_no_importable_name(project):
    assert project({"my-plugin.py": PLUGIN}, main="my-plugin.py").start().call("who") == "Greeter"


def test_the_search_leaves_tests_and_scripts_alone(project):
    names = ["setup.py", "conftest.py", "test_a.py", "tests/__init__.py", "scripts/a.py"]
    files = dict.fromkeys([*names, "pkg/__main__.py", "pkg/tests/a.py", ".venv/a.py"], BOMB)
    files |= {"pkg/__init__.py": "", "pkg/plugin.py": PLUGIN, "deploy.py": "raise SystemExit(1)"}
    assert project(files).start().call("who") == "Greeter"


def test_the_most_derived_class_is_the_plugin(project):
    files = {"base.py": PLUGIN, "real.py": "from base import Greeter\nclass Real(Greeter): pass"}
    assert project(files).start().call("who") == "Real"


def test_two_classes_are_named_with_the_way_out(project):
    error = load_error(project({"a.py": PLUGIN, "b.py": PLUGIN}))
    assert "a:Greeter, b:Greeter" in error["message"]
    assert "entry: a:Greeter" in error["data"]["hint"]


def test_a_folder_without_a_plugin_is_an_error(project):
    assert "Found no PluginBase subclass" in load_error(project({"a.py": ""}))["message"]


def test_the_hosts_sdk_wins_over_the_plugins_copy(project):
    files = {"a.py": PLUGIN, "openclaw/__init__.py": "raise RuntimeError('the wrong copy')"}
    assert project(files).start().call("who") == "Greeter"


def test_a_file_named_like_a_loaded_module_is_pointed_out(project):
    assert "Python's own module 'time'" in load_error(project({"time.py": PLUGIN}))["message"]


@pytest.mark.parametrize(
    ("source", "cause", "hint"),
    [
        ("\nimport absent_library", "No module named 'absent_library'", "pyproject.toml"),
        ("\ndef broken(:", "SyntaxError", "log"),
        ("import sys\nsys.exit(4)", "sys.exit(4)", "log"),
    ],
)
def test_a_load_error_has_its_cause_place_and_hint(project, source, cause, hint):
    error = load_error(project({"a.py": "import helper", "helper.py": source}, main="a"))
    assert cause in error["message"]
    assert "(helper.py, line 2)" in error["message"]
    assert hint in error["data"]["hint"]


def test_a_misspelt_handler_is_named(project):
    host = project({"a.py": ""}, tools=[{"name": "t", "handler": "a:absent"}])
    assert "a:absent" in load_error(host)["message"]


def test_manifest_handlers_are_registered_once_and_reach_the_plugin(project):
    files = {
        "src/shop/__init__.py": "",
        "src/shop/plugin.py": """
            from openclaw.plugins import PluginBase

            class Shop(PluginBase):
                async def on_load(self, config):
                    await super().on_load(config)
                    self.currency = config["currency"]

                def owner(self):
                    return self.id
        """,
        "src/shop/tools/price.py": """
            from openclaw.tools import ToolBase, tool
            from openclaw.tools.schema import ToolParameter

            class Price(ToolBase):
                name = "price"
                description = "Quote a price"
                parameters = [
                    ToolParameter(name="item", type="string", required=True),
                    ToolParameter(name="extras", type="array", required=False, default=[]),
                    ToolParameter(name="coupon", required=False),
                ]

                async def execute(self, item, extras, coupon):
                    extras.append("bag")
                    return [item, extras, coupon, self.plugin.currency]

            @tool
            def stock():
                return 3
        """,
        "src/shop/hooks.py": """
            async def seen(ctx):
                return {"seen": [ctx.event, ctx.payload, ctx.context, ctx.timestamp > 1e9]}
        """,
    }
    tools = [
        {"name": "price", "handler": "shop.tools.price:Price"},
        {"name": "count", "description": "Count", "handler": "shop.tools.price:stock"},
        {"name": "owner", "handler": "shop.plugin:Shop.owner"},
    ]
    hooks = [{"event": "message.sent", "handler": "shop.hooks:seen", "priority": 3}]
    host = project(files, tools=tools, hooks=hooks).start({"currency": "EUR"})
    assert [(name, tool["description"]) for name, tool in host.tools.items()] == [
        ("price", "Quote a price"),
        ("count", "Count"),
        ("owner", ""),
    ]
    assert host.tools["price"]["inputSchema"]["required"] == ["item"]
    for _ in range(2):
        assert host.call("price", item="tea") == ["tea", ["bag"], None, "EUR"]
    assert host.call("owner") == "conformance"
    assert host.hooks["message.sent"]["priority"] == 3
    seen = host.result(host.emit("message.sent", {"a": 1}, {"b": 2}))
    assert seen["seen"] == ["message.sent", {"a": 1}, {"b": 2}, True]


def test_two_tools_cannot_share_a_name(project):
    source = "from openclaw import tool\n@tool\ndef same(): ..."
    error = load_error(project({"a.py": source, "b.py": source}))
    assert "Two tools are named 'same'" in error["message"]


def test_a_missing_debugger_comes_with_its_install_command(project):
    host = project({"a.py": PLUGIN}, options=["-S"], debugPort=5678)
    assert "install" in load_error(host)["data"]["hint"]


def test_a_debugger_can_connect(project):
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        port = reserved.getsockname()[1]
    host = project({"a.py": PLUGIN}, debugPort=port).start()
    request = {
        "seq": 1,
        "type": "request",
        "command": "initialize",
        "arguments": {"adapterID": "t"},
    }
    body = json.dumps(request).encode()
    with socket.create_connection(("127.0.0.1", port), timeout=30) as debugger:
        debugger.sendall(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        with debugger.makefile("rb") as replies:
            assert replies.readline().startswith(b"Content-Length")
    assert host.call("who") == "Greeter"
    assert host.unload() == 0
