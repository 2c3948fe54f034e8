//! One process of a plugin, from its launch to its end.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use humantime::format_duration;
use openclaw_manifest::{Plan, Problem, entry_key};
use openclaw_protocol::messages::{
    Activate, Configure, Empty, Initialize, Initialized, PluginInfo, Registrations, method,
};
use openclaw_protocol::{
    API_VERSION, ErrorKind, Json, PROTOCOL_VERSIONS, RawValue, RequestError, RpcError, check_json,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::gate::Session;
use crate::inbound::Inbound;
use crate::{Exit, Failure, Launcher, Link, Owner, PluginLog, health};

/// How long the exit and the end of the pipe may lie apart before the other is given up on.
const LAST_WORDS: Duration = Duration::from_millis(500);
/// How long the plugin has to leave by itself before SIGTERM.
const EXIT_GRACE: Duration = Duration::from_secs(1);
/// SIGKILL cannot end a process that is stuck in the kernel.
const KILL_GRACE: Duration = Duration::from_secs(5);
/// What a plugin registers is held, compiled and sent to every client.
const MAX_REGISTRATION_BYTES: usize = 16 << 20;
const MAX_REGISTRATIONS: usize = 10_000;

/// Why a process cannot go on.
pub enum Trouble {
    Exited(Exit),
    /// It is to be killed, and may do better next time.
    Killed {
        reason: String,
        hint: String,
    },
    /// It would not start, and would do the same again.
    Refused {
        reason: String,
        hint: Option<String>,
        bad_config: bool,
    },
}

pub struct Instance {
    pub session: Arc<Session>,
    pub link: Arc<dyn Link>,
    entry: serde_json::Value,
    pump: JoinHandle<()>,
    /// Cancelled when the pump has ended, and to end it.
    pump_ended: CancellationToken,
    _end_pump: DropGuard,
}

impl Instance {
    pub async fn launch(
        plan: Arc<Plan>,
        launcher: &dyn Launcher,
        owner: Arc<dyn Owner>,
        log: &PluginLog,
    ) -> Result<Self, Problem> {
        let log = log.for_process(&plan);
        let launched = launcher.launch(&plan, &log).await?;
        let services = owner.services(&plan, &log);
        let session = Arc::new(Session::new(plan, log));
        let inbound = Inbound::new(session.clone(), owner, services);
        let pump_ended = CancellationToken::new();
        let (peer, ended) = (session.peer.clone(), pump_ended.clone());
        let pump = tokio::spawn(async move {
            let pumping = peer.run(launched.reader, launched.writer, &inbound);
            // An error in reading is the end of the link like any other.
            let _ = ended.run_until_cancelled(pumping).await;
            ended.cancel();
        });
        let _end_pump = pump_ended.clone().drop_guard();
        Ok(Self { session, link: launched.link, entry: launched.entry, pump, pump_ended, _end_pump })
    }

    pub async fn load(&self) -> Result<(), Trouble> {
        let plan = &self.session.plan;
        let params = Initialize {
            protocol_versions: PROTOCOL_VERSIONS.to_vec(),
            api_version: API_VERSION.to_owned(),
            plugin: PluginInfo {
                id: plan.spec.id.clone(),
                version: plan.spec.version.clone(),
                description: plan.spec.description.clone(),
                root: plan.spec.root.clone(),
                data_dir: plan.data_dir(),
            },
            entry: self.entry.clone(),
            calls_others: !(plan.permissions.tools.is_empty() && plan.permissions.services.is_empty()),
        };
        let answer = self.step("load", method::INITIALIZE, &params).await?;
        let Initialized { protocol_version } = read_answer(method::INITIALIZE, &answer)?;
        if PROTOCOL_VERSIONS.contains(&protocol_version) {
            return Ok(());
        }
        let reason =
            format!("speaks protocol {protocol_version}, and this host speaks {PROTOCOL_VERSIONS:?}");
        Err(Trouble::refused(reason, "update the plugin or openclaw"))
    }

    pub async fn configure(&self) -> Result<Registrations, Trouble> {
        let params = Configure { config: self.session.plan.config.clone() };
        let registrations = read_registrations(&self.step("configure", method::CONFIGURE, &params).await?)?;
        let mut unannounced = self.session.unannounced.lock();
        // A change that followed the answer may have been read first, and is the newer.
        unannounced.take_if(|so_far| *so_far == Registrations::default());
        Ok(unannounced.get_or_insert(registrations).clone())
    }

    pub async fn activate(&self, registry: &Activate) -> Result<(), Trouble> {
        self.step("activate", method::ACTIVATE, registry).await.map(drop)
    }

    async fn step(&self, stage: &str, method: &str, params: &impl Serialize) -> Result<Json, Trouble> {
        let plan = &self.session.plan;
        let limit = plan.deadline(plan.limits.start_timeout);
        let outcome = tokio::select! {
            biased;
            outcome = timeout(limit, self.session.peer.request(method, params)) => outcome,
            trouble = self.breakdown() => return Err(trouble),
        };
        match outcome {
            Ok(Ok(answer)) => Ok(answer),
            Ok(Err(error)) => {
                let error = self.session.report(error.into(), stage);
                let hint = error.hint().map(str::to_owned);
                let bad_config = error.kind() == ErrorKind::InvalidConfig;
                Err(Trouble::Refused {
                    reason: format!("failed to {stage}: {}", error.message),
                    hint,
                    bad_config,
                })
            }
            Err(_) => Err(Trouble::refused(
                format!("did not answer `{method}` within {}", format_duration(limit)),
                format!("if it is only slow to {stage}, raise {}.limits.startTimeout", entry_key(plan.id())),
            )),
        }
    }

    /// Resolves when the process exits, closes the link or passes a limit.
    pub async fn breakdown(&self) -> Trouble {
        tokio::select! {
            exit = self.link.exited() => {
                // Answers that it wrote before it died still count, and their callers run first.
                self.hear_out().await;
                tokio::task::yield_now().await;
                Trouble::Exited(exit)
            }
            () = self.pump_ended.cancelled() => match timeout(LAST_WORDS, self.link.exited()).await {
                Ok(exit) => Trouble::Exited(exit),
                Err(_) => Trouble::Killed {
                    reason: "closed its link to the host".to_owned(),
                    hint: "a plugin must keep descriptors 3 and 4 open".to_owned(),
                },
            },
            trouble = health::over_limit(&self.session, &*self.link) => trouble,
        }
    }

    /// Lets the plugin save its state. It is unloaded whatever comes of this.
    pub async fn deactivate(&self) {
        let plan = &self.session.plan;
        let request = self.session.peer.request(method::DEACTIVATE, &Empty {});
        tokio::select! {
            biased;
            outcome = timeout(plan.deadline(plan.limits.stop_timeout), request) => match outcome {
                Ok(Err(RequestError::Answered(error))) if error.kind() != ErrorKind::UnknownMethod => {
                    self.session.report(error, "deactivate");
                }
                Ok(_) => {}
                Err(_) => self.session.log.note("deactivation did not finish within limits.stopTimeout"),
            },
            _ = self.breakdown() => self.session.log.note("the process ended during deactivation"),
        }
    }

    /// Ends the process by degrees. Calls still in flight fail with `reason`.
    pub async fn unload(mut self, reason: &RpcError) {
        let grace = self.session.plan.limits.stop_timeout;
        self.session.peer.outbox().close();
        if timeout(grace.min(EXIT_GRACE), self.link.exited()).await.is_err() {
            self.link.terminate();
            if timeout(grace.saturating_sub(EXIT_GRACE).max(grace / 2), self.link.exited()).await.is_err() {
                self.session.log.note("killed, as it ignored the end of its input and SIGTERM");
            }
        }
        self.kill().await;
        self.close(reason);
    }

    /// Ends the process at once, and fails its calls with the account that is returned.
    pub async fn bury(mut self, trouble: Trouble) -> Failure {
        self.kill().await;
        let Session { plan, peer, log, .. } = &*self.session;
        let stderr = log.tail();
        let (reason, hint) = match trouble {
            Trouble::Exited(exit) => {
                (format!("crashed with {exit}"), plan.explain_denial(&stderr.join("\n")))
            }
            Trouble::Killed { reason, hint } => (reason, Some(hint)),
            Trouble::Refused { reason, hint, .. } => (reason, hint),
        };
        let serving = peer.delivered(self.link.unread()).into_iter().flatten();
        let calls = serving.map(|tag| tag.label.to_string()).collect::<BTreeSet<_>>().into_iter().collect();
        log.note(&reason);
        let failure = Failure { at: jiff::Timestamp::now(), reason, calls, stderr, hint };
        self.close(&failure.to_problem(plan.id()).into_error(ErrorKind::Crashed));
        failure
    }

    /// Afterwards neither side touches the pipes, so what the plugin has read is settled.
    async fn kill(&mut self) {
        self.link.kill();
        if timeout(KILL_GRACE, self.link.exited()).await.is_err() {
            self.session.log.note("the process is slow to die; going on without it");
        }
        self.hear_out().await;
        // It only fails by a panic, which has been reported.
        let _ = (&mut self.pump).await;
    }

    /// Reads what a dead process left in the pipe, unless that is the rest of a flood.
    async fn hear_out(&self) {
        let _ = timeout(LAST_WORDS, self.pump_ended.cancelled()).await;
        self.pump_ended.cancel();
    }

    fn close(&self, reason: &RpcError) {
        self.session.peer.close(reason, self.link.unread());
        self.session.responsive.send_replace(true);
    }
}

impl Trouble {
    fn refused(reason: String, hint: impl Into<String>) -> Self {
        Self::Refused { reason, hint: Some(hint.into()), bad_config: false }
    }
}

fn read_answer<T: DeserializeOwned>(method: &str, answer: &RawValue) -> Result<T, Trouble> {
    check_json(answer).and_then(|()| serde_json::from_str(answer.get())).map_err(|error| {
        Trouble::refused(format!("gave an unusable answer to `{method}`: {error}"), "see docs/protocol.md")
    })
}

pub fn read_registrations(json: &RawValue) -> Result<Registrations, Trouble> {
    if json.get().len() > MAX_REGISTRATION_BYTES {
        let reason = format!("registered more than {} MiB of tools and hooks", MAX_REGISTRATION_BYTES >> 20);
        return Err(Trouble::refused(reason, "shorten its schemas and descriptions"));
    }
    let all = read_answer::<Option<Registrations>>(method::CONFIGURE, json)?.unwrap_or_default();
    if all.tools.len() + all.hooks.len() + all.commands.len() + all.routes.len() > MAX_REGISTRATIONS {
        let reason = format!("registered more than {MAX_REGISTRATIONS} tools, hooks, commands and routes");
        return Err(Trouble::refused(reason, "register fewer, or split the plugin"));
    }
    Ok(all)
}
