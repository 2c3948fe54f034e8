"""Opt-in: a real OpenAI-compatible server. See docs/models.md."""

import os

import pytest
from agent_kit import add_talker, transcript

URL = os.environ.get("OPENCLAW_TEST_MODEL_URL")


@pytest.mark.skipif(not URL, reason="set OPENCLAW_TEST_MODEL_URL to a real model server")
def test_a_real_model_answers_the_agent_and_a_plugin(claw):
    agent = {"model": "mock/small", "tools": {"allow": []}}
    claw.configure(
        {"models": {"providers": {"mock": {"baseUrl": URL}}}, "agents": {"default": agent}}
    )
    reply = claw.json("agent", "--message", "What is the capital of France?")
    assert "Paris" in reply["text"] and reply["usage"]["output"] > 0
    assert transcript(claw)[-1] == ("assistant", reply["text"])

    claw.configure({"models": {"providers": {"mock": {"baseUrl": URL}}}})
    add_talker(claw)
    answer = claw.call("ask", text="What is the capital of Italy?")["structuredContent"]
    assert "Rome" in answer["text"] and "".join(answer["pieces"]) == answer["text"]
