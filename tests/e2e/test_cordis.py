"""Plugins in a cordis.yml, on the real Cordis that an install fetches."""

import json
import subprocess
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from agent_kit import tell, use
from harness import Claw, text_of, until, write_files


def package(name, **fields):
    peers = {"cordis": "workspace:^"}
    return {
        "name": name,
        "type": "module",
        "main": "src/index.ts",
        "peerDependencies": peers,
        **fields,
    }


TIDES = {
    "cordis.yml": """
        plugins:
          - name: tool
            path: @acme/tool-tides
          - { name: gauge, path: @acme/tides-http,
              config: { address: '${GAUGE}/', note: '$${kept}' } }
          - path: ./never-read.ts
            disabled: true
          - path: ./watch.ts
        """,
    "package.json": {"version": "1.2.0", "peerDependencies": {"cordis": "workspace:^"}},
    "packages/tides/package.json": package("@acme/tides"),
    "packages/tides/src/index.ts": """
        import { Context, Service } from 'cordis'
        export interface Level { height: string }
        export abstract class Tides extends Service {
          constructor(ctx: Context) { super(ctx, 'tides') }
          abstract level(port: string): Promise<Level>
        }
        """,
    "packages/http/package.json": package("@acme/tides-http"),
    "packages/http/src/index.ts": """
        import { Schema } from 'schemastery'
        import { Tides, Level } from '@acme/tides'
        export default class extends Tides {
          static Config = Schema.object({
            address: Schema.string().required(),
            unit: Schema.union(['m', 'ft']).default('m'),
          })
          constructor(ctx, private config) { super(ctx); ctx.inject(['web'], this) }
          async level(port: string): Promise<Level> {
            const { address, unit, note } = this.config
            return { height: `${await ctx.web.fetch(address + port)} ${unit} ${note}` }
          }
        }
        """,
    "packages/tool/package.json": package("@acme/tool-tides", dependencies={"ms": "2.1.3"}),
    "packages/tool/src/index.ts": """
        import { defineTool } from '@deepseek-ai/dsh-tools'
        import ms from 'ms'
        export function apply(ctx) {
          ctx.inject(['tides'], ctx)
          ctx.tools.define('tide', defineTool({
            parameters: { type: 'object', properties: { port: { type: 'string' } } },
            async execute({ port }) {
              try { return { success: true, data: (await ctx.tides.level(port)).height } }
              catch (error) { return { success: false, error: `no tide: ${error.message}` } }
            },
          }))
          ctx.tools.define('period', { execute: ({ text }) => text ?? ms(12 * 3600e3) })
        }
        """,
    "watch.ts": """
        export function apply(ctx) {
          const heard = []
          ctx.tools.define('heard', { execute: () => heard.join(' ') })
          ctx.effect(() => () => console.log('the watch has ended'))
          if (ctx.hmr) ctx.hmr.accept()
          ctx.on('tools/pre-execute', (exec, next) => {
            if (!exec.arguments.text) return next()
            heard.push(`pre:${exec.name}:${exec.arguments.text}`)
            if (exec.arguments.text === 'forbidden') return { kind: 'deny', reason: 'not that' }
            return next()
          })
          ctx.waterfall('tools/post-execute', (execution) => {
            if (!execution.arguments.text) return execution
            heard.push(`post:${execution.name}:${typeof execution.duration}`)
            const [block] = execution.result.content
            block.text = block.text.replace('1234', '****')
            return execution
          })
          ctx.on('tools/result', (exec, result) => {
            if (exec.arguments.text) heard.push(`result:${exec.name}:${result.content[0].text}`)
          })
          ctx.on('session/created', ({ header }) => {
            heard.push(`session:${header.id}:${header.sessionId}`)
          })
          ctx.systemPrompt.section({ name: 'tides', order: 1, text: 'Mind the tide.' })
          ctx.waterfall('system-prompt/assemble', (assembly) => {
            assembly.sections.push({ priority: 1, content: 'Be brief.' })
            return assembly
          })
          ctx.waterfall('llm/stream', (options) => {
            options.messages.unshift({ role: 'system', content: 'It is spring.' })
            options.messages.at(-1).content += '!'
            return options
          })
        }
        """,
}

ECHO = """
    module.exports = (api) => api.registerTool({ name: "echo", execute: ({ text }) => text });
    """


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder, and the address that serves it."""
    folder = tmp_path_factory.mktemp("site")
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)
    )
    threading.Thread(target=server.serve_forever).start()
    yield folder, f"http://127.0.0.1:{server.server_port}"
    server.shutdown()
    server.server_close()


@pytest.fixture(scope="module")
def installed(tmp_path_factory, cache):
    claw = Claw(tmp_path_factory.mktemp("cordis"), cache)
    folder = write_files(claw.folder / "tides", TIDES)
    claw.said = claw.run("plugin", "install", folder, "--yes").stderr
    claw.add("other", {"index.cjs": ECHO}, entry="index.cjs")
    yield claw
    claw.close()


@pytest.fixture
def tides(installed, site):
    write_files(site[0], {"dover": "4.2"})
    installed.entries(tides={"env": {"GAUGE": site[1]}})
    return installed


@pytest.fixture
def host(tides):
    host = tides.serve()
    yield host
    host.terminate()
    host.wait()


def emit(claw, event, **payload):
    return claw.json("hooks", "emit", event, "--payload", json.dumps(payload))


def test_an_install_names_the_variables_that_the_file_uses(installed):
    assert "GAUGE" in installed.said
    assert "kept" not in installed.said


def test_sibling_packages_define_provide_and_use_a_service(tides, host):
    assert text_of(tides.call("tide", port="dover")) == "4.2 m ${kept}"
    assert text_of(tides.call("period")) == "12h"
    assert "status 404" in text_of(tides.call("tide", code=1, port="atlantis"))
    assert tides.plugin("tides")["version"] == "1.2.0"


def test_the_operator_configures_an_entry_and_its_schema_checks_that(tides, site):
    gauge = {"address": site[1] + "/", "unit": "ft"}
    tides.entries(tides={"config": {"gauge": gauge}})
    assert text_of(tides.call("tide", port="dover")) == "4.2 ft ${kept}"
    tides.entries(tides={"config": {"gauge": {**gauge, "unit": "cubits"}}})
    error = until(lambda: tides.plugin("tides")["error"])
    assert '"gauge" failed' in error and "cubits" in error


@pytest.mark.parametrize("tool", ["period", "echo"])
def test_tool_events_hear_its_own_tools_and_others_once(tides, host, tool):
    assert "not that" in text_of(tides.call(tool, code=1, text="forbidden"))
    assert text_of(tides.call(tool, text="pin=1234")) == "pin=****"
    until(lambda: "result:" in text_of(tides.call("heard")))
    assert text_of(tides.call("heard")).split() == [
        f"pre:{tool}:forbidden",
        f"pre:{tool}:pin=1234",
        f"post:{tool}:number",
        f"result:{tool}:pin=****",
    ]


def test_prompt_model_and_session_events_reach_their_listeners(tides, host):
    built = emit(tides, "before_prompt_build", prompt="hi")
    assert built["appendSystemContext"] == "Mind the tide.\n\nBe brief."
    history = [{"role": "user", "content": "hi"}]
    assert emit(tides, "llm_input", systemPrompt="Help.", historyMessages=history) == {
        "systemPrompt": "It is spring.\n\nHelp.",
        "historyMessages": [{"role": "user", "content": "hi!"}],
    }
    emit(tides, "session_start", sessionId="s1")
    until(lambda: text_of(tides.call("heard")) == "session:s1:s1")


def test_the_agent_sends_the_model_what_the_listeners_made_of_the_request(tides, model):
    use(tides, model, plugins={"entries": {"tides": {"env": {"GAUGE": "unused"}}}})
    host = tides.serve()
    tell(tides, "when")
    host.terminate()
    host.wait()
    assert model.system().startswith("It is spring.")
    assert model.system().endswith("Mind the tide.\n\nBe brief.")
    assert model.said() == [("user", "when!")]


def test_effects_are_undone_when_the_plugin_stops(tides, host):
    tides.call("period")
    before = tides.log("tides").count("the watch has ended")
    tides.run("plugin", "restart", "tides")
    until(lambda: tides.log("tides").count("the watch has ended") > before)


def test_faults_are_reported_with_the_entry_that_has_them(claw):
    folder = claw.folder / "faulty"
    write_files(folder, {"cordis.yml": "- {id: one, name: ./one.ts}"})
    claw.configure({"plugins": {"load": {"paths": [str(folder)]}}})
    for code, complaint in [
        ("export const inject = ['db', 'tools']; export function apply() {}", "for want of db"),
        ("export function apply(ctx) { ctx.inject(['db'], ctx) }", "pending, for want of db"),
        ("export function apply() { throw new Error('no luck') }", '"one" failed: no luck'),
        ("export const answer = 42", '"one" does not export a Cordis plugin'),
        ("\nexport function apply( {", "one.ts:2"),
    ]:
        write_files(folder, {"one.ts": code})
        assert complaint in claw.run("plugin", "restart", "faulty", code=1).stderr


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("plugins:\n  - path: ./gone.ts", 'cordis.yml:2: plugins.0.path: the file "./gone.ts"'),
        ("plugins:\n  - path: ../outside.ts", "leads outside"),
        ("plugins:\n  - path: @a/b\n    confg: {}", "cordis.yml:3: plugins.0.confg: unknown key"),
        ("- name: two words", "is not a file, a package or a git address"),
        ("plugins: []", "no plugins to run"),
    ],
)
def test_a_mistake_in_the_file_is_named(claw, text, complaint):
    folder = write_files(claw.folder / "slip", {"cordis.yml": text})
    assert complaint in claw.run("plugin", "install", folder, "--yes", code=1).stderr


def test_a_pack_holds_a_built_entry_that_git_ignores(claw):
    files = {"cordis.yml": "- name: ./lib/main.js", "lib/main.js": "", ".gitignore": "lib"}
    folder = write_files(claw.folder / "built", files)
    claw.run("plugin", "pack", folder)
    with tarfile.open(next(claw.folder.rglob("built-*gz"))) as archive:
        assert any(name.endswith("lib/main.js") for name in archive.getnames())


def test_a_git_entry_is_fetched_by_an_install_and_never_by_a_start(claw, site):
    tool = (
        "export const apply = (ctx: any) => { ctx.tools.define('far', { execute: () => 'away' }) }"
    )
    files = {"package.json": package("@acme/far", version="1.0.0"), "src/index.ts": tool}
    source = write_files(claw.folder / "source", files)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost", "-C", source]
    for step in [
        ["init"],
        ["add", "."],
        ["commit", "-m", "first"],
        ["clone", "--bare", ".", site[0] / "far.git"],
        ["-C", site[0] / "far.git", "update-server-info"],
    ]:
        subprocess.run(git + step, check=True, capture_output=True)
    manifest = {"cordis.yml": f"plugins:\n  - path: {site[1]}/far.git"}
    folder = write_files(claw.folder / "remote", manifest)

    claw.configure({"plugins": {"load": {"paths": [str(folder)]}}})
    assert "openclaw plugin install" in claw.run("plugin", "restart", "remote", code=1).stderr
    claw.configure({})
    claw.run("plugin", "install", folder, "--yes")
    (site[0] / "far.git").rename(site[0] / "gone")
    assert text_of(claw.call("far")) == "away"
