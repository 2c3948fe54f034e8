//! What one plugin offers, checked; and the record of it that lets a list start no process.

use std::path::PathBuf;
use std::sync::Arc;

use openclaw_manifest::{Context, Discovered, Paths, Problem};
use openclaw_protocol::events;
use openclaw_protocol::messages::{Registrations, ToolDefinition};
use serde::{Deserialize, Serialize};

use crate::hooks::unknown_event;
use crate::schema::Schema;
use crate::services::Service;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Certainty {
    /// From the manifest, and from a load of other code or config.
    #[default]
    Guessed,
    /// The plugin is starting and has registered this so far.
    Provisional,
    Known,
}

#[derive(Default)]
pub(crate) struct Offer {
    pub registrations: Registrations,
    pub tools: Vec<Arc<Tool>>,
    pub services: Vec<Service>,
    /// What was left out, and why.
    pub warnings: Vec<String>,
}

pub(crate) struct Tool {
    /// As the plugin registered it.
    pub name: Arc<str>,
    pub definition: ToolDefinition,
    pub input: Schema,
    pub output: Option<Schema>,
}

impl Offer {
    pub fn new(registrations: Registrations) -> Self {
        let (mut tools, mut warnings) = (Vec::new(), Vec::new());
        let mut names = std::collections::HashSet::new();
        for definition in &registrations.tools {
            let tool = match names.insert(&definition.name) {
                true => Tool::new(definition.clone()),
                false => Err("it is registered twice".to_owned()),
            };
            match tool {
                Ok(tool) => tools.push(Arc::new(tool)),
                Err(reason) => warnings.push(format!("tool `{}` is left out: {reason}", definition.name)),
            }
        }
        let unheard = registrations.hooks.iter().filter(|hook| events::resolve(&hook.event).is_empty());
        warnings
            .extend(unheard.map(|hook| format!("a hook will never fire: {}", unknown_event(&hook.event))));
        let mut services = Vec::new();
        for definition in &registrations.services {
            match Service::new(definition) {
                Ok(service) => services.push(service),
                Err(problem) => warnings.push(format!("a service is left out: {problem}")),
            }
        }
        Self { registrations, tools, services, warnings }
    }

    pub fn tool_names(&self) -> Vec<String> {
        self.tools.iter().map(|tool| tool.name.to_string()).collect()
    }

    /// Each event once, as the plugin spelled it.
    pub fn hook_names(&self) -> Vec<String> {
        let mut seen = std::collections::HashSet::new();
        let events = self.registrations.hooks.iter().map(|hook| &hook.event);
        events.filter(|event| seen.insert(*event)).cloned().collect()
    }

    /// `newer`, plus this offer's hooks on events that it lacks: a guard stays one until a good load
    /// shows otherwise.
    pub fn with_hooks_kept(&self, newer: Registrations) -> Registrations {
        keep_hooks(&self.registrations, newer)
    }
}

fn keep_hooks(older: &Registrations, mut newer: Registrations) -> Registrations {
    let lacking = older.hooks.iter().filter(|old| !newer.hooks.iter().any(|new| new.event == old.event));
    newer.hooks.extend(lacking.cloned().collect::<Vec<_>>());
    newer
}

impl Tool {
    /// Strict clients reject a whole list for one malformed tool, so none may get into it.
    fn new(mut definition: ToolDefinition) -> Result<Self, String> {
        if definition.name.is_empty() {
            return Err("it has no name".to_owned());
        }
        let input =
            Schema::of_object(definition.input_schema.take()).map_err(|why| format!("inputSchema {why}"))?;
        // Clients compile output schemas as they list, so these cannot wait for the first call.
        let output = definition.output_schema.take().map(|schema| Schema::of_object(schema)?.compiled());
        let output = output.transpose().map_err(|why| format!("outputSchema {why}"))?;
        if let Some(annotations) = &mut definition.annotations {
            annotations.retain(|key, value| match key.as_str() {
                "title" => value.is_string(),
                key => value.is_boolean() || !key.ends_with("Hint"),
            });
        }
        Ok(Self { name: definition.name.as_str().into(), definition, input, output })
    }
}

/// A plugin's last good load. It is state and not cache: it is also the record of which plugins are
/// guards, and clearing a cache must not lift a guard.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Remembered {
    version: u32,
    fingerprint: String,
    registrations: Registrations,
}

impl Remembered {
    const VERSION: u32 = 1;

    pub fn file(paths: &Paths, id: &str) -> PathBuf {
        paths.host().join("registrations").join(format!("{id}.json"))
    }

    /// An empty `fingerprint` matches no plan, so the registrations count only as a guess.
    pub fn keep(
        paths: &Paths,
        id: &str,
        fingerprint: &str,
        registrations: &Registrations,
    ) -> Result<(), Problem> {
        let record = Self {
            version: Self::VERSION,
            fingerprint: fingerprint.to_owned(),
            registrations: registrations.clone(),
        };
        if Self::read(paths, id).is_some_and(|kept| kept == record) {
            return Ok(());
        }
        let file = Self::file(paths, id);
        let write = || {
            let folder = file.parent().expect("the file is in a folder");
            std::fs::create_dir_all(folder)?;
            let staged = tempfile::NamedTempFile::new_in(folder)?;
            std::fs::write(&staged, serde_json::to_vec(&record)?)?;
            staged.persist(&file).map(drop).map_err(std::io::Error::from)
        };
        write().context(format_args!("cannot write {}", file.display()))
    }

    /// A record that cannot be read is learnt again by loading the plugin.
    fn read(paths: &Paths, id: &str) -> Option<Self> {
        let record: Self = serde_json::from_slice(&std::fs::read(Self::file(paths, id)).ok()?).ok()?;
        (record.version == Self::VERSION).then_some(record)
    }

    /// Whether the plugin has a handler of `event`, as far as can be told without running it.
    pub fn hears(paths: &Paths, plugin: &Discovered, event: &str) -> bool {
        let (offer, _) =
            Self::recall(paths, &plugin.id, None, plugin.spec.as_ref().map(|spec| &spec.declared));
        let mut heard = offer.registrations.hooks.iter().flat_map(|hook| events::resolve(&hook.event));
        heard.any(|heard| heard.event.name == event)
    }

    /// False only if the plugin's last good load shows that it has no such program.
    pub fn may_have_program(paths: &Paths, id: &str, name: &str) -> bool {
        Self::read(paths, id).is_none_or(|kept| kept.registrations.programs.iter().any(|it| it.name == name))
    }

    pub(crate) fn recall(
        paths: &Paths,
        id: &str,
        fingerprint: Option<&str>,
        declared: Option<&Registrations>,
    ) -> (Arc<Offer>, Certainty) {
        let declared = || declared.cloned().unwrap_or_default();
        let (registrations, certainty) = match Self::read(paths, id) {
            Some(kept) if fingerprint == Some(&kept.fingerprint) => (kept.registrations, Certainty::Known),
            Some(kept) => (keep_hooks(&declared(), kept.registrations), Certainty::Guessed),
            None => (declared(), Certainty::Guessed),
        };
        (Arc::new(Offer::new(registrations)), certainty)
    }
}
