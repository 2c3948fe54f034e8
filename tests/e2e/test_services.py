"""Services and tool calls between plugins."""

import json
import os
import shutil
import signal
import threading

import pytest
from authored import install
from harness import BUILT, ROOT, RpcError, text_of, until, write_files

EXAMPLE = ROOT / "examples/services"

NODE = """
const { definePluginEntry } = require("openclaw/plugin-sdk/core");
module.exports = definePluginEntry({ register(api) { %s }, async activate(api) { %s },
  async deactivate(api) { %s } });
"""
CONSUME = """
const remote = api.requireService("%s");
api.registerTool({ name: api.id + "_use", execute: () => remote.methods.hello() });
"""


def add_node(claw, id, register="", activate="", deactivate="", **manifest):
    claw.add(
        id, {"main.cjs": NODE % (register, activate, deactivate)}, entry="main.cjs", **manifest
    )


def providing(name, body="return api.id", version="1.0.0"):
    methods = f"{{ async hello(...args) {{ {body} }} }}"
    return f'api.provideService({{ name: "{name}", version: "{version}", methods: {methods} }});'


def grant(claw, id, *words):
    claw.run("plugin", "grant", id, *words)


def add_consumer(claw, id="app", service="greeter", register="", version=None, **stages):
    required = {"service": service, "version": version}
    add_node(claw, id, CONSUME % service + register, requires=[required], **stages)
    grant(claw, id, f"service={service}")


def use(claw, id="app", code=0):
    return text_of(claw.call(f"{id}_use", code=code))


@pytest.mark.parametrize(
    ("consumer", "provider"), [("python", "node"), ("node", "rust"), ("rust", "python")]
)
def test_results_progress_codes_and_cancellation_cross_languages(claw, consumer, provider):
    claw.add_conformance(consumer)
    claw.add_conformance(provider)
    granted = {consumer: {"permissions": {"services": ["probe"]}}}
    claw.configure({"services": {"probe": {"provider": provider}}, "plugins": {"entries": granted}})
    claw.serve()
    control = claw.control()

    def start(control, method, *args):
        return control.start_call(
            f"{consumer}__use_service", service="probe", method=method, args=args
        )

    def call(method, *args):
        return control.wait(start(control, method, *args))["structuredContent"]

    def ticks():
        control.call(f"{provider}__sleep", ms=50)
        return control.call(f"{provider}__state")["structuredContent"]["ticks"]

    assert call("add", 2, 3)["result"] == 5
    who = {"provider": provider, "consumer": consumer, "workspace": None}
    assert call("who") == {"result": who, "progress": ["half"]}
    assert call("refuse", "ENOENT") == {"error": "refused", "code": "ENOENT"}
    assert "has no method `ad`" in call("ad")["error"]

    leaving = claw.control()
    start(leaving, "tick")
    until(ticks)
    leaving.close()
    until(lambda: ticks() == ticks())


def test_a_consumer_waits_visibly_until_its_provider_arrives(claw):
    add_consumer(claw)
    claw.serve()
    waiting = claw.plugin("app")
    assert (waiting["state"], waiting["waitingFor"]) == ("waiting", ["greeter"])
    assert "Waiting for" in claw.run("plugins", "list").stdout
    assert "no enabled plugin provides `greeter`" in use(claw, code=1)

    add_node(claw, "english", providing("greeter"))
    until(lambda: claw.plugin("app")["state"] == "running")
    assert use(claw) == "english"
    assert claw.plugin("app")["pid"] == waiting["pid"]


def test_a_one_shot_call_starts_providers_first_and_stops_them_last(claw):
    record = """const all = [...(await api.store.get("all") ?? []), ...args];
                await api.store.set("all", all);
                return all"""
    add_node(claw, "english", activate=providing("greeter", record))
    say = 'await api.requireService("greeter").methods.hello("%s")'
    add_consumer(claw, activate=say % "up", deactivate=say % "down")
    assert json.loads(use(claw)) == ["up"]
    until(lambda: claw.host_pid() is None)
    assert json.loads(use(claw)) == ["up", "down", "up"]


def test_the_first_provider_that_fits_serves_unless_the_operator_chooses(claw):
    add_node(claw, "a-old", providing("greeter", version="1.0.0"))
    add_node(claw, "b-new", providing("greeter", version="2.1.0"))
    add_node(claw, "c-new", providing("greeter", version="2.2.0"))
    add_consumer(claw, version="^2")
    assert use(claw) == "b-new"
    claw.configure({"services": {"greeter": {"provider": "c-new"}}})
    assert use(claw) == "c-new"
    [service] = claw.json("services", "list")
    assert [it["plugin"] for it in service["providers"]] == ["a-old", "b-new", "c-new"]
    assert service["consumers"][0]["provider"] == service["chosen"] == "c-new"
    claw.configure({"services": {"greeter": {"provider": "a-old"}}})
    assert (
        "needed in version ^2, and plugin `a-old` provides 1.0.0"
        in claw.run("services", "list").stdout
    )


def test_a_cycle_of_requirements_is_named(claw):
    add_consumer(claw, "hen", "egg", providing("hen"))
    add_consumer(claw, "egg", "hen", providing("egg"))
    assert "hen -> egg -> hen" in use(claw, "hen", code=1)
    assert claw.plugin("egg")["state"] == "waiting"


def test_copied_code_is_told_the_command_that_grants_a_service(claw):
    add_node(claw, "english", providing("greeter"))
    add_node(claw, "app", CONSUME % "greeter", requires=["greeter"])
    assert "`openclaw plugin grant app service=greeter`" in use(claw, code=1)
    grant(claw, "app", "service=greeter")
    assert use(claw) == "english"


def test_install_shows_and_grants_the_services_of_the_manifest_and_of_the_code(claw, tmp_path):
    claw.serve()
    manifest = {"name": "demo", "entry": "main.cjs", "requires": ["greeter"]}
    files = {"openclaw_plugin.yaml": manifest, "main.cjs": NODE % (CONSUME % "late", "", "")}
    shown = install(claw, write_files(tmp_path / "demo", files))
    assert "use the service greeter" in shown
    assert "use the service late" in shown
    assert claw.json("plugin", "grant", "demo")["granted"]["services"] == ["greeter", "late"]


def test_a_bad_range_is_refused_where_it_is_written(claw):
    add_node(claw, "app", requires=[{"service": "greeter", "version": "one"}])
    assert '"one" is not a range of versions' in claw.plugin("app")["error"]


def test_a_loop_of_calls_ends_at_the_deepest_level_even_with_one_call_in_flight(claw):
    for id, other in [("ping", "pong"), ("pong", "ping")]:
        bounce = providing(id, "return remote.methods.hello()")
        add_node(
            claw, id, CONSUME % other + bounce, requires=[{"service": other, "optional": True}]
        )
    entry = {"limits": {"callsInFlight": 1}, "permissions": {"services": ["ping", "pong"]}}
    claw.entries(ping=entry, pong=entry)
    assert "at most 8 deep" in use(claw, "ping", code=1)


def test_a_call_comes_back_round_during_activation_deactivation_and_reload(claw):
    back = 'api.requireService("app", { optional: true }).methods.hello()'
    add_node(claw, "english", providing("greeter", f"return {back}"))
    grant(claw, "english", "service=app")
    say = 'api.logger.info("%s", await api.requireService("greeter").methods.hello())'
    add_consumer(claw, register=providing("app"), activate=say % "up", deactivate=say % "down")
    claw.serve()
    assert use(claw) == "app"
    claw.run("plugins", "reload", "app")
    log = claw.log("app")
    assert (log.count("up app"), log.count("down app")) == (2, 1)


def test_plugins_that_call_each_other_while_both_activate_both_start(claw):
    for id, other in [("ping", "pong"), ("pong", "ping")]:
        required = [{"service": other, "optional": True}]
        activate = f'await api.requireService("{other}").methods.hello()'
        add_node(claw, id, CONSUME % other + providing(id), activate, requires=required)
        grant(claw, id, f"service={other}")
    assert (use(claw, "ping"), use(claw, "pong")) == ("pong", "ping")


def test_a_draining_plugin_gets_the_call_that_it_is_waiting_for(claw):
    back = """while (!require("fs").existsSync(api.dataDir + "/go"))
                await new Promise((go) => setTimeout(go, 5));
              return api.requireService("app", { optional: true }).methods.hello()"""
    add_node(claw, "english", providing("greeter", 'api.logger.info("entered");' + back))
    grant(claw, "english", "service=app")
    add_consumer(claw, register=providing("app", "return String(process.pid)"))
    claw.entries(app={"limits": {"stopTimeout": "60s"}})
    claw.serve()
    control, old = claw.control(), until(lambda: claw.plugin("app")["pid"])
    call = control.start_call("app_use")
    until(lambda: "entered" in claw.log("english"))
    restart = control.send("plugins.restart", id="app")
    folder = claw.json("plugins", "inspect", "english")["dataDir"]
    open(f"{folder}/go", "w").close()
    assert text_of(control.wait(call)) == str(old)
    control.wait(restart)


def test_a_plugin_calls_the_tools_that_it_is_granted_through_hooks_and_policy(claw):
    add_node(
        claw,
        "fs",
        """for (const name of ["fs_read", "fs_write", "fs_stat", "exec"])
        api.registerTool({ name, execute: () => name });""",
    )
    relay = """api.registerTool({ name: "relay", execute: ({ name }) => api.callTool(name) });
        api.on("before_tool_call", async ({ toolName }) => {
          await api.callTool("fs_read");
          return { block: toolName === "fs_write", blockReason: "read only" };
        });"""
    add_node(claw, "app", relay, activate='await api.callTool("fs_read")')
    grant(claw, "app", "tool=fs_*")
    claw.configure({"tools": {"deny": ["fs_stat"]}})
    claw.serve()
    assert text_of(claw.call("relay", name="fs_read")) == "fs_read"
    for name, why in [
        ("fs_write", "read only"),
        ("fs_stat", "tools.deny"),
        ("exec", "grant app tool=exec"),
    ]:
        assert why in text_of(claw.call("relay", name=name, code=1))


def test_the_example_rides_out_the_death_reload_and_swap_of_its_provider_under_load(claw):
    (claw.folder / "staged/similarity").mkdir(parents=True)
    shutil.copy(BUILT / "similarity", claw.folder / "staged/similarity")
    claw.add("similarity", {}, command=["./similarity"])
    spare = 'name: "text.similarity", version: "1.1.0"'
    rank = "rank: (query, all) => all.slice(-1).map((last) => [last, 1])"
    add_node(
        claw,
        "spare",
        f"api.provideService({{ {spare}, methods: {{ {rank} }} }})",
    )
    install(claw, EXAMPLE / "terms")
    install(claw, EXAMPLE / "glossary")
    claw.serve()
    for term in ["canary release", "yak shaving"]:
        claw.call("define_term", term=term, meaning="…")
    assert claw.call("look_up_term", query="?")["structuredContent"] == {"matches": []}
    consumers = [claw.plugin(id)["pid"] for id in ("glossary", "terms")]
    answers, failures, done = [], [], threading.Event()

    def load(control):
        while not done.is_set():
            try:
                found = control.call("look_up_term", query="canery")
                answers.append(found["structuredContent"]["matches"][0]["term"])
            except RpcError as error:
                failures.append(str(error))

    def goes_on(term):
        before = len(answers)
        until(lambda: answers[before:].count(term) > 20)

    threads = [threading.Thread(target=load, args=[claw.control()]) for _ in range(4)]
    for thread in threads:
        thread.start()
    try:
        goes_on("canary release")
        os.kill(claw.plugin("similarity")["pid"], signal.SIGKILL)
        until(lambda: claw.plugin("similarity")["restarts"])
        goes_on("canary release")
        lost = list(failures)
        claw.run("plugins", "reload", "similarity")
        goes_on("canary release")
        claw.run("plugins", "disable", "similarity")
        goes_on("yak shaving")
    finally:
        done.set()
        for thread in threads:
            thread.join()
    assert failures == lost
    assert len(lost) <= len(threads)
    assert all("`similarity` crashed" in failure for failure in lost)
    assert [claw.plugin(id)["pid"] for id in ("glossary", "terms")] == consumers


@pytest.mark.timeout(900)
def test_the_example_installs_as_it_stands(claw):
    """It builds the provider in the sandbox, so it needs the crate registry."""
    install(claw, EXAMPLE)
    claw.call("define_term", term="canary release", meaning="a few users first")
    [match] = claw.call("look_up_term", query="canery")["structuredContent"]["matches"]
    assert match["meaning"] == "a few users first"


def test_a_chain_whose_last_provider_is_missing_waits_visibly(claw):
    claw.run("plugin", "install", ROOT / "examples/services", "--only", "glossary,terms", "--yes")
    plugins = claw.json("plugins", "list")
    assert [plugin["state"] for plugin in plugins] == ["waiting", "waiting"]
    assert all("is waiting" in plugin["error"] for plugin in plugins)
