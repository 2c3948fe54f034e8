import json

from authored import author, install, say
from harness import until


def test_a_healthy_machine_passes(claw, tmp_path):
    install(claw, author(tmp_path / "src"))
    findings = claw.json("doctor")
    assert findings["problems"] == findings["warnings"] == []
    assert any(protection["enforced"] for protection in findings["sandbox"]["protections"])
    assert findings["interpreters"][0]["version"].startswith("Python 3.")
    assert "Nothing stops plugins" in claw.run("doctor").stdout


def test_a_plugin_that_cannot_run_fails_it_until_disabled(claw):
    author(claw.state / "plugins/demo", top="import no_such_module")
    assert "no_such_module" in claw.run("doctor", code=1).stdout
    claw.run("plugin", "disable", "demo")
    claw.run("doctor")


def test_a_missing_interpreter_is_found_though_the_plugin_once_ran(claw, tmp_path):
    install(claw, author(tmp_path / "src"))
    say(claw)
    until(lambda: claw.host_pid() is None)
    findings = claw.json("doctor", env={"PATH": str(tmp_path)}, code=1)
    assert findings["interpreters"][0]["path"] is None
    assert "python3" in findings["problems"][0]["message"]


def test_risks_are_warnings_and_no_secret_is_printed(claw, tmp_path):
    install(claw, author(tmp_path / "src"))
    claw.entries(demo={"sandbox": False, "config": {"api_key": "hunter2-hunter2"}})
    for done in [claw.run("doctor"), claw.run("doctor", "--json")]:
        assert "without the sandbox" in done.stdout and "api_key" in done.stdout
        assert "hunter2" not in done.stdout + done.stderr


def test_a_config_that_cannot_be_read_is_a_finding(claw):
    claw.configure("plugins: [")
    assert "openclaw.yaml" in json.dumps(claw.json("doctor", code=1)["problems"])


def test_a_kernel_without_landlock_is_a_problem_and_an_old_one_leaves_more_open(claw):
    def left_open(findings):
        return sum(not protection["enforced"] for protection in findings["sandbox"]["protections"])

    none = claw.json("doctor", env={"OPENCLAW_LANDLOCK_ABI": "0"}, code=1)
    assert "sandbox: off" in none["problems"][0]["message"]
    assert left_open(none) > left_open(claw.json("doctor"))


def test_a_shim_with_no_version_to_run_is_reported_in_its_own_words(claw, tmp_path):
    shim = tmp_path / "cargo"
    shim.write_text("#!/bin/sh\necho no default toolchain >&2; exit 1\n")
    shim.chmod(0o755)
    said = claw.run("doctor", env={"PATH": f"{tmp_path}:{claw.env['PATH']}"}).stdout
    assert f"{shim}: no default toolchain" in said
