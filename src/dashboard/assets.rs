//! The page's files, which hold nothing of any run and so need no token.

use axum::http::{Method, Uri, header};
use axum::response::{IntoResponse, Response};
use include_dir::{Dir, include_dir};

use super::response::ApiError;

static PAGE: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/dashboard/page");

const TYPES: [(&str, &str); 4] = [
    (".html", "text/html; charset=utf-8"),
    (".js", "text/javascript; charset=utf-8"),
    (".css", "text/css; charset=utf-8"),
    (".svg", "image/svg+xml"),
];

pub async fn serve(method: Method, uri: Uri) -> Result<Response, ApiError> {
    let name = Some(uri.path().trim_start_matches('/')).filter(|name| !name.is_empty()).unwrap_or("index.html");
    let kind = TYPES.iter().find(|(ending, _)| name.ends_with(ending) && matches!(method, Method::GET | Method::HEAD));
    let ((_, kind), file) =
        kind.zip(PAGE.get_file(name)).ok_or_else(|| ApiError::not_found("there is no such route"))?;
    Ok(([(header::CONTENT_TYPE, *kind)], file.contents()).into_response())
}
