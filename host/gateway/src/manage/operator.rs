//! A client of the control API, as `openclaw-packages` sees them.

use std::path::Path;
use std::time::Duration;

use jsonrpsee::core::{RpcResult, async_trait};
use openclaw_core::{Caller, Fields, Host};
use openclaw_manifest::Problem;
use openclaw_packages::{Frontend, Proposal};
use openclaw_protocol::{Json, RawValue};
use openclaw_supervisor::PluginLog;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::installs::{Install, Question};
use super::spell_out;
use crate::control::refused;

/// A question that nobody answers counts as declined.
const PATIENCE: Duration = Duration::from_secs(300);
const BUILD_POLL: Duration = Duration::from_secs(1);
const MOST_LINES: usize = 200;

pub struct Operator {
    host: Host,
    install: Mutex<Install>,
    /// How many questions there have been, and where the answer to the last one goes.
    asking: Mutex<(u64, Option<oneshot::Sender<bool>>)>,
}

impl Operator {
    pub fn new(host: Host) -> Self {
        Self { host, install: Mutex::default(), asking: Mutex::default() }
    }

    pub fn progress_so_far(&self) -> Install {
        self.install.lock().clone()
    }

    pub fn update(&self, change: impl FnOnce(&mut Install)) {
        change(&mut self.install.lock());
    }

    pub fn outcome(&self, outcome: Result<(), Problem>) -> RpcResult<Vec<Problem>> {
        outcome.map(|()| self.progress_so_far().warnings).map_err(refused)
    }

    pub fn answer(&self, number: u64, allow: bool) -> Result<(), Problem> {
        let (asked, answer) = &mut *self.asking.lock();
        let answer = answer.take_if(|_| *asked == number).and_then(|answer| answer.send(allow).ok());
        answer.ok_or_else(|| Problem::new("that question is no longer open"))?;
        self.update(|install| install.question = None);
        Ok(())
    }
}

#[async_trait]
impl Frontend for Operator {
    fn progress(&self, text: &str) {
        self.update(|Install { progress, .. }| {
            if progress.last().is_none_or(|last| last != text) {
                progress.push(text.to_owned());
                progress.drain(..progress.len().saturating_sub(MOST_LINES));
            }
        });
    }

    fn warn(&self, problem: &Problem) {
        self.update(|install| install.warnings.push(problem.clone()));
    }

    async fn follow(&self, log: &Path) {
        loop {
            tokio::time::sleep(BUILD_POLL).await;
            PluginLog::last_lines(log, 1).into_iter().flatten().for_each(|line| self.progress(&line.text));
        }
    }

    async fn emit(&self, event: &str, payload: Json) -> Result<(Fields, Option<String>), Problem> {
        let outcome = self.host.emit(event, &payload, RawValue::NULL, &Caller::default()).await?;
        Ok((outcome.result, outcome.reason))
    }

    async fn consent(&self, proposal: &Proposal) -> Result<(), Problem> {
        let (answer, answered) = oneshot::channel();
        let number = {
            let mut asking = self.asking.lock();
            *asking = (asking.0 + 1, Some(answer));
            asking.0
        };
        let question =
            Question { number, proposal: proposal.clone(), permissions: spell_out(&proposal.permissions) };
        self.update(|install| install.question = Some(question));
        let allowed = tokio::time::timeout(PATIENCE, answered).await == Ok(Ok(true));
        self.update(|install| install.question = None);
        if allowed { Ok(()) } else { Err(proposal.declined()) }
    }

    async fn apply(&self, id: &str) -> Result<(), Problem> {
        self.host.apply(id).await
    }

    async fn reload(&self, id: &str) -> Result<(), Problem> {
        self.host.reload(id).await
    }
}
