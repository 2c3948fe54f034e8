//! Everything on offer at one moment, under the names that clients see.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use openclaw_manifest::HookSource;
use openclaw_protocol::messages::{Activate, RegistryEntry, ToolDefinition};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use crate::Caller;
use crate::hooks::{Chains, Ledger};
use crate::offer::{Certainty, Offer, Tool};
use crate::plugin::{FirstStart, Plugin};
use crate::policy::{Names, Policies};
use crate::routes::Routes;

const LONGEST_NAME: usize = 64;

pub(crate) struct Catalogue {
    pub policies: Arc<Policies>,
    pub tools: Vec<OfferedTool>,
    /// No plugin has yet to say what it offers.
    pub is_complete: bool,
    pub chains: Chains,
    pub routes: Routes,
    by_name: HashMap<String, usize>,
    pub members: Vec<Member>,
    registry: OnceLock<Arc<Activate>>,
}

/// An enabled plugin, as it stood when the catalogue was built.
pub(crate) struct Member {
    pub plugin: Arc<Plugin>,
    pub offer: Arc<Offer>,
    pub source: HookSource,
    pub fails_open: bool,
    pub is_known: bool,
    pub can_run: bool,
    version: String,
    /// It has loaded. One that has not keeps its names, so that they do not pass to another plugin.
    pub is_listed: bool,
}

/// Serialises as MCP's `Tool`.
#[derive(Clone)]
pub struct OfferedTool {
    name: String,
    /// `<plugin>__<tool>`, which always calls it.
    pub(crate) qualified_name: String,
    plain_name: String,
    pub(crate) is_listed: bool,
    pub(crate) plugin: Arc<Plugin>,
    pub(crate) tool: Arc<Tool>,
}

impl Catalogue {
    pub fn build(plugins: &[Arc<Plugin>], policies: Arc<Policies>, ledger: &Ledger) -> Self {
        let mut is_complete = true;
        let members = plugins.iter().filter_map(|plugin| {
            let state = plugin.state.lock();
            let found = state.found.as_ref().filter(|found| found.enabled)?;
            let is_known = state.certainty == Certainty::Known;
            is_complete &= is_known || !state.can_run() || state.first_start == FirstStart::Over;
            Some(Member {
                plugin: plugin.clone(),
                version: found.spec.as_ref().map(|spec| spec.version.clone()).unwrap_or_default(),
                offer: state.offer.clone(),
                source: found.origin.hook_source(),
                fails_open: found.fails_open,
                is_known,
                can_run: state.can_run(),
                is_listed: is_known && state.can_run(),
            })
        });
        let members: Vec<Member> = members.collect();
        let (tools, by_name) = name_tools(&members);
        let chains = Chains::build(&members, ledger);
        Self {
            policies,
            tools,
            is_complete,
            chains,
            routes: Routes::build(&members),
            by_name,
            members,
            registry: OnceLock::new(),
        }
    }

    /// Also by the name as it was registered, hyphens and all.
    pub fn tool(&self, name: &str) -> Option<&OfferedTool> {
        let at = self.by_name.get(name).or_else(|| self.by_name.get(&offered_name(name)))?;
        Some(&self.tools[*at])
    }

    /// The config key that keeps `caller` from `tool`, if any.
    pub fn objection(&self, tool: &OfferedTool, caller: &Caller) -> Option<String> {
        let optional_in = tool.tool.definition.optional.then(|| offered_name(tool.plugin()));
        let names = Names { optional_in: optional_in.as_deref(), ..tool.names() };
        let is_unasked = || optional_in.is_some() && !self.policies.asks_for(caller, names);
        let objection = self.policies.objection(caller, names, &tool.plain_name);
        objection.or_else(|| is_unasked().then(|| "tools.allow".to_owned()))
    }

    pub fn registry(&self) -> Arc<Activate> {
        let entry = |member: &Member| RegistryEntry {
            id: member.plugin.id.clone(),
            version: member.version.clone(),
            tools: member.offer.tool_names(),
            hooks: member.offer.hook_names(),
        };
        let members = self.members.iter().filter(|member| member.source != HookSource::Bundled);
        self.registry
            .get_or_init(|| {
                Arc::new(Activate { plugins: members.map(entry).collect(), services: Vec::new() })
            })
            .clone()
    }
}

fn name_tools(members: &[Member]) -> (Vec<OfferedTool>, HashMap<String, usize>) {
    let (mut tools, mut by_name, mut counts) = (Vec::new(), HashMap::new(), HashMap::new());
    for Member { plugin, offer, is_listed, .. } in members {
        for tool in &offer.tools {
            let plain_name = offered_name(&tool.name);
            let qualified_name = offered_name(&format!("{}__{}", plugin.id, tool.name));
            // Counting from 2 each time would be quadratic in the names that differ only in punctuation.
            let count = counts.entry(qualified_name.clone()).or_insert(2..);
            let numbered = count.map(|count| offered_name(&format!("{qualified_name}_{count}")));
            let mut names = [plain_name.clone(), qualified_name.clone()].into_iter().chain(numbered);
            let name = names.find(|name| !by_name.contains_key(name)).expect("the numbers do not run out");
            by_name.insert(name.clone(), tools.len());
            // Taken now, so that a plugin installed later cannot pose as this one.
            by_name.entry(qualified_name.clone()).or_insert(tools.len());
            let (plugin, tool) = (plugin.clone(), tool.clone());
            tools.push(OfferedTool { name, qualified_name, plain_name, is_listed: *is_listed, plugin, tool });
        }
    }
    (tools, by_name)
}

pub(crate) fn name_char(char: char) -> char {
    if char.is_ascii_alphanumeric() { char } else { '_' }
}

/// Within `[A-Za-z0-9_]{1,64}`. A name that would lose too much to stay distinct ends in its hash.
pub(crate) fn offered_name(name: &str) -> String {
    let mut offered: String = name.chars().map(name_char).collect();
    if offered.len() > LONGEST_NAME || !name.is_ascii() {
        let hash = hex::encode(&Sha256::digest(name)[..4]);
        offered.truncate(LONGEST_NAME - hash.len() - 1);
        offered = format!("{offered}_{hash}");
    }
    offered
}

impl OfferedTool {
    pub(crate) fn names(&self) -> Names<'_> {
        Names { offered: &self.name, qualified: &self.qualified_name, optional_in: None }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn description(&self) -> &str {
        self.tool.definition.description.as_deref().unwrap_or_default()
    }

    pub fn input_schema(&self) -> &Arc<Map<String, Value>> {
        &self.tool.input.json
    }

    pub fn output_schema(&self) -> Option<&Arc<Map<String, Value>>> {
        self.tool.output.as_ref().map(|schema| &schema.json)
    }

    /// As the plugin registered it, less the schemas.
    pub fn definition(&self) -> &ToolDefinition {
        &self.tool.definition
    }

    /// The id of the plugin that provides it.
    pub fn plugin(&self) -> &str {
        &self.plugin.id
    }
}

impl Serialize for OfferedTool {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct McpTool<'a> {
            name: &'a str,
            #[serde(skip_serializing_if = "Option::is_none")]
            title: Option<&'a str>,
            #[serde(skip_serializing_if = "Option::is_none")]
            description: Option<&'a str>,
            input_schema: &'a Map<String, Value>,
            #[serde(skip_serializing_if = "Option::is_none")]
            output_schema: Option<&'a Arc<Map<String, Value>>>,
            #[serde(skip_serializing_if = "Option::is_none")]
            annotations: Option<&'a Map<String, Value>>,
        }

        let definition = self.definition();
        McpTool {
            name: &self.name,
            title: definition.title.as_deref(),
            description: definition.description.as_deref(),
            input_schema: self.input_schema(),
            output_schema: self.output_schema(),
            annotations: definition.annotations.as_ref(),
        }
        .serialize(serializer)
    }
}
