//! Sends a request, and turns a refusal into a failure.

use super::Failure;
use crate::clock;
use crate::http::{Endpoint, Request, Response};

/// More of an error's body than this adds nothing to its message.
pub(super) const ERROR_BODY_BYTES: usize = 64 * 1024;

/// Posts JSON. A response that comes back has a 2xx status, and its body is unread.
pub fn post(endpoint: &Endpoint, url: String, headers: &[(&str, &str)], body: Vec<u8>) -> Result<Response, Failure> {
    post_with(endpoint, url, headers, body, |failure, _, _| failure)
}

/// [`post`] for an API that says more about a refusal in the response's headers or body, which `refine` gets.
pub fn post_with(
    endpoint: &Endpoint,
    url: String,
    headers: &[(&str, &str)],
    body: Vec<u8>,
    refine: fn(Failure, &Response, &str) -> Failure,
) -> Result<Response, Failure> {
    let headers = [("content-type", "application/json")].iter().chain(headers);
    let headers = headers.map(|&(name, value)| (name.into(), value.into())).collect();
    let response = endpoint.send(&Request { method: "POST".into(), url, headers, body })?;
    if (200..300).contains(&response.status) {
        return Ok(response);
    }
    let mut body = Vec::new();
    // If the body breaks off, the status is still the better story.
    while body.len() < ERROR_BODY_BYTES
        && let Ok(bytes) = response.body.read()
        && !bytes.is_empty()
    {
        body.extend(bytes);
    }
    let body = String::from_utf8_lossy(&body);
    // Some APIs frame a refusal as an event.
    let body = body.strip_prefix("event:").and_then(|event| event.split_once("data:")).map_or(&*body, |(_, data)| data);
    Err(refine(Failure::from_response(response.status, &response.headers, body, clock::unix_ms), &response, body))
}

/// The value of a response's header. `name` is in lower case.
pub fn header<'a>(headers: &'a [(String, String)], name: &str) -> Option<&'a str> {
    headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.trim())
}
