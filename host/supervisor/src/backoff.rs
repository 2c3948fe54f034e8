//! When to try a plugin again.

use std::time::Duration;

/// Failures in a row after which the plugin is parked as failed.
const CRASH_LOOP: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const FIRST_PARKING: Duration = Duration::from_secs(10);
const LONGEST_PARKING: Duration = Duration::from_secs(600);

/// A process that lasts this long, or answers a call, was no part of a crash loop.
pub const STABLE_UPTIME: Duration = Duration::from_secs(10);

#[derive(Debug, PartialEq, Eq)]
pub enum Retry {
    /// Calls wait meanwhile.
    Soon(Duration),
    /// Calls fail meanwhile.
    Slowly(Duration),
}

#[derive(Default)]
pub struct Backoff {
    failures: u32,
}

impl Backoff {
    pub fn after_crash(&mut self) -> Retry {
        self.failures = self.failures.saturating_add(1);
        match self.failures {
            1 => Retry::Soon(Duration::ZERO),
            failures @ ..CRASH_LOOP => Retry::Soon(jitter(FIRST_PAUSE * (1 << (failures - 2)))),
            failures => {
                let doublings = (failures - CRASH_LOOP).min(16);
                Retry::Slowly(jitter((FIRST_PARKING * (1 << doublings)).min(LONGEST_PARKING)))
            }
        }
    }

    /// After a failure that a quick retry would only repeat.
    pub fn after_refusal(&mut self) -> Retry {
        self.failures = self.failures.max(CRASH_LOOP - 1);
        self.after_crash()
    }
}

/// Keeps plugins that failed together from retrying together.
fn jitter(pause: Duration) -> Duration {
    pause.mul_f64(0.75 + fastrand::f64() / 2.0)
}
