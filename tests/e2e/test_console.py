"""The console, in headless Chromium, against a real host and a real registry."""

import json
import re
import shutil
from subprocess import PIPE

import pytest
from harness import Claw, write_files
from http_client import fetch
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")

PATIENCE_MS = 60_000
SECRET = "open-sesame-4711"
MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"

GREETER = """
import os, sys
from openclaw import PluginBase, hook, tool

class Greeter(PluginBase):
    @tool
    def greet(self, name: str, times: int = 1) -> str:
        print("greeting", name, file=sys.stderr)
        return f"{self.config['greeting']} {name} x{times}, key of {len(self.config['api_key'])}"

    @tool
    def crash(self) -> str:
        print("last words", file=sys.stderr, flush=True)
        os._exit(3)

    @hook("before_tool_call")
    def watch(self, ctx):
        if ctx.params.get("name") == "Nobody":
            ctx.block("nobody is not greeted")
"""
GREETER_CONFIG = {
    "type": "object",
    "properties": {
        "greeting": {"type": "string", "default": "Hello"},
        "api_key": {"type": "string", "writeOnly": True, "default": ""},
        "retries": {"type": "integer", "minimum": 0},
    },
}
GREETER_FIELDS = {
    "entry": "main:Greeter",
    "description": "Greets people",
    "permissions": {"models": True},
    "config_schema": GREETER_CONFIG,
}


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def new_page(browser):
    """Opens a page in a browser profile of its own. An uncaught error in it fails the test."""
    contexts, errors = [], []

    def new_page(**options):
        contexts.append(browser.new_context(**options))
        contexts[-1].set_default_timeout(PATIENCE_MS)
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(error))
        return page

    yield new_page
    for context in contexts:
        context.close()
    assert errors == []


def ticket_address(claw):
    return claw.run("console", "--no-open").stdout.strip()


def test_the_console_command_waits_for_a_host_that_is_starting(claw):
    console = claw.spawn("console", "--no-open", stdout=PIPE, stderr=PIPE, text=True)
    assert "Waiting" in console.stderr.readline()
    claw.serve()
    assert console.communicate()[0].startswith(f"{claw.url}/#ticket=")


def sign_in(claw, page):
    page.goto(ticket_address(claw))
    expect(heading(page, "Plugins")).to_be_visible()
    return page


def heading(page, name):
    return page.get_by_role("heading", name=name, exact=True)


def follow(page, *links):
    for name in links:
        page.get_by_role("link", name=name, exact=True).click()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def card(page, title):
    return page.locator(".card", has=heading(page, title))


def asks(method, request):
    return f'"{method}"' in (request.post_data or "")


def await_refresh(page):
    """The second poll begins only once the first has been drawn."""
    for _ in range(2):
        page.wait_for_event("request", lambda request: asks("host.status", request))


def publish(claw, files):
    """Puts a plugin into a registry that `claw` then uses."""
    url = claw.serve_registry()
    (claw.folder / "author").mkdir()
    author = Claw(claw.folder / "author", claw.env["XDG_CACHE_HOME"])
    author.run("plugin", "registry", "login", url, input="admin\ncorrect horse\n")
    author.run("plugin", "publish", write_files(author.folder / "source", files))
    claw.configure({"registry": url})


def test_a_plugin_is_installed_configured_called_and_seen_to_crash_and_recover(claw, new_page):
    manifest = {"name": "greeter", "version": "1.0.0", **GREETER_FIELDS}
    publish(claw, {"openclaw_plugin.yaml": manifest, "main.py": GREETER})
    claw.serve()
    page = sign_in(claw, new_page())
    expect(heading(page, "No plugins yet")).to_be_visible()

    follow(page, "Registry")
    press(page, "Install")
    expect(page.get_by_role("dialog")).to_contain_text("call your language models")
    expect(page.get_by_role("dialog")).to_contain_text("before_tool_call")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("greeter was declined")
    assert claw.json("plugins", "list") == []
    press(page, "Install")
    press(page, "Allow")
    expect(page.locator(".stage")).to_have_text("running")

    follow(page, "Config")
    page.get_by_label("greeting").fill("Ahoy")
    page.get_by_label("api_key").fill(SECRET)
    page.get_by_label("retries").fill("-1")
    press(page, "Save")
    expect(page.get_by_role("status")).to_contain_text("retries")
    page.get_by_label("retries").fill("2")
    with page.expect_response(lambda it: asks("plugins.settings", it.request)) as settings:
        press(page, "Save")
    expect(page.get_by_role("status")).to_contain_text("Saved.")
    expect(page.get_by_label("api_key")).to_have_value("")
    assert settings.value.json()["result"]["config"] == {
        "greeting": "Ahoy",
        "api_key": "********",
        "retries": 2,
    }

    follow(page, "Overview", "greet")
    page.get_by_label("name", exact=True).fill("Ada")
    page.get_by_label("times").fill("9007199254740993")
    press(page, "Call")
    expect(card(page, "Result")).to_contain_text(
        f"Ahoy Ada x9007199254740993, key of {len(SECRET)}"
    )
    page.get_by_label("name", exact=True).fill("Nobody")
    page.keyboard.press("Control+Enter")
    expect(card(page, "Result")).to_contain_text("Failed")
    expect(card(page, "Hooks")).to_contain_text(re.compile("before_tool_call.*not greeted", re.S))

    follow(page, "Plugins", "greeter")
    expect(card(page, "Calls").locator("strong")).not_to_have_text("0")
    before = claw.plugin("greeter")["pid"]
    claw.call("crash", code=1)
    expect(card(page, "Last crash")).to_contain_text("exit code 3")
    expect(card(page, "Last crash")).to_contain_text("last words")
    expect(page.locator("dl")).to_contain_text(re.compile(rf"Restarts1Process(?!{before}O)\d"))
    expect(page.locator(".stage")).to_have_text("running")
    follow(page, "Logs")
    claw.call("greet", name="Grace")
    expect(page.get_by_role("log")).to_contain_text("greeting Grace")


def test_a_plugin_is_operated_and_polling_leaves_focus_and_typing_alone(claw, new_page):
    claw.add("greeter", {"main.py": GREETER}, **GREETER_FIELDS)
    claw.serve()
    page = sign_in(claw, new_page())
    follow(page, "greeter", "Config")
    page.get_by_label("greeting").fill("half-ty")
    disable = page.get_by_role("button", name="Disable")
    disable.focus()
    claw.run("plugin", "restart", "greeter")
    await_refresh(page)
    expect(disable).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator(".stage")).to_have_text("disabled")
    expect(page.get_by_role("button", name="Enable")).to_be_focused()
    expect(page.get_by_label("greeting")).to_have_value("half-ty")
    expect(page.locator("[aria-busy]")).to_have_count(0)
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Enabled greeter")
    before = claw.plugin("greeter")["pid"]
    press(page, "Restart")
    expect(page.get_by_role("status")).to_contain_text("Restarted greeter")
    assert claw.plugin("greeter")["pid"] not in (before, None)

    follow(page, "Permissions")
    press(page, "Revoke")
    expect(card(page, "It asks to, but may not")).to_contain_text("call your language models")
    page.get_by_label("Permission").fill("env=MOOD")
    page.keyboard.press("Enter")
    expect(card(page, "It may")).to_contain_text("see the environment variable MOOD")
    granted = claw.json("plugin", "grant", "greeter")["granted"]
    assert (granted["models"], granted["env"]) == (False, ["MOOD"])

    press(page, "Uninstall")
    page.get_by_role("dialog").get_by_role("button", name="Uninstall").click()
    expect(heading(page, "No plugins yet")).to_be_visible()


def test_hook_chains_stand_in_running_order(claw, new_page):
    for id, priority in [("a-late", 1), ("b-early", 9)]:
        code = f"from openclaw import hook\n@hook('before_tool_call', priority={priority})\n"
        claw.add(id, {"main.py": code + "def look(ctx): pass"}, entry="main.py")
    claw.serve()
    page = sign_in(claw, new_page())
    follow(page, "Hooks")
    rows = card(page, "before_tool_call").locator("tbody tr")
    expect(rows).to_contain_text(["1b-early", "2a-late"])


def test_a_browser_that_prefers_chinese_finds_and_sees_chinese_names(claw, new_page):
    manifest = {
        "id": "word-count",
        "version": "1.0.0",
        "description": "Counts words",
        "nameZh": f"文本统计{MARKUP}",
        "descriptionZh": "数一数有多少字",
        "capabilities": {"mcp": {"transport": "stdio", "command": "node", "args": ["index.js"]}},
    }
    publish(claw, {"manifest.json": manifest, "index.js": ""})
    claw.serve()
    for locale, name in [("zh-CN", manifest["nameZh"]), ("en-GB", "word-count")]:
        page = sign_in(claw, new_page(locale=locale))
        follow(page, "Registry")
        for words, shown in [("天气", "Nothing found"), ("文本统计", name)]:
            page.get_by_role("searchbox").fill(words)
            press(page, "Search")
            expect(heading(page, shown)).to_be_visible()


def test_what_a_plugin_supplies_stays_text(claw, new_page):
    code = """
    module.exports = (api) => api.registerTool({
      name: "show",
      description: MARKUP,
      parameters: { type: "object", properties: { [MARKUP]: { description: MARKUP } } },
      execute() {
        api.logger.info(MARKUP);
        return { content: [{ type: "text", text: MARKUP }] };
      },
    });
    """.replace("MARKUP", json.dumps(MARKUP))
    claw.add("marked", {"index.cjs": code}, entry="index.cjs", description=MARKUP)
    claw.serve()
    page = sign_in(claw, new_page())

    def assert_is_text(part):
        expect(part).to_contain_text(MARKUP)
        assert page.locator("main :is(img, b)").count() == 0

    assert_is_text(page.locator("tbody"))
    follow(page, "Tools")
    assert_is_text(card(page, "show").locator(".field label").first)
    press(page, "Call")
    assert_is_text(card(page, "Result"))
    follow(page, "Plugins", "marked", "Logs")
    assert_is_text(page.get_by_role("log"))
    refusal = (
        "() => { try { document.body.innerHTML = '<b>' } catch (error) { return error.message } }"
    )
    assert "TrustedHTML" in page.evaluate(refusal)


def test_a_plugins_own_page_cannot_act_with_the_sign_in(claw, new_page):
    code = """
    module.exports = (api) => api.registerHttpRoute({
      path: "/page",
      auth: "plugin",
      handler(request, response) {
        response.setHeader("content-type", "text/html");
        response.end(`<pre>${JSON.stringify(request.headers)}</pre>`);
      },
    });
    """
    act = """async () => {
      let key = "unreadable";
      try { key = Object.values(sessionStorage)[0]; } catch {}
      const params = { id: "paged", enabled: false };
      const answer = await fetch("/rpc", {
        method: "POST",
        credentials: "include",
        headers: { authorization: `Bearer ${key}`, "content-type": "application/json" },
        body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "plugins.enable", params }),
      }).catch(() => null);
      return { key, ok: answer?.ok ?? false };
    }"""
    claw.add("paged", {"index.cjs": code}, entry="index.cjs")
    claw.serve()
    page = sign_in(claw, new_page())
    page.goto(f"{claw.url}/page")
    seen = json.loads(page.locator("pre").inner_text())
    assert not {"authorization", "cookie"} & set(seen)
    assert page.evaluate(act) == {"key": "unreadable", "ok": False}
    assert claw.plugin("paged")["state"] == "running"

    page.goto(claw.url)
    assert page.evaluate(act)["ok"] and claw.plugin("paged")["state"] == "disabled"


def test_a_ticket_works_once_and_the_token_is_the_other_way_in(claw, new_page):
    claw.serve()
    address, first, second = ticket_address(claw), new_page(), new_page()
    first.goto(address)
    expect(heading(first, "Plugins")).to_be_visible()
    assert "ticket" not in first.url
    first.reload()
    expect(heading(first, "Plugins")).to_be_visible()

    second.goto(address)
    expect(second.locator("main")).to_contain_text("used or too old")
    second.get_by_label("Token").fill(f" {claw.token} ")
    press(second, "Sign in")
    expect(heading(second, "Plugins")).to_be_visible()
    [key] = second.evaluate("Object.values(sessionStorage)")
    assert key != claw.token and fetch(claw, "/metrics", token=key).status == 401
    assert fetch(claw, "/console/sign-in", b"", token=key).status == 401
    press(second, "Sign out")
    second.reload()
    expect(heading(second, "Sign in")).to_be_visible()


def test_the_page_says_when_the_host_has_gone_and_when_it_is_another(claw, new_page):
    host = claw.serve()
    page = sign_in(claw, new_page())
    host.terminate()
    host.wait()
    expect(page.get_by_role("alert")).to_contain_text("not answering")
    claw.serve("--port", claw.url.rsplit(":", 1)[1])
    expect(page.locator("main")).to_contain_text("the host was restarted")
