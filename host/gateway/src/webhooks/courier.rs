//! Puts each stored delivery to its handlers until all of them have taken it.

use std::collections::HashMap;
use std::time::Duration;

use openclaw_core::{Caller, Host, Step, Trace};
use openclaw_manifest::Webhook;
use openclaw_protocol::RawValue;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::queue::{Turn, now};
use super::{State, Webhooks, agent_run};

const FIRST_DELAY_MS: i64 = 1000;
const LONGEST_DELAY_MS: i64 = 3600 * 1000;
const PRUNE_EVERY: Duration = Duration::from_secs(3600);
/// Stands for the agent among those that have taken a delivery. No plugin has such an id.
const AGENT: &str = "agent:";
const MAX_ERROR_BYTES: usize = 1024;

impl Webhooks {
    /// Once `leaving`, it starts no more, and records how those under way end.
    pub async fn deliver_until(&self, leaving: &CancellationToken) {
        let mut offers = self.host.tool_changes();
        let (mut attempts, mut running) = (JoinSet::new(), HashMap::new());
        let (mut ended, mut offers_seen, mut prune_at) = (Vec::<(Turn, u64)>::new(), None, Instant::now());
        loop {
            ended.extend(std::iter::from_fn(|| attempts.try_join_next()).flatten());
            let offers_now = *offers.borrow_and_update();
            // A handler may have come while an attempt was finding none.
            let wake_waiting = offers_seen.replace(offers_now) != Some(offers_now)
                || ended.iter().any(|(_, offers_then)| *offers_then != offers_now);
            let turns: Vec<Turn> = ended.drain(..).map(|(turn, _)| turn).collect();
            turns.iter().for_each(|turn| drop(running.remove(&turn.number)));
            let exchanged =
                self.queue.exchange(turns, running.clone().into_iter().collect(), wake_waiting).await;
            let (due, next) = exchanged.unwrap_or_else(|problem| {
                // Whatever went unrecorded is still pending, and is delivered again.
                tracing::error!("cannot deliver webhooks: {problem}");
                offers_seen = None;
                (Vec::new(), Some(now() + 10 * FIRST_DELAY_MS))
            });
            for (turn, payload) in due.into_iter().filter(|_| !leaving.is_cancelled()) {
                running.insert(turn.number, turn.delivery.name.clone());
                let (webhooks, leaving) = (self.clone(), leaving.clone());
                attempts
                    .spawn(async move { (attempt(&webhooks, turn, payload, &leaving).await, offers_now) });
            }
            let is_leaving = leaving.is_cancelled();
            if is_leaving && attempts.is_empty() {
                return;
            }
            if Instant::now() >= prune_at {
                prune_at = Instant::now() + PRUNE_EVERY;
                self.queue.prune().await.unwrap_or_else(|problem| tracing::warn!("{problem}"));
            }
            let pause = next.map_or(PRUNE_EVERY, |next| Duration::from_millis((next - now()).max(0) as u64));
            tokio::select! {
                Some(attempt) = attempts.join_next() => ended.extend(attempt),
                () = self.queue.stirred.notified() => {}
                Ok(()) = offers.changed() => {}
                () = sleep(pause) => {}
                () = leaving.cancelled(), if !is_leaving => {}
            }
        }
    }
}

async fn attempt(
    Webhooks { host, agents, .. }: &Webhooks,
    mut turn: Turn,
    payload: String,
    leaving: &CancellationToken,
) -> Turn {
    let delivery = &mut turn.delivery;
    let knows_every_handler = host.is_settled();
    let mut errors = Vec::new();
    let settings = host.settings();
    let webhook = settings.webhooks.get(&delivery.name);
    let run = webhook.and_then(|webhook| webhook.run.as_ref()).map(|run| (run, payload.clone()));
    match emit(host, &format!("webhook.{}", delivery.name), payload, delivery.taken_by.clone()).await {
        Err(error) => errors.push(error),
        Ok(steps) => {
            for Step { plugin, handler, error, .. } in steps {
                match error {
                    Some(error) => errors.push(format!("{plugin}: {error}")),
                    None => delivery.taken_by.push((plugin, handler)),
                }
            }
        }
    }
    let agent = (AGENT.to_owned(), String::new());
    if let Some((run, payload)) = run.filter(|_| !delivery.taken_by.contains(&agent)) {
        match leaving.run_until_cancelled(agent_run::run(agents, run, delivery, payload)).await {
            Some(Ok(())) => delivery.taken_by.push(agent),
            Some(Err(error)) => errors.push(format!("{AGENT}{}: {error}", run.agent)),
            // It stays due, for the next host.
            None => return turn,
        }
    }
    if errors.is_empty() {
        delivery.state = State::Waiting;
        turn.is_done = knows_every_handler && !delivery.taken_by.is_empty();
        return turn;
    }
    let error = errors.join("\n");
    delivery.error = Some(error[..error.floor_char_boundary(MAX_ERROR_BYTES)].to_owned());
    delivery.attempts += 1;
    let most = webhook.map_or(Webhook::DEFAULT_ATTEMPTS, |hook| hook.max_attempts);
    if delivery.attempts < most {
        turn.due = now() + (FIRST_DELAY_MS << (delivery.attempts - 1).min(16)).min(LONGEST_DELAY_MS);
    } else {
        tracing::warn!("gave up on delivery {:?} of webhook `{}`", delivery.id, delivery.name);
        delivery.state = State::Failed;
    }
    turn
}

/// What each handler did, apart from the `spared`.
async fn emit(
    host: &Host,
    event: &str,
    payload: String,
    spared: Vec<(String, String)>,
) -> Result<Vec<Step>, String> {
    let payload = RawValue::from_string(payload).map_err(|error| error.to_string())?;
    let (trace, mut caller) = (Trace::default(), Caller::default());
    (caller.trace, caller.spared) = (Some(trace.clone()), spared);
    let outcome = host.emit(event, &payload, RawValue::NULL, &caller).await;
    outcome.map_err(|error| error.to_string())?.observed().await;
    // The trace also holds the hooks around whatever the handlers called.
    Ok(trace.take().into_iter().filter(|step| step.event == event).collect())
}
