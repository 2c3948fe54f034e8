//! What each bundled hook does.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use globset::{GlobBuilder, GlobSetBuilder};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use openclaw_manifest::{BundledHook, Context, Problem};
use openclaw_protocol::RpcError;
use serde::Deserialize;
use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::{Agents, Input, Role, Watcher, failed, workspace};

const USUAL_MESSAGES: u64 = 15;
const MOST_MEMORY_BYTES: u64 = 4 << 20;
/// Past this the log becomes `commands.log.1`.
const MOST_LOG_BYTES: u64 = 8 << 20;
const MOST_EXTRA_FILES: usize = 32;
const MOST_SEARCHED: usize = 20_000;

#[derive(Deserialize)]
pub(super) struct Call {
    payload: Value,
    context: Value,
}

pub(super) async fn handle(
    hook: BundledHook,
    agents: &Agents,
    config: &Value,
    call: Call,
) -> Result<Value, RpcError> {
    let paths = agents.0.host.paths();
    match hook {
        BundledHook::SessionMemory => remember(agents, config, &call.payload).await?,
        BundledHook::BootMd => boot(agents, &call.payload).await?,
        BundledHook::CommandLogger => {
            let file = paths.host().join("commands.log");
            log_command(&file, &call).context(file.display()).map_err(failed)?;
        }
        BundledHook::BootstrapExtraFiles => {
            let Ok(patterns) = Vec::<String>::deserialize(&config["paths"]) else { return Ok(Value::Null) };
            let folder = paths.workspace();
            let search = tokio::task::spawn_blocking(move || add_files(&folder, &patterns, &call.payload));
            return search.await.context("the search").flatten().map_err(failed);
        }
    }
    Ok(Value::Null)
}

async fn remember(agents: &Agents, config: &Value, ended: &Value) -> Result<(), RpcError> {
    let id = ended["sessionId"].as_str().unwrap_or_default();
    let mut said = agents.0.sessions.latest(id, MOST_MEMORY_BYTES).await?;
    said.retain(|message| message.role != Role::Tool && !message.content.is_empty());
    said.drain(..said.len().saturating_sub(config["messages"].as_u64().unwrap_or(USUAL_MESSAGES) as usize));
    if said.is_empty() {
        return Ok(());
    }
    let now = Timestamp::now().to_zoned_datetime(TimeZone::system());
    let key = ended["sessionKey"].as_str().unwrap_or(id);
    let mut text = format!("# Session {key}, ended {}\n", now.strftime("%F %R"));
    for message in said {
        text += &format!("\n**{:?}:** {}\n", message.role, message.content);
    }
    // Only an id of the host's own making has messages, so it is safe in a file's name.
    let name = format!("{}-{id:.8}.md", now.strftime("%F-%H%M"));
    let folder = agents.0.host.paths().workspace();
    let write = || {
        fs::create_dir_all(folder.join("memory"))?;
        let file = workspace::inside(&folder, Path::new("memory"))?.join(&name);
        File::create_new(file)?.write_all(text.as_bytes())
    };
    write().context(folder.join("memory").join(&name).display()).map_err(failed)
}

async fn boot(agents: &Agents, started: &Value) -> Result<(), RpcError> {
    // A host with no port was started by an MCP client, which happens whenever an editor opens.
    if started.get("port").is_some_and(Value::is_null) {
        return Ok(());
    }
    let file = workspace::read(&agents.0.host.paths().workspace(), Path::new("BOOT.md"));
    let Some(file) = file.filter(|file| !file.content.trim().is_empty()) else { return Ok(()) };
    let input = Input {
        session: Some("boot".to_owned()),
        new_session: true,
        channel: "boot".to_owned(),
        ..Input::new(file.content)
    };
    agents.run(input, Watcher::default()).await.map(drop)
}

/// The arguments are left out, since people pass secrets to commands.
fn log_command(file: &Path, Call { payload, context }: &Call) -> io::Result<()> {
    if file.metadata().is_ok_and(|log| log.len() > MOST_LOG_BYTES) {
        fs::rename(file, file.with_extension("log.1"))?;
    }
    let line = json!({
        "timestamp": Timestamp::now(),
        "action": payload["command"],
        "success": payload["success"],
        "sessionKey": context["sessionKey"],
        "senderId": payload["senderId"],
        "source": payload["commandSource"],
    });
    File::options().create(true).append(true).open(file)?.write_all(format!("{line}\n").as_bytes())
}

fn add_files(folder: &Path, patterns: &[String], payload: &Value) -> Result<Value, Problem> {
    let mut globs = GlobSetBuilder::new();
    for pattern in patterns {
        let glob = GlobBuilder::new(pattern.trim_start_matches("./")).literal_separator(true).build();
        globs.add(glob.context("paths")?);
    }
    let globs = globs.build().context("paths")?;
    let mut files = payload["bootstrapFiles"].as_array().cloned().unwrap_or_default();
    let walk = WalkDir::new(folder).sort_by_file_name().into_iter();
    let walk = walk.filter_entry(|entry| entry.file_name() != ".git" && entry.file_name() != "node_modules");
    let extra: Vec<_> = (walk.take(MOST_SEARCHED).flatten())
        .filter(|entry| !entry.file_type().is_dir())
        .filter_map(|entry| Some(entry.path().strip_prefix(folder).ok()?.to_owned()))
        .filter(|name| {
            globs.is_match(name) && !files.iter().any(|file| file["name"].as_str() == name.to_str())
        })
        .filter_map(|name| workspace::read(folder, &name))
        .take(MOST_EXTRA_FILES)
        .collect();
    files.extend(extra.iter().map(|file| json!(file)));
    Ok(json!({"bootstrapFiles": files}))
}
