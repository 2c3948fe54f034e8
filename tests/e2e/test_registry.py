"""A real registry on loopback, with an admin, two authors and a user, each in a state folder."""

import json
import subprocess
import sys
import urllib.request

import pytest
from harness import Claw, text_of, write_files

PASSWORD = "correct horse"


def source(claw, version="1.0.0", name="greeter", description="Greets people"):
    code = f"from openclaw import tool\n@tool\ndef greet() -> str: return 'hello from {version}'"
    manifest = {"name": name, "version": version, "description": description, "entry": "main.py"}
    return write_files(claw.folder / "source", {"openclaw_plugin.yaml": manifest, "main.py": code})


class Users:
    def __init__(self, claw, cache):
        self.server, self.cache = claw, cache
        self.url = claw.serve_registry()
        self.admin = self.new("admin")

    def new(self, name, log_in=True):
        (self.server.folder / name).mkdir()
        claw = Claw(self.server.folder / name, self.cache)
        if log_in:
            claw.run("plugin", "registry", "login", self.url, input=f"{name}\n{PASSWORD}\n")
        else:
            claw.configure({"registry": self.url})
        return claw


@pytest.fixture
def users(claw, cache):
    return Users(claw, cache)


def found(claw, *words):
    return [f"{it['name']}@{it['version']}" for it in claw.json("plugin", "search", *words)]


def test_with_no_registry_the_errors_say_how_to_get_one(claw):
    assert "openclaw registry serve" in claw.run("plugin", "registry", "login", code=1).stderr
    assert "npm:greeter or pypi:greeter" in claw.run("plugin", "install", "greeter", code=1).stderr
    assert "nothing was uploaded" in claw.run("plugin", "publish", source(claw), "--dry-run").stderr


def test_an_authors_upload_waits_for_an_admin(users):
    author, user = users.new("author"), users.new("user", log_in=False)
    said = author.run("plugin", "publish", source(author), "--changelog", "首次发布").stderr
    assert "approve greeter@1.0.0" in said and found(user) == []
    assert "does not list" in user.run("plugin", "install", "greeter@1.0.0", "--yes", code=1).stderr
    assert "may not" in author.run("plugin", "registry", "approve", "greeter@1.0.0", code=1).stderr

    assert users.admin.json("plugin", "registry", "reviews")[0]["changelog"] == "首次发布"
    users.admin.run("plugin", "registry", "reject", "greeter@1.0.0", "--note", "say more")
    assert "say more" in author.run("plugin", "registry", "reviews").stdout
    users.admin.run("plugin", "registry", "approve", "greeter@1.0.0")
    user.run("plugin", "install", "greeter", "--yes")
    assert text_of(user.call("greet")) == "hello from 1.0.0"


def test_names_have_owners_and_versions_never_change(users):
    author, rival = users.new("author"), users.new("rival")
    author.run("plugin", "publish", source(author, name="my-greeter"))
    changed = source(author, name="my-greeter", description="Changed")
    assert "cannot be replaced" in author.run("plugin", "publish", changed, code=1).stderr
    for name in ["my-greeter", "My_Greeter"]:
        refused = rival.run("plugin", "publish", source(rival, "2.0.0", name), code=1)
        assert "belongs to author" in refused.stderr
    users.admin.run("plugin", "registry", "approve", "my-greeter@1.0.0")
    assert "may not" in rival.run("plugin", "registry", "yank", "my-greeter@1.0.0", code=1).stderr


def test_a_bare_name_means_the_highest_release_that_is_not_yanked(users):
    admin, user = users.admin, users.new("user", log_in=False)
    for version in ["1.10.0", "1.9.0", "2.0.0-rc.1", "1.11.0"]:
        admin.run("plugin", "publish", source(admin, version))
    admin.run("plugin", "registry", "yank", "greeter@1.11.0")
    assert found(user, "GREETS") == ["greeter@1.10.0"]
    user.run("plugin", "install", "greeter", "--yes")
    assert text_of(user.call("greet")) == "hello from 1.10.0"
    assert "is yanked" in admin.run("plugin", "install", "greeter@1.11.0", "--yes").stderr
    admin.run("plugin", "registry", "unyank", "greeter@1.11.0")
    user.run("plugin", "update", "greeter")
    assert text_of(user.call("greet")) == "hello from 1.11.0"


def test_search_finds_chinese_words_and_takes_none_as_a_pattern(users):
    admin = users.admin
    admin.run("plugin", "publish", source(admin, name="counter", description="统计文本的字符数"))
    admin.run("plugin", "publish", source(admin, name="a-tool", description="A better counter"))
    assert found(admin, "文本") == found(admin, "统计", "字符") == ["counter@1.0.0"]
    assert found(admin, "counter") == ["counter@1.0.0", "a-tool@1.0.0"]
    assert found(admin, "%") == found(admin, "' OR 1=1 --") == []


def test_a_download_that_does_not_match_its_hash_is_refused(users):
    users.admin.run("plugin", "publish", source(users.admin))
    (archive,) = (users.server.state / "host/registry/archives").iterdir()
    archive.write_bytes(archive.read_bytes() + b"\0")
    refused = users.admin.run("plugin", "install", "greeter", "--yes", code=1)
    assert "does not match its hash" in refused.stderr and users.admin.json("plugins", "list") == []


def test_secrets_are_stored_hashed_and_a_revoked_token_is_dead(users):
    author = users.new("author")
    (token,) = json.loads((author.state / "host/logins.json").read_text())["tokens"].values()
    stored = b"".join(
        it.read_bytes() for it in (users.server.state / "host/registry").glob("*.db*")
    )
    assert b"author" in stored and token.encode() not in stored and PASSWORD.encode() not in stored
    wrong = author.run("plugin", "registry", "login", input="author\nwrong guess\n", code=1)
    assert "not the password" in wrong.stderr
    author.run("plugin", "registry", "logout")
    stale = {"OPENCLAW_REGISTRY_TOKEN": token}
    assert (
        "does not know" in author.run("plugin", "publish", source(author), env=stale, code=1).stderr
    )


def test_a_first_account_made_through_a_proxy_is_no_admin(claw):
    url = claw.serve_registry()
    body = json.dumps({"name": "early", "password": PASSWORD, "register": True}).encode()
    headers = {"Content-Type": "application/json", "X-Forwarded-For": "192.0.2.1"}
    with urllib.request.urlopen(
        urllib.request.Request(f"{url}/v1/tokens", body, headers)
    ) as answer:
        assert json.load(answer)["account"] == {"name": "early", "admin": False}
    claw.run("registry", "admin", "early")
    assert (
        "an admin"
        in claw.run("plugin", "registry", "login", url, input=f"early\n{PASSWORD}\n").stderr
    )


def test_an_sdist_from_python_build_is_published_and_installed_by_name(users):
    project = write_files(
        users.admin.folder / "project",
        {
            "pyproject.toml": '[project]\nname = "shouter"\nversion = "0.3.0"\n',
            "MANIFEST.in": "include openclaw_plugin.yaml\n",
            "openclaw_plugin.yaml": {"name": "shouter", "version": "0.3.0"},
            "src/shouter/__init__.py": """
                from openclaw import PluginBase, tool
                class Shouter(PluginBase):
                    @tool
                    def shout(self, text: str) -> str: return text.upper()
            """,
        },
    )
    subprocess.run([sys.executable, "-m", "build", "--sdist"], cwd=project, check=True)
    users.admin.run("plugin", "publish", project / "dist/shouter-0.3.0.tar.gz")
    user = users.new("user", log_in=False)
    user.run("plugin", "install", "shouter", "--yes")
    assert text_of(user.call("shout", text="hi")) == "HI"
