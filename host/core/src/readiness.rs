//! Waits, within bounds, for plugins whose registrations are not known yet.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use crate::catalogue::Catalogue;
use crate::host::Inner;
use crate::offer::Certainty;
use crate::plugin::{FirstStart, State};

/// What a caller needs of each plugin before it goes on. A plugin gets so long, counted from its
/// start, and is then left out until it arrives as a change to the catalogue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Need {
    /// Its hooks and tools so far, for a call or an activation.
    Registrations,
    /// All its hooks, for an event that must not pass a guard that is loading for the first time.
    Hooks,
    /// All that it offers, for a list that the client will hear of again if it changes.
    Offer,
    /// The outcome of its first start.
    Outcome,
    /// All that it offers, however long it takes to start.
    Certainty,
}

impl Need {
    fn patience(self) -> Duration {
        match self {
            Self::Registrations => Duration::from_secs(2),
            Self::Hooks => Duration::from_secs(15),
            Self::Offer | Self::Outcome => Duration::from_secs(5),
            // Starts have deadlines of their own; this is longer than a build.
            Self::Certainty => Duration::from_secs(1800),
        }
    }

    /// Until when to wait for the plugin, which is started if that is the only way to find out.
    fn deadline(self, state: &mut State) -> Option<Instant> {
        if !state.can_run() {
            return None;
        }
        if state.certainty == Certainty::Guessed && state.first_start == FirstStart::NotAsked {
            state.start();
        }
        let FirstStart::Since(since) = state.first_start else { return None };
        let satisfied = match self {
            Self::Registrations => state.certainty != Certainty::Guessed,
            Self::Hooks | Self::Offer | Self::Certainty => state.certainty == Certainty::Known,
            Self::Outcome => false,
        };
        (!satisfied).then(|| since + self.patience())
    }
}

impl Inner {
    pub async fn ready_for(&self, need: Need) -> Arc<Catalogue> {
        let catalogue = self.catalogue();
        if catalogue.is_complete && need != Need::Outcome {
            return catalogue;
        }
        let mut progressed = self.progressed.subscribe();
        loop {
            let latest =
                self.plugins().iter().filter_map(|plugin| need.deadline(&mut plugin.state.lock())).max();
            let Some(deadline) = latest.filter(|deadline| *deadline > Instant::now()) else { break };
            // Either way the next turn of the loop decides.
            let woken = self.closing.run_until_cancelled(timeout_at(deadline, progressed.changed()));
            if woken.await.is_none() {
                break;
            }
        }
        self.catalogue()
    }

    /// For a list. A host that leaves with its client would never get to finish it later.
    pub async fn ready_to_list(&self, resident_need: Need) -> Arc<Catalogue> {
        let resident = self.resident.load(std::sync::atomic::Ordering::Relaxed);
        self.ready_for(if resident { resident_need } else { Need::Certainty }).await
    }
}
