//! The plugin of `tests/faults/plugins/README.md`.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::os::fd::BorrowedFd;
use std::process::{self, Command};
use std::time::Duration;
use std::{hint, iter, thread};

use openclaw_sdk::{Host, Plugin, Result, Tool, Value, json};

/// The state is what the `state` tool returns.
type Context = openclaw_sdk::Context<Value>;

fn main() {
    Plugin::configured(configure)
        .on_load(async |_| reach("load"))
        .on_activate(async |_| reach("activate"))
        .on_deactivate(async |cx| {
            reach("deactivate")?;
            cx.store().set("saved", process::id()).await
        })
        .tool(Tool::new("echo", async |mut args: Value, _| Ok(args["value"].take())))
        .tool(Tool::new("state", async |_: Value, cx: Context| Ok(cx.state().clone())))
        .tool(Tool::new("sleep", sleep))
        .tool(Tool::new("block", async |args: Value, _| {
            thread::sleep(Duration::from_millis(number(&args["ms"])));
            Ok("done")
        }))
        .tool(Tool::new("misbehave", async |args: Value, _| misbehave(text(&args["how"]))))
        .tool(Tool::new("write", write))
        .tool(Tool::new("shell", async |args: Value, _| {
            Command::new("sh").args(["-c", text(&args["command"])]).stdout(descriptor(4)?).spawn()?;
            Ok("done")
        }))
        .tool(Tool::new("set", async |args: Value, cx| {
            let value = text(&args["value"]).repeat(number(&args["times"]) as usize);
            cx.store().set(text(&args["key"]), value).await.map(|()| "done")
        }))
        .tool(Tool::new("get", async |args: Value, cx| cx.store().get::<Value>(text(&args["key"])).await))
        .run()
}

fn text(value: &Value) -> &str {
    value.as_str().expect("the argument is a string")
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or(1)
}

fn descriptor(number: u64) -> Result<File> {
    // SAFETY: the tests name only descriptors that stay open.
    Ok(unsafe { BorrowedFd::borrow_raw(number as i32) }.try_clone_to_owned()?.into())
}

async fn configure(config: Value, host: Host) -> Result<Value> {
    if config.get("refuse").is_some() {
        return Err("`refuse` is set".into());
    }
    reach("configure")?;
    let saved = host.store().get::<Value>("saved").await?;
    Ok(json!({"pid": process::id(), "config": config, "saved": saved}))
}

fn reach(stage: &str) -> Result {
    match fs::read_to_string("fault")?.split_once(' ') {
        Some((at, how)) if at == stage => misbehave(how).map(drop),
        _ => Ok(()),
    }
}

fn misbehave(how: &str) -> Result<Value> {
    match how {
        "exit" => {
            eprintln!("last words");
            process::exit(7)
        }
        "segfault" => {
            eprintln!("last words");
            // SAFETY: no handler is installed; Rust's own would swallow a signal that no fault raised.
            unsafe {
                libc::signal(libc::SIGSEGV, libc::SIG_DFL);
                libc::raise(libc::SIGSEGV);
            }
        }
        "throw" => {
            tokio::spawn(async { panic!("on purpose") });
            return Ok("done".into());
        }
        "spin" => {
            // SAFETY: no handler is installed.
            unsafe { libc::signal(libc::SIGTERM, libc::SIG_IGN) };
            loop {
                hint::spin_loop();
            }
        }
        "open" => {
            let files: Vec<File> = iter::from_fn(|| descriptor(0).ok()).collect();
            return Ok(files.len().into());
        }
        "grow" | "hang" => {
            let _held = hint::black_box(vec![b'x'; if how == "grow" { 2 << 30 } else { 0 }]);
            thread::sleep(Duration::from_secs(3600));
        }
        _ => {}
    }
    Err("on purpose".into())
}

async fn sleep(args: Value, cx: Context) -> Result<&'static str> {
    struct Woke;

    impl Drop for Woke {
        fn drop(&mut self) {
            println!("woke");
        }
    }

    println!("sleeping");
    let _woke = Woke;
    for step in 0..number(&args["steps"]) {
        tokio::time::sleep(Duration::from_millis(number(&args["ms"]))).await;
        cx.progress(step as f64, None, None);
    }
    Ok("done")
}

async fn write(args: Value, _: Context) -> Result<&'static str> {
    let mut output = descriptor(number(&args["fd"]))?;
    for part in args["parts"].as_array().ok_or("`parts` is a list")? {
        let latin1 = |piece: &str| piece.chars().map(|char| char as u8).collect();
        let pieces: Vec<Vec<u8>> = text(&part[0]).split('#').map(latin1).collect();
        for count in 0..number(&part[1]) {
            let bytes = pieces.join(count.to_string().as_bytes());
            let mut rest = bytes.as_slice();
            while !rest.is_empty() {
                match output.write(rest) {
                    Err(error) if error.kind() == ErrorKind::WouldBlock => {
                        thread::sleep(Duration::from_millis(1))
                    }
                    written => rest = &rest[written?..],
                }
            }
        }
    }
    Ok("done")
}
