//! `openclaw.yaml`. What concerns every plugin is checked at once; an entry, when its plugin is planned.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::document::{Document, Node};
use crate::names::is_variable;
use crate::paths::expand_home;
use crate::{
    Activation, Environment, HttpSettings, Limits, Paths, Pinned, Problem, Settings, ToolPolicy, Webhook,
    hook_name,
};

pub(crate) struct Config {
    document: Document,
    pub settings: Settings,
    pub load_paths: Vec<PathBuf>,
    sandboxed: bool,
}

/// One plugin's part of the file.
pub(crate) struct Entry<'a> {
    pub config: Node<'a>,
    pub env: BTreeMap<&'a str, (String, Node<'a>)>,
    pub pinned: Pinned,
    pub limits: Limits,
    pub sandboxed: bool,
    pub activation: Option<Activation>,
}

/// The address under `registry`.
pub fn configured_registry(paths: &Paths) -> Result<Option<String>, Problem> {
    Document::read_optional(&paths.config_file())?.root().get("registry").text()
}

impl Config {
    pub fn read(paths: &Paths, environment: &Environment) -> Result<Self, Problem> {
        let document = Document::read_optional(&paths.config_file())?;
        let root = document.root();
        root.only(&[
            "plugins", "tools", "agents", "sandbox", "registry", "models", "http", "webhooks", "hooks",
            "services",
        ])?;
        let plugins = root.get("plugins");
        plugins.only(&["load", "entries"])?;
        plugins.get("entries").entries()?;
        plugins.get("load").only(&["paths"])?;
        root.get("hooks").only(&["entries"])?;
        root.get("hooks").get("entries").entries()?;

        let load_path = |node: &Node<'_>| Ok(paths.state.join(expand_home(&node.required_text()?)?));
        let load_paths = plugins
            .get("load")
            .get("paths")
            .items()?
            .iter()
            .map(load_path)
            .collect::<Result<_, Problem>>()?;
        let agents = crate::Agent::read_all(&root.get("agents"))?;
        let settings = Settings {
            tools: tool_policy(&root.get("tools"))?,
            providers: crate::Provider::read_all(&root.get("models"), environment)?,
            service_providers: crate::services::providers(&root.get("services"))?,
            http: HttpSettings::read(&root.get("http"))?,
            webhooks: Webhook::read_all(&root.get("webhooks"), environment, &agents)?,
            agents,
        };
        let sandboxed = root.get("sandbox").flag()?.unwrap_or(true);
        Ok(Self { document, settings, load_paths, sandboxed })
    }

    pub fn root(&self) -> Node<'_> {
        self.document.root()
    }

    fn entry_node(&self, id: &str) -> Node<'_> {
        let (section, name) = hook_name(id).map_or(("plugins", id), |name| ("hooks", name));
        self.root().get(section).get("entries").get(name)
    }

    /// Those under `plugins`, or under `hooks`.
    pub fn entries(&self, section: &str) -> Vec<(&str, Node<'_>)> {
        // `read` has refused anything but a mapping.
        self.root().get(section).get("entries").entries().unwrap_or_default()
    }

    /// A value that is no flag is left for [`Config::entry`] to report.
    pub fn is_enabled(&self, id: &str) -> Option<bool> {
        self.entry_node(id).get("enabled").flag().ok().flatten()
    }

    pub fn has_entry(&self, id: &str) -> bool {
        self.entry_node(id).is_set()
    }

    pub fn fails_open(&self, id: &str) -> bool {
        self.entry_node(id).get("failOpen").flag() == Ok(Some(true))
    }

    pub fn entry(&self, id: &str) -> Result<Entry<'_>, Problem> {
        let node = self.entry_node(id);
        node.only(&[
            "enabled",
            "config",
            "env",
            "permissions",
            "limits",
            "sandbox",
            "activation",
            "failOpen",
        ])?;
        node.get("failOpen").flag()?;
        node.get("enabled").flag()?;
        let config = node.get("config");
        config.entries()?;
        config.straight_quotes()?;
        let mut env = BTreeMap::new();
        for (name, value) in node.get("env").entries()? {
            if !is_variable(name) {
                return Err(value
                    .problem("is not the name of a variable")
                    .with_hint("write it like API_TOKEN"));
            }
            env.extend(value.text()?.map(|text| (name, (text, value))));
        }
        Ok(Entry {
            config,
            env,
            pinned: Pinned::read(&node.get("permissions"))?,
            limits: Limits::read(&node.get("limits"))?,
            sandboxed: node.get("sandbox").flag()?.unwrap_or(self.sandboxed),
            activation: Activation::read(&node.get("activation"))?,
        })
    }
}

pub(crate) fn tool_policy(node: &Node<'_>) -> Result<ToolPolicy, Problem> {
    node.only(&["allow", "deny"])?;
    let globs = |key| crate::permissions::tool_globs(&node.get(key));
    let allow = node.get("allow").is_set().then(|| globs("allow")).transpose()?;
    Ok(ToolPolicy { allow, deny: globs("deny")? })
}
