import termios

import pytest
from authored import at_terminal, author, inside, install, say
from harness import is_gone, until, write_files

SCHEMA = {
    "type": "object",
    "additionalProperties": False,
    "required": ["city", "api_key"],
    "properties": {
        "city": {"type": "string"},
        "api_key": {"type": "string", "minLength": 4},
        "retry": {"type": "object", "properties": {"times": {"type": "integer", "default": 3}}},
    },
}


@pytest.fixture
def demo(claw, tmp_path):
    claw.serve()
    install(claw, author(tmp_path / "src"))


def test_disable_and_enable_are_hot_and_yield_to_the_config_file(claw, demo):
    pid = claw.plugin("demo")["pid"]
    assert "Disabled 1 plugin in" in claw.run("plugin", "disable", "demo").stderr
    assert is_gone(pid) and claw.tool_names() == []
    claw.run("plugin", "enable", "demo")
    assert say(claw) == "one"
    claw.entries(demo={"enabled": True})
    assert "plugins.entries.demo.enabled" in claw.run("plugin", "disable", "demo", code=1).stderr
    assert "no plugin `nope`" in claw.run("plugin", "enable", "nope", code=1).stderr


def test_a_plugin_that_lacks_config_installs_and_runs_once_it_is_set(claw, tmp_path):
    claw.serve()
    said = install(claw, author(tmp_path / "src", config_schema=SCHEMA))
    assert "openclaw plugin config demo city=VALUE" in said and "--secret api_key" in said
    assert (
        "needs config: api_key"
        in claw.run("plugin", "config", "demo", "city=42", "retry.times=5").stderr
    )
    claw.run("plugin", "config", "demo", "--secret", "api_key", input="s3cr${et}\r\n")
    assert (
        inside(claw, "self.config['api_key'], self.config['retry']")
        == "('s3cr${et}', {'times': 5})"
    )
    shown = {"city": "42", "retry": {"times": 5}, "api_key": "********"}
    assert claw.json("plugin", "config", "demo") == shown

    for wrong, named in [
        ("retry.times=many", "retry.times"),
        ("ctiy=x", "`city`"),
        ("a..b=1", "a..b"),
    ]:
        assert named in claw.run("plugin", "config", "demo", "city=Oslo", wrong, code=1).stderr
    assert (
        "xyz"
        not in claw.run(
            "plugin", "config", "demo", "--secret", "api_key", input="xyz", code=1
        ).stderr
    )
    assert (
        "xyz" not in claw.run("plugin", "config", "demo", "--secret", "api_key=xyz", code=1).stderr
    )
    assert claw.json("plugin", "config", "demo") == shown

    claw.run("plugin", "config", "demo", "--unset", "retry.times")
    assert inside(claw, "self.config['retry']") == "{'times': 3}"
    claw.entries(demo={"config": {"city": "Rome"}})
    assert "overrides" in claw.run("plugin", "config", "demo", "city=Oslo").stderr


def test_config_names_secret_variables_and_counts_only_real_changes(claw, demo):
    assert "demo has no config" in claw.run("plugin", "config", "demo").stderr
    claw.run("plugin", "config", "demo", "--secret", "TOKEN", input="hush")
    shown = claw.run("plugin", "config", "demo")
    assert "TOKEN" in shown.stderr and "hush" not in shown.stdout + shown.stderr
    said = claw.run("plugin", "config", "demo", "--unset", "TOKEN", "--unset", "absent").stderr
    assert "Changed 1 setting " in said and "nothing is stored for absent" in said


def test_a_secret_typed_at_a_terminal_is_not_shown(claw, demo):
    def type_secret(terminal):
        until(lambda: not termios.tcgetattr(terminal)[3] & termios.ECHO)
        terminal.write(b"hunter2\n")

    command = ["plugin", "config", "demo", "--secret", "DEMO_TOKEN"]
    code, shown = at_terminal(claw, *command, prompt="DEMO_TOKEN: ", answer=type_secret)
    assert code == 0 and "hunter2" not in shown
    assert inside(claw, "os.environ['DEMO_TOKEN']") == "hunter2"


def test_a_grant_and_its_revocation_reach_the_running_plugin(claw, demo, tmp_path):
    notes = write_files(tmp_path / "notes", {"a": "hello"})
    read = f"open('{notes}/a').read()"
    inside(claw, read, code=1)
    claw.run("plugin", "grant", "demo", "read=notes")
    assert inside(claw, read) == "hello"
    assert f"read {notes}" in claw.run("plugin", "grant", "demo").stdout
    claw.run("plugin", "grant", "demo", "read=notes", "--revoke")
    inside(claw, read, code=1)
    assert "did you mean `network`" in claw.run("plugin", "grant", "demo", "netwrok", code=1).stderr
    claw.entries(demo={"permissions": {"network": False}})
    assert "overrides" in claw.run("plugin", "grant", "demo", "network", code=1).stderr
