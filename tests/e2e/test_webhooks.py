"""Webhooks: who may send them, and that none is lost."""

import hmac
import http.client
import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlencode

from harness import until
from http_client import fetch

SECRET = "s3cret"
RECORDER = """
const fs = require("node:fs");
module.exports = (api) => {
  api.on("webhook.ci", (event) => {
    const mended = fs.existsSync(`${api.dataDir}/mended`);
    if (event.body?.fail === api.id && !mended) throw new Error("not today");
    if (event.body?.crash && !mended) {
      fs.writeFileSync(`${api.dataDir}/mended`, "");
      process.exit(1);
    }
    fs.appendFileSync(`${api.dataDir}/heard`, JSON.stringify(event) + "\\n");
  });
};
"""


def set_up(claw, *recorders, **webhook):
    for id in recorders:
        claw.add(id, {"index.cjs": RECORDER}, entry="index.cjs")
    claw.env["CI_SECRET"] = SECRET
    claw.configure({"webhooks": {"ci": {"secret": "${CI_SECRET}", **webhook}}})
    return claw.serve()


def send(claw, id, body=None):
    return fetch(claw, "/hooks/ci", body or {}, token=SECRET, headers={"X-GitHub-Delivery": id})


def heard(claw, id="recorder"):
    files = (claw.state / "host/data" / id).rglob("heard")
    return [json.loads(line) for file in files for line in file.read_text().split("\n")[:-1]]


def outstanding(claw):
    return [(delivery["id"], delivery["state"]) for delivery in claw.json("webhooks", "list")]


def signed(body, content_type, secret=SECRET):
    signature = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    return {
        "token": None,
        "headers": {"X-Hub-Signature-256": signature, "Content-Type": content_type},
    }


def test_a_delivery_reaches_its_handler_once_and_without_credentials(claw):
    set_up(claw, "recorder")
    assert send(claw, "one", {"a": 1}).status == 202
    assert send(claw, "one").json["duplicate"]
    until(lambda: not outstanding(claw))
    assert send(claw, "one").json["duplicate"]
    [event] = heard(claw)
    assert (event["name"], event["deliveryId"], event["body"]) == ("ci", "one", {"a": 1})
    assert event["headers"]["content-type"] == "application/json" and SECRET not in json.dumps(
        event
    )


def test_signed_bodies_are_parsed_by_their_type(claw):
    set_up(claw, "recorder")
    text, form = json.dumps({"title": "a&b +é"}), "application/x-www-form-urlencoded"
    for count, (body, content_type, field, expected) in enumerate(
        [
            (text.encode(), "application/json", "body", json.loads(text)),
            (urlencode({"payload": text}).encode(), form, "body", json.loads(text)),
            (text.encode(), form, "body", json.loads(text)),
            (b"plain", "text/plain", "body", "plain"),
            (b"\xff\x00", "application/octet-stream", "bodyBase64", "/wA="),
        ]
    ):
        assert fetch(claw, "/hooks/ci", body, **signed(body, content_type)).status == 202
        [event] = until(lambda count=count: heard(claw)[count:])
        assert event[field] == expected and "x-hub-signature-256" not in event["headers"]


def test_what_is_refused_is_not_stored(claw):
    set_up(claw)
    deep = b"[" * 200 + b"]" * 200
    for body, options, status in [
        (b"{}", {"token": None}, 401),
        (b"{}", {"token": claw.token}, 401),
        (b"{}", signed(b"{}", "application/json", "another"), 401),
        (b"{ }", signed(b"{}", "application/json"), 401),
        (b"{", signed(b"{", "application/json"), 400),
        (deep, signed(deep, "application/json"), 400),
        (b"", {"token": SECRET, "headers": {"Content-Length": 26 << 20}}, 413),
        (None, {"token": SECRET}, 405),
    ]:
        assert fetch(claw, "/hooks/ci", body, **options).status == status
    assert outstanding(claw) == []


def test_a_webhook_whose_variable_is_not_set_accepts_nothing(claw):
    claw.configure({"webhooks": {"ci": {"secret": "${NOT_SET}"}}})
    claw.serve()
    assert fetch(claw, "/hooks/ci", {}, token="${NOT_SET}").status == 503
    assert "NOT_SET" in claw.run("status").stderr


def test_deliveries_wait_for_a_handler_in_a_bounded_queue(claw):
    set_up(claw, maxQueued=2)
    assert [send(claw, id).status for id in "abc"] == [202, 202, 503]
    until(lambda: outstanding(claw) == [("a", "waiting"), ("b", "waiting")])
    claw.add("recorder", {"index.cjs": RECORDER}, entry="index.cjs")
    until(lambda: not outstanding(claw))
    assert sorted(event["deliveryId"] for event in heard(claw)) == ["a", "b"]
    assert send(claw, "c").status == 202


def test_a_queue_of_format_1_keeps_its_deliveries_and_its_bound(claw):
    host = set_up(claw, maxQueued=2)
    send(claw, "a")
    host.terminate()
    host.wait()
    with closing(sqlite3.connect(claw.state / "host/webhooks.sqlite")) as queue:
        queue.executescript(
            """DROP TRIGGER arrive; DROP TRIGGER leave; DROP TABLE backlogs; DROP INDEX states;
            PRAGMA user_version = 1"""
        )
    claw.serve()
    assert [send(claw, id).status for id in "bc"] == [202, 503]
    claw.add("recorder", {"index.cjs": RECORDER}, entry="index.cjs")
    until(lambda: not outstanding(claw))
    assert sorted(event["deliveryId"] for event in heard(claw)) == ["a", "b"]


def test_a_delivery_outlives_its_handlers_crash(claw):
    set_up(claw, "recorder")
    send(claw, "one", {"crash": True})
    until(lambda: heard(claw))
    assert claw.plugin("recorder")["restarts"] == 1


def test_a_failing_delivery_is_listed_and_replayed_to_the_handler_that_failed(claw):
    set_up(claw, "recorder", "moody", maxAttempts=2)
    send(claw, "one", {"fail": "moody"})
    until(lambda: outstanding(claw) == [("one", "failed")])
    assert "not today" in claw.run("webhooks", "list").stdout
    claw.run("webhooks", "replay", "--id", "other", code=1)
    open(claw.json("plugins", "inspect", "moody")["dataDir"] + "/mended", "w").close()
    claw.run("webhooks", "replay", "ci", "--id", "one")
    until(lambda: not outstanding(claw))
    assert len(heard(claw)) == len(heard(claw, "moody")) == 1


def test_no_acknowledged_webhook_is_lost_while_the_host_is_killed(claw):
    host, acknowledged = set_up(claw, "recorder"), set()

    def try_to_send(id):
        try:
            return send(claw, id).status == 202 and acknowledged.add(id)
        except (OSError, http.client.HTTPException):
            return None

    with ThreadPoolExecutor(8) as senders:
        for turn in range(5):
            before = len(acknowledged)
            sent = senders.map(try_to_send, [f"{turn}-{number}" for number in range(200)])
            until(lambda before=before: len(acknowledged) >= before + 120)
            host.kill()
            host.wait()
            # Nothing is sent twice, so only the queue can make up for a loss.
            list(sent)
            host = claw.serve()
    until(lambda: not outstanding(claw))
    assert acknowledged <= {event["deliveryId"] for event in heard(claw)}
