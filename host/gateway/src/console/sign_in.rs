//! How a browser gets in without seeing the host's token.
//!
//! A ticket passes through a command line and the browser's history, so it works once and briefly. The
//! key that it buys is sent as a header and never as a cookie, so no other page can ride on it.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use uuid::Uuid;

use crate::http::Secret;

const TICKET_LIFE: Duration = Duration::from_secs(60);
const KEY_LIFE: Duration = Duration::from_secs(24 * 3600);
const MOST_OF_EACH: usize = 64;

#[derive(Default)]
pub struct SignIn {
    tickets: Passes,
    keys: Passes,
}

impl SignIn {
    pub fn issue_ticket(&self) -> String {
        self.tickets.issue(TICKET_LIFE)
    }

    pub fn redeem(&self, ticket: &str) -> Option<String> {
        let mut tickets = self.tickets.0.lock();
        let (_, expiry) = tickets.extract_if(.., |(secret, _)| secret.is(ticket)).next()?;
        (Instant::now() < expiry).then(|| self.issue_key())
    }

    pub fn issue_key(&self) -> String {
        self.keys.issue(KEY_LIFE)
    }

    pub fn admits(&self, key: &str) -> bool {
        self.keys.0.lock().iter().any(|(secret, expiry)| secret.is(key) && Instant::now() < *expiry)
    }
}

/// Oldest first, each with its expiry.
#[derive(Default)]
struct Passes(Mutex<Vec<(Secret, Instant)>>);

impl Passes {
    fn issue(&self, life: Duration) -> String {
        let (pass, mut passes) = (Uuid::new_v4().simple().to_string(), self.0.lock());
        if passes.len() == MOST_OF_EACH {
            passes.remove(0);
        }
        passes.push((Secret::new(&pass), Instant::now() + life));
        pass
    }
}
