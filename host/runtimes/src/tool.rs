//! Runs a build tool in the sandbox.

use std::path::PathBuf;
use std::time::Duration;

use openclaw_manifest::{Context, Plan, Problem};
use openclaw_supervisor::{PluginLog, Source};
use tokio::io::AsyncReadExt;
use tokio_util::io::InspectReader;

use crate::process::Setting;
use crate::{Program, Runtimes, pipes};

const MAX_OUTPUT_BYTES: u64 = 64 << 20;
/// How much of the end of stderr goes into an error.
const REPORT_BYTES: usize = 6 << 10;

/// One run of a tool. It gets what `program` names and a temp folder, which is also its `HOME`, but
/// none of the plugin's grants, data or secrets.
#[derive(Clone, Debug)]
pub struct Job {
    /// What to call it in the log and in errors, such as `cargo build`.
    pub title: String,
    pub program: Program,
    pub cwd: PathBuf,
    pub deadline: Duration,
}

impl Runtimes {
    /// Runs `job` to its end and returns its stdout. Its stderr goes to `log` as it comes, and the
    /// end of that into the error. Once this returns or is dropped, the tool's whole tree is ended.
    pub async fn run_tool(&self, plan: &Plan, job: Job, log: &PluginLog) -> Result<Vec<u8>, Problem> {
        let Job { title, program, cwd, deadline } = job;
        log.note(format!("running {title}"));
        let (stdout, their_stdout) = pipes::from_child().context("cannot make a pipe")?;
        let (stderr, their_stderr) = pipes::from_child().context("cannot make a pipe")?;
        let setting = Setting { cwd, fds: vec![(1, their_stdout), (2, their_stderr)], ..Setting::default() };
        let process = self.spawn(plan, program, setting, log).await?;

        let (mut output, mut report) = (Vec::new(), Vec::new());
        let read_output = async { stdout.take(MAX_OUTPUT_BYTES).read_to_end(&mut output).await };
        // A log of its own, or a warning from the build would be quoted when the plugin crashes.
        let tool_log = log.for_process(plan);
        let read_report =
            tool_log.pump(Source::Stderr, InspectReader::new(stderr, |bytes| keep_end(&mut report, bytes)));
        let run = async { tokio::join!(process.exited(), read_output, read_report).0 };
        let run = async {
            tokio::select! {
                exit = run => exit,
                never = heartbeat(&title, log) => match never {},
            }
        };
        let failure = match tokio::time::timeout(deadline, run).await {
            Ok(exit) if exit.success() => return Ok(output),
            Ok(exit) => format!("{title} failed with {exit}"),
            Err(_) => {
                process.tree.kill();
                process.exited().await;
                let way_out = if deadline == self.deadline { "; --timeout allows longer" } else { "" };
                format!("{title} did not finish within {} s{way_out}", deadline.as_secs_f64())
            }
        };
        // tsc and pnpm print their errors on stdout. JSON there was meant for the caller.
        let mut printed = Vec::new();
        if !output.starts_with(b"{") {
            keep_end(&mut printed, &output);
        }
        let report = log.mask(&String::from_utf8_lossy(&[printed, report].concat()));
        let report = report.replace(|char: char| char.is_control() && char != '\n', " ");
        Err(Problem::new(format!("{failure}\n{report}").trim_end()))
    }
}

/// Tells a slow tool from a hung host.
async fn heartbeat(title: &str, log: &PluginLog) -> std::convert::Infallible {
    let (started, mut pause) = (std::time::Instant::now(), Duration::from_secs(2));
    loop {
        tokio::time::sleep(pause).await;
        log.note(format!("still running {title} ({} s)", started.elapsed().as_secs()));
        pause = (pause * 2).min(Duration::from_secs(15));
    }
}

fn keep_end(kept: &mut Vec<u8>, more: &[u8]) {
    kept.extend(more);
    kept.drain(..kept.len().saturating_sub(REPORT_BYTES));
}
