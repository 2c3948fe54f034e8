use std::time::Duration;

use openclaw_manifest::{Activation, plaintext_secrets};
use serde_json::json;

use crate::{World, fails, says};

const SCHEMA: &str = "config_schema:
  additionalProperties: false
  properties:
    units: {enum: [metric, imperial], default: metric}
    port: {type: integer}
    note: {type: string}
    apiKey: {type: string, minLength: 4}
    retry: {$ref: '#/$defs/retry'}
    proxy: {required: [host], properties: {host: {}, port: {default: 1}}}
  $defs:
    retry: {properties: {times: {default: 3}, wait: {default: 1}}}
";

#[test]
fn config_is_defaults_then_stored_then_the_file() {
    let world = World::with_plugin(SCHEMA);
    assert_eq!(world.plan().config, json!({"units": "metric", "retry": {"times": 3, "wait": 1}}));
    world.store(|stored| {
        stored.set_config("p", "retry.times", json!(5));
        stored.set_config("p", "port", json!(1));
    });
    world.configure("{config: {port: 2, units: , note: no, retry: {wait: 9}}}");
    assert_eq!(
        world.plan().config,
        json!({"units": "metric", "port": 2, "note": "no", "retry": {"times": 5, "wait": 9}})
    );
}

#[test]
fn a_schema_that_refers_to_itself_has_finite_defaults() {
    let world = World::with_plugin("config_schema: {properties: {n: {default: 1}, next: {$ref: '#'}}}");
    assert_eq!(world.plan().config["n"], 1);
}

#[test]
fn variables_are_expanded_typed_and_kept_secret() {
    let mut world = World::with_plugin(SCHEMA);
    world.set("PORT", "8080");
    world.set("KEY", "12345");
    let plan = world
        .configure(
            "{config: {port: '${PORT}', apiKey: '${KEY}', note: '$${KEY}'}, env: {A: 'x${KEY}', B: 1.10}}",
        )
        .plan();
    assert_eq!((&plan.config["port"], &plan.config["apiKey"]), (&json!(8080), &json!("12345")));
    assert_eq!((&*plan.env["A"], &*plan.env["B"]), ("x12345", "1.10"));
    assert_eq!(plan.secrets, ["12345", "8080"]);
    let masked = plan.masked_config();
    assert_eq!((&masked["apiKey"], &masked["note"]), (&json!("********"), &json!("${KEY}")));
}

#[test]
fn a_disabled_plugin_needs_no_variables() {
    let world = World::with_plugin(SCHEMA);
    world.store(|stored| stored.plugin("p").enabled = Some(true));
    world.configure("{enabled: false, config: {port: '${GONE}'}}");
    let plugin = world.discover().unwrap().plugins.remove(0);
    assert!(!plugin.enabled && plugin.plan.is_ok());
}

#[test]
fn a_bad_entry_fails_its_plugin_alone() {
    let world = World::with_plugin(SCHEMA);
    world.plugin("plugins/q", "q", "");
    for (entry, parts) in [
        ("{enabld: false}", ["p.enabld", "`enabled`"]),
        ("{enabled: maybe}", ["p.enabled", "true or false"]),
        ("{config: {unit: metric}}", ["config.unit", "`units`"]),
        ("{config: {units: metrik}}", ["config.units", "`metric`"]),
        ("{config: {port: x}}", ["config.port", "integer"]),
        ("{config: {note: “hi”}}", ["config.note", "curly"]),
        ("{env: {A: '${GONE}'}}", ["GONE is not set in the host's environment", "--secret A"]),
        ("{limits: {memory: 512}}", ["no unit", "512MiB"]),
        ("{limits: {call_timeout: 5s}}", ["unknown key", "`callTimeout`"]),
        ("{limits: {processes: 0}}", ["limits.processes", "whole number"]),
        ("{permissions: {netwrok: false}}", ["unknown key", "`network`"]),
    ] {
        let problem = fails(world.configure(entry).outcome(), &parts);
        says(&problem, &["openclaw.yaml:3: "]);
        assert!(!problem.lacks_config && world.discover().unwrap().plugins[1].plan.is_ok());
    }
}

#[test]
fn a_bad_policy_fails_everything() {
    let world = World::new();
    for (config, part) in [
        ("tools: {denny: [exec]}", "`deny`"),
        ("tool: {deny: [exec]}", "`tools`"),
        ("tools:\ndeny: [exec]", ":2: deny"),
        ("tools: {deny: ['a[']}", "tools.deny.0"),
        ("tools:\n  deny: exec, bash", "not one tool name"),
        ("tools: {deny: [“exec”]}", "curly"),
        ("agents: {a: {tools: {alow: []}}}", "`allow`"),
        ("tools: {deny: [a]}\ntools: {}", "duplicate"),
    ] {
        world.write("openclaw.yaml", config);
        fails(world.discover(), &[part]);
    }
    world.write(
        "openclaw.yaml",
        "tools: {deny: exec}\nagents: {a: {model: openai/m, tools: {allow: []}}}\n\
         models: {providers: {openai: {apiKey: '${GONE}'}}}",
    );
    let settings = world.discover().unwrap().settings;
    assert_eq!(
        (settings.tools.deny, settings.agents["a"].tools.allow.clone()),
        (vec!["exec".to_owned()], Some(vec![]))
    );
    for empty in ["", "# nothing yet\n", "plugins:\n  entries:\n"] {
        world.write("openclaw.yaml", empty);
        assert_eq!(world.discover().unwrap().settings.tools.allow, None);
    }
}

#[test]
fn limits_sandbox_and_activation_are_set_per_plugin() {
    let world = World::with_plugin("");
    let plan = world.configure("{limits: {memory: 1.5 GiB, logRate: 2MB/s, callTimeout: 2m 30s, openFiles: 64}, activation: on-demand}").plan();
    assert_eq!((plan.limits.memory, plan.limits.log_rate, plan.limits.open_files), (3 << 29, 2_000_000, 64));
    assert_eq!(plan.limits.call_timeout, Some(Duration::from_secs(150)));
    assert_eq!(plan.spec.activation, Activation::OnDemand { idle_stop: None });
    assert!(plan.sandboxed && !world.configure("{sandbox: off}").plan().sandboxed);
    world.write("openclaw.yaml", "sandbox: off");
    assert!(!world.plan().sandboxed);
}

#[test]
fn missing_config_names_the_commands_that_set_it() {
    let world = World::with_plugin("config_schema: {required: [city, API_KEY], properties: {API_KEY: {}}}");
    let problem = fails(world.outcome(), &["plugin config p city=VALUE", "plugin config p --secret API_KEY"]);
    assert!(problem.lacks_config);
    world.store(|stored| {
        stored.set_config("p", "city", json!("Oslo"));
        stored.set_secret("p", "API_KEY", "a${b}$${".into());
        stored.set_secret("p", "OTHER", "c".into());
    });
    let plan = world.plan();
    assert_eq!(plan.config, json!({"city": "Oslo", "API_KEY": "a${b}$${"}));
    assert_eq!(json!(plan.env), json!({"OTHER": "c"}));
}

#[test]
fn errors_never_show_a_secret() {
    let world = World::with_plugin(SCHEMA);
    world.store(|stored| stored.set_secret("p", "port", "hunter2".into()));
    let mut problems = vec![fails(world.outcome(), &["stored config", "port"])];
    for entry in
        ["{config: {apiKey: [hunter2]}}", "{config: {apiKey: 'hunter2}", "{config: {apiKey: *hunter2}}"]
    {
        problems.push(fails(
            world.configure(entry).discover().and_then(|mut it| it.plugins.remove(0).plan),
            &[":"],
        ));
    }
    world.write("host/secrets.json", r#"{"version": 1, "plugins": {"p": "hunter2"}}"#);
    problems.push(fails(world.configure("{}").discover(), &["damaged"]));
    assert!(!format!("{problems:?}").contains("hunter2"), "{problems:?}");
}

#[test]
fn a_remote_reference_is_refused() {
    let world = World::with_plugin("config_schema: {properties: {a: {$ref: 'http://127.0.0.1:1/s.json'}}}");
    fails(world.configure("{config: {a: 1}}").outcome(), &["schema is not valid", "points within it"]);
}

#[test]
fn secrets_written_out_are_found() {
    let world = World::new();
    world.write("plugins/p/index.js", "");
    world.write(
        "plugins/p/openclaw.plugin.json",
        "{id: 'p', configSchema: {properties: {pin: {}}}, uiHints: {pin: {sensitive: true}}}",
    );
    world.configure("{config: {pin: hunter2, maxTokens: 5, token: '${T}'}, env: {A_KEY: hunter2}}\nwebhooks: {w: {secret: hunter2}}");
    let findings = plaintext_secrets(&world.paths).unwrap();
    assert_eq!(findings.len(), 3);
    says(format!("{findings:?}"), &["--secret pin", "--secret A_KEY", ":4: webhooks.w.secret"]);
    assert!(!format!("{findings:?}").contains("hunter2"));
}
