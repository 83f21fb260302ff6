//! Sorts Google's errors by their details. Their words and status often point the wrong way.

use pinion_sdk::http::{Endpoint, Response};
use pinion_sdk::provider::{Failure, FailureKind, post_with};
use serde_json::Value;

/// These words mark a quota that no retry outlasts. Such a refusal still says to retry in some seconds.
const LONG_QUOTAS: &[&str] = &["perday", "perweek", "permonth", "per30days", "limit:0,", "spendingcap", "yourmonthly"];
const SHORT_QUOTAS: &[&str] = &["perminute", "retrydelay", "resourcehasbeenexhausted"];
const OVERFLOW: &[&str] = &["butmodelonlysupportsupto", "requestpayloadsizeexceeds"];
/// Interactions' codes for a reply that a filter stopped. The codes for images begin with `image_`.
const BLOCKED: &[&str] =
    &["safety", "recitation", "language", "prohibited_content", "spii", "blocklist", "content_blocked"];

pub fn post(endpoint: &Endpoint, url: String, body: Vec<u8>) -> Result<Response, Failure> {
    post_with(endpoint, url, &[], body, |failure, response, body| {
        refined(failure, response.status.into(), &unwrapped(body))
    })
}

/// Reads the data of an event that is named `error`.
pub fn of_data(data: &str) -> Failure {
    match unwrapped(data) {
        Value::Null => Failure::from_event(data),
        error => of_event(&error),
    }
}

/// Reads an error inside a stream.
pub fn of_event(error: &Value) -> Failure {
    let (failure, code) = (Failure::from_event(&error.to_string()), &error["code"]);
    // A code is an HTTP status, a name, or in a step one of `google.rpc.Code`.
    let (status, kind) = match (code.as_u64(), code.as_str()) {
        (Some(3 | 5 | 9 | 11 | 12), _)
        | (_, Some("invalid_request" | "parameter_unknown" | "failed_precondition" | "out_of_range")) => {
            (400, if failure.kind == FailureKind::Overflow { failure.kind } else { FailureKind::Fatal })
        }
        (Some(7 | 16), _) | (_, Some("authentication" | "permission_denied")) => (401, FailureKind::Auth),
        (Some(8), _) | (_, Some("rate_limit_exceeded" | "too_many_requests" | "quota_exceeded")) => {
            (429, if failure.kind == FailureKind::Fatal { failure.kind } else { FailureKind::RateLimit })
        }
        (status, _) => (status.unwrap_or_default(), failure.kind),
    };
    refined(Failure { kind, ..failure }, status, error)
}

/// Vertex puts the error in a list.
fn unwrapped(body: &str) -> Value {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    json.get(0).unwrap_or(&json)["error"].clone()
}

fn refined(failure: Failure, status: u64, error: &Value) -> Failure {
    // The same quota is `PerDay`, `per_day` or `per day`.
    let text = error.to_string().to_ascii_lowercase().replace([' ', '_'], "");
    let has = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
    let kind = match (status, error["code"].as_str().unwrap_or_default()) {
        (_, code) if BLOCKED.contains(&code) || code.starts_with("image_") => FailureKind::Fatal,
        (_, "missing_thought_signature" | "too_many_tool_calls") => FailureKind::Fatal,
        // The model slipped, and another try usually goes well.
        (_, "malformed_function_call" | "malformed_tool_call" | "unexpected_tool_call") => FailureKind::Transient,
        (400, _) if has(&["apikeyinvalid"]) => FailureKind::Auth,
        (400, _) if has(OVERFLOW) => FailureKind::Overflow,
        (429, _) if has(LONG_QUOTAS) => FailureKind::Fatal,
        (429, code) if has(SHORT_QUOTAS) || code == "rate_limit_exceeded" => FailureKind::RateLimit,
        (429, "quota_exceeded") => FailureKind::Fatal,
        _ => failure.kind,
    };
    Failure { kind, ..failure }
}
