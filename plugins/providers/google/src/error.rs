//! Sorts Google's errors by their details. Their words and status often point the wrong way.

use pinion_sdk::http::{Endpoint, Response};
use pinion_sdk::provider::{Failure, FailureKind, post_with};
use serde_json::Value;

/// In the name of a quota that no retry outlasts. Such a refusal still says to retry in some seconds.
const LONG_QUOTAS: &[&str] = &["perday", "perweek", "permonth", "per30days", "limit:0,", "spendingcap", "yourmonthly"];
const SHORT_QUOTAS: &[&str] = &["perminute", "retrydelay", "resourcehasbeenexhausted"];
const OVERFLOW: &[&str] = &["butmodelonlysupportsupto", "requestpayloadsizeexceeds"];

pub fn post(endpoint: &Endpoint, url: String, body: Vec<u8>) -> Result<Response, Failure> {
    post_with(endpoint, url, &[], body, |failure, response, body| {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        // Vertex puts the error in a list.
        refined(failure, response.status.into(), &json.get(0).unwrap_or(&json)["error"])
    })
}

/// From an error inside a stream.
pub fn of_event(error: &Value) -> Failure {
    refined(Failure::from_event(&error.to_string()), error["code"].as_u64().unwrap_or_default(), error)
}

fn refined(failure: Failure, status: u64, error: &Value) -> Failure {
    // The same quota is `PerDay`, `per_day` or `per day`.
    let text = error.to_string().to_ascii_lowercase().replace([' ', '_'], "");
    let has = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
    let kind = match status {
        400 if has(&["apikeyinvalid"]) => FailureKind::Auth,
        400 if has(OVERFLOW) => FailureKind::Overflow,
        429 if has(LONG_QUOTAS) => FailureKind::Fatal,
        429 if has(SHORT_QUOTAS) => FailureKind::RateLimit,
        _ => failure.kind,
    };
    Failure { kind, retry_after_ms: failure.retry_after_ms.or_else(|| retry_delay_ms(error)), ..failure }
}

/// `RetryInfo` has a duration such as `1.5s`.
fn retry_delay_ms(error: &Value) -> Option<u64> {
    let delay = error["details"].as_array()?.iter().find_map(|detail| detail["retryDelay"].as_str())?;
    let seconds = serde_json::from_str::<Value>(delay.strip_suffix('s')?).ok()?.as_f64()?;
    Some((seconds * 1000.0).ceil() as u64)
}
