//! A failed request: a status, and a problem as the client shows it.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use openclaw_manifest::Problem;

pub struct Refusal(pub StatusCode, pub Problem);

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self(status, Problem::new(message))
    }

    pub fn invalid(problem: Problem) -> Self {
        Self(StatusCode::UNPROCESSABLE_ENTITY, problem)
    }

    #[must_use]
    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self(self.0, self.1.with_hint(hint))
    }
}

/// The server's own trouble, which is for its log and not for strangers.
impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        tracing::error!("{problem}");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "the registry failed; its log says why")
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, Json(self.1)).into_response()
    }
}
