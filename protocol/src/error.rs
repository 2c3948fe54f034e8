//! The errors that cross the link.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

macro_rules! error_kinds {
    ($($kind:ident = $code:literal, $name:literal;)*) => {
        /// Every way in which a call can fail.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(i32)]
        pub enum ErrorKind {
            $($kind = $code,)*
        }

        impl ErrorKind {
            /// A code of the plugin's own making counts as [`ErrorKind::Failed`].
            pub fn from_code(code: i32) -> Self {
                match code {
                    $($code => Self::$kind,)*
                    _ => Self::Failed,
                }
            }

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$kind => $name,)*
                }
            }
        }
    };
}

error_kinds! {
    BadMessage = -32700, "bad_message";
    UnknownMethod = -32601, "unknown_method";
    InvalidArguments = -32602, "invalid_arguments";
    Failed = -31000, "failed";
    Cancelled = -31001, "cancelled";
    Timeout = -31002, "timeout";
    Crashed = -31003, "crashed";
    TooLarge = -31004, "too_large";
    Busy = -31005, "busy";
    InvalidConfig = -31006, "invalid_config";
    Unavailable = -31007, "unavailable";
    Denied = -31008, "denied";
    Blocked = -31009, "blocked";
    NotFound = -31010, "not_found";
}

/// A JSON-RPC error object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RpcError {
    pub code: i32,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Box<Value>>,
}

impl RpcError {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { code: kind as i32, message: message.into(), data: None }
    }

    pub fn unknown_method(method: &str) -> Self {
        Self::new(ErrorKind::UnknownMethod, format!("unknown method `{method}`"))
    }

    pub fn too_large(what: &str) -> Self {
        let limit = crate::MAX_FRAME_BYTES >> 20;
        Self::new(ErrorKind::TooLarge, format!("{what} is larger than the limit of {limit} MiB"))
    }

    pub fn kind(&self) -> ErrorKind {
        ErrorKind::from_code(self.code)
    }

    /// How to fix the problem.
    pub fn hint(&self) -> Option<&str> {
        self.detail("hint")
    }

    /// A stack trace, meant for the plugin's log.
    pub fn trace(&self) -> Option<&str> {
        self.detail("trace")
    }

    /// The plugin's own name for the failure, such as `ENOENT`.
    pub fn own_code(&self) -> Option<&str> {
        self.detail("code")
    }

    #[must_use]
    pub fn with_own_code(self, code: impl Into<String>) -> Self {
        self.with_detail("code", code.into())
    }

    #[must_use]
    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        self.with_detail("hint", hint.into())
    }

    #[must_use]
    pub fn with_trace(self, trace: impl Into<String>) -> Self {
        self.with_detail("trace", trace.into())
    }

    fn detail(&self, key: &str) -> Option<&str> {
        self.data.as_ref()?.get(key)?.as_str()
    }

    fn with_detail(mut self, key: &str, text: String) -> Self {
        let mut details = match self.data.map(|data| *data) {
            Some(Value::Object(details)) => details,
            _ => Map::new(),
        };
        details.insert(key.to_owned(), text.into());
        self.data = Some(Box::new(details.into()));
        self
    }
}

impl fmt::Display for RpcError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.hint().map_or(Ok(()), |hint| write!(f, "\nhint: {hint}"))
    }
}

impl std::error::Error for RpcError {}
