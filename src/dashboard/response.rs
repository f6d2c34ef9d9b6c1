//! JSON answers and refusals. The API key is in none of them.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::json;

use crate::util::error::{Exit, explain};
use crate::util::secret::redact;
use crate::util::text::slug;

/// What a route answers.
pub type ApiResult = Result<Response, ApiError>;

pub fn json_text(text: &str) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], redact(text).into_owned()).into_response()
}

pub fn as_json(value: &impl Serialize) -> Response {
    json_text(&serde_json::to_string(value).expect("views have only text for keys"))
}

/// A refusal, with its HTTP status and the next step.
pub struct ApiError {
    status: StatusCode,
    message: String,
    next_step: String,
}

impl ApiError {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), next_step: "docs/api.md describes the API.".into() }
    }

    pub fn not_found(message: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    pub fn unauthorised() -> Self {
        let next_step = "Open the address that `autoknit dashboard` prints, or send `Authorization: Bearer TOKEN`.";
        Self {
            next_step: next_step.into(),
            ..Self::new(StatusCode::UNAUTHORIZED, "the token is missing or out of date")
        }
    }
}

impl From<anyhow::Error> for ApiError {
    fn from(error: anyhow::Error) -> Self {
        let failure = explain(&error);
        let is_ours = failure.exit == Exit::Internal;
        let status = if is_ours { StatusCode::INTERNAL_SERVER_ERROR } else { StatusCode::BAD_REQUEST };
        Self { status, message: failure.cause, next_step: failure.next_step }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let Self { status, message, next_step } = self;
        let error = slug(status.canonical_reason().unwrap_or_default());
        // `success` and `detail` are where the Python AutoKnit's clients look.
        let body =
            json!({"error": error, "message": message, "next_step": next_step, "success": false, "detail": message});
        (status, as_json(&body)).into_response()
    }
}
