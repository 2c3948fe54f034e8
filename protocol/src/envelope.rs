//! The JSON-RPC fields around a payload.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Serialize};

use crate::{RawValue, RpcError, Split};

const VERSION: &str = "2.0";

/// The order of the fields is part of the protocol.
#[derive(Serialize)]
pub(crate) struct Call<'a, P: ?Sized> {
    jsonrpc: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<u64>,
    method: &'a str,
    params: &'a P,
}

impl<'a, P: ?Sized> Call<'a, P> {
    pub fn new(id: Option<u64>, method: &'a str, params: &'a P) -> Self {
        Self { jsonrpc: VERSION, id, method, params }
    }
}

#[derive(Serialize)]
pub(crate) struct Answer<'a> {
    jsonrpc: &'static str,
    id: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a RpcError>,
}

impl<'a> Answer<'a> {
    pub fn new(id: u64, outcome: Result<&'a RawValue, &'a RpcError>) -> Self {
        Self { jsonrpc: VERSION, id, result: outcome.ok(), error: outcome.err() }
    }
}

/// The fields of a received message. They are filled in as they are read, so that a broken or
/// truncated message still tells which call it belongs to.
#[derive(Default)]
pub(crate) struct Received<'a> {
    pub id: Option<u64>,
    pub method: Option<Cow<'a, str>>,
    /// The params or the result.
    pub payload: Option<&'a RawValue>,
    pub error: Option<RpcError>,
    pub is_answer: bool,
}

impl<'a> Received<'a> {
    pub fn read(&mut self, message: &'a Split<'_>) -> Result<(), serde_json::Error> {
        self.read_from(serde_json::Deserializer::from_str(message.rest()))?;
        self.payload = self.payload.map(|payload| message.restore(payload));
        Ok(())
    }

    /// Reads up to the first byte that is not UTF-8, but far more slowly than text.
    pub fn read_bytes(&mut self, line: &'a [u8]) -> Result<(), serde_json::Error> {
        self.read_from(serde_json::Deserializer::from_slice(line))
    }

    fn read_from(
        &mut self,
        mut json: serde_json::Deserializer<impl serde_json::de::Read<'a>>,
    ) -> Result<(), serde_json::Error> {
        json.deserialize_map(self)?;
        json.end()
    }
}

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "lowercase")]
enum Field {
    Id,
    Method,
    Params,
    Result,
    Error,
    #[serde(other)]
    Unknown,
}

#[derive(Deserialize)]
struct Method<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Visitor<'a> for &mut Received<'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON-RPC message")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some(field) = fields.next_key()? {
            self.is_answer |= matches!(field, Field::Result | Field::Error);
            match field {
                Field::Id => self.id = fields.next_value()?,
                Field::Method => self.method = Some(fields.next_value::<Method>()?.0),
                Field::Params | Field::Result => self.payload = Some(fields.next_value()?),
                Field::Error => self.error = fields.next_value()?,
                Field::Unknown => drop(fields.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }
}
