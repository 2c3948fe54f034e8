"""The official MCP conformance suite. It also fails when an expected failure passes."""

import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
NODE = HERE / "node_modules/node/bin/node"
SUITE = HERE / "node_modules/@modelcontextprotocol/conformance/dist/index.js"


@pytest.mark.skipif(not SUITE.exists(), reason="run `npm ci` in tests/mcp-conformance")
@pytest.mark.parametrize("revision", ["2025-11-25", "2026-07-28"])
def test_every_scenario_passes_but_those_listed(claw, tmp_path, revision):
    claw.env["OPENCLAW_TOKEN"] = "conformance"
    files = {name: (HERE / "fixtures" / name).read_text() for name in ["index.cjs", "schema.json"]}
    claw.add("fixture", files, entry="index.cjs")
    library = {"library.py": (HERE / "fixtures/library.py").read_text()}
    claw.add("library", library, mcp={"command": ["python3", "library.py"]})
    claw.serve()
    assert "test_simple_text" in claw.tool_names()
    command = [NODE, "--require", HERE / "fixtures/with-token.cjs", SUITE, "server"]
    command += ["--url", claw.url + "/mcp", "--requirements", revision, "--output-dir", tmp_path]
    command += ["--expected-failures", HERE / f"expected-failures-{revision}.yaml"]
    assert subprocess.run(command, env=claw.env, cwd=tmp_path).returncode == 0
