use std::time::Duration;

use openclaw_manifest::{Activation, Code, Permissions, PluginSpec, Problem, find_plugins};
use serde_json::json;

use crate::{World, fails};

const YAML: &str = "openclaw_plugin.yaml";
const JSON: &str = "openclaw.plugin.json";

fn read(file: &str, manifest: impl AsRef<[u8]>, others: &[&str]) -> Result<PluginSpec, Problem> {
    let world = World::new();
    for other in others {
        let (name, content) = other.split_once('=').unwrap_or((other, ""));
        world.write(name, content);
    }
    world.write(file, manifest);
    PluginSpec::read(&world.paths.state)
}

fn yaml(more: &str) -> Result<PluginSpec, Problem> {
    read(YAML, format!("name: p\ncommand: sh\n{more}"), &[])
}

fn runs(spec: Result<PluginSpec, Problem>) -> String {
    let spec = spec.unwrap();
    match spec.code {
        Code::Python { entry } => format!("python {}", entry["main"].as_str().unwrap_or("-")),
        Code::Node { main, .. } => format!("node {}", main.strip_prefix(spec.root).unwrap().display()),
        Code::Rust { binary } => format!("rust {}", binary.as_deref().unwrap_or("-")),
        Code::Bundled(hook) => format!("{hook:?}"),
        Code::Command(words) => words.join("|"),
        Code::Mcp(server) => format!("mcp {:?}", server.transport),
    }
}

#[test]
fn a_python_manifest_gives_the_sdk_its_handlers() {
    let manifest = "name: notes\nprovides:\n  tools: [{name: add, handler: 'n.t:Add'}]\n  hooks:\n    - {event: e, handler: 'n:h', priority: 5}";
    let spec = read(YAML, manifest, &["src/n/__init__.py"]).unwrap();
    let entry = json!({"dialect": "openclaw", "paths": [spec.root.join("src"), spec.root], "main": null,
        "tools": [{"name": "add", "handler": "n.t:Add"}], "hooks": [{"event": "e", "handler": "n:h", "priority": 5}]});
    assert_eq!(spec.code, Code::Python { entry });
    assert_eq!((spec.declared.tools[0].name.as_str(), spec.declared.hooks[0].priority), ("add", 5.0));
    assert_eq!(spec.permissions, Permissions::defaults());
}

#[test]
fn the_language_comes_from_the_command_the_entry_or_the_folder() {
    for (more, files, expected) in [
        ("command: ./run.sh 'a b'", &["run.sh", "Cargo.toml"][..], "./run.sh|a b"),
        ("command: [sleep, 1.10]", &[], "sleep|1.10"),
        ("entry: ./app/main.py", &["app/main.py", "package.json"], "python app/main.py"),
        ("entry: a.b:C", &["src/a/b.py"], "python a.b:C"),
        ("entry: src\\a.ts", &["src/a.ts", "x.py"], "node src/a.ts"),
        ("entry: my-bin", &["Cargo.toml", "package.json"], "rust my-bin"),
        ("", &["Cargo.toml", "tests/e2e.py"], "rust -"),
        ("", &["src/a/b.py"], "python -"),
        ("", &[r#"package.json={"main": "m.js"}"#, "m.js"], "node m.js"),
    ] {
        assert_eq!(runs(read(YAML, format!("name: p\n{more}"), files)), expected);
    }
    fails(read(YAML, "name: p", &["Cargo.toml", "package.json"]), &["Rust or Node", "`entry`"]);
    fails(read(YAML, "name: p\nentry: run.sh", &["run.sh"]), &[":2: entry", "`command`"]);
    fails(read(YAML, "name: p\nentry: gone:C", &[]), &["\"gone\" is in neither"]);
    fails(read(YAML, "name: p\ncommand: a | b", &[]), &["not run by a shell"]);
}

#[test]
fn compiled_code_is_found_whichever_cp_copied_it() {
    let manifest = r#"{"name": "p", "entry": "dist/index.js"}"#;
    assert_eq!(runs(read(JSON, manifest, &["dist/index.js"])), "node dist/index.js");
    assert_eq!(runs(read(JSON, manifest, &["index.js"])), "node index.js");
    fails(read(JSON, manifest, &["tsconfig.json", "index.js"]), &["dist/index.js", "missing", "npx tsc"]);
}

#[test]
fn an_upstream_package_chooses_its_entry() {
    let manifest =
        "{id: 'p', name: 'Nice Name', activation: {onStartup: true}, contracts: {tools: ['t']}, /* c */ }";
    let package =
        r#"package.json={"version": "2.0.0", "main": "no.js", "openclaw": {"extensions": ["./src/i.ts"]}}"#;
    assert_eq!(runs(read(JSON, manifest, &[package, "src/i.ts"])), "node src/i.ts");
    let spec = read(JSON, manifest, &[package, "src/i.ts", "src/i.js", "dist/i.js"]).unwrap();
    assert_eq!((&*spec.id, &*spec.version, &*spec.declared.tools[0].name), ("p", "2.0.0", "t"));
    assert_eq!(runs(Ok(spec)), "node dist/i.js");
    let built = r#"package.json={"openclaw": {"extensions": ["i.ts"], "runtimeExtensions": ["out.js"]}}"#;
    fails(read(JSON, manifest, &[built, "i.ts"]), &["runtimeExtensions", "missing"]);
}

#[test]
fn an_entry_cannot_leave_the_folder() {
    let world = World::new();
    let outside = world.write("outside.js", "");
    world.write("p/keep", "");
    std::os::unix::fs::symlink(&outside, world.paths.state.join("p/link.js")).unwrap();
    std::os::unix::fs::symlink(&world.paths.state, world.paths.state.join("p/up.js")).unwrap();
    for entry in ["../outside.js", "..", "link.js", "./link.js", "up.js/", outside.to_str().unwrap()] {
        world.write(&format!("p/{JSON}"), json!({"name": "p", "entry": entry}).to_string());
        fails(PluginSpec::read(&world.paths.state.join("p")), &["outside the plugin's folder"]);
    }
    world.write("p/package.json", r#"{"scripts": {"build": "tsc"}}"#);
    world.write(&format!("p/{JSON}"), json!({"name": "p", "entry": "link.js/"}).to_string());
    fails(PluginSpec::read(&world.paths.state.join("p")), &["is missing"]);
}

#[test]
fn unsafe_ids_and_versions_are_refused() {
    for name in ["..", "-rf", "a/b", "installed.json", "a\u{1b}b", "a b", "$(x)", &"a".repeat(65)] {
        fails(read(JSON, json!({"name": name}).to_string(), &["index.js"]), &["cannot be a plugin's id"]);
    }
    for version in ["../1", "-1", "1/2", "openclaw.plugin.json"] {
        fails(yaml(&format!("version: '{version}'")), &[":3: version", "cannot be a version"]);
    }
}

#[test]
fn compatibility_takes_python_and_npm_ranges() {
    let needing = |range| yaml(&format!("compatibility:\n  openclaw_version: {range}"));
    for range in
        ["'>=1.0.0,<2.0.0'", "~=1.0", "^1.0.0", "'>= 0.9 <2'", "1.x", "'*'", "1.0", "0.1 || ^1", "0.5 - 1.2"]
    {
        assert!(needing(range).is_ok(), "{range}");
    }
    fails(needing("'>=2.1'"), &[">=2.1", "1.0.0"]);
    fails(needing("^0.9"), &["^0.9", "1.0.0"]);
    fails(needing("soon"), &["not a range"]);
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    let clean = "name: p\nversion: 1.10\ndescription: 笔记\ncommand: sh\nprovides:\nconfig_schema:\n";
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in
        [clean.into(), format!("\u{feff}{clean}").into_bytes(), clean.replace('\n', "\r\n").into(), utf16]
    {
        let spec = read(YAML, bytes, &[]).unwrap();
        assert_eq!((&*spec.version, &*spec.description), ("1.10", "笔记"));
    }
    assert_eq!(yaml("version: 1.0").unwrap().version, "1.0");
}

#[test]
fn slips_are_named() {
    fails(read(YAML, "```yaml\nname: p\n```", &[]), &["remove the ```"]);
    fails(read(YAML, "", &[]), &["name: is missing"]);
    fails(read(YAML, b"name: caf\xe9", &[]), &["UTF-8"]);
    fails(read(YAML, vec![b'#'; 2 << 20], &[]), &["1 MiB"]);
    fails(read(JSON, "{\n“name”: “p”}", &[]), &[":2", "curly"]);
    fails(read(JSON, "{name: 'p', version: 1.10}", &[]), &["version", "quotes"]);
    fails(yaml("provides:\n\ttools: []"), &["tabs"]);
    fails(yaml("version: “1.0”"), &[":3", "curly"]);
    fails(yaml("permisions: {}"), &[":3", "`permissions`"]);
    fails(yaml("permissions: {read: [notes]}"), &["absolute"]);
    fails(yaml("permissions: {env: [OPENCLAW_TOKEN]}"), &["cannot be granted"]);
}

#[test]
fn permissions_and_activation_are_read() {
    assert!(yaml("permissions:").unwrap().permissions.is_empty());
    let spec = yaml("permissions: {read: ~/notes}\nactivation: {mode: on-demand, idleStop: 5m}").unwrap();
    assert_eq!(spec.permissions, crate::words("read=~/notes"));
    assert_eq!(spec.activation, Activation::OnDemand { idle_stop: Some(Duration::from_secs(300)) });
}

#[test]
fn a_repository_yields_its_own_plugins_only() {
    let world = World::new();
    let wanted = [world.plugin("a", "a", ""), world.plugin("packages/b", "b", "")];
    for other in ["a/fixtures/c", "node_modules/d", ".git/e"] {
        world.plugin(other, "x", "");
    }
    assert_eq!(find_plugins(&world.paths.state), wanted);
}
