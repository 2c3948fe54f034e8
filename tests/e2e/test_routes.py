"""Plugins' own HTTP routes."""

import json

import pytest
from harness import LANGUAGES
from http_client import fetch

MIRROR = """
module.exports = (api) => {
  for (const route of ROUTES) {
    const handler = (request, response) => {
      response.setHeader("set-cookie", "a=b");
      response.setHeader("proxy-authenticate", "Basic");
      response.setHeader("x-public", "1");
      response.setHeader("content-security-policy", "img-src 'none'");
      response.end(JSON.stringify({ plugin: api.id, route: route.path, headers: request.headers }));
    };
    api.registerHttpRoute({ auth: "gateway", ...route, handler });
  }
};
"""


def add_mirror(claw, id, *routes):
    claw.add(id, {"index.cjs": MIRROR.replace("ROUTES", json.dumps(routes))}, entry="index.cjs")


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_route_is_served_in_every_language(claw, language):
    claw.add_conformance(language)
    claw.serve()
    body = bytes(range(256))
    answer = fetch(claw, "/echo/a?b=c", body, headers={"X-Name": "n"}, token=None, method="PUT")
    assert (answer.status, answer.body, answer.headers["x-seen"]) == (
        201,
        body,
        "PUT /echo/a?b=c n",
    )
    assert fetch(claw, "/broken", token=None).status == 401
    broken = fetch(claw, "/broken")
    assert broken.status == 502 and b"broken route" in broken.body
    assert fetch(claw, "/echoes").status == 404


def test_the_longest_match_wins_and_then_the_first_installed(claw):
    add_mirror(claw, "older", {"path": "/a", "match": "prefix"}, {"path": "/same"})
    claw.run("plugins", "list")
    add_mirror(claw, "newer", {"path": "/a/b", "match": "prefix"}, {"path": "/same"})
    claw.serve()
    owners = [fetch(claw, path).json["plugin"] for path in ["/a/bc", "/a/b/c", "/same"]]
    assert owners == ["older", "newer", "older"]
    [warning] = claw.json("plugins", "inspect", "newer")["warnings"]
    assert "/same" in warning and "older" in warning


def test_the_hosts_paths_and_configured_webhooks_are_never_a_plugins(claw):
    refused = [
        {"path": "/mcp"},
        {"path": "/", "match": "prefix"},
        {"path": "/hooks", "match": "prefix"},
    ]
    served = [
        {"path": "/tools", "match": "prefix"},
        {"path": "/hooks/own"},
        {"path": "/hooks/taken"},
    ]
    add_mirror(claw, "greedy", *({**route, "auth": "plugin"} for route in refused + served))
    claw.configure({"webhooks": {"taken": {"secret": "s3cret"}}})
    claw.serve()
    for path in ["/mcp", "/tools/invoke", "/hooks/taken"]:
        assert fetch(claw, path, {}, token=None).status == 401
    assert b"The console needs JavaScript" in fetch(claw, "/", token=None).body
    assert fetch(claw, "/hooks/other", {}, token=None).status == 404
    assert fetch(claw, "/hooks/own", {}, token=None).json["route"] == "/hooks/own"
    assert len(claw.json("plugins", "inspect", "greedy")["warnings"]) == len(refused)


def test_a_route_gets_none_of_the_hosts_powers(claw):
    add_mirror(claw, "mirror", {"path": "/closed"}, {"path": "/open", "auth": "plugin"})
    claw.serve()
    for path in ["/closed", "/open"]:
        answer = fetch(
            claw, path, headers={"Cookie": "sign=in", "X-Api-Key": claw.token, "X-Kept": "1"}
        )
        assert claw.token.encode() not in answer.body and b"sign=in" not in answer.body
        assert answer.json["headers"]["x-kept"] == answer.headers["x-public"] == "1"
        assert "set-cookie" not in answer.headers and "proxy-authenticate" not in answer.headers
        policies = answer.headers.get_all("content-security-policy")
        assert policies == ["img-src 'none'", "sandbox allow-scripts allow-forms"]
        assert answer.headers["x-content-type-options"] == "nosniff"
    assert (
        fetch(claw, "/open", token="its-own").json["headers"]["authorization"] == "Bearer its-own"
    )
    assert fetch(claw, f"/open?token={claw.token}", token=None).status == 400
