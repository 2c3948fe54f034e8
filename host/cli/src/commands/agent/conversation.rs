//! Sends a message to the host and shows its run as it goes.

use std::io::{self, IsTerminal};

use jsonrpsee::core::client::Client;
use nix::sys::stat::fstat;
use openclaw_agent::{Ending, Event, Input, Reply};
use openclaw_core::{Question, Step};
use openclaw_gateway::control::{AgentApiClient, Update};
use openclaw_manifest::{Context, Paths, Problem};
use serde_json::json;
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::output::{self, Format, one_line};
use crate::session::{self, Answer};
use crate::{Failure, Outcome};

#[derive(clap::Args)]
pub struct Options {
    /// An agent of openclaw.yaml
    #[arg(long)]
    agent: Option<String>,
    /// The conversation to go on with
    #[arg(long, value_name = "KEY")]
    pub session: Option<String>,
    /// Use this model in place of the agent's
    #[arg(long, value_name = "PROVIDER/MODEL")]
    model: Option<String>,
    /// Show each event, and what each hook did, on stderr
    #[arg(long)]
    trace: bool,
    #[command(flatten)]
    pub format: Format,
}

pub struct Conversation {
    client: Client,
    options: Options,
    interrupts: Signal,
    /// The reply has left the cursor in the middle of a line.
    is_mid_line: bool,
    /// A read cannot be taken back, so one that was interrupted serves the next prompt.
    reading: Option<tokio::task::JoinHandle<Option<io::Result<String>>>>,
}

impl Conversation {
    pub async fn open(paths: &Paths, options: Options) -> Result<Self, Problem> {
        let client = session::client(paths).await?;
        let interrupts = signal(SignalKind::interrupt()).context("cannot handle signals")?;
        Ok(Self { client, options, interrupts, is_mid_line: false, reading: None })
    }

    /// `None` at the end of the input, and at Ctrl-C.
    pub async fn read_line(&mut self, prompt: &str) -> Result<Option<String>, Problem> {
        if io::stdin().is_terminal() {
            eprint!("{prompt}");
        }
        let read = || tokio::task::spawn_blocking(|| io::stdin().lines().next());
        let line = tokio::select! {
            line = self.reading.get_or_insert_with(read) => line,
            _ = self.interrupts.recv() => return Ok(None),
        };
        self.reading = None;
        line.context("stdin")?.transpose().context("stdin")
    }

    pub async fn say(&mut self, input: Input) -> Outcome {
        let reply = self.follow(input).await;
        self.end_line();
        let reply = reply?;
        if self.options.format.json {
            output::json(&reply);
        }
        let refusal = |what| Problem::new(format!("{what}: {}", reply.reason.as_deref().unwrap_or_default()));
        match reply.ending {
            Ending::Answered => {}
            Ending::Truncated => {
                output::warning(&Problem::new("the reply reached the model's limit on output"))
            }
            Ending::Blocked => return Err(Failure::Problem(refusal("the message was blocked"))),
            Ending::Withheld => return Err(Failure::Problem(refusal("the reply was withheld"))),
        }
        Ok(())
    }

    pub async fn end(&mut self) -> Result<(), Problem> {
        self.follow(Input { end_session: true, ..Input::default() }).await.map(drop)
    }

    /// Leaving early drops the subscription, which stops the run.
    async fn follow(&mut self, input: Input) -> Result<Reply, Problem> {
        let Options { agent, session, model, trace, .. } = &self.options;
        let input = Input { agent: agent.clone(), session: session.clone(), model: model.clone(), ..input };
        let can_ask = io::stdin().is_terminal() && io::stderr().is_terminal();
        let mut updates = self.client.stream_agent(input, Some(*trace), Some(can_ask)).await.answer()?;
        let interrupted = || Problem::new("interrupted");
        loop {
            let update = tokio::select! {
                update = updates.next() => update,
                _ = self.interrupts.recv() => return Err(interrupted()),
            };
            let gone =
                || Problem::new("the host left during the run").with_hint("the session is kept; try again");
            match update.ok_or_else(gone)?.context("the host's update")? {
                Update::Event(event) => self.show(event),
                Update::Approval { id, question } => {
                    let allow = self.ask(question).await?.ok_or_else(interrupted)?;
                    self.client.approve(id, allow).await.answer()?;
                }
                Update::Done(reply) => return Ok(reply),
                Update::Failed(error) => return Err(error.into()),
            }
        }
    }

    async fn ask(&mut self, question: Question) -> Result<Option<bool>, Problem> {
        let Question { tool, arguments, title, description } = question;
        for line in [title, description].iter().filter(|line| !line.is_empty()) {
            self.note(one_line(line));
        }
        self.note(format_args!("{tool} {arguments}"));
        let answer = self.read_line("Allow this call? [y/N] ").await?;
        Ok(answer.map(|answer| ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())))
    }

    fn show(&mut self, event: Event) {
        match event {
            Event::Text(_) if self.options.format.json => {}
            Event::Text(text) => {
                output::piece(&text);
                self.is_mid_line = !text.ends_with('\n');
            }
            Event::ToolCall { name } => self.note(format_args!("[{}]", one_line(&name))),
            Event::ToolError { name, error } => self.note(one_line(&format!("[{name} failed] {error}"))),
            Event::Fired { event, steps } if steps.is_empty() => self.note(format_args!("trace: {event}")),
            Event::Fired { steps, .. } => {
                for Step { event, plugin, handler, duration_ms, result, error, .. } in steps {
                    let did = error.map_or_else(
                        || json!(result).to_string(),
                        |error| one_line(&format!("failed: {error}")),
                    );
                    self.note(format_args!(
                        "trace: {event}  {plugin}  {handler}  {duration_ms:.1} ms  {did}"
                    ));
                }
            }
        }
    }

    fn note(&mut self, text: impl std::fmt::Display) {
        if self.is_mid_line && shares_stdout_with_stderr() {
            self.end_line();
        }
        output::note(text);
    }

    fn end_line(&mut self) {
        if std::mem::take(&mut self.is_mid_line) {
            output::piece("\n");
        }
    }
}

/// As on a terminal, and after `2>&1`.
fn shares_stdout_with_stderr() -> bool {
    let [out, error] =
        [fstat(io::stdout()), fstat(io::stderr())].map(|it| it.map(|file| (file.st_dev, file.st_ino)));
    out == error
}
