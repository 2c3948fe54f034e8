//! What can be seen of a plugin from outside.

use std::fmt;
use std::sync::Arc;

use openclaw_manifest::{Plan, Problem};
use serde::{Deserialize, Serialize};

use crate::Link;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    /// Known, with no process until something needs it.
    Discovered,
    Loading,
    Configuring,
    /// For the services that it requires.
    Waiting,
    Activating,
    Running,
    Deactivating,
    Unloading,
    /// Waiting out the back-off after a crash.
    Restarting,
    Failed,
    Disabled,
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone)]
pub struct Status {
    pub stage: Stage,
    /// The plan in effect, which after a failed reload is still the old one.
    pub plan: Arc<Plan>,
    pub link: Option<Arc<dyn Link>>,
    pub restarts: u32,
    /// Why it is not running.
    pub problem: Option<Problem>,
    pub last_failure: Option<Failure>,
}

/// Why a process ended unasked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub at: jiff::Timestamp,
    /// Reads on from the plugin's name, as in "crashed with exit code 3".
    pub reason: String,
    /// The calls that it was serving.
    pub calls: Vec<String>,
    pub stderr: Vec<String>,
    pub hint: Option<String>,
}

impl Failure {
    pub fn to_problem(&self, plugin: &str) -> Problem {
        let mut message = format!("plugin `{plugin}` {}", self.reason);
        if !self.calls.is_empty() {
            message += &format!(" while serving `{}`", self.calls.join("`, `"));
        }
        if !self.stderr.is_empty() {
            message += &format!("\nits last lines on stderr:\n  {}", self.stderr.join("\n  "));
        }
        Problem { hint: self.hint.clone(), ..Problem::new(message) }
    }
}
