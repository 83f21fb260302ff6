//! The page's files, which are in the binary.

use std::io::Read;

use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};

struct Asset {
    name: &'static str,
    media_type: &'static str,
    /// The `ETag`.
    tag: &'static str,
    gzip: &'static [u8],
}

const ASSETS: &[Asset] = include!(concat!(env!("OUT_DIR"), "/assets.rs"));

pub async fn serve(method: Method, uri: Uri, headers: HeaderMap) -> Response {
    let name = Some(uri.path().trim_start_matches('/')).filter(|name| !name.is_empty()).unwrap_or("index.html");
    let Some(asset) = ASSETS.iter().find(|asset| asset.name == name && method.is_safe()) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let has = |name, part| headers.get(name).and_then(|it| it.to_str().ok()).is_some_and(|it| it.contains(part));
    let head = [
        (header::CONTENT_TYPE, asset.media_type),
        (header::ETAG, asset.tag),
        (header::CACHE_CONTROL, "no-cache"),
        (header::VARY, "accept-encoding"),
    ];
    if has(header::IF_NONE_MATCH, asset.tag) {
        return (StatusCode::NOT_MODIFIED, head).into_response();
    } else if has(header::ACCEPT_ENCODING, "gzip") {
        return (head, [(header::CONTENT_ENCODING, "gzip")], asset.gzip).into_response();
    }
    let mut plain = Vec::new();
    flate2::read::GzDecoder::new(asset.gzip).read_to_end(&mut plain).expect("the build has compressed it");
    (head, plain).into_response()
}
