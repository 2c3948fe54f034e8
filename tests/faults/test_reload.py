"""Changing a plugin while it serves."""

import pytest
from faulty import UNAVAILABLE, refusal
from harness import is_gone, text_of, until

HELPERS = {"python": "edition.py", "node": "edition.cjs"}


def test_a_reload_under_load_fails_no_call_and_hands_on_saved_state(rig, language):
    bad = rig.start(language)
    with bad.under_load() as load:
        for _ in range(2):
            pid = bad.pid()
            bad.ask("reload")
            state = bad.call("state")
            assert state["pid"] != pid == state["saved"] and is_gone(pid)
            load.advance()


def test_a_reload_waits_for_a_slow_call_and_lets_others_through_meanwhile(rig):
    bad = rig.start(stopTimeout="100ms")
    pid, holder = bad.pid(), rig.claw.control()
    holder.start_call("sleep", ms=600_000)
    until(lambda: "sleeping" in bad.log())
    reload = rig.control.send("plugins.reload", id="bad")
    slow = bad.start("sleep", ms=1500)
    assert text_of(rig.control.wait(slow)) == "done" and bad.pid() == pid
    holder.close()
    rig.control.wait(reload)
    assert bad.pid() != pid


@pytest.mark.parametrize("language", HELPERS)
def test_an_edit_to_an_imported_helper_is_taken_up_unless_it_is_broken(rig, language):
    bad = rig.start(language)
    helper = bad.folder / HELPERS[language]
    source = helper.read_text()
    helper.write_text(source + "(")
    assert helper.name in str(refusal(bad.ask, "reload"))
    assert bad.call("state")["edition"] == "first"
    # Of the same size, and perhaps in the same second, which is all that Python's cache looks at.
    for edition in ["other", "third"]:
        helper.write_text(source.replace("first", edition))
        bad.ask("reload")
        assert bad.call("state")["edition"] == edition


def test_an_edit_that_breaks_any_stage_leaves_the_old_version_serving(rig, language):
    bad = rig.start(language)
    pid = bad.pid()
    with bad.under_load():
        for fault in ["load raise", "configure raise", "activate raise", "activate exit"]:
            bad.break_at(fault)
            cause = "on purpose" if "raise" in fault else "exit code 7"
            assert cause in str(refusal(bad.ask, "reload"))
            summary = bad.summary()
            assert (summary["state"], summary["pid"]) == ("running", pid)
            assert cause in summary["error"]
    bad.break_at("")
    bad.ask("reload")
    assert bad.summary()["error"] is None and bad.pid() != pid


def test_a_change_of_config_does_not_trade_the_old_version_for_a_broken_edit(rig):
    bad = rig.start()
    pid = bad.pid()
    bad.break_at("activate raise")
    refusal(bad.change, config={"units": "metric"})
    assert bad.pid() == pid


def test_a_change_of_config_reaches_one_plugin_and_a_bad_one_is_refused(rig):
    bad, calm = rig.add(), rig.add("calm")
    rig.serve()
    pid = calm.pid()
    with bad.under_load():
        rig.claw.entries(bad={"config": {"units": "metric"}})
        until(lambda: bad.call("state")["config"] == {"units": "metric"})
        assert "`refuse` is set" in str(refusal(bad.change, config={"refuse": True}))
    assert bad.call("state")["config"] == {"units": "metric"} and calm.pid() == pid


@pytest.fixture
def reader(rig, tmp_path):
    """A plugin that has been granted a folder, and a way to ask what it finds there."""
    notes = tmp_path / "notes"
    notes.mkdir()
    (notes / "note").write_text("granted\n")
    bad = rig.add(stopTimeout="100ms")
    rig.entries["bad"]["permissions"] = {"read": [str(notes)]}
    rig.serve()

    def finds(text):
        bad.call("shell", command=f"cat {notes}/note >&2")
        return until(lambda: text in bad.log())

    finds("granted")
    return bad, finds


def test_a_revoked_permission_is_gone_without_waiting_for_calls(rig, reader):
    bad, finds = reader
    sleeper = bad.start_sleeping()
    bad.change(permissions={"read": []})
    assert refusal(rig.control.wait, sleeper).code == UNAVAILABLE
    finds("Permission denied")


def test_a_revoked_permission_does_not_wait_behind_a_reload(rig, reader):
    bad, finds = reader
    sleeper = bad.start_sleeping()
    rig.control.send("plugins.reload", id="bad")
    until(lambda: "reload: proving" in bad.log())
    bad.change(permissions={"read": []})
    assert refusal(rig.control.wait, sleeper).code == UNAVAILABLE
    finds("Permission denied")


def test_a_revoked_permission_is_gone_even_if_the_new_process_fails(rig, reader):
    bad, _ = reader
    bad.break_at("load raise")
    refusal(bad.change, permissions={"read": []})
    assert bad.summary()["state"] == "failed" and rig.processes() == []
