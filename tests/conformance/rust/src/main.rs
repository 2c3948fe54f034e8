//! The plugin of `tests/conformance/README.md`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::Duration;

use openclaw_sdk::events::{
    BeforePromptBuild, BeforeToolCall, MessageSending, MessageVerdict, PromptChanges, ToolVerdict,
};
use openclaw_sdk::{
    Error, Hook, Host, Level, NoArgs, Plugin, Request, Requirement, Response, Result, Route, Service, Tool,
    Value, json,
};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const TICK: Duration = Duration::from_millis(5);

type Context = openclaw_sdk::Context<State>;

struct State {
    config: Value,
    stages: Mutex<Vec<&'static str>>,
    ticks: AtomicU64,
}

macro_rules! arguments {
    ($($(#[$doc:meta])* $name:ident { $($field:ident: $type:ty),* })*) => {
        $($(#[$doc])* #[derive(Deserialize, JsonSchema)] struct $name { $($field: $type),* })*
    };
}

arguments! {
    /// Add two integers.
    Add { a: i64, b: i64 }
    Echo { value: Option<Value> }
    Fail { message: String }
    Sleep { ms: u64 }
    Block { path: PathBuf }
    Steps { steps: u32 }
    Log { level: String, message: String }
    Print { text: String }
    Entry { key: String, value: Value }
    Key { key: String }
    Prefix { prefix: Option<String> }
    Size { size: usize }
    Name { name: String }
    Kind { kind: String }
    Metric { name: String, value: f64 }
    Shell { command: String }
    UseService { service: String, method: String, args: Vec<Value> }
    UseTool { name: String, arguments: Value }
}

#[derive(Serialize)]
#[serde(untagged)]
enum BadResult {
    Nan { n: f64 },
    TupleKeys(BTreeMap<(u8, u8), u8>),
    Json(Value),
}

fn main() {
    Plugin::configured(configure)
        .on_activate(async |cx| {
            cx.state().stages.lock().push("activate");
            Ok(())
        })
        .on_deactivate(async |cx| cx.store().set("deactivated", true).await)
        .tool(Tool::new("echo", async |args: Echo, _| Ok(args.value)))
        .tool(Tool::new("add", async |args: Add, _| Ok(args.a + args.b)))
        .tool(Tool::new("state", state))
        .provide(probe("probe"))
        .tool(Tool::new("provide", async |args: Name, cx: Context| cx.provide(probe(&args.name))))
        .tool(Tool::new("withdraw", async |args: Name, cx: Context| cx.withdraw(&args.name)))
        .tool(Tool::new("require", require))
        .tool(Tool::new("use_service", use_service))
        .tool(Tool::new("use_tool", async |args: UseTool, cx: Context| {
            Ok(json!({"result": cx.call_tool(&args.name, args.arguments).await?}))
        }))
        .tool(Tool::new("fail", async |args: Fail, _| -> Result { Err(args.message.into()) }))
        .tool(Tool::new("panic", async |_: NoArgs, _| -> Result { panic!("on purpose") }))
        .tool(Tool::new("sleep", sleep))
        .tool(Tool::blocking("block", block))
        .tool(Tool::new("tick", tick))
        .tool(Tool::new("progress", progress))
        .tool(Tool::new("log", log))
        .tool(Tool::new("print", print))
        .tool(Tool::new("store_set", async |args: Entry, cx| cx.store().set(&args.key, args.value).await))
        .tool(Tool::blocking("store_get", |args: Key, cx| {
            Ok(json!({"value": cx.block_on(cx.store().get::<Value>(&args.key))?}))
        }))
        .tool(Tool::new("store_delete", async |args: Key, cx| {
            Ok(json!({"deleted": cx.store().delete(&args.key).await?}))
        }))
        .tool(Tool::new("store_keys", async |args: Prefix, cx| {
            Ok(json!({"keys": cx.store().keys(&args.prefix.unwrap_or_default()).await?}))
        }))
        .tool(Tool::new("store_big", async |args: Size, cx| {
            cx.store().set("big", "x".repeat(args.size)).await
        }))
        .tool(Tool::new("register", async |args: Name, cx| {
            cx.register_tool(Tool::new(args.name, async |_: NoArgs, _| Ok("late")))
        }))
        .tool(Tool::new("unregister", async |args: Name, cx| cx.unregister_tool(&args.name)))
        .tool(Tool::new("big", async |args: Size, _| Ok("x".repeat(args.size))))
        .tool(Tool::new("bad_result", bad_result))
        .tool(Tool::blocking("shell", |args: Shell, _| {
            Ok(Command::new("sh").arg("-c").arg(args.command).status()?.code())
        }))
        .tool(Tool::new("linger", linger))
        .tool(Tool::new("metric", async |args: Metric, cx| {
            cx.record_metric(args.name, args.value);
            Ok(())
        }))
        .hook(Hook::on(guard).priority(10))
        .hook(Hook::new("after_tool_call", observe).observer())
        .hook(Hook::new("agent.before_execute", count))
        .hook(Hook::new("agent.before_execute", count))
        .hook(Hook::on(moderate))
        .route(Route::new("/echo", echo_request).prefix().own_auth())
        .route(Route::new("/broken", async |_, _| Err("broken route".into())))
        .service("first", |cx| idle("first", cx))
        .service("second", |cx| idle("second", cx))
        .run()
}

async fn configure(config: Value, _: Host) -> Result<State> {
    match config["refuse"].as_str() {
        Some(reason) => Err(reason.into()),
        None => Ok(State { config, stages: Mutex::new(vec!["configure"]), ticks: AtomicU64::new(0) }),
    }
}

async fn state(_: NoArgs, cx: Context) -> Result<Value> {
    let State { config, stages, ticks } = cx.state();
    Ok(json!({
        "id": cx.plugin().id,
        "dataDir": cx.plugin().data_dir,
        "config": config,
        "stages": *stages.lock(),
        "registry": cx.registry(),
        "ticks": ticks,
    }))
}

async fn sleep(args: Sleep, _: Context) -> Result<&'static str> {
    tokio::time::sleep(Duration::from_millis(args.ms)).await;
    Ok("slept")
}

fn block(args: Block, cx: Context) -> Result<&'static str> {
    while !args.path.exists() && !cx.is_cancelled() {
        thread::sleep(TICK);
    }
    Ok("unblocked")
}

async fn tick(_: NoArgs, cx: Context) -> Result {
    loop {
        cx.state().ticks.fetch_add(1, Ordering::Relaxed);
        tokio::time::sleep(TICK).await;
    }
}

async fn progress(args: Steps, cx: Context) -> Result<&'static str> {
    for step in 1..=args.steps {
        cx.progress(step.into(), Some(args.steps.into()), Some(&format!("step {step}")));
    }
    Ok("done")
}

async fn log(args: Log, cx: Context) -> Result {
    cx.log(Level::deserialize(json!(args.level))?, args.message);
    Ok(())
}

async fn print(args: Print, _: Context) -> Result<&'static str> {
    println!("{}", args.text);
    eprintln!("{}", args.text);
    Ok("printed")
}

async fn bad_result(args: Kind, _: Context) -> Result<BadResult> {
    Ok(match args.kind.as_str() {
        "nan" => BadResult::Nan { n: f64::NAN },
        "unserialisable" => BadResult::TupleKeys([((1, 2), 3)].into()),
        "deep" => BadResult::Json((0..200).fold(Value::Null, |inner, _| vec![inner].into())),
        _ => BadResult::Json("\u{fffd}".into()),
    })
}

async fn linger(_: NoArgs, _: Context) -> Result<&'static str> {
    tokio::task::spawn_blocking(|| thread::sleep(Duration::from_secs(3600)));
    Ok("lingering")
}

async fn guard(call: BeforeToolCall, _: Context) -> Result<ToolVerdict> {
    match call.tool_name.as_str() {
        "forbidden" => Ok(ToolVerdict::Block("forbidden".into())),
        "secret" => Ok(ToolVerdict::Rewrite(json!({"token": null, "limit": 1}))),
        "broken" => Err("broken hook".into()),
        _ => Ok(ToolVerdict::Allow),
    }
}

async fn observe(event: Value, cx: Context) -> Result {
    cx.store().set("observed", &event["toolName"]).await
}

async fn count(_: BeforePromptBuild, cx: Context) -> Result<PromptChanges> {
    let count = cx.run_state::<Value>()?.and_then(|state| state["count"].as_u64()).unwrap_or(0) + 1;
    cx.set_run_state(&json!({"count": count}))?;
    let context: Value = cx.hook_context()?;
    let append_system_context = format!("run {count} of {}", context["agentId"].as_str().unwrap_or_default());
    Ok(PromptChanges { append_system_context, ..PromptChanges::default() })
}

async fn moderate(message: MessageSending, _: Context) -> Result<MessageVerdict> {
    Ok(if message.content == "forbidden" {
        MessageVerdict::Cancel(message.content)
    } else {
        MessageVerdict::Allow
    })
}

async fn echo_request(request: Request, _: Context) -> Result<Response> {
    let seen = format!("{} {} {}", request.method, request.url, request.header("x-name").unwrap_or_default());
    Ok(Response::new(request.body).status(201).header("x-seen", seen))
}

fn probe(name: &str) -> Service<State> {
    Service::new(name, "1.2.0")
        .method("add", async |(a, b): (i64, i64), _| Ok(a + b))
        .method("who", async |(): (), cx: Context| {
            cx.progress(1.0, Some(2.0), Some("half"));
            Ok(json!({"provider": cx.plugin().id, "consumer": cx.consumer(), "workspace": cx.workspace_dir()}))
        })
        .method("refuse", async |(code,): (String,), _| -> Result { Err(Error::new("refused").with_code(code)) })
        .method("tick", async |(): (), cx: Context| -> Result {
            loop {
                tokio::time::sleep(TICK).await;
                cx.state().ticks.fetch_add(1, Ordering::Relaxed);
            }
        })
}

async fn require(Name { name }: Name, cx: Context) -> Result<Value> {
    cx.require(Requirement { name: name.clone(), version: Some("^1".into()), optional: true })?;
    Ok(json!({"provider": cx.remote(&name).provider().map(|provider| provider.plugin)}))
}

async fn use_service(args: UseService, cx: Context) -> Result<Value> {
    let heard = std::sync::Arc::new(Mutex::new(Vec::new()));
    let hearing = heard.clone();
    let remote = cx.remote(&args.service).on_progress(move |report| hearing.lock().push(report.message));
    Ok(match remote.call::<Value>(&args.method, args.args).await {
        Ok(result) => json!({"result": result, "progress": *heard.lock()}),
        Err(error) => json!({"error": error.to_string(), "code": error.code()}),
    })
}

struct Farewell(&'static str, Context);

impl Drop for Farewell {
    fn drop(&mut self) {
        self.1.log(Level::Info, format!("stop {}", self.0));
    }
}

async fn idle(name: &'static str, cx: Context) -> Result {
    cx.log(Level::Info, format!("start {name}"));
    let _farewell = Farewell(name, cx);
    std::future::pending().await
}
