//! Which registry is meant, and the token for each.

use std::collections::BTreeMap;
use std::path::PathBuf;

use openclaw_manifest::{Paths, Problem, lock, read_versioned, write_versioned};
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Logins {
    /// The registry of the last login, which is used when no other is configured.
    pub last: Option<String>,
    /// By address, so that a token goes nowhere but to the registry that issued it.
    pub tokens: BTreeMap<String, String>,
}

fn file(paths: &Paths) -> PathBuf {
    paths.host().join("logins.json")
}

impl Logins {
    pub fn read(paths: &Paths) -> Result<Self, Problem> {
        read_versioned(&file(paths), VERSION)
    }

    pub fn update(paths: &Paths, change: impl FnOnce(&mut Self)) -> Result<(), Problem> {
        let _lock = lock(paths, "logins")?;
        let mut logins = Self::read(paths)?;
        change(&mut logins);
        write_versioned(&file(paths), VERSION, &logins)
    }
}
