//! Turns whatever a tool returned into MCP's tool result, without rebuilding the value.

use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::ser::SerializeSeq;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::json::Walk;
use crate::{ErrorKind, Json, RawValue, RpcError, check_json, to_json, write_json};

/// Serialises as MCP's `CallToolResult`.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolResult {
    content: Content,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub structured_content: Option<Json>,
    pub is_error: bool,
}

#[derive(Clone, Debug)]
enum Content {
    /// One text block, held as a JSON string.
    Text(Json),
    Blocks(Vec<Json>),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Whole {
    content: Vec<Json>,
    structured_content: Option<Json>,
    is_error: Option<bool>,
}

/// What an object might be. Reading it checks the whole object, as [`check_json`] does, so that plain
/// data is read only once.
#[derive(Default)]
struct Keys {
    has_type: bool,
    has_content: bool,
}

impl<'de> Deserialize<'de> for Keys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Keys {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some((key, Walk)) = entries.next_entry::<String, Walk>()? {
            self.has_type |= key == "type";
            self.has_content |= key == "content";
        }
        Ok(self)
    }
}

/// The fields that make an object a content block.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Block<'a> {
    r#type: &'a str,
    text: Option<&'a RawValue>,
    data: Option<&'a RawValue>,
    mime_type: Option<&'a RawValue>,
    uri: Option<&'a RawValue>,
    name: Option<&'a RawValue>,
    resource: Option<&'a RawValue>,
}

fn starts_with(json: Option<&RawValue>, first: char) -> bool {
    json.is_some_and(|json| json.get().starts_with(first))
}

impl<'a> Block<'a> {
    fn read(json: &'a RawValue) -> Option<Self> {
        let block: Self = starts_with(Some(json), '{').then(|| serde_json::from_str(json.get()).ok())??;
        let complete = match block.r#type {
            "text" => starts_with(block.text, '"'),
            "image" | "audio" => starts_with(block.data, '"') && starts_with(block.mime_type, '"'),
            "resource_link" => starts_with(block.uri, '"') && starts_with(block.name, '"'),
            "resource" => starts_with(block.resource, '{'),
            _ => false,
        };
        complete.then_some(block)
    }
}

impl ToolResult {
    /// Applies the table under `tools/call` in `docs/protocol.md`.
    pub fn from_returned(value: Json) -> Result<Self, RpcError> {
        let unusable = |error| {
            RpcError::new(ErrorKind::BadMessage, format!("the result is not usable JSON: {error}"))
                .with_hint("results must nest less than 128 deep and hold only whole Unicode characters")
        };
        if value.get().starts_with('{') {
            let keys = serde_json::from_str(value.get()).map_err(unusable)?;
            return Ok(Self::from_object(value, keys));
        }
        check_json(&value).map_err(unusable)?;
        Ok(match value.get().as_bytes()[0] {
            b'"' => Self::of(Content::Text(value)),
            b'n' => Self::of(Content::Blocks(Vec::new())),
            _ => Self::text(value.get()),
        })
    }

    fn from_object(object: Json, keys: Keys) -> Self {
        if keys.has_type && Block::read(&object).is_some() {
            return Self::of(Content::Blocks(vec![object]));
        }
        match keys.has_content.then(|| serde_json::from_str::<Whole>(object.get())) {
            Some(Ok(whole)) if whole.content.iter().all(|block| Block::read(block).is_some()) => Self {
                content: Content::Blocks(whole.content),
                structured_content: whole.structured_content.filter(|json| starts_with(Some(json), '{')),
                is_error: whole.is_error.unwrap_or(false),
            },
            _ => {
                let text = Self::text(object.get());
                Self { structured_content: Some(object), ..text }
            }
        }
    }

    fn of(content: Content) -> Self {
        Self { content, structured_content: None, is_error: false }
    }

    pub fn text(text: &str) -> Self {
        Self::of(Content::Text(write_json(text).expect("a string is JSON")))
    }

    pub fn error(error: &RpcError) -> Self {
        Self { is_error: true, ..Self::text(&error.to_string()) }
    }

    pub fn add_text(&mut self, text: &str) {
        let blocks = |content: &Content| {
            let list = to_json(content).expect("content is JSON");
            serde_json::from_str::<Vec<Json>>(list.get()).expect("content is a list")
        };
        self.content = Content::Blocks([blocks(&self.content), blocks(&Self::text(text).content)].concat());
    }

    pub fn is_all_text(&self) -> bool {
        match &self.content {
            Content::Text(_) => true,
            Content::Blocks(blocks) => {
                blocks.iter().all(|block| Block::read(block).is_some_and(|block| block.r#type == "text"))
            }
        }
    }

    /// The text blocks, one to a line.
    pub fn to_text(&self) -> String {
        let strings: Vec<&RawValue> = match &self.content {
            Content::Text(text) => vec![text],
            Content::Blocks(blocks) => blocks.iter().filter_map(|block| Block::read(block)?.text).collect(),
        };
        let texts = strings.iter().filter_map(|text| serde_json::from_str::<String>(text.get()).ok());
        texts.collect::<Vec<_>>().join("\n")
    }
}

impl Serialize for Content {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct TextBlock<'a> {
            r#type: &'static str,
            text: &'a RawValue,
        }

        match self {
            Self::Blocks(blocks) => blocks.serialize(serializer),
            Self::Text(text) => {
                let mut blocks = serializer.serialize_seq(Some(1))?;
                blocks.serialize_element(&TextBlock { r#type: "text", text })?;
                blocks.end()
            }
        }
    }
}
