//! Installs that run in the host while a client asks after them.

use std::collections::BTreeMap;
use std::sync::Arc;

use openclaw_manifest::Problem;
use openclaw_packages::{InstallOptions, Proposal};
use parking_lot::Mutex;
use serde::Serialize;

use super::operator::Operator;
use super::{Manager, Permission};

/// Running or finished; the oldest finished one makes room.
const MOST_KEPT: usize = 16;

#[derive(Clone, Default, Serialize)]
pub struct Install {
    pub progress: Vec<String>,
    /// It waits for `installs.answer`.
    pub question: Option<Question>,
    pub done: bool,
    /// The ids of the plugins.
    pub installed: Vec<String>,
    pub warnings: Vec<Problem>,
    pub errors: Vec<Problem>,
}

#[derive(Clone, Serialize)]
pub struct Question {
    /// An answer names it, so that one sent twice cannot agree to the next question unseen.
    pub number: u64,
    pub proposal: Proposal,
    pub permissions: Vec<Permission>,
}

#[derive(Default)]
pub struct Installs(Mutex<BTreeMap<u64, Arc<Operator>>>);

impl Installs {
    pub fn start(&self, manager: Manager, source: String) -> Result<u64, Problem> {
        let mut installs = self.0.lock();
        let number = installs.last_key_value().map_or(1, |(last, _)| last + 1);
        if installs.len() >= MOST_KEPT {
            let finished = installs
                .iter()
                .find(|(_, operator)| operator.progress_so_far().done)
                .map(|(number, _)| *number);
            installs
                .remove(&finished.ok_or_else(|| Problem::new(format!("{MOST_KEPT} installs are running")))?);
        }
        let operator = Arc::new(manager.operator());
        installs.insert(number, operator.clone());
        tokio::spawn(async move {
            let outcome = install_all(&manager, &operator, &source).await;
            operator.update(|install| {
                install.errors.extend(outcome.err());
                install.done = true;
            });
        });
        Ok(number)
    }

    pub fn find(&self, number: u64) -> Result<Arc<Operator>, Problem> {
        self.0
            .lock()
            .get(&number)
            .cloned()
            .ok_or_else(|| Problem::new(format!("there is no install {number}")))
    }
}

async fn install_all(manager: &Manager, operator: &Operator, source: &str) -> Result<(), Problem> {
    let packages = manager.packages(operator);
    for plugin in packages.fetch(source, &[]).await? {
        let outcome = async { packages.install(&plugin?, InstallOptions::default()).await }.await;
        operator.update(|install| match outcome {
            Ok(report) => {
                install.installed.push(report.id);
                install.warnings.extend(report.needs);
            }
            Err(problem) => install.errors.push(problem),
        });
    }
    Ok(())
}
