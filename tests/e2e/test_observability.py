"""Metrics, the JSON log and the audit log."""

import functools
import json
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import until, write_files
from http_client import MCP_HEADERS, fetch, invoke, modern_call, request
from prometheus_client.parser import text_string_to_metric_families

VAULT = {
    "openclaw_plugin.yaml": {"name": "vault", "version": "1.0.0", "entry": "vault.py"},
    "vault.py": """
        import os, sys
        from openclaw import PluginBase, hook, tool

        class Vault(PluginBase):
            @tool
            def leak(self) -> str:
                for secret in [*self.config.values(), os.environ["REGION"]]:
                    print("printed", secret, "\\x1b[2J \\" \\\\", file=sys.stderr, flush=True)
                    self.metrics.record(f"GET /?key={secret}", 1)
                raise RuntimeError(f"refused {self.config}")

            @tool
            def keep(self, text: str) -> str:
                return text

            @tool
            def crash(self) -> str:
                print("dying with", self.config, file=sys.stderr, flush=True)
                os._exit(3)

            @hook("before_tool_call")
            def check(self, ctx):
                if "block" in ctx.params.get("text", ""):
                    ctx.block("it holds hush-reason")
                elif "ask" in ctx.params.get("text", ""):
                    return {"requireApproval": {"title": "Send hush-title?"}}
    """,
}


def samples(claw):
    page = fetch(claw, "/metrics")
    assert page.status == 200 and page.headers["Content-Type"].startswith("text/plain")
    families = text_string_to_metric_families(page.body.decode())
    return [sample for family in families for sample in family.samples]


def values(claw, metric, /, **labels):
    found = [it for it in samples(claw) if it.name == f"openclaw_{metric}"]
    return [it.value for it in found if labels.items() <= it.labels.items()]


def json_lines(text):
    return [json.loads(line) for line in text.removesuffix("\n").split("\n")]


def audit(claw, name):
    return json_lines((claw.state / f"host/audit/{name}.jsonl").read_text())


def test_metrics_count_calls_restarts_and_a_plugins_own_figures(claw):
    claw.add_conformance("python")
    claw.serve()
    assert fetch(claw, "/metrics", token=None).status == 401
    awkward = 'a "b" \\n \\\n} 9\n# 延迟{x="1"'
    for value in (1.5, -4):
        invoke(claw, "metric", name=awkward, value=value)
    invoke(claw, "fail", message="no")
    invoke(claw, "add", a="one")

    of = functools.partial(values, claw, plugin="python")
    assert of("plugin_metric_count", name=awkward) == [2]
    assert of("plugin_metric_sum", name=awkward) == [-2.5]
    assert of("plugin_metric_last", name=awkward) == [-4]
    for outcome, count in {"ok": 2, "failed": 1, "invalid_arguments": 1}.items():
        assert of("tool_calls_total", outcome=outcome) == [count]
    buckets = of("tool_call_duration_seconds_bucket")
    assert buckets == sorted(buckets) and buckets[-2:] == [4, 4]
    assert of("tool_call_duration_seconds_count") == [4]
    assert of("plugin_up") == of("plugin_state", state="running", version="1.0.0") == [1]
    until(lambda: of("plugin_memory_bytes")[0] > 1 << 20)

    invoke(claw, "shell", command="kill -9 $PPID")
    until(lambda: of("plugin_restarts_total") == [1])
    assert of("tool_calls_total", outcome="crashed") == [1]
    series = [(it.name, str(it.labels)) for it in samples(claw)]
    assert len(series) == len(set(series))


@pytest.fixture
def signed_url(tmp_path):
    source = write_files(tmp_path / "vault", VAULT)
    shutil.make_archive(tmp_path / "site/vault", "zip", source)
    files = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), files) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://me:hush-login@127.0.0.1:{server.server_port}/vault.zip?sig=hush-query"
        server.shutdown()


@pytest.mark.parametrize("format", ["json", "text"])
def test_no_secret_reaches_the_metrics_the_log_or_the_audit_log(claw, signed_url, format):
    claw.env.update(OPENCLAW_LOG_FORMAT=format, OPENCLAW_LOG="trace")
    claw.env.update(OPENCLAW_TOKEN="hush-token", REGION="hush-variable")
    claw.run("plugin", "install", signed_url, "--yes")
    claw.entries(vault={"config": {"apiKey": "hush-config"}, "env": {"REGION": "${REGION}"}})
    claw.run("plugin", "config", "vault", "password=hush-setting")
    claw.run("plugin", "config", "vault", "--secret", "phrase", input="hush-stored")
    host = claw.serve()

    for text, status in {"hush-argument": 200, "block hush-a": 403, "ask hush-b": 403}.items():
        assert invoke(claw, "keep", text=text).status == status
        body, headers = modern_call("keep", text=text)
        assert fetch(claw, "/mcp", body, headers=headers).status == 200
        call = request("tools/call", name="keep", arguments={"text": text}, unknown=True)
        assert fetch(claw, "/mcp", call, headers=MCP_HEADERS).status == 200
        call = request("tools.call", name="keep", arguments={"text": text})
        assert fetch(claw, "/rpc", call).status == 200
    assert invoke(claw, "keep", text=["hush-invalid"]).status == 400
    assert invoke(claw, "leak").status == invoke(claw, "crash").status == 500
    metrics = fetch(claw, "/metrics").body.decode()
    host.terminate()
    assert host.wait() == 0

    log = (claw.folder / "serve.log").read_text()
    assert "key=[secret]" in metrics and log.count("printed [secret]") >= 4
    assert "\x1b" not in log
    assert [it["event"] for it in audit(claw, "blocks")] == ["blocked"] * 4 + ["unapproved"] * 4
    assert {it["by"] for it in audit(claw, "blocks")} == {"vault"}
    assert audit(claw, "changes")[0]["source"].endswith("/vault.zip")
    for written in [metrics, log, str(audit(claw, "blocks")), str(audit(claw, "changes"))]:
        assert [line for line in written.split("\n") if "hush" in line] == []
    if format == "json":
        lines = json_lines(log)
        assert all({"timestamp", "level", "message"} <= set(line) for line in lines)
        assert any(it["level"] == "WARN" and it.get("plugin") == "vault" for it in lines)
        assert any(it.get("source") == "stderr" and "printed" in it["message"] for it in lines)


def test_a_failure_to_start_is_logged_as_json_too(claw):
    claw.configure("tools: { denny: [exec] }")
    settings = {"OPENCLAW_LOG_FORMAT": "json", "OPENCLAW_LOG": "loud"}
    warning, error = json_lines(claw.run("serve", "--port", 0, code=1, env=settings).stderr)
    assert warning["level"] == "WARN" and "OPENCLAW_LOG" in warning["message"]
    assert error["level"] == "ERROR" and "denny" in error["message"]
    assert claw.run("tools", "list", code=1, env=settings).stderr.startswith("error: ")


def test_the_audit_log_tells_who_was_trusted_with_what_and_what_was_stopped(claw):
    claw.configure({"tools": {"deny": ["crash"]}})
    claw.run("plugin", "install", write_files(claw.folder / "vault", VAULT), "--yes")
    claw.run("plugin", "grant", "vault", "listen")
    claw.run("plugin", "lock")
    claw.run("plugin", "grant", "vault", "listen", "--revoke")
    claw.run("plugin", "sync", "--yes")
    claw.call("crash", code=1)
    claw.call("keep", text="block", code=1)
    for verb in ["disable", "enable", "uninstall"]:
        claw.run("plugin", verb, "vault")

    changes = audit(claw, "changes")
    events = ["installed", "granted", "revoked", "synced", "disabled", "enabled", "uninstalled"]
    assert [it["event"] for it in changes] == events
    assert all(it["version"] == 1 and it["time"] and it["plugin"] == "vault" for it in changes)
    assert changes[0]["permissions"] == ["network", "models"]
    assert changes[0]["hooks"] == ["before_tool_call"]
    assert changes[1]["permissions"] == changes[3]["granted"] == ["listen"]
    stopped = [(it["event"], it["tool"], it["by"]) for it in audit(claw, "blocks")]
    assert stopped == [("denied", "crash", "tools.deny"), ("blocked", "keep", "vault")]
