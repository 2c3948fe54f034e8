//! What a plugin may do beyond running its own code on its own data.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::document::Node;
use crate::names::{is_printable, is_variable, shell_word, suggestion};
use crate::paths::{expand_home, normalized};
use crate::services::service_name;
use crate::{Access, Context, Problem, check_service_name};

/// Paths are absolute, and each covers all that is under it. Writing includes reading.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Permissions {
    /// Outbound connections.
    pub network: bool,
    pub listen: bool,
    pub read: BTreeSet<PathBuf>,
    pub write: BTreeSet<PathBuf>,
    /// Variables of the host's environment.
    pub env: BTreeSet<String>,
    pub shared_memory: bool,
    pub models: bool,
    pub workspace: Access,
    /// The names of other plugins' services.
    pub services: BTreeSet<String>,
    /// Globs of other plugins' tools.
    pub tools: BTreeSet<String>,
}

impl Permissions {
    /// What a manifest without `permissions` asks for, and the most that code gets without consent.
    pub fn defaults() -> Self {
        Self { network: true, models: true, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn may_read(&self, path: &Path) -> bool {
        self.read.iter().any(|granted| path.starts_with(granted)) || self.may_write(path)
    }

    pub fn may_write(&self, path: &Path) -> bool {
        self.write.iter().any(|granted| path.starts_with(granted))
    }

    /// What `self` allows and `other` does not.
    #[must_use]
    pub fn difference(&self, other: &Self) -> Self {
        Self {
            network: self.network && !other.network,
            listen: self.listen && !other.listen,
            read: self.read.iter().filter(|path| !other.may_read(path)).cloned().collect(),
            write: self.write.iter().filter(|path| !other.may_write(path)).cloned().collect(),
            env: &self.env - &other.env,
            shared_memory: self.shared_memory && !other.shared_memory,
            models: self.models && !other.models,
            workspace: if self.workspace > other.workspace { self.workspace } else { Access::None },
            services: &self.services - &other.services,
            tools: &self.tools - &other.tools,
        }
    }

    #[must_use]
    pub fn union(&self, other: &Self) -> Self {
        Self {
            network: self.network || other.network,
            listen: self.listen || other.listen,
            read: &self.read | &other.read,
            write: &self.write | &other.write,
            env: &self.env | &other.env,
            shared_memory: self.shared_memory || other.shared_memory,
            models: self.models || other.models,
            workspace: self.workspace.max(other.workspace),
            services: &self.services | &other.services,
            tools: &self.tools | &other.tools,
        }
    }

    /// `self`, allowing nothing of `revoked`. A path cannot be cut out of a wider one, so the wider
    /// one goes too.
    #[must_use]
    pub fn without(&self, revoked: &Self) -> Self {
        let read = self.read.iter().filter(|path| !overlaps(path, &revoked.read));
        let write = self
            .write
            .iter()
            .filter(|path| !overlaps(path, &revoked.read) && !overlaps(path, &revoked.write));
        let (read, write) = (read.cloned().collect(), write.cloned().collect());
        let workspace = if revoked.workspace == Access::None { self.workspace } else { Access::None };
        Self { read, write, workspace, ..self.difference(revoked) }
    }

    /// The part of this consent that is still `asked` for. The paths stay those consented to: one
    /// under them could be a link, made by the plugin, to anywhere.
    pub(crate) fn still_asked(&self, asked: &Self) -> Self {
        let read = self.read.union(&self.write).filter(|path| overlaps(path, &asked.read));
        let write = self.write.iter().filter(|path| overlaps(path, &asked.write));
        let shared = self.difference(&self.difference(asked));
        Self {
            read: read.cloned().collect(),
            write: write.cloned().collect(),
            workspace: self.workspace.min(asked.workspace),
            // Code may require services that its manifest does not name.
            services: self.services.clone(),
            ..shared
        }
    }

    /// One line in plain words for each permission, to follow "It may:".
    pub fn lines(&self) -> Vec<String> {
        self.each().map(|(_, line)| line).collect()
    }

    /// The arguments of `openclaw plugin grant`, quoted for a shell.
    pub fn words(&self) -> Vec<String> {
        self.each().map(|(word, _)| word).collect()
    }

    fn each(&self) -> impl Iterator<Item = (String, String)> {
        let flags = [
            (self.network, "network", "connect to the network"),
            (self.listen, "listen", "accept network connections"),
            (self.shared_memory, "shared-memory", "use shared memory"),
            (self.models, "models", "call your language models"),
            (self.workspace == Access::Read, "workspace=read", "read the workspace"),
            (self.workspace == Access::Write, "workspace", "read and change the workspace"),
        ];
        let flags = flags.into_iter().filter(|flag| flag.0).map(|(_, word, line)| (word.into(), line.into()));
        let named = |key: &str, verb: &str, name: &str| {
            (format!("{key}={}", shell_word(name)), format!("{verb} {name}"))
        };
        flags
            .chain(self.read.iter().map(move |path| named("read", "read", &path.to_string_lossy())))
            .chain(
                self.write.iter().map(move |path| named("write", "read and change", &path.to_string_lossy())),
            )
            .chain(self.env.iter().map(move |name| named("env", "see the environment variable", name)))
            .chain(self.services.iter().map(move |name| named("service", "use the service", name)))
            .chain(self.tools.iter().map(move |glob| named("tool", "call the tools named", glob)))
    }

    /// Reads the arguments of `openclaw plugin grant`. Relative paths start at the current folder.
    pub fn from_words(words: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Problem> {
        const WORDS: &[&str] = &[
            "network",
            "listen",
            "read=PATH",
            "write=PATH",
            "env=NAME",
            "shared-memory",
            "models",
            "workspace",
            "workspace=read",
            "service=NAME",
            "tool=GLOB",
        ];
        let path = |text: &str| {
            let absolute = std::path::absolute(expand_home(text)?).context(text.escape_debug())?;
            printable_path(normalized(&absolute))
        };
        let mut all = Self::default();
        for word in words {
            let word = word.as_ref();
            match word.split_once('=').unwrap_or((word, "")) {
                ("network", "") => all.network = true,
                ("listen", "") => all.listen = true,
                ("shared-memory", "") => all.shared_memory = true,
                ("models", "") => all.models = true,
                ("workspace", "" | "write") => all.workspace = Access::Write,
                ("workspace", "read") => all.workspace = all.workspace.max(Access::Read),
                ("service" | "services", name) if !name.is_empty() => {
                    check_service_name(name)?;
                    all.services.insert(name.to_owned());
                }
                ("tool" | "tools", glob) if !glob.is_empty() => all.tools.extend([tool_glob(glob)?]),
                ("read", text) if !text.is_empty() => all.read.extend([path(text)?]),
                ("write", text) if !text.is_empty() => all.write.extend([path(text)?]),
                ("env", name) if !name.is_empty() => all.env.extend([grantable_variable(name)?]),
                _ => {
                    let problem = Problem::new(format!("{word:?} is not a permission"));
                    return Err(problem.with_hint(suggestion(word, WORDS)));
                }
            }
        }
        Ok(all)
    }
}

fn overlaps(path: &Path, others: &BTreeSet<PathBuf>) -> bool {
    others.iter().any(|other| path.starts_with(other) || other.starts_with(path))
}

fn printable_path(path: PathBuf) -> Result<PathBuf, Problem> {
    match path.to_str() {
        Some(text) if is_printable(text) => Ok(path),
        _ => Err(Problem::new(format!("the path {path:?} has characters that cannot be shown"))),
    }
}

/// A pattern of tool names, known to be valid.
pub(crate) fn tool_glob(pattern: &str) -> Result<String, Problem> {
    // Several names run together would match nothing, and so deny nothing.
    let run_together = pattern.contains(|c: char| c.is_whitespace() || "，、;".contains(c))
        || (pattern.contains(',') && !pattern.contains('{'));
    if run_together || !is_printable(pattern) {
        let problem = Problem::new(format!("{pattern:?} is not one tool name or pattern"));
        return Err(problem.with_hint("write a list with plain commas, like [exec, \"fs_*\"]"));
    }
    globset::Glob::new(pattern).map_err(|error| Problem::new(error.to_string()))?;
    Ok(pattern.to_owned())
}

pub(crate) fn tool_globs<T: FromIterator<String>>(list: &Node<'_>) -> Result<T, Problem> {
    let glob = |item: &Node<'_>| tool_glob(&item.required_text()?).map_err(|problem| item.blame(problem));
    list.items()?.iter().map(glob).collect()
}

pub(crate) fn grantable_variable(name: &str) -> Result<String, Problem> {
    if name == "OPENCLAW_TOKEN" {
        Err(Problem::new("OPENCLAW_TOKEN is the host's own, and cannot be granted"))
    } else if is_variable(name) {
        Ok(name.to_owned())
    } else {
        Err(Problem::new(format!("{name:?} is not the name of a variable"))
            .with_hint("write it like API_TOKEN"))
    }
}

/// A `permissions` mapping: the keys that it sets, each of which replaces what there was.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pinned {
    values: Permissions,
    keys: BTreeSet<String>,
}

impl Pinned {
    pub(crate) fn read(node: &Node<'_>) -> Result<Self, Problem> {
        node.only(&[
            "network",
            "listen",
            "read",
            "write",
            "env",
            "sharedMemory",
            "models",
            "workspace",
            "services",
            "tools",
        ])?;
        let flag = |key| node.get(key).flag().map(|flag| flag == Some(true));
        let paths = |key| node.get(key).items()?.iter().map(granted_path).collect::<Result<_, Problem>>();
        let variable =
            |item: &Node<'_>| grantable_variable(&item.required_text()?).map_err(|it| item.blame(it));
        let values = Permissions {
            network: flag("network")?,
            listen: flag("listen")?,
            read: paths("read")?,
            write: paths("write")?,
            env: node.get("env").items()?.iter().map(variable).collect::<Result<_, _>>()?,
            shared_memory: flag("sharedMemory")?,
            models: flag("models")?,
            workspace: Access::read(&node.get("workspace"))?,
            services: node.get("services").items()?.iter().map(service_name).collect::<Result<_, _>>()?,
            tools: tool_globs(&node.get("tools"))?,
        };
        // An empty key pins too: whoever empties a list means to grant none of it.
        Ok(Self { values, keys: node.entries()?.into_iter().map(|(key, _)| key.to_owned()).collect() })
    }

    /// Whether `key`, spelt as in `openclaw.yaml`, is set there.
    pub fn pins(&self, key: &str) -> bool {
        self.keys.contains(key)
    }

    pub(crate) fn apply(&self, below: Permissions) -> Permissions {
        let source = |key| if self.pins(key) { &self.values } else { &below };
        Permissions {
            network: source("network").network,
            listen: source("listen").listen,
            read: source("read").read.clone(),
            write: source("write").write.clone(),
            env: source("env").env.clone(),
            shared_memory: source("sharedMemory").shared_memory,
            models: source("models").models,
            workspace: source("workspace").workspace,
            services: source("services").services.clone(),
            tools: source("tools").tools.clone(),
        }
    }
}

fn granted_path(node: &Node<'_>) -> Result<PathBuf, Problem> {
    let path = expand_home(&node.required_text()?)?;
    if !path.is_absolute() {
        let problem = node.problem(format!("{path:?} is not an absolute path"));
        return Err(
            problem.with_hint("start it with / or ~/; a plugin can always reach its own code and data")
        );
    }
    printable_path(normalized(&path)).map_err(|problem| node.blame(problem))
}
