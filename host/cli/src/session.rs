//! Reaches the host of the state directory, starting one if need be.

use std::fs::File;
use std::process::{Command, Stdio};

use jsonrpsee::core::ClientError;
use jsonrpsee::core::client::Client;
use openclaw_gateway::control::{Connection, ControlClient, to_error};
use openclaw_manifest::{Context, Paths, Problem, lock};

use crate::{daemon, output};

/// A host can leave between its start and our connection only when another client comes and goes.
const ATTEMPTS: usize = 20;

/// The running host, or a new one that leaves with its last client.
pub async fn connect(paths: &Paths) -> Result<Connection, Problem> {
    if let Some(connection) = connect_if_running(paths).await? {
        return Ok(connection);
    }
    let _starting = lock_starting(paths)?;
    for _ in 0..ATTEMPTS {
        if let Some(connection) = connect_if_running(paths).await? {
            return Ok(connection);
        }
        start_host(paths)?;
    }
    Err(Problem::new("the host keeps leaving")
        .with_hint(format!("see {}", daemon::log_file(paths).display())))
}

pub async fn client(paths: &Paths) -> Result<Client, Problem> {
    Ok(connect(paths).await?.into_client())
}

pub async fn connect_if_running(paths: &Paths) -> Result<Option<Connection>, Problem> {
    let connection = Connection::open(paths).await?;
    if let Some(problem) = connection.as_ref().and_then(|connection| connection.problem.clone()) {
        output::warning(&problem.about("the host keeps its last good config"));
    }
    Ok(connection)
}

/// Has a running host take up a change to `id` that was made on disk. Says whether one is running.
pub async fn apply(paths: &Paths, id: &str) -> Result<bool, Problem> {
    let Some(connection) = Connection::open(paths).await? else { return Ok(false) };
    connection.into_client().apply(id.to_owned()).await.answer()?;
    Ok(true)
}

/// Held from finding that no host runs until the new one listens, so that only one is started.
pub fn lock_starting(paths: &Paths) -> Result<File, Problem> {
    lock(paths, "start")
}

/// Returns once the host listens. It closes its stdout then, or writes there why it cannot.
fn start_host(paths: &Paths) -> Result<(), Problem> {
    let started = std::env::current_exe().and_then(|program| {
        let mut host = Command::new(program);
        host.arg("on-demand-host").env("OPENCLAW_STATE_DIR", &paths.state);
        host.stdin(Stdio::null()).stderr(daemon::open_log(paths)?).output()
    });
    let report = started.context("cannot start the host")?.stdout;
    if report.is_empty() {
        Ok(())
    } else {
        Err(serde_json::from_slice(&report).context("the host's report")?)
    }
}

/// The host's refusal, as a problem to show.
pub trait Answer<T> {
    fn answer(self) -> Result<T, Problem>;
}

impl<T> Answer<T> for Result<T, ClientError> {
    fn answer(self) -> Result<T, Problem> {
        self.map_err(|error| to_error(error).into())
    }
}
