"""Plugins' access to models, and what a provider's faults come to."""

import threading
import time
from email.utils import formatdate

import pytest
from agent_kit import APIS, KEY, add_talker, tell, transcript, use
from harness import LANGUAGES, text_of, until
from model_server import Refuse, Say


@pytest.mark.parametrize(("language", "api"), list(zip(LANGUAGES, APIS * 2, strict=False)))
def test_a_plugin_streams_a_models_text_with_the_hosts_key(claw, model, language, api):
    add_talker(claw, language)
    use(claw, model, api)
    model.will("Grüße aus 北京")
    answer = claw.call("ask", text="Greet")["structuredContent"]
    assert answer == {"text": "Grüße aus 北京", "pieces": ["Grüße ", "aus ", "北京"], "output": 20}
    [request] = model.requests
    assert (request["model"], request["max_tokens"], request["key"]) == ("small", 50, KEY)
    assert (model.system(), model.said()) == ("Be brief", [("user", "Greet")])


def test_a_plugin_without_the_permission_reaches_no_model(claw, model):
    add_talker(claw, permissions={})
    use(claw, model)
    assert "plugin grant talker models" in text_of(claw.call("ask", text="hi", code=1))
    assert model.requests == []


def test_a_plugins_cap_holds_across_hosts(claw, model):
    add_talker(claw)
    use(claw, model, plugins={"entries": {"talker": {"limits": {"modelTokens": 150}}}})
    claw.call("ask", text="one")
    claw.call("ask", text="two")
    assert model.requests[1]["max_tokens"] < 30
    assert "limits.modelTokens" in text_of(claw.call("ask", text="three", code=1))
    [usage] = claw.json("agent", "usage")
    assert [usage[key] for key in ("spender", "requests", "input")] == ["talker", 2, 200]


def test_the_default_cap_counts_requests_that_a_killed_host_never_finished(claw, model):
    add_talker(claw)
    use(claw, model)
    host, hold, long = claw.serve(), threading.Event(), "word" * 600_000
    model.will(Say("never ends", hold=hold))
    claw.control().start_call("ask", text=long)
    until(lambda: model.requests)
    host.kill()
    host.wait()
    hold.set()
    assert "1000000 model tokens a day" in text_of(claw.call("ask", text=long, code=1))


@pytest.mark.parametrize("status", [401, 400])
def test_a_key_that_the_provider_quotes_is_in_no_error_and_no_file(claw, model, status):
    add_talker(claw)
    use(claw, model)
    claw.env["OPENCLAW_LOG"] = "trace"
    model.will(*[Refuse(status, f"Bad key {KEY}")] * 2)
    errors = [text_of(claw.call("ask", text="hi", code=1)), tell(claw, "hi", code=1).stderr]
    for error in errors:
        assert str(status) in error and "models.providers.mock" in error and KEY not in error
    files = [file for file in claw.state.rglob("*") if file.is_file()]
    assert not [file for file in files if KEY.encode() in file.read_bytes()]
    assert len(model.requests) == 2


def test_with_no_model_the_error_shows_the_config_to_add(claw):
    error = tell(claw, "hi", code=1).stderr
    assert "no model is configured" in error and "apiKey" in error


def test_an_unset_variable_fails_that_provider_and_not_the_host(claw, model):
    add_talker(claw)
    use(claw, model, provider={"apiKey": "${ABSENT_KEY}"})
    assert "ABSENT_KEY is not set" in tell(claw, "hi", code=1).stderr
    assert claw.run("command", "shout", "fine").stdout == "FINE\n"


@pytest.mark.parametrize("api", APIS)
def test_a_429_is_tried_again_no_sooner_than_it_asks(claw, model, api):
    use(claw, model, api)
    model.will(Refuse(429, headers={"Retry-After": "1"}), "at last")
    assert tell(claw, "hi").stdout == "at last\n"
    assert model.requests[1]["at"] - model.requests[0]["at"] >= 1


def test_a_429_that_lasts_says_so_and_keeps_the_session(claw, model):
    use(claw, model)
    model.will(*[Refuse(429, headers={"Retry-After": "0"})] * 4)
    model.will(Refuse(429, headers={"Retry-After": formatdate(time.time() + 3600, usegmt=True)}))
    assert "rate-limited" in tell(claw, "one", code=1).stderr
    assert "try again in 3" in tell(claw, "two", code=1).stderr
    assert len(model.requests) == 5
    assert transcript(claw) == [("user", "one"), ("user", "two")]


@pytest.mark.parametrize("api", APIS)
def test_a_stream_cut_short_is_an_error_and_the_next_turn_works(claw, model, api):
    use(claw, model, api)
    model.will(Say("half a reply", cut=True), "whole")
    assert "cut short" in tell(claw, "one", code=1).stderr
    assert tell(claw, "two").stdout == "whole\n"
    assert model.said() == [("user", "one"), ("user", "two")]


def test_a_provider_that_stalls_meets_its_deadline(claw, model):
    use(claw, model, provider={"timeout": "300ms"})
    hold = threading.Event()
    model.will(Say("so slow", hold=hold))
    assert "models.providers.mock.timeout" in tell(claw, "hi", code=1).stderr
    hold.set()
