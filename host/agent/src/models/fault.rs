//! Why a request to a model failed, whether to try again, and how to say so without the key.

use std::time::Duration;

use jiff::Timestamp;
use openclaw_protocol::{ErrorKind, RpcError};
use reqwest::StatusCode;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use serde_json::Value;

use super::Model;
use crate::clipped;

const MOST_QUOTED_BYTES: usize = 500;
/// No status code says it, so it is told by the words of OpenAI, Anthropic, llama.cpp and vLLM.
const OVERFLOW_WORDS: [&str; 4] = ["context length", "context size", "context window", "prompt is too long"];

pub(super) enum Fault {
    Status {
        status: StatusCode,
        said: String,
        retry_after: Option<Duration>,
    },
    /// The connection, or an error in the middle of the stream.
    Broken(String),
    CutShort,
    Late,
    Unusable(String),
}

impl From<genai::Error> for Fault {
    fn from(error: genai::Error) -> Self {
        match error {
            genai::Error::HttpError { status, body, headers, .. } => {
                let said =
                    serde_json::from_str(&body).ok().and_then(|body| message_in(&body)).unwrap_or(body);
                Self::Status { status, said, retry_after: retry_after(&headers) }
            }
            genai::Error::WebStream { error, .. } => match error.downcast::<genai::Error>() {
                Ok(inner) => (*inner).into(),
                Err(error) => {
                    let first: &dyn std::error::Error = &*error;
                    let root = std::iter::successors(Some(first), |error| error.source()).last();
                    Self::Broken(format!("the connection failed: {}", root.unwrap_or(first)))
                }
            },
            genai::Error::ChatResponse { body, .. } => {
                Self::Broken(message_in(&body).unwrap_or_else(|| body.to_string()))
            }
            genai::Error::StreamParse { .. } => Self::Broken("its reply was garbled or cut short".to_owned()),
            other => Self::Unusable(other.to_string()),
        }
    }
}

fn message_in(body: &Value) -> Option<String> {
    let text =
        [&body["error"]["message"], &body["message"], &body["error"]].into_iter().find_map(Value::as_str);
    text.map(str::to_owned)
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    if let Ok(seconds) = text.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
    date.duration_since(Timestamp::now()).try_into().ok()
}

impl Fault {
    /// How long to wait before the next attempt, if one could succeed.
    pub fn pause(&self, usual: Duration) -> Option<Duration> {
        match self {
            Self::Status { status, retry_after, .. } => {
                let passes = status.is_server_error() || matches!(status.as_u16(), 408 | 429);
                passes.then(|| retry_after.unwrap_or(usual))
            }
            Self::Broken(_) | Self::CutShort => Some(usual),
            Self::Late | Self::Unusable(_) => None,
        }
    }

    pub fn into_error(self, model: &Model) -> RpcError {
        let check =
            |key: &str| format!("check models.providers.{}.{key} in openclaw.yaml", model.provider_name);
        let (kind, what, hint) = match self {
            Self::Status { status, said, retry_after } => match status.as_u16() {
                // What the provider says here tends to quote a part of the key.
                401 | 403 => (ErrorKind::Denied, format!("the key was refused ({status})"), check("apiKey")),
                429 => {
                    let when =
                        retry_after.map_or("later".to_owned(), |wait| format!("in {} s", wait.as_secs()));
                    (
                        ErrorKind::Busy,
                        format!("it is rate-limited ({status}): {said}"),
                        format!("try again {when}"),
                    )
                }
                code if code == 413 || OVERFLOW_WORDS.iter().any(|words| said.contains(words)) => {
                    (ErrorKind::TooLarge, format!("{status}: {said}"), "send less text".to_owned())
                }
                500.. => (ErrorKind::Unavailable, format!("{status}: {said}"), "try again later".to_owned()),
                _ => (
                    ErrorKind::Failed,
                    format!("{status}: {said}"),
                    check("baseUrl") + ", and the model's name",
                ),
            },
            Self::Broken(why) => (ErrorKind::Unavailable, why, format!("try again, or {}", check("baseUrl"))),
            Self::CutShort => {
                (ErrorKind::Unavailable, "its reply was cut short".to_owned(), "try again".to_owned())
            }
            Self::Late => (
                ErrorKind::Timeout,
                format!("no whole reply within {:?}", model.provider.timeout),
                check("timeout"),
            ),
            Self::Unusable(why) => (ErrorKind::Failed, why, check("baseUrl")),
        };
        let what =
            model.provider.secrets.iter().fold(what, |text, secret| text.replace(secret.trim(), "***"));
        RpcError::new(kind, format!("the model {model} failed: {}", clipped(what, MOST_QUOTED_BYTES)))
            .with_hint(hint)
    }
}
