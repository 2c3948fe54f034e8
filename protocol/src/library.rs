//! Resources and prompts: what a plugin offers to be read, apart from its tools.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// `details` are passed on as they are: `description`, `mimeType` and the like.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResourceDefinition {
    pub uri: String,
    #[serde(flatten)]
    pub details: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ResourceTemplateDefinition {
    /// As in RFC 6570.
    pub uri_template: String,
    #[serde(flatten)]
    pub details: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PromptDefinition {
    pub name: String,
    #[serde(flatten)]
    pub details: Map<String, Value>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ReadResource {
    pub uri: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct GetPrompt {
    pub name: String,
    pub arguments: Map<String, Value>,
}
