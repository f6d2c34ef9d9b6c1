//! JSON answers and refusals. The API key is in none of them.

use axum::body::{Bytes, to_bytes};
use axum::extract::{FromRequest, Request};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::util::error::{Exit, explain};
use crate::util::secret::redact;
use crate::util::text::slug;

const JSON: &str = "application/json";
const MAX_REFUSAL_BYTES: usize = 64 * 1024;

/// What a route answers.
pub type ApiResult = Result<Response, ApiError>;

pub fn json_text(text: &str) -> Response {
    ([(header::CONTENT_TYPE, JSON)], redact(text).into_owned()).into_response()
}

pub fn as_json(value: &impl Serialize) -> Response {
    json_text(&serde_json::to_string(value).expect("views have only text for keys"))
}

/// A request's body, which is JSON whatever its type is said to be. An empty one is `{}`.
pub struct Posted<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Posted<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> Result<Self, ApiError> {
        let body = Bytes::from_request(request, state).await;
        let body = body.map_err(|error| ApiError::new(error.status(), error.body_text()))?;
        serde_json::from_slice(if body.is_empty() { b"{}" } else { &body }).map(Self).map_err(|error| {
            ApiError::new(StatusCode::BAD_REQUEST, format!("the body is not what this route takes: {error}"))
        })
    }
}

/// Gives axum's own refusals, such as that of a method or a query, the shape of all others.
pub async fn as_documented(response: Response) -> Response {
    let (status, headers) = (response.status(), response.headers());
    if status.as_u16() < 400 || headers.get(header::CONTENT_TYPE).is_some_and(|kind| kind == JSON) {
        return response;
    }
    let allowed = headers.get(header::ALLOW).map(|methods| [(header::ALLOW, methods.clone())]);
    let body = to_bytes(response.into_body(), MAX_REFUSAL_BYTES).await.unwrap_or_default();
    let message = match status {
        StatusCode::METHOD_NOT_ALLOWED => "this route does not take that method".into(),
        _ => String::from_utf8_lossy(&body),
    };
    (allowed, ApiError::new(status, message)).into_response()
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
