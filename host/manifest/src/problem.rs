//! An error for a person: what went wrong, where, and how to fix it.

use std::fmt;

use openclaw_protocol::{ErrorKind, RpcError};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// Nothing is wrong but that required config has yet to be set.
    #[serde(default, rename = "lacksConfig", skip_serializing_if = "std::ops::Not::not")]
    pub lacks_config: bool,
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), hint: None, lacks_config: false }
    }

    #[must_use]
    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Puts `subject` in front of the message.
    #[must_use]
    pub fn about(self, subject: impl fmt::Display) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }

    pub fn into_error(self, kind: ErrorKind) -> RpcError {
        let error = RpcError::new(kind, self.message);
        match self.hint {
            Some(hint) => error.with_hint(hint),
            None => error,
        }
    }
}

impl From<RpcError> for Problem {
    fn from(error: RpcError) -> Self {
        Self { hint: error.hint().map(str::to_owned), message: error.message, lacks_config: false }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.hint.as_ref().map_or(Ok(()), |hint| write!(f, "\nhint: {hint}"))
    }
}

impl std::error::Error for Problem {}

/// Turns any error into a [`Problem`] that says what was being done.
pub trait Context<T> {
    fn context(self, subject: impl fmt::Display) -> Result<T, Problem>;
}

impl<T, E: fmt::Display> Context<T> for Result<T, E> {
    fn context(self, subject: impl fmt::Display) -> Result<T, Problem> {
        self.map_err(|error| Problem::new(format!("{subject}: {error}")))
    }
}
