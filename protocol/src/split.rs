//! Sets a message's payload aside, so that serde reads only the few fields around it.
//!
//! Finding the end of a value is most of the work of relaying it, and jiter does that two to five
//! times as fast as serde_json.

use std::borrow::Cow;
use std::ops::Range;

use jiter::Jiter;
use serde::Deserialize;

use crate::json::parse_text;
use crate::{RawValue, RpcError};

/// Below this, setting a payload aside costs more than it saves.
const SMALL_BYTES: usize = 512;

pub struct Split<'a> {
    rest: Cow<'a, str>,
    /// The payload, and where in `rest` a `null` stands for it.
    aside: Option<(&'a RawValue, usize)>,
}

impl<'a> Split<'a> {
    /// `path` holds, for each level of objects down to the payload, the keys that may lead there. A
    /// message that is small, broken or of another shape is left whole.
    pub fn new(message: &'a str, path: &[&[&str]]) -> Self {
        let found = if message.len() < SMALL_BYTES { None } else { locate(message, path) };
        let Some(Range { start, end }) = found else { return Self { rest: message.into(), aside: None } };
        // SAFETY: a `RawValue` is a transparent wrapper of one JSON value's text, which jiter has checked.
        let payload = unsafe { std::mem::transmute::<&str, &RawValue>(&message[start..end]) };
        let rest = [&message[..start], "null", &message[end..]].concat();
        Self { rest: rest.into(), aside: Some((payload, start)) }
    }

    /// The text to read in place of the message.
    pub fn rest(&self) -> &str {
        &self.rest
    }

    /// Reads the rest as a request's params.
    pub fn parse<'s, T: Deserialize<'s>>(&'s self) -> Result<T, RpcError> {
        parse_text(&self.rest)
    }

    /// What a value that was borrowed from [`Split::rest`] is in the message. It must not enclose the payload,
    /// and its field must not be an `Option`, which would read the stand-in as `None`.
    pub fn restore<'s>(&'s self, value: &'s RawValue) -> &'s RawValue {
        match self.aside {
            Some((payload, at)) if value.get().as_ptr() == self.rest[at..].as_ptr() => payload,
            _ => value,
        }
    }
}

fn locate(message: &str, path: &[&[&str]]) -> Option<Range<usize>> {
    let mut json = Jiter::new(message.as_bytes());
    for wanted in path {
        let mut key = json.next_object().ok()??;
        while !wanted.contains(&key) {
            json.next_skip().ok()?;
            key = json.next_key().ok()??;
        }
    }
    let (first, start) = (json.peek().ok()?, json.current_index());
    json.known_skip(first).ok()?;
    Some(start..json.current_index())
}
