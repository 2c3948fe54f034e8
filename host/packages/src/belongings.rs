//! A plugin's data, config, secrets and grants. They are filed by id but belong to a source.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use openclaw_manifest::{Choices, Context, Paths, Problem, Stored, read_versioned, write_versioned};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::store::{names, remove};

const FORMAT: u32 = 1;

/// Outlasts an uninstall that keeps the data.
#[derive(Default, Serialize, Deserialize)]
struct Owner {
    source: Option<String>,
}

fn owner_file(paths: &Paths, id: &str) -> PathBuf {
    paths.host().join("owners").join(format!("{id}.json"))
}

pub fn owner(paths: &Paths, id: &str) -> Result<Option<String>, Problem> {
    Ok(read_versioned::<Owner>(&owner_file(paths, id), FORMAT)?.source)
}

pub fn set_owner(paths: &Paths, id: &str, source: &str) -> Result<(), Problem> {
    write_versioned(&owner_file(paths, id), FORMAT, &Owner { source: Some(source.to_owned()) })
}

/// `id`, and the ids of the hooks that it has shipped and that have anything.
pub fn owners(paths: &Paths, stored: &Stored, id: &str) -> BTreeSet<String> {
    let homes = names(&paths.plugin_home(id).with_file_name(""));
    let known = homes.chain(stored.plugins.keys().chain(stored.secrets.keys()).cloned());
    known.filter(|other| other.starts_with(&format!("hook:{id}:"))).chain([id.to_owned()]).collect()
}

pub fn exist(paths: &Paths, id: &str) -> Result<bool, Problem> {
    let stored = Stored::read(paths)?;
    Ok(owners(paths, &stored, id).iter().any(|id| {
        paths.plugin_home(id).exists()
            || stored.plugins.get(id).is_some_and(|choices| *choices != Choices::default())
            || stored.secrets.get(id).is_some_and(|secrets| !secrets.is_empty())
    }))
}

/// A new folder for what a newcomer must not get and the user may still want.
pub fn new_attic(paths: &Paths, id: &str) -> Result<PathBuf, Problem> {
    let attics = paths.create_host()?.join("set-aside");
    let made = fs::create_dir_all(&attics)
        .and_then(|()| tempfile::Builder::new().prefix(&format!("{id}@")).tempdir_in(&attics));
    Ok(made.context(format_args!("cannot make a folder in {}", attics.display()))?.keep())
}

/// Moves them out of the id's reach, and says where to.
pub fn set_aside(paths: &Paths, id: &str) -> Result<PathBuf, Problem> {
    let attic = new_attic(paths, id)?;
    for owner in owners(paths, &Stored::read(paths)?, id) {
        move_to(paths, &owner, &if owner == id { attic.clone() } else { attic.join(&owner) })?;
    }
    Ok(attic)
}

fn move_to(paths: &Paths, id: &str, attic: &Path) -> Result<(), Problem> {
    let home = paths.plugin_home(id);
    fs::create_dir_all(attic).context(attic.display())?;
    if home.exists() {
        fs::rename(&home, attic.join("data")).context(format_args!("cannot move {}", home.display()))?;
    }
    Stored::update(paths, |stored| {
        let settings = json!({"settings": stored.plugins.get(id), "secrets": stored.secrets.get(id)});
        stored.forget(id);
        write_versioned(&attic.join("settings.json"), FORMAT, &settings)
    })
}

pub fn purge(paths: &Paths, id: &str) -> Result<(), Problem> {
    owners(paths, &Stored::read(paths)?, id).iter().try_for_each(|owner| purge_one(paths, owner))
}

fn purge_one(paths: &Paths, id: &str) -> Result<(), Problem> {
    Stored::update(paths, |stored| {
        stored.forget(id);
        Ok(())
    })?;
    let log = paths.plugin_log(id);
    let logs = [openclaw_supervisor::PluginLog::older_file(&log), log, crate::proof::install_log(paths, id)];
    logs.iter().chain(&[paths.plugin_home(id), owner_file(paths, id)]).try_for_each(|path| remove(path))
}
