//! JSON that is passed along as text.

use std::fmt;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
pub use serde_json::value::RawValue;

use crate::{ErrorKind, RpcError};

/// One JSON value, as text.
pub type Json = Box<RawValue>;

/// Checks UTF-8 many times faster than the standard library does on text that is not ASCII.
pub fn as_text(bytes: &[u8]) -> Option<&str> {
    simdutf8::basic::from_utf8(bytes).ok()
}

pub fn to_json<T: serde::Serialize + ?Sized>(value: &T) -> Result<Json, RpcError> {
    serde_json::value::to_raw_value(value)
        .map_err(|error| RpcError::new(ErrorKind::Failed, format!("the value is not JSON: {error}")))
}

/// [`to_json`] for a value that may hold long strings, which jiter escapes many times as fast.
pub fn write_json<T: serde::Serialize + ?Sized>(value: &T) -> Result<Json, RpcError> {
    // Only serde_json knows how to write its own raw values and big numbers, which go by this name.
    static PRIVATE: LazyLock<Finder> = LazyLock::new(|| Finder::new("$serde_json::private"));
    match jiter::serde::to_string(value) {
        // SAFETY: jiter writes one value, with nothing around it.
        Ok(text) if PRIVATE.find(text.as_bytes()).is_none() => {
            Ok(unsafe { RawValue::from_string_unchecked(text) })
        }
        _ => to_json(value),
    }
}

pub fn parse_params<'a, T: Deserialize<'a>>(params: &'a RawValue) -> Result<T, RpcError> {
    parse_text(params.get())
}

pub(crate) fn parse_text<'a, T: Deserialize<'a>>(params: &'a str) -> Result<T, RpcError> {
    serde_json::from_str(params)
        .map_err(|error| RpcError::new(ErrorKind::InvalidArguments, error.to_string()))
}

/// Refuses what a [`RawValue`] admits and a receiver's parser may not: nesting past 128, lone
/// surrogates and numbers out of range.
pub fn check_json(json: &RawValue) -> Result<(), serde_json::Error> {
    let text = json.get().as_bytes();
    let has = |needle: &[u8]| memchr::memmem::find(text, needle).is_some();
    if text.starts_with(b"\"") && !has(br"\u") {
        return Ok(());
    }
    serde_json::from_str::<Walk>(json.get()).map(drop)
}

/// Visits every value and keeps none. `IgnoredAny` would skip the checks.
pub(crate) struct Walk;

impl<'de> Deserialize<'de> for Walk {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Walk)
    }
}

macro_rules! accept {
    ($($visit:ident($($value:ty)?)),*) => {
        $(fn $visit<E: de::Error>(self $(, _: $value)?) -> Result<Walk, E> {
            Ok(Walk)
        })*
    };
}

impl<'de> Visitor<'de> for Walk {
    type Value = Walk;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    accept!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Walk, A::Error> {
        while items.next_element::<Walk>()?.is_some() {}
        Ok(Walk)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Walk, A::Error> {
        while entries.next_entry::<Walk, Walk>()?.is_some() {}
        Ok(Walk)
    }
}
