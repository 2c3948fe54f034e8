"""Installs published plugins from npm and checks them against packages.json.

`python tests/compatibility/published.py` rewrites the table in docs/compatibility.md. With
`NAME@VERSION=ID` arguments it tries those packages instead, and prints their rows.
"""

import json
import re
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))

from harness import ROOT, Claw, text_of

PACKAGES = json.loads(Path(__file__).with_name("packages.json").read_text("utf-8"))
PAGE = ROOT / "docs/compatibility.md"
COUNTED = ["tools", "hooks", "commands", "services", "routes"]
HEADINGS = ["Package", "Result", *map(str.title, COUNTED), "Calls", "Not supported", "Upstream"]


def install(claw, package):
    """What it registers. Plugins reach for outside hosts, so none ever gets the network."""
    entry = {"permissions": {"network": False}, "config": package.get("config", {})}
    claw.entries(**{package["id"]: entry})
    # A plugin whose id is not the expected one would escape that entry.
    source = f"npm:{package['package']}@{package['version']}"
    claw.run("plugin", "install", source, "--only", package["id"], "--yes")
    claw.serve()
    control = claw.control()
    control.ask("plugins.apply", id=package["id"])
    details = control.ask("plugins.inspect", id=package["id"])
    assert details["error"] is None, details["error"]
    assert not details["permissions"].get("network")
    offered = details["registrations"]
    return {
        **{kind: details[kind] for kind in ("tools", "hooks", "commands")},
        "services": offered["background"],
        "routes": [route["path"] for route in offered["routes"]],
        "channels": re.findall(r'registerChannel\("(.*?)"\)', "\n".join(offered["notes"])),
        "notes": offered["notes"],
    }


def check(claw, package, found):
    for kind in ("tools", "commands", "services", "routes", "channels"):
        assert sorted(found[kind]) == sorted(package.get(kind, [])), (kind, found[kind])
    # The list leaves out what `api.registerHook` adds.
    assert set(found["hooks"]) >= set(package.get("hooks", [])), found["hooks"]
    for call in package.get("calls", []):
        if "tool" in call:
            text = text_of(claw.call(call["tool"], **call["args"]))
        elif "command" in call:
            text = claw.run("command", call["command"], *call["args"].split()).stdout
        else:
            text = claw.run(*call["program"]).stdout
        assert text.startswith(call["textStartsWith"]), (call, text)


def lacking(notes):
    names = [note.split()[0] for note in notes if note.endswith("is not supported.")]
    members = sorted(
        {re.sub(r"^api\.|\(.*", "", name) for name in names if name.startswith("api.")}
    )
    helpers = sum(note.count(",") + 1 for note in notes if note.startswith("These SDK names"))
    words = [f"`{member}`" for member in members] + [f"SDK names: {helpers}"] * bool(helpers)
    return ", ".join(words + ["skills"] * any("has skills" in note for note in notes))


def row(package, cache, is_listed):
    name = f"`{package['package']}` {package['version']}"
    upstream = {True: "runs it", False: "does not", None: "not tried"}[
        package.get("upstreamRunsIt")
    ]
    with tempfile.TemporaryDirectory() as folder:
        claw = Claw(Path(folder), cache)
        try:
            found = install(claw, package)
            if is_listed:
                check(claw, package, found)
            else:
                print(json.dumps(found), file=sys.stderr)
        except AssertionError as failure:
            print(f"{name}: {failure}", file=sys.stderr)
            return [name, "fails", *[""] * (len(COUNTED) + 2), upstream]
        finally:
            claw.close()
    counts = [len(found[kind]) for kind in COUNTED] + [len(package.get("calls", []))]
    return [name, "passes", *map(str, counts), lacking(found["notes"]), upstream]


def main(arguments):
    pattern = re.compile(r"(?P<package>.+)@(?P<version>[^@=]+)=(?P<id>.+)")
    matches = [pattern.fullmatch(argument) for argument in arguments]
    if not all(matches):
        sys.exit(__doc__)
    packages = [match.groupdict() for match in matches] or PACKAGES
    with tempfile.TemporaryDirectory() as cache:
        rows = [row(package, cache, is_listed=not arguments) for package in packages]
    lines = [HEADINGS, ["---"] * len(HEADINGS), *rows]
    table = "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
    print(table, end="")
    if not arguments:
        page = re.sub(r"\| Package \|.*\n(\|.*\n)*", lambda _: table, PAGE.read_text("utf-8"))
        PAGE.write_text(page, "utf-8")
    return any(cells[1] == "fails" for cells in rows)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
