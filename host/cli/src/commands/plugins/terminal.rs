//! The user at a terminal, as `openclaw-packages` sees them.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::time::Instant;

use async_trait::async_trait;
use openclaw_core::Fields;
use openclaw_gateway::control::ControlClient;
use openclaw_manifest::{Context, Paths, Problem};
use openclaw_packages::{Frontend, Packages, Proposal};
use openclaw_protocol::Json;
use openclaw_supervisor::LogLine;

use super::logs::Tail;
use crate::daemon;
use crate::output::{self, note, one_line};
use crate::session::{self, Answer};

pub struct Terminal<'a> {
    paths: &'a Paths,
    yes: bool,
    since: Instant,
}

impl<'a> Terminal<'a> {
    pub fn new(paths: &'a Paths) -> Self {
        Self { paths, yes: false, since: Instant::now() }
    }

    /// With `yes`, it agrees to whatever is proposed.
    pub fn agreeing(self, yes: bool) -> Self {
        Self { yes, ..self }
    }

    pub fn packages(&self) -> Packages<'_> {
        Packages { paths: self.paths, runtimes: daemon::runtimes(self.paths), frontend: self }
    }

    /// Such as `Installed 2 plugins in 1.20s`.
    pub fn done(&self, verb: &str, count: usize, noun: &str) {
        let plural = if count == 1 { "" } else { "s" };
        note(format_args!("{verb} {count} {noun}{plural} in {:.2?}", self.since.elapsed()));
    }
}

#[async_trait]
impl Frontend for Terminal<'_> {
    fn progress(&self, text: &str) {
        note(text);
    }

    fn warn(&self, problem: &Problem) {
        output::warning(problem);
    }

    async fn follow(&self, log: &Path) {
        let show = |line: &str| note(format_args!("  | {}", LogLine::parse(line).text));
        output::warning(&Tail::new(log.to_owned()).follow(show).await);
    }

    async fn emit(&self, event: &str, payload: Json) -> Result<(Fields, Option<String>), Problem> {
        let emitted = session::client(self.paths)
            .await?
            .emit(event.to_owned(), Some(payload), None, None, None)
            .await
            .answer()?;
        Ok((emitted.result, emitted.reason))
    }

    async fn consent(&self, proposal: &Proposal) -> Result<(), Problem> {
        describe(proposal);
        let id = &proposal.id;
        if self.yes {
            return Ok(());
        } else if !io::stdin().is_terminal() {
            return Err(Problem::new(format!("{id} needs your consent, and there is no terminal to ask on"))
                .with_hint("read the above, then run the command again with --yes"));
        }
        write!(io::stderr(), "Allow {id}? [y/N] ").context("cannot ask")?;
        let answer = tokio::task::spawn_blocking(|| io::stdin().lines().next().transpose());
        let answer = answer.await.context("cannot ask")?.context("cannot read the answer")?;
        match answer.unwrap_or_default().trim().to_lowercase().as_str() {
            "y" | "yes" => Ok(()),
            _ => Err(proposal.declined()),
        }
    }

    async fn apply(&self, id: &str) -> Result<(), Problem> {
        session::apply(self.paths, id).await.map(drop)
    }

    async fn reload(&self, id: &str) -> Result<(), Problem> {
        match session::connect_if_running(self.paths).await? {
            Some(host) => host.into_client().reload(id.to_owned()).await.answer(),
            None => Ok(()),
        }
    }
}

fn describe(proposal: &Proposal) {
    let Proposal { id, version, source, description, permissions, hooks, .. } = proposal;
    let from = proposal.updates.as_ref().map(|old| format!("{old} -> ")).unwrap_or_default();
    note(one_line(&format!("{id} {from}{version}, from {source}")));
    if !description.is_empty() {
        note(format_args!("  \"{}\"", description.chars().take(200).collect::<String>()));
    }
    let also = if proposal.updates.is_some() { " also" } else { "" };
    if !permissions.is_empty() {
        note(format_args!("  It may{also}:"));
        permissions.lines().iter().for_each(|line| note(format_args!("    - {line}")));
    } else if proposal.updates.is_none() && hooks.is_empty() {
        note("  It asks for no permissions.");
    }
    if !hooks.is_empty() {
        note(format_args!("  It{also} hooks these events; a hook sees and can change other plugins' calls:"));
        hooks.iter().for_each(|event| note(format_args!("    - {}", one_line(event))));
    }
    proposal.cautions.iter().for_each(|caution| note(format_args!("  {}", one_line(caution))));
}
