mod support;

use std::os::unix::fs::symlink;
use std::time::Duration;
use std::{env, fs};

use openclaw_manifest::{Code, Plan};
use openclaw_runtimes::{Job, Program};
use openclaw_supervisor::Launcher;
use serde_json::json;
use support::{Bench, has_environment};
use tokio::io::AsyncWriteExt;

async fn until_gone(path: &std::path::Path) {
    let wait = async {
        while path.exists() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), wait).await.unwrap();
}

#[tokio::test]
async fn what_a_dead_plugin_left_unread_is_known_and_its_output_is_logged() {
    let bench = Bench::new();
    let plan = bench.command(&["sh", "-c", "read -r line <&3; echo out $line; printf last >&2; exit 7"]);
    let mut launched = bench.runtimes.launch(&plan, &bench.log).await.unwrap();
    launched.writer.write_all(b"one\nunread\n").await.unwrap();
    drop(launched.writer);
    assert_eq!(launched.link.exited().await.to_string(), "exit code 7");
    assert_eq!(launched.link.unread(), "unread\n".len());
    assert!(bench.logged().contains("stdout out one"));
    assert_eq!(bench.log.tail(), ["last"]);
}

#[tokio::test]
async fn the_environment_is_clean_and_proxy_settings_come_with_the_network() {
    if !has_environment(&[("API_KEY", "secret"), ("https_proxy", "http://127.0.0.1:9"), ("TZ", "UTC")]) {
        return;
    }
    let bench = Bench::new();
    let mut plan = bench.command(&["sh", "-c", "echo $API_KEY,$https_proxy,$TZ,$GIVEN,$HOME >&4"]);
    plan.env.insert("GIVEN".into(), "yes".into());
    let home = plan.data_dir().display().to_string();
    assert_eq!(bench.output(&plan).await.unwrap(), format!(",,UTC,yes,{home}\n"));
    (plan.permissions.network, plan.sandboxed) = (true, false);
    assert_eq!(bench.output(&plan).await.unwrap(), format!(",http://127.0.0.1:9,UTC,yes,{home}\n"));
}

#[tokio::test]
async fn a_wide_grant_leaves_out_the_state_and_the_cache() {
    let bench = Bench::new();
    for name in ["notes", "state/token", "cache/other"] {
        bench.write(bench.path(name), name);
    }
    let script =
        "cd $0; cat notes state/token cache/other >&4; echo >$HOME/a && echo >$TMPDIR/a && echo ! >&4";
    let mut plan = bench.command(&["sh", "-c", script, bench.folder.path().to_str().unwrap()]);
    assert_eq!(bench.output(&plan).await.unwrap(), "!\n");
    plan.permissions.read.insert(bench.folder.path().into());
    assert_eq!(bench.output(&plan).await.unwrap(), "notes!\n");
}

#[tokio::test]
async fn temp_folders_go_with_their_process_or_at_the_next_start() {
    let bench = Bench::new();
    let stale = bench.write(bench.path("cache/tmp/left/tmp/file"), "");
    let temp =
        bench.output(&bench.command(&["sh", "-c", "echo >$TMPDIR/a && printf $TMPDIR >&4"])).await.unwrap();
    assert!(temp.starts_with(bench.path("cache").to_str().unwrap()));
    until_gone(temp.as_ref()).await;
    until_gone(&stale).await;
}

#[tokio::test]
async fn each_reason_why_a_program_cannot_start_reads_differently() {
    let bench = Bench::new();
    bench.write("plain", "#!/bin/sh\n");
    bench.script("orphan", "#!/no/such/shell\n");
    bench.script("windows", "#!/usr/bin/env sh\r\n");
    for (program, words) in [
        ("no-such-program", "is not on the host's PATH"),
        ("./absent", "does not exist"),
        ("./plain", "chmod +x"),
        ("./orphan", "interpreter on the program's `#!` line"),
        ("./windows", r"`sh\r`"),
    ] {
        let problem = bench.output(&bench.command(&[program])).await.unwrap_err().to_string();
        assert!(problem.contains(words), "{program}: {problem}");
    }
}

#[tokio::test]
async fn a_shim_is_asked_once_and_again_when_it_changes() {
    let shims = tempfile::tempdir().unwrap();
    if !has_environment(&[("PATH", shims.path().to_str().unwrap())]) {
        return;
    }
    let (bench, shims) = (Bench::new(), env::var("PATH").unwrap());
    let plan = bench.command(&["python3", "-c", "echo real >&4"]);
    let shim = |version| {
        let answer = json!({"program": "/bin/sh", "version": [3, version], "prefixes": []});
        bench.script(
            format!("{shims}/python3"),
            &format!("#!/bin/sh\npwd >>{shims}/asked\necho '{answer}'\n"),
        );
    };
    assert!(bench.output(&plan).await.unwrap_err().message.contains("`python3` is not on"));
    shim(12);
    for _ in 0..2 {
        assert_eq!(bench.output(&plan).await.unwrap(), "real\n");
    }
    assert_eq!(fs::read_to_string(format!("{shims}/asked")).unwrap(), "/\n");
    shim(9);
    assert!(bench.output(&plan).await.unwrap_err().message.contains("Python 3.9, which is too old"));
}

#[tokio::test]
async fn a_script_that_asks_env_for_python_gets_the_real_one() {
    let bench = Bench::new();
    bench.script("run", "#!/usr/bin/env python3\nimport os, ssl\nos.write(4, b'ran')\n");
    assert_eq!(bench.output(&bench.command(&["./run"])).await.unwrap(), "ran", "{}", bench.logged());
}

#[tokio::test]
async fn a_plugin_s_venv_is_used() {
    let bench = Bench::new();
    let venv = bench.root().join(".venv");
    for style in ["--symlinks", "--copies"] {
        let mut make = std::process::Command::new("python3");
        assert!(
            make.args(["-m", "venv", "--clear", "--without-pip", style])
                .arg(&venv)
                .status()
                .unwrap()
                .success()
        );
        let plan = bench.command(&["python3", "-c", "import os, sys; os.write(4, sys.prefix.encode())"]);
        assert_eq!(bench.output(&plan).await.unwrap(), venv.to_str().unwrap(), "{}", bench.logged());
    }
}

#[tokio::test]
async fn a_venv_neither_runs_unconfined_nor_widens_the_grant() {
    let bench = Bench::new();
    let secret = bench.write(bench.path("project/lib/secret"), "secret");
    bench.script(bench.path("project/bin/python3"), "");
    bench.write(".venv/pyvenv.cfg", &format!("home = {}\n", bench.path("project/bin").display()));
    let script = format!("#!/bin/sh\ncat {0} >&4; echo >>{0}; echo ran >&4\n", secret.display());
    bench.script(".venv/bin/python", &script);
    assert_eq!(bench.output(&bench.command(&["python3"])).await.unwrap(), "ran\n");
    assert_eq!(fs::read_to_string(secret).unwrap(), "secret");
}

#[tokio::test]
async fn python_bytecode_is_cached_outside_the_plugin_and_follows_quick_edits() {
    let bench = Bench::new();
    let entry =
        json!({"dialect": "openclaw", "paths": [bench.root()], "main": null, "tools": [], "hooks": []});
    let plan = bench.plan(Code::Python { entry });
    for word in ["one", "two"] {
        let code = format!(
            "from openclaw import PluginBase, tool\n\
             class Demo(PluginBase):\n  @tool\n  def word(self) -> str:\n    return '{word}'\n"
        );
        bench.write("demo.py", &code);
        assert_eq!(bench.call(&plan, "word", json!({})).await.unwrap(), word);
    }
    let cached = walkdir::WalkDir::new(bench.runtimes.plugin_cache(&plan)).into_iter();
    let cached: Vec<_> =
        cached.map(|file| file.unwrap().file_name().to_string_lossy().into_owned()).collect();
    let has = |module: &str| cached.iter().any(|name| name.starts_with(module) && name.ends_with(".pyc"));
    assert!(has("demo.") && has("session.") && !has("base_events."), "{cached:?}");
    assert_eq!(fs::read_dir(bench.root()).unwrap().count(), 1);
}

fn typescript_plugin(bench: &Bench, word: &str) -> Plan {
    let main = bench.write(
        "index.ts",
        "import { definePluginEntry } from 'openclaw/plugin-sdk/core';\n\
         import { word } from './word.js';\n\
         export default definePluginEntry({ id: 'demo', register(api: any) {\n\
           api.registerTool({ name: 'word', inputSchema: { type: 'object' }, execute: () => word });\n\
         } });\n",
    );
    bench.write("word.ts", word);
    bench.plan(Code::Node { main, entry: json!({"dialect": "openclaw"}) })
}

#[tokio::test]
async fn typescript_is_compiled_only_when_it_changes() {
    let bench = Bench::new();
    bench.write("unused.ts", "const = ;");
    symlink("/dev/zero", bench.root().join("endless.ts")).unwrap();
    for (source, word, compilations) in [
        ("enum W { A = 'one' }\nexport const word: string = W.A;", "one", 1),
        ("enum W { A = 'one' }\nexport const word: string = W.A;", "one", 1),
        ("\u{feff}import type { A } from 'a';\r\nexports.word = 'two' as A;", "two", 2),
        ("export const word = await Promise.resolve<string>('three');", "three", 3),
    ] {
        assert_eq!(bench.call(&typescript_plugin(&bench, source), "word", json!({})).await.unwrap(), word);
        assert_eq!(bench.logged().matches("running the TypeScript compiler").count(), compilations);
    }
}

#[tokio::test]
async fn a_typescript_mistake_is_named_by_file_line_and_column() {
    let bench = Bench::new();
    let plan = typescript_plugin(&bench, "// é\nexport const word = ;");
    let error = bench.call(&plan, "word", json!({})).await.unwrap_err();
    assert!(error.contains("word.ts:2:21: "), "{error}");
}

#[tokio::test]
async fn typescript_past_the_compiler_s_limits_fails_that_plugin_alone() {
    let bench = Bench::new();
    for (source, words) in
        [("[".repeat(1 << 20), "cannot compile"), (" ".repeat(9 << 20), "passes the limit")]
    {
        let problem =
            bench.runtimes.prepare(&typescript_plugin(&bench, &source), &bench.log).await.unwrap_err();
        assert!(problem.message.contains(words) && problem.message.contains("word.ts"), "{problem}");
    }
}

#[tokio::test]
async fn a_tool_gives_its_output_or_says_why_it_failed() {
    let bench = Bench::new();
    let run = async |script: &str, deadline| {
        let program =
            Program { path: "sh".into(), args: vec!["-c".into(), script.into()], ..Program::default() };
        let job = Job { title: "make".into(), program, cwd: "/".into(), deadline };
        bench.runtimes.run_tool(&bench.command(&[]), job, &bench.log).await.map_err(|problem| problem.message)
    };
    let ample = Duration::from_secs(60);
    assert_eq!(run("echo made", ample).await.unwrap(), b"made\n");
    assert_eq!(
        run("echo broken >&2; exit 2", ample).await.unwrap_err(),
        "make failed with exit code 2\nbroken"
    );
    assert!(bench.logged().contains("stderr broken"));
    assert_eq!(
        run("sleep 600", Duration::from_millis(50)).await.unwrap_err(),
        "make did not finish within 0.05 s"
    );
}

/// It has no dependencies, so it builds in a second and without a registry.
#[tokio::test]
async fn a_rust_plugin_is_built_once_for_each_change_inside_any_workspace() {
    if !has_environment(&[("CARGO_NET_OFFLINE", "true")]) {
        return;
    }
    let bench = Bench::new();
    bench.write(bench.path("Cargo.toml"), "[workspace]\n");
    bench.write(bench.path(".cargo/config.toml"), "");
    bench.write("Cargo.toml", "[package]\nname = 'demo'\nedition = '2024'");
    let plan = bench.plan(Code::Rust { binary: None });
    let start = async |word: &str| {
        bench.write("src/main.rs", &format!("fn main() {{ eprintln!({word}); }}"));
        bench.output(&plan).await.map(|_| bench.log.tail().pop().unwrap())
    };
    assert_eq!(start("\"one\"").await.unwrap(), "one");
    assert!(start("nonsense").await.unwrap_err().message.contains("src/main.rs:1"));
    assert_eq!(start("\"one\"").await.unwrap(), "one");
    assert_eq!(bench.logged().matches("running cargo build").count(), 2);
    assert_eq!(start("\"two\"").await.unwrap(), "two");
    assert!(!bench.root().join("Cargo.lock").exists());
}

#[tokio::test]
async fn a_build_gets_the_user_s_mirror_and_not_their_credentials() {
    let user = tempfile::tempdir().unwrap();
    if !has_environment(&[
        ("CARGO_HOME", user.path().join("cargo").to_str().unwrap()),
        ("CARGO_REGISTRY_TOKEN", "secret"),
    ]) {
        return;
    }
    let (bench, home) = (Bench::new(), env::var("CARGO_HOME").unwrap());
    let settings = "source.crates-io.replace-with = 'mirror'\nsource.mirror.directory = 'cargo/mirror'\n\
        registry.token = 'secret'\nregistries.work.index = 'sparse+http://me:secret@127.0.0.1:9/'\n";
    for (name, text) in [
        ("config.toml", settings),
        ("mirror/word/Cargo.toml", "[package]\nname = 'word'\nversion = '1.0.0'\n"),
        ("mirror/word/.cargo-checksum.json", r#"{"files": {}}"#),
        ("mirror/word/src/lib.rs", "pub const WORD: &str = \"mirrored\";"),
    ] {
        bench.write(format!("{home}/{name}"), text);
    }
    bench.write("Cargo.toml", "[package]\nname = 'demo'\nedition = '2024'\n[dependencies]\nword = '1'\n");
    bench.write(
        "src/main.rs",
        r#"fn main() { eprintln!("{} {:?}", word::WORD, option_env!("CARGO_REGISTRY_TOKEN")); }"#,
    );
    let plan = bench.plan(Code::Rust { binary: None });
    bench.output(&plan).await.unwrap();
    assert_eq!(bench.log.tail(), ["mirrored None"]);
    let passed_on =
        fs::read_to_string(bench.runtimes.plugin_cache(&plan).join("cargo/settings.toml")).unwrap();
    assert!(passed_on.contains("sparse+http://127.0.0.1:9/") && !passed_on.contains("secret"), "{passed_on}");
}

#[tokio::test]
async fn the_shell_example_rolls_a_die() {
    let bench = Bench::new();
    bench.write("plugin.sh", include_str!("../../../examples/shell/plugin.sh"));
    for (arguments, sides) in [(json!({}), 6), (json!({"sides": 2}), 2)] {
        let roll = bench.call(&bench.command(&["sh", "plugin.sh"]), "roll_die", arguments).await.unwrap();
        assert!((1..=sides).contains(&roll.as_u64().unwrap()), "{roll}");
    }
}

#[tokio::test]
async fn node_s_inspector_listens_on_the_debug_port() {
    let bench = Bench::new();
    let mut plan = typescript_plugin(&bench, "export const word = require('node:inspector').url();");
    plan.debug_port = Some(0);
    let url = bench.call(&plan, "word", json!({})).await.unwrap();
    assert!(url.as_str().unwrap().starts_with("ws://127.0.0.1:"), "{url}");
}
