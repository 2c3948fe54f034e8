import pytest
from harness import text_of, until
from hook_kit import BLOCK, add_echo, add_hook, add_node, add_python, emit, listed

GUARD = """
    @hook("before_tool_call")
    def guard(call):
        text, scar = call.payload["params"].get("text"), pathlib.Path.home() / "scar"
        if text == "crash" or (text == "crash once" and not scar.exists()):
            scar.touch()
            os._exit(3)
        if text == "raise":
            raise ValueError("confused")
        return {"block": True, "blockReason": "no"} if text == "bad" else None
"""


@pytest.fixture
def guard(claw):
    add_echo(claw)
    folder = add_python(claw, "sentry", GUARD)
    assert "sentry" in listed(claw)
    return folder


def assert_denies_with_a_way_out(claw, text="fine", env=None):
    result = claw.json("tools", "call", "echo", "--args", f'{{"text": "{text}"}}', code=1, env=env)
    for words in [
        "guard `sentry`",
        "openclaw plugins disable sentry",
        "plugins.entries.sentry.failOpen",
    ]:
        assert words in text_of(result)
    return text_of(result)


@pytest.mark.parametrize("how", ["crash", "raise"])
def test_a_guard_that_fails_denies(claw, guard, how):
    assert_denies_with_a_way_out(claw, how)


def test_a_guard_that_crashes_mid_question_is_asked_once_more(claw, guard):
    assert text_of(claw.call("echo", text="crash once")) == "crash once"
    assert (claw.state / "host/data/sentry/files/scar").exists()


def test_a_slow_guard_denies(claw):
    add_echo(claw)
    add_node(
        claw, "sentry", 'api.on("before_tool_call", () => new Promise(() => {}), {timeoutMs: 300})'
    )
    listed(claw)
    assert_denies_with_a_way_out(claw)


def test_a_misconfigured_guard_denies(claw, guard):
    claw.entries(sentry={"env": {"KEY": "${NOT_SET_ANYWHERE}"}})
    assert "NOT_SET_ANYWHERE" in assert_denies_with_a_way_out(claw)


@pytest.mark.parametrize("file", ["main.py", "openclaw_plugin.yaml"])
def test_a_guard_that_no_longer_loads_denies_even_with_the_cache_cleared(claw, guard, file):
    (guard / file).write_text("{ broken")
    assert_denies_with_a_way_out(claw, env={"XDG_CACHE_HOME": str(claw.folder / "empty-cache")})
    claw.entries(sentry={"enabled": False})
    assert text_of(claw.call("echo", text="fine")) == "fine"


def test_a_guard_that_fails_open_still_blocks(claw, guard):
    claw.entries(sentry={"failOpen": True})
    assert text_of(claw.call("echo", text="raise")) == "raise"
    assert "blocked: no" in text_of(claw.call("echo", text="bad", code=1))


def test_an_observer_of_a_guard_event_denies_nothing(claw):
    add_hook(claw, "hooks/watcher", "before_tool_call", BLOCK, observer=True)
    assert emit(claw, "before_tool_call", toolName="exec") == {}
    assert listed(claw)["watcher"]["triggerCount"] == 1


def test_a_file_guard_without_a_handler_denies_from_the_start(claw):
    (add_hook(claw, "hooks/wall", "before_tool_call") / "handler.js").unlink()
    reason = emit(claw, "before_tool_call", toolName="exec")["blockReason"]
    for words in ["has no handler", "openclaw hooks disable wall", "hooks.entries.wall.failOpen"]:
        assert words in reason


def test_an_event_waits_for_a_guard_that_is_slow_to_load_for_the_first_time(claw):
    add_python(claw, "sentry", "\n    import time; time.sleep(3)" + GUARD)
    assert emit(claw, "before_tool_call", toolName="exec", params={"text": "bad"}) == BLOCK


def test_a_guard_keeps_guarding_through_reloads_under_load(claw, guard):
    claw.serve()
    control = claw.control()
    for _ in range(2):
        before = until(lambda: claw.plugin("sentry")["pid"])
        with open(guard / "main.py", "a") as source:
            source.write("# edited\n")
        reloading = claw.spawn("plugins", "reload", "sentry")
        while reloading.poll() is None:
            calls = [(text, control.start_call("echo", text=text)) for text in ["good", "bad"] * 4]
            for text, call in calls:
                if text == "good":
                    assert text_of(control.wait(call)) == "good"
                else:
                    with pytest.raises(Exception, match=r"blocked: no$"):
                        control.wait(call)
        assert reloading.returncode == 0
        assert claw.plugin("sentry")["pid"] != before
