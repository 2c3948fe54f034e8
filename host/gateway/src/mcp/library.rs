//! Plugins' resources and prompts in rmcp's types.

use openclaw_protocol::{ErrorKind, RpcError};
use rmcp::ErrorData;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// Strict clients reject a whole list for one malformed item, so those are left out.
pub fn valid_items<T: DeserializeOwned>(items: Vec<impl Serialize>) -> Vec<T> {
    items.into_iter().flat_map(|item| serde_json::from_value(json!(item))).collect()
}

/// The field `key` of a plugin's result. The others belong to the era in which the plugin answered.
pub fn field<T: DeserializeOwned>(result: &mut Value, key: &str) -> Result<T, ErrorData> {
    serde_json::from_value(result.get_mut(key).map(Value::take).unwrap_or_default()).map_err(|error| {
        ErrorData::internal_error(format!("the result's `{key}` is not valid in MCP: {error}"), None)
    })
}

/// `uri` is given when a resource was asked for.
pub fn failure(error: &RpcError, uri: Option<&str>) -> ErrorData {
    match (error.kind(), uri) {
        (ErrorKind::NotFound, Some(uri)) => {
            ErrorData::resource_not_found(error.to_string(), Some(json!({"uri": uri})))
        }
        (ErrorKind::NotFound | ErrorKind::InvalidArguments, _) => {
            ErrorData::invalid_params(error.to_string(), None)
        }
        _ => ErrorData::internal_error(error.to_string(), None),
    }
}
