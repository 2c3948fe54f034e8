"""The MCP project's own servers, fetched once and then run with the network denied."""

import os
import sys
from pathlib import Path

import pytest
from harness import text_of, write_files
from mcp_client import RawClient

EVERYTHING = "@modelcontextprotocol/server-everything@2026.8.31"
FILESYSTEM = "@modelcontextprotocol/server-filesystem@2026.8.31"
TIME = "mcp-server-time@2026.10.19"

GUARD = """
    module.exports = (api) => {
      api.on("before_tool_call", ({ toolName, params }) => {
        if (toolName === "get-env") return { block: true, blockReason: "not the environment" };
        if (toolName === "echo") return { params: { message: params.message.toUpperCase() } };
      });
    };
"""


def add(claw, id, *command, **options):
    """Its registries come from the real environment, with the CA that the harness leaves out."""
    env = {name: os.environ[name] for name in ["NODE_EXTRA_CA_CERTS"] if name in os.environ}
    env |= options.pop("env", {})
    claw.run("plugin", "add", id, "--yes", "--no-network", "--", *command, env=env, **options)


def cut_off(claw):
    """Any further fetch fails, and nothing cached is left."""
    (claw.folder / "empty").mkdir(exist_ok=True)
    nowhere = (claw.folder / "empty").as_uri()
    claw.env |= {
        "npm_config_offline": "true",
        "PIP_INDEX_URL": nowhere,
        "UV_DEFAULT_INDEX": nowhere,
    }
    claw.env["XDG_CACHE_HOME"] = str(claw.folder / "new-cache")


def test_server_everything_answers_with_hooks_around_its_tools(claw):
    add(claw, "everything", "npx", "-y", EVERYTHING)
    cut_off(claw)
    claw.add("guard", {"index.cjs": GUARD}, entry="index.cjs")
    client = RawClient(claw)
    assert "5" in text_of(client.call("get_sum", a=2, b=3))
    assert "QUIET" in text_of(client.call("echo", message="quiet"))
    assert "not the environment" in text_of(client.call("get_env"))
    assert "image" in [block["type"] for block in client.call("get_tiny_image")["content"]]

    uri = client.ask("resources/list")["result"]["resources"][0]["uri"]
    assert client.ask("resources/read", uri=uri)["result"]["contents"][0]["text"]
    prompt = client.ask("prompts/get", name="args-prompt", arguments={"city": "Oslo"})["result"]
    assert "Oslo" in prompt["messages"][0]["content"]["text"]


def test_server_filesystem_gives_each_client_its_own_repository(claw):
    fixed = write_files(claw.folder / "fixed", {"note.txt": "shared"})
    add(claw, "files", "npx", "-y", FILESYSTEM, ".", fixed)
    cut_off(claw)
    repositories = [write_files(claw.folder / name, {"name.txt": name}) for name in ["one", "two"]]
    clients = [RawClient(claw, args=["--workspace", "."], cwd=it) for it in repositories]
    for client, own, other in zip(clients, repositories, reversed(repositories), strict=True):
        assert text_of(client.call("read_text_file", path=f"{own}/name.txt")) == own.name
        assert text_of(client.call("read_text_file", path=f"{fixed}/note.txt")) == "shared"
        assert client.call("read_text_file", path=f"{other}/name.txt")["isError"]
        client.call("write_file", path=f"{own}/new.txt", content="written")
        assert (own / "new.txt").read_text() == "written"


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_mcp_server_time_answers(claw, installer):
    folders = claw.env["PATH"].split(os.pathsep)
    without_uv = [folder for folder in folders if not Path(folder, "uv").exists()]
    path = without_uv if installer == "pip" else [str(Path(sys.executable).parent), *folders]
    claw.env["PATH"] = os.pathsep.join(path)
    add(claw, "time", "uvx", TIME, "--local-timezone", "UTC")
    cut_off(claw)
    zones = {"source_timezone": "UTC", "target_timezone": "Asia/Tokyo"}
    assert "T21:00:00+09:00" in text_of(claw.call("convert_time", time="12:00", **zones))
