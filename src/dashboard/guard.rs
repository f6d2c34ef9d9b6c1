//! What every request must pass, and the headers that every response carries.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde_json::json;

use super::access::Access;
use super::response::{ApiError, ApiResult, as_json};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors http://127.0.0.1:* http://localhost:*; \
    require-trusted-types-for 'script'; trusted-types 'none'";
const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub async fn require_local(request: Request, next: Next) -> Response {
    let mut response = match is_local(request.headers()) {
        true => next.run(request).await,
        false => {
            ApiError::new(StatusCode::FORBIDDEN, "the Host or Origin header is not this dashboard's").into_response()
        }
    };
    HEADERS
        .into_iter()
        .for_each(|(name, value)| _ = response.headers_mut().insert(name, HeaderValue::from_static(value)));
    response
}

pub async fn require_token(State(access): State<Arc<Access>>, request: Request, next: Next) -> ApiResult {
    if access.admits(request.headers()) { Ok(next.run(request).await) } else { Err(ApiError::unauthorised()) }
}

pub async fn redeem(State(access): State<Arc<Access>>, headers: HeaderMap) -> ApiResult {
    access.redeem_ticket(&headers).then(|| as_json(&json!({"token": access.token}))).ok_or_else(ApiError::unauthorised)
}

/// The request names loopback, and comes from this page or from no page. Any port will do, for a tunnel's sake.
fn is_local(headers: &HeaderMap) -> bool {
    let Some(host) = headers.get(header::HOST).and_then(|host| host.to_str().ok()) else { return false };
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    ["127.0.0.1", "localhost", "[::1]"].iter().any(|local| name.eq_ignore_ascii_case(local))
        && headers.get_all(header::ORIGIN).iter().all(|origin| *origin == format!("http://{host}"))
}
