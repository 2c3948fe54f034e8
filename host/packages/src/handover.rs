//! Passes an id from one source to another, which takes several steps.
//!
//! The journal is written before the first and decides the outcome: after a kill, whoever comes next
//! takes the steps that are left.

use std::path::PathBuf;

use openclaw_manifest::{Install, Installed, Paths, Problem, Stored, read_versioned, write_versioned};
use openclaw_protocol::messages::Registrations;
use serde::{Deserialize, Serialize};

use crate::install::{commit, put};
use crate::store::{Claim, names, remove};
use crate::{belongings, uninstall};

const FORMAT: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Handover {
    pub newcomer: Option<Install>,
    /// The folder of the plugin that gives way, if that was copied in.
    pub copied: Option<PathBuf>,
    pub inherits: bool,
}

fn journals(paths: &Paths) -> PathBuf {
    paths.host().join("handovers")
}

pub fn begin(paths: &Paths, id: &str, handover: &Handover) -> Result<(), Problem> {
    write_versioned(&journals(paths).join(id), FORMAT, handover)
}

pub fn end(paths: &Paths, id: &str) -> Result<(), Problem> {
    remove(&journals(paths).join(id))
}

pub fn resume(paths: &Paths, claim: &Claim) -> Result<(), Problem> {
    let id = &claim.id;
    let Handover { newcomer, copied, inherits } = read_versioned(&journals(paths).join(id), FORMAT)?;
    let Some(newcomer) = newcomer else { return Ok(()) };
    if Installed::read(paths)?.plugins.get(id).is_none_or(|now| now.source != newcomer.source) {
        put(paths, id, None)?;
        if let Some(copied) = copied {
            if copied.exists() {
                uninstall::move_entry(paths, &copied, &belongings::new_attic(paths, id)?)?;
            }
            Stored::update(paths, |stored| Ok(stored.plugin(id).enabled.take()))?;
        }
        if !inherits && belongings::exist(paths, id)? {
            belongings::set_aside(paths, id)?;
        }
        commit(paths, newcomer, Registrations::default(), false)?;
    }
    end(paths, id)
}

/// Completes the handovers of installs that were killed. Call it before looking at the plugins.
pub fn finish_interrupted(paths: &Paths) -> Result<(), Problem> {
    let mut ids = names(&journals(paths)).filter(|id| !id.starts_with('.'));
    ids.try_for_each(|id| Claim::try_take(paths, &id).map(drop))
}
