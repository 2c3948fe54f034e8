//! A tool, and the schema of its arguments.

use std::time::Duration;

use openclaw_protocol::messages::ToolDefinition;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::handler::{self, Handler};
use crate::{Context, Result};

/// A function that an agent can call. The type of its arguments gives the schema, and that type's
/// doc comments the descriptions of the tool and of each argument.
pub struct Tool<S = ()> {
    pub(crate) definition: ToolDefinition,
    pub(crate) handler: Handler<S>,
}

/// The arguments of a tool that takes none.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[schemars(description = "")]
pub struct NoArgs {}

impl<S: Send + Sync + 'static> Tool<S> {
    /// An async tool. These share one thread, so none may block or compute for long.
    pub fn new<A, R, F>(
        name: impl Into<String>,
        function: impl Fn(A, Context<S>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema + Send + 'static,
        R: Serialize,
        F: Future<Output = Result<R>> + Send + 'static,
    {
        Self { definition: define::<A>(name.into()), handler: handler::from_async("arguments", function) }
    }

    /// A tool that may block or compute for as long as it likes: each call has a thread.
    pub fn blocking<A, R>(
        name: impl Into<String>,
        function: impl Fn(A, Context<S>) -> Result<R> + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema + Send + 'static,
        R: Serialize + Send + 'static,
    {
        Self { definition: define::<A>(name.into()), handler: handler::from_blocking("arguments", function) }
    }

    /// Replaces the doc comment of the arguments' type.
    #[must_use]
    pub fn description(mut self, text: impl Into<String>) -> Self {
        self.definition.description = Some(text.into());
        self
    }

    /// A name for people.
    #[must_use]
    pub fn title(mut self, text: impl Into<String>) -> Self {
        self.definition.title = Some(text.into());
        self
    }

    /// One of MCP's annotations, such as `("readOnlyHint", true)`.
    #[must_use]
    pub fn annotation(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.definition.annotations.get_or_insert_default().insert(name.into(), value.into());
        self
    }

    /// Publishes the schema of the result, a struct, and has the host check results against it.
    #[must_use]
    pub fn output_schema<R: JsonSchema>(mut self) -> Self {
        self.definition.output_schema =
            Some(object_schema::<R>(SchemaSettings::default().for_serialize()).into());
        self
    }

    /// The deadline of each call, unless the operator has set one.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.definition.timeout_ms = timeout.as_millis().try_into().ok();
        self
    }
}

fn define<A: JsonSchema>(name: String) -> ToolDefinition {
    let mut schema = object_schema::<A>(SchemaSettings::default());
    let description = schema.remove("description");
    let description =
        description.as_ref().and_then(Value::as_str).filter(|text| !text.is_empty()).map(Into::into);
    ToolDefinition { description, input_schema: schema.into(), ..ToolDefinition::named(name) }
}

/// Many model providers follow no `$ref`, so only a recursive type gets one.
fn object_schema<T: JsonSchema>(mut settings: SchemaSettings) -> Map<String, Value> {
    (settings.inline_subschemas, settings.meta_schema) = (true, None);
    let mut schema = std::mem::take(settings.into_generator().into_root_schema_for::<T>().ensure_object());
    schema.remove("title");
    schema.entry("type").or_insert_with(|| "object".into());
    schema
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Draw a line.
    #[derive(JsonSchema)]
    #[expect(dead_code, reason = "only its schema is wanted")]
    struct Draw {
        /// Where it ends.
        to: Point,
    }

    #[derive(JsonSchema)]
    #[expect(dead_code, reason = "only its schema is wanted")]
    struct Point {
        label: String,
    }

    #[test]
    fn doc_comments_describe_a_tool_and_nested_types_are_inlined() {
        let tool = define::<Draw>("draw".into());
        assert_eq!(tool.description.unwrap(), "Draw a line.");
        assert_eq!(tool.input_schema["properties"]["to"]["description"], "Where it ends.");
        assert_eq!(tool.input_schema["properties"]["to"]["properties"]["label"], json!({"type": "string"}));
    }

    #[test]
    fn a_tool_without_typed_arguments_takes_any_object() {
        for tool in [define::<NoArgs>("a".into()), define::<Value>("a".into())] {
            assert_eq!(tool, ToolDefinition::named("a"));
        }
    }
}
