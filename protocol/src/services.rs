//! The messages by which plugins provide and use services.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::{Json, RawValue};

/// From a consumer to the host, and from the host to the provider.
pub const CALL_SERVICE: &str = "services/call";
/// Tells a running plugin of its [`Available`] services.
pub const SERVICES_CHANGED: &str = "services/changed";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServiceDefinition {
    pub name: String,
    /// A semantic version.
    pub version: String,
    pub methods: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Requirement {
    pub name: String,
    /// A range such as `^1.2`. Without one, any version will do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// The plugin is activated without it.
    #[serde(default)]
    pub optional: bool,
}

/// The services that a plugin requires and that have a provider.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Available {
    #[serde(default)]
    pub services: Vec<Provided>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Provided {
    pub plugin: String,
    #[serde(flatten)]
    pub definition: ServiceDefinition,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallService<'a> {
    #[serde(borrow)]
    pub service: Cow<'a, str>,
    #[serde(borrow)]
    pub method: Cow<'a, str>,
    /// An array.
    pub args: &'a RawValue,
    #[serde(default)]
    pub progress: bool,
    /// The id of the plugin that calls. The host sets this and `context`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub consumer: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<Json>,
}
