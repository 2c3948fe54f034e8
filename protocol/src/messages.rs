//! The params and results of each method.

use std::borrow::Cow;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::library::{PromptDefinition, ResourceDefinition, ResourceTemplateDefinition};
use crate::services::{Provided, Requirement, ServiceDefinition};
use crate::{Json, RawValue};

pub mod method {
    pub const INITIALIZE: &str = "initialize";
    pub const CONFIGURE: &str = "configure";
    pub const ACTIVATE: &str = "activate";
    pub const DEACTIVATE: &str = "deactivate";
    pub const PING: &str = "ping";
    pub const CALL_TOOL: &str = "tools/call";
    pub const CALL_HOOK: &str = "hooks/call";
    pub const CALL_COMMAND: &str = "commands/call";
    pub const CALL_METHOD: &str = "methods/call";
    pub const RUN_PROGRAM: &str = "programs/run";
    pub const READ_RESOURCE: &str = "resources/read";
    pub const GET_PROMPT: &str = "prompts/get";
    pub const HTTP_REQUEST: &str = "http/request";

    pub const CANCEL: &str = "$/cancel";
    pub const PROGRESS: &str = "$/progress";

    pub const REGISTRATIONS_CHANGED: &str = "registrations/changed";
    pub const LOG: &str = "log";
    pub const METRIC: &str = "metrics/record";
    pub const STORE_GET: &str = "store/get";
    pub const STORE_SET: &str = "store/set";
    pub const STORE_DELETE: &str = "store/delete";
    pub const STORE_KEYS: &str = "store/keys";
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// `{}`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Empty {}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Initialize {
    pub protocol_versions: Vec<u32>,
    pub api_version: String,
    pub plugin: PluginInfo,
    #[serde(default)]
    pub entry: Value,
    /// It is granted tools or services of other plugins, so its requests must never lack their `parent`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub calls_others: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PluginInfo {
    pub id: String,
    pub version: String,
    pub description: String,
    pub root: PathBuf,
    pub data_dir: PathBuf,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Initialized {
    pub protocol_version: u32,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Configure {
    pub config: Value,
}

/// Everything that a plugin offers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Registrations {
    pub tools: Vec<ToolDefinition>,
    pub hooks: Vec<HookDefinition>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<ResourceDefinition>,
    #[serde(rename = "resourceTemplates", skip_serializing_if = "Vec::is_empty")]
    pub resource_templates: Vec<ResourceTemplateDefinition>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub prompts: Vec<PromptDefinition>,
    pub routes: Vec<RouteDefinition>,
    pub commands: Vec<CommandDefinition>,
    /// The names of the work that it runs from activation to deactivation.
    pub background: Vec<String>,
    pub methods: Vec<Named>,
    pub programs: Vec<Named>,
    /// What its user should know, such as a feature that does not work here. A sentence each.
    pub notes: Vec<String>,
    pub services: Vec<ServiceDefinition>,
    pub requires: Vec<Requirement>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolDefinition {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(default = "any_object")]
    pub input_schema: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_schema: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub annotations: Option<Map<String, Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
    /// Offered only when the operator asks for it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub optional: bool,
}

impl ToolDefinition {
    /// A tool that takes any object.
    pub fn named(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            title: None,
            description: None,
            input_schema: any_object(),
            output_schema: None,
            annotations: None,
            timeout_ms: None,
            optional: false,
        }
    }
}

fn any_object() -> Value {
    json!({"type": "object"})
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HookDefinition {
    pub id: String,
    pub event: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub priority: f64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub observer: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Activate {
    pub plugins: Vec<RegistryEntry>,
    /// Those that the plugin requires and that have a provider.
    pub services: Vec<Provided>,
}

/// What one plugin may know of another.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RegistryEntry {
    pub id: String,
    pub version: String,
    pub tools: Vec<String>,
    pub hooks: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CallTool<'a> {
    #[serde(borrow)]
    pub name: Cow<'a, str>,
    pub arguments: &'a RawValue,
    #[serde(default, skip_serializing_if = "is_default")]
    pub progress: bool,
    /// Who calls, unless it is the default agent outside any session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<Json>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CallHook<'a> {
    #[serde(borrow)]
    pub handler: Cow<'a, str>,
    #[serde(borrow)]
    pub event: Cow<'a, str>,
    #[serde(borrow, default)]
    pub spelling: Cow<'a, str>,
    pub payload: &'a RawValue,
    pub context: &'a RawValue,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<&'a RawValue>,
}

/// The field of a handler's result that sets what the plugin keeps for the run.
pub const HOOK_STATE: &str = "$state";

/// What a person runs by typing `/name`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CommandDefinition {
    pub name: String,
    #[serde(default)]
    pub description: String,
    #[serde(default)]
    pub accepts_args: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CallCommand {
    pub name: String,
    /// The text after the name.
    pub args: String,
    pub context: Json,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CommandReply {
    pub text: String,
    /// The agent is to take a turn as well.
    pub continue_agent: bool,
}

impl From<String> for CommandReply {
    fn from(text: String) -> Self {
        Self { text, continue_agent: false }
    }
}

/// A method, which clients of the control API call, or a program, which is run as `openclaw NAME`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Named {
    pub name: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CallMethod {
    pub name: String,
    pub params: Option<Json>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct RunProgram {
    pub name: String,
    pub args: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ProgramOutput {
    pub stdout: String,
    pub stderr: String,
    pub code: u8,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RouteDefinition {
    pub id: String,
    pub path: String,
    #[serde(default)]
    pub r#match: RouteMatch,
    #[serde(default)]
    pub auth: RouteAuth,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RouteMatch {
    #[default]
    Exact,
    Prefix,
}

/// Who checks a request's credentials.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RouteAuth {
    #[default]
    Gateway,
    Plugin,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct HttpRequest {
    pub route: String,
    pub method: String,
    /// The path and the query.
    pub url: String,
    pub headers: Vec<(String, String)>,
    /// Base64.
    pub body: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct HttpResponse {
    pub status: u16,
    #[serde(default)]
    pub headers: Vec<(String, String)>,
    /// Base64.
    #[serde(default)]
    pub body: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Cancel {
    pub id: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    #[serde(default)]
    pub progress: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ProgressReport {
    pub id: u64,
    #[serde(flatten)]
    pub progress: Progress,
}

/// The field that ties a plugin's request to the call that it is serving.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Parent {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Log {
    #[serde(default)]
    pub level: Level,
    pub message: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Debug,
    Warn,
    Error,
    #[default]
    #[serde(other)]
    Info,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Metric {
    pub name: String,
    pub value: f64,
}

/// The params of `store/get` and `store/delete`.
#[derive(Debug, Serialize, Deserialize)]
pub struct StoreKey {
    pub key: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct StoreSet {
    pub key: String,
    pub value: Json,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct StoreValue {
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub value: Option<Json>,
}

/// Tells a stored `null` from no value.
fn present<'de, D: serde::Deserializer<'de>>(value: D) -> Result<Option<Json>, D::Error> {
    Json::deserialize(value).map(Some)
}

#[derive(Debug, Serialize, Deserialize)]
pub struct StoreDeleted {
    pub deleted: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct StorePrefix {
    pub prefix: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct StoreKeys {
    pub keys: Vec<String>,
}
