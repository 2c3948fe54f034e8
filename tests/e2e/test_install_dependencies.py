import base64
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from authored import author, copies, ids, inside, install, node_author, say
from harness import write_files
from package_index import files_in, tarball, wheel

UV = shutil.which("uv", path=Path(sys.executable).parent) or shutil.which("uv")


def only_programs(claw, **programs):
    """Leaves these on PATH, and the shell for scripts."""
    folder = claw.folder / "bin"
    folder.mkdir()
    for name, path in {"sh": "/bin/sh", **programs}.items():
        (folder / name).symlink_to(os.path.realpath(path))
    claw.env["PATH"] = str(folder)


@pytest.fixture(params=["uv", "pip"])
def installer(request, claw):
    only_programs(claw, python3=sys.executable, **({"uv": UV} if request.param == "uv" else {}))
    return request.param


def project(name, *dependencies, more=""):
    fields = f"name = '{name}'\nversion = '1'\ndependencies = {list(dependencies)}"
    return f"[project]\n{fields}\n{more}"


def test_python_dependencies_follow_the_lock_and_leave_out_openclaw(
    claw, tmp_path, index, installer
):
    index.pypi("openclaw", "1.0.0")
    index.pypi("word", "1.0.0", requires=["openclaw"])
    index.pypi("word", "2.0.0")
    lock = "[[package]]\nname = 'word'\nversion = '1.0.0'\nsource = {registry = 'elsewhere'}"
    files = {"pyproject.toml": project("demo", "word", "openclaw>=1"), "uv.lock": lock}
    said = install(claw, write_files(author(tmp_path / "src", top="import word"), files))
    assert ("uv pip install" in said) == (installer == "uv")
    assert inside(claw, "word.VERSION") == "1.0.0"
    assert not [path for path in index.asked if "openclaw-1" in path]


def test_a_python_plugin_without_dependencies_gets_no_environment(claw, tmp_path, index):
    files = {"pyproject.toml": project("demo", "openclaw"), "requirements.txt": "\ufeff# none\r\n"}
    install(claw, write_files(author(tmp_path / "src"), files))
    assert not list(claw.state.rglob("pyvenv.cfg")) and index.asked == []


def test_a_build_back_end_gets_no_index_login(claw, tmp_path, index, installer):
    index.logins["/simple/private"] = "Basic " + base64.b64encode(b"me:hunter2").decode()
    index.pypi("private", "1.0.0")
    settings = f"[global]\nindex-url = {index.url.replace('//', '//me:hunter2@')}/simple/"
    claw.env["PIP_CONFIG_FILE"] = str(write_files(tmp_path, {"pip.conf": settings}) / "pip.conf")
    del claw.env["PIP_INDEX_URL"]
    source = write_files(author(tmp_path / "src"), {"requirements.txt": "private==1.0.0\r\n"})
    install(claw, source)
    assert inside(claw, "__import__('private').VERSION") == "1.0.0"

    name = "built-1.0-py3-none-any.whl"
    back_end = f"""
        import os, shutil
        def build_wheel(folder, *args, **options):
            assert "hunter2" not in str(os.environ)
            shutil.copy("{name}", folder)
            return "{name}"
    """
    files = {
        "pyproject.toml": "[build-system]\nrequires=[]\nbuild-backend='b'\nbackend-path=['.']",
        "b.py": back_end,
        name: wheel("built", "1.0", {"built.py": "VERSION = 'built'"}),
    }
    index.pypi_file("built", "built-1.0.tar.gz", tarball(files, "built-1.0/"))
    install(claw, write_files(source, {"requirements.txt": "built"}))
    assert inside(claw, "__import__('built').VERSION") == "built"


def test_npm_scripts_run_in_the_sandbox_without_the_login(claw, tmp_path, index):
    index.logins["/npm"] = "Bearer hunter2"
    settings = write_files(tmp_path, {"npmrc": f"{index.url[5:]}/npm/:_authToken=${{MY_TOKEN}}"})
    claw.env.update(npm_config_userconfig=str(settings / "npmrc"), MY_TOKEN="hunter2")
    script = f"""
        const fs = require("fs");
        let seen = JSON.stringify(process.env).includes("hunter2") ? "token" : "no token";
        try {{ fs.readFileSync("{settings}/npmrc") }} catch (error) {{ seen += " " + error.code }}
        fs.writeFileSync("index.js", `module.exports = "${{seen}}"`);
    """
    index.npm("native", "1.0.0", {"make.js": script}, scripts={"install": "node make.js"})
    source = node_author(tmp_path / "src", says="require('native')", dependencies={"native": "1"})
    install(claw, source)
    assert say(claw) == "no token EACCES"


def test_npm_scripts_get_no_network_where_the_operator_denies_it(claw, tmp_path, index):
    script = f"""
        const save = (it) => require("fs").writeFileSync("index.js", `exports.seen = "${{it}}"`);
        fetch("{index.url}").then(() => save("online"), () => save("offline"));
    """
    index.npm("native", "1.0.0", {"make.js": script}, scripts={"install": "node make.js"})
    wanted = {"native": "1"}
    source = node_author(tmp_path / "src", says="require('native').seen", dependencies=wanted)
    write_files(source, {"openclaw.plugin.json": {"id": "demo"}})
    claw.entries(demo={"permissions": {"network": False}})
    install(claw, source)
    assert say(claw) == "offline"


def test_a_package_in_upstreams_form_runs_no_install_scripts(claw, tmp_path, index):
    index.npm("native", "1.0.0", scripts={"install": "exit 1"})
    source = node_author(tmp_path / "src", dependencies={"native": "1"}, openclaw={})
    assert "npm rebuild" not in install(claw, source)
    assert list(claw.state.rglob("node_modules/native"))


@pytest.mark.parametrize("lock", ["package-lock.json", "npm-shrinkwrap.json"])
def test_node_dependencies_follow_the_lock_and_leave_out_openclaw(claw, tmp_path, index, lock):
    index.npm("openclaw", "1.0.0")
    index.npm("word", "1.0.0", peerDependencies={"openclaw": "*"}, dependencies={"inner": "1"})
    index.npm("inner", "1.0.0", dependencies={"openclaw": "1"})
    wanted = {"word": "*", "openclaw": "*"}
    source = node_author(tmp_path / "src", says="require('word')", dependencies=wanted)
    command = ["npm", "install", "--package-lock-only", "--no-audit", "--cache", tmp_path / "npm"]
    subprocess.run([*command, "--no-update-notifier"], cwd=source, env=claw.env, check=True)
    (source / "package-lock.json").rename(source / lock)
    index.npm("word", "2.0.0")
    index.asked.clear()
    install(claw, source)
    assert say(claw) == "1.0.0" and not [path for path in index.asked if "openclaw" in path]


def test_a_failed_dependency_step_shows_why_and_leaves_the_old_version(claw, tmp_path, index):
    broken = {"dependencies": {"no-such-package": "1"}}
    said = install(claw, node_author(tmp_path / "src", **broken), code=1)
    assert "E404" in said and "no-such-package" in said and ids(claw) == [] == copies(claw)
    install(claw, node_author(tmp_path / "src"))
    install(claw, node_author(tmp_path / "src", says="'two'", **broken), code=1)
    assert say(claw) == "one"
    claw.run("plugin", "uninstall", "demo")
    assert ids(claw) == [] == copies(claw)


def test_a_missing_tool_is_named(claw, tmp_path):
    only_programs(claw, node=shutil.which("node"))
    source = node_author(tmp_path / "js", dependencies={"word": "1"})
    assert "`npm` is not on" in install(claw, source, code=1)
    assert "`python3` is not on" in install(claw, author(tmp_path / "py"), code=1)
    assert "cannot run `git`" in install(claw, f"git+file://{tmp_path}", code=1)
    assert ids(claw) == []


def test_a_slow_index_shows_progress_and_meets_the_deadline(claw, tmp_path, index):
    index.stalls = True
    source = node_author(tmp_path / "src", dependencies={"word": "1"})
    waiting = claw.spawn("plugin", "install", source, "--yes", stderr=subprocess.PIPE)
    assert any(b"still running npm install" in line for line in waiting.stderr)
    waiting.kill()
    for slow in [source, f"{index.url}/a.tgz"]:
        assert "did not finish within 1 s" in install(claw, slow, "--timeout", "1s", code=1)


def test_a_linked_plugin_gets_what_it_lacks_and_its_files_stay(claw, tmp_path, index):
    index.npm("word", "1.0.0")
    index.pypi("word", "1.0.0")
    js = node_author(tmp_path / "js", "js", "require('word')", dependencies={"word": "1"})
    before = files_in(js)
    install(claw, js, "--link")
    assert {k: v for k, v in files_in(js).items() if not k.startswith("node_modules")} == before
    write_files(js, {"node_modules/word/index.js": "module.exports = 'mine'"})
    install(claw, js, "--link")
    py = write_files(author(tmp_path / "py", top="import word"), {"requirements.txt": "word"})
    install(claw, py, "--link")
    assert (say(claw, "js"), inside(claw, "word.VERSION")) == ("mine", "1.0.0")


def test_a_copied_plugin_that_lacks_dependencies_says_how_to_get_them(claw):
    author(claw.state / "plugins/demo", top="import word")
    node_author(claw.state / "plugins/js", "js", "require('word')")
    assert "openclaw plugin install" in str(claw.plugin("demo")["error"])
    assert "npm install" in str(claw.plugin("js")["error"])


def test_an_unbuilt_typescript_project_is_built_against_the_hosts_types(claw, tmp_path):
    code = """
        import { definePluginEntry } from "openclaw/plugin-sdk/core";
        export default definePluginEntry({ name: "demo", register(api) {
          const inputSchema = { type: "object" } as const;
          api.registerTool({ name: "demo_say", description: "", inputSchema, execute: () => WORD });
        } });
    """
    options = {"module": "nodenext", "outDir": "dist", "rootDir": "src", "skipLibCheck": True}
    package = {
        "scripts": {"build": "tsc"},
        "devDependencies": {"typescript": "5.9.3", "openclaw": "*"},
    }
    files = {
        "openclaw.plugin.json": {"id": "demo", "entry": "dist/index.js"},
        "package.json": package,
        "tsconfig.json": {"compilerOptions": options},
        "src/index.ts": code,
    }
    assert "Cannot find name 'WORD'" in install(claw, write_files(tmp_path / "ts", files), code=1)
    install(claw, write_files(tmp_path / "ts", {"src/index.ts": code.replace("WORD", "'one'")}))
    assert say(claw) == "one" and not (tmp_path / "ts/dist").exists()


def test_a_polyglot_repository_shares_code_through_its_workspaces(claw, tmp_path, index):
    index.npm("word", "1.0.0")
    index.pypi("word", "1.0.0")
    repo = tmp_path / "repo"
    node_author(repo / "plugins/js", "js", "require('shared')", dependencies={"shared": "*"})
    author(repo / "plugins/py", top="import common")
    sources = "[tool.uv.sources]\ncommon = {workspace = true}"
    files = {
        ".env": "TOKEN=hunter2",
        "package.json": {"workspaces": ["plugins/*", "libs/*"]},
        "pyproject.toml": "[tool.uv.workspace]\nmembers = ['plugins/*', 'libs/*']",
        "libs/js/package.json": {
            "name": "shared",
            "version": "1.0.0",
            "dependencies": {"word": "1"},
        },
        "libs/js/index.js": "module.exports = 'shared ' + require('word')",
        "libs/py/pyproject.toml": project("common", "word"),
        "libs/py/src/common.py": "from word import VERSION",
        "plugins/py/pyproject.toml": project("demo", "common", more=sources),
    }
    install(claw, write_files(repo, files), "--only", "js")
    assert ids(claw) == ["js"]
    assert "js 1.0.0 is up to date" in install(claw, repo)
    shutil.rmtree(repo)
    assert (say(claw, "js"), inside(claw, "common.VERSION")) == ("shared 1.0.0", "1.0.0")
    assert not list(claw.state.rglob(".env"))


def test_a_pnpm_workspace_follows_its_lock(claw, tmp_path):
    lock = """
        lockfileVersion: '9.0'
        settings: {autoInstallPeers: true, excludeLinksFromLockfile: false}
        importers:
          .: {}
          lib:
            dependencies:
              ms: {specifier: ^2.1.0, version: 2.1.2}
          plugin:
            dependencies:
              shared: {specifier: 'workspace:*', version: 'link:../lib'}
        packages:
          ms@2.1.2:
            resolution:
              integrity: sha1-0J0fNXtEP0kzgqjrPM0YOHKuYAk=
        snapshots:
          ms@2.1.2: {}
    """
    wanted = {"shared": "workspace:*", "openclaw": "workspace:*"}
    node_author(tmp_path / "repo/plugin", says="require('shared')", dependencies=wanted)
    files = {
        "package.json": {"private": True, "packageManager": "pnpm@10.0.0"},
        "pnpm-workspace.yaml": "packages: [plugin, lib]",
        "pnpm-lock.yaml": lock,
        "lib/package.json": {
            "name": "shared",
            "version": "1.0.0",
            "dependencies": {"ms": "^2.1.0"},
        },
        "lib/index.js": "module.exports = require('ms/package.json').version",
    }
    install(claw, write_files(tmp_path / "repo", files))
    assert say(claw) == "2.1.2"


@pytest.mark.timeout(900)
def test_a_cargo_workspace_member_starts_without_cache_or_cargo(claw, tmp_path):
    main = """
        use openclaw_sdk::{Context, Plugin, Result, Tool};
        #[derive(serde::Deserialize, schemars::JsonSchema)]
        struct Nothing {}
        fn say(_: Nothing, _: Context<()>) -> Result<String> { Ok(shared::WORD.to_owned()) }
        fn main() { Plugin::new().tool(Tool::blocking("demo_say", say)).run() }
    """
    package = "[package]\nname = '{}'\nversion = '1.0.0'\nedition.workspace = true\n"
    files = {
        "Cargo.toml": """
            [workspace]
            members = ["plugin", "lib"]
            package.edition = "2024"
            [profile.release]
            opt-level = 0
        """,
        "lib/Cargo.toml": package.format("shared"),
        "lib/src/lib.rs": 'pub const WORD: &str = "one";',
        "plugin/Cargo.toml": package.format("demo")
        + "[dependencies]\nopenclaw-sdk = '0.1'\nschemars = '1'\nshared.path = '../lib'\n"
        + "serde = {version = '1', features = ['derive']}",
        "plugin/src/main.rs": main,
        "plugin/openclaw_plugin.yaml": {"name": "demo", "version": "1.0.0"},
    }
    claw.env["XDG_CACHE_HOME"] = str(tmp_path / "own-cache")
    install(claw, write_files(tmp_path / "repo", files))
    shutil.rmtree(tmp_path / "own-cache")
    only_programs(claw)
    assert say(claw) == "one"
