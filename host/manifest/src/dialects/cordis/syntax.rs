//! The two ways in which a `cordis.yml` is not plain YAML.

use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value, json};
use serde_saphyr::Tagged;

use crate::document::parse_yaml;

/// What Cordis's loader takes for an expression.
pub(super) const EXPRESSION: &str = "__jsExpr";
const JS_TAG: &str = "tag:yaml.org,2002:js";
/// Each costs another parse.
const MOST_REPAIRS: usize = 200;

/// Parses `text`, putting quotes into it around the scoped package names that lack them. Only a line that
/// the parser refuses is touched, so the text of a block stays as written.
pub(super) fn parse(text: &mut String) -> Result<Value, serde_saphyr::Error> {
    let mut repairs = 0..MOST_REPAIRS;
    loop {
        let error = match parse_yaml(text) {
            Ok(tagged) => return Ok(untag(tagged)),
            Err(error) => error,
        };
        let at = error.location().zip(repairs.next());
        *text = at.and_then(|(at, _)| with_quotes(text, at.span().offset())).ok_or(error)?;
    }
}

fn with_quotes(text: &str, characters: u64) -> Option<String> {
    let (start, _) = text.char_indices().nth(characters as usize).filter(|(_, it)| *it == '@')?;
    let (before, rest) = text.split_at(start);
    let end = rest.find(|it: char| it.is_whitespace() || ",]}'".contains(it)).unwrap_or(rest.len());
    Some(format!("{before}'{}'{}", &rest[..end], &rest[end..]))
}

/// A value in which each `!!js` has been kept.
struct Kept(Value);

fn untag(Tagged(Kept(value), tag): Tagged<Kept>) -> Value {
    match value {
        value if tag.as_deref() != Some(JS_TAG) => value,
        Value::String(source) => json!({EXPRESSION: source}),
        literal => literal,
    }
}

impl<'de> Deserialize<'de> for Kept {
    fn deserialize<D: Deserializer<'de>>(yaml: D) -> Result<Self, D::Error> {
        yaml.deserialize_any(Keeper).map(Self)
    }
}

struct Keeper;

macro_rules! scalars {
    ($($visit:ident: $kind:ty),*) => {
        $(fn $visit<E>(self, scalar: $kind) -> Result<Value, E> {
            Ok(scalar.into())
        })*
    };
}

impl<'de> Visitor<'de> for Keeper {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a YAML value")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).map(|item| item.map(untag)).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some((key, value)) = entries.next_entry()? {
            map.insert(key, untag(value));
        }
        Ok(map.into())
    }
}
