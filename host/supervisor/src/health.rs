//! Notices a process that is over its limits, hung or idle.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytesize::ByteSize;
use humantime::format_duration;
use openclaw_manifest::{Activation, entry_key};
use openclaw_protocol::messages::{Empty, method};
use tokio::time::{Instant, sleep, timeout};

use crate::Link;
use crate::gate::{Admission, Session};
use crate::instance::Trouble;

const POLL: Duration = Duration::from_millis(250);

pub async fn over_limit(session: &Session, link: &dyn Link) -> Trouble {
    let (id, limits) = (session.plan.id(), &session.plan.limits);
    let trouble = |reason, key| Trouble::Killed {
        reason,
        hint: format!("if it needs more, raise {}.limits.{key} in openclaw.yaml", entry_key(id)),
    };
    loop {
        sleep(POLL).await;
        let usage = link.usage();
        if usage.memory_bytes > limits.memory {
            let (used, limit) = (ByteSize(usage.memory_bytes), ByteSize(limits.memory));
            return trouble(
                format!("was stopped for using {used} of memory, over its limit of {limit}"),
                "memory",
            );
        }
        if usage.processes > limits.processes {
            let (used, limit) = (usage.processes, limits.processes);
            let reason = format!("was stopped for running {used} processes, over its limit of {limit}");
            return trouble(reason, "processes");
        }
    }
}

/// Resolves once a ping has long gone unanswered and no call can explain that.
pub async fn hung(session: &Session, link: &dyn Link) -> Trouble {
    let patience = session.plan.deadline(session.plan.limits.health_timeout);
    let beat = patience / 3;
    loop {
        session.responsive.send_replace(true);
        sleep(beat).await;
        let mut ping = std::pin::pin!(session.peer.request(method::PING, &Empty {}));
        if timeout(beat, &mut ping).await.is_ok() {
            continue;
        }
        session.responsive.send_replace(false);
        // The ping's turn comes only after the call that kept the plugin busy, so that earns it a beat.
        let mut excused = Instant::now();
        while timeout(POLL.min(beat), &mut ping).await.is_err() {
            // A call that it has not read cannot be what keeps it busy.
            if session.peer.delivered(link.unread()).iter().any(Option::is_some) {
                excused = Instant::now();
            } else if excused.elapsed() >= beat {
                let id = session.plan.id();
                return Trouble::Killed {
                    reason: format!("was unresponsive past its limit of {}", format_duration(patience)),
                    hint: format!("if it is only slow, raise {}.limits.healthTimeout", entry_key(id)),
                };
            }
        }
    }
}

/// Resolves once an on-demand plugin has had no call for its `idleStop`.
pub async fn idle(admission: &Admission) {
    let Admission { session, admitted } = admission;
    let Activation::OnDemand { idle_stop: Some(period) } = session.plan.spec.activation else {
        return std::future::pending().await;
    };
    loop {
        let (sent, was_empty) = (session.calls_sent.load(Relaxed), admitted.is_empty());
        sleep(session.plan.deadline(period)).await;
        if was_empty && admitted.is_empty() && session.calls_sent.load(Relaxed) == sent {
            return;
        }
    }
}
