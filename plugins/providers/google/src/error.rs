//! Sorts Google's errors by their details. Their words and status often point the wrong way.

use pinion_sdk::clock;
use pinion_sdk::http::{Endpoint, Request, Response};
use pinion_sdk::provider::{Failure, FailureKind};
use serde_json::Value;

const BODY_BYTES: usize = 64 * 1024;

/// In the name of a quota that no retry outlasts. Such a refusal still says to retry in some seconds.
const LONG_QUOTAS: &[&str] = &["perday", "perweek", "permonth", "per30days", "limit:0,", "spendingcap", "yourmonthly"];
const SHORT_QUOTAS: &[&str] = &["perminute", "retrydelay", "resourcehasbeenexhausted"];
const OVERFLOW: &[&str] = &["butmodelonlysupportsupto", "requestpayloadsizeexceeds"];

/// Posts JSON. The SDK's `post` does not show the body of a refusal, which has the details.
pub fn post(endpoint: &Endpoint, url: String, body: Vec<u8>) -> Result<Response, Failure> {
    let headers = vec![("content-type".into(), "application/json".into())];
    let response = endpoint.send(&Request { method: "POST".into(), url, headers, body })?;
    if (200..300).contains(&response.status) {
        return Ok(response);
    }
    let mut body = Vec::new();
    while body.len() < BODY_BYTES
        && let Ok(bytes) = response.body.read()
        && !bytes.is_empty()
    {
        body.extend(bytes);
    }
    let body = String::from_utf8_lossy(&body);
    // Interactions can frame a refusal as an event.
    let body = body.strip_prefix("event:").and_then(|event| event.split_once("data:")).map_or(&*body, |(_, data)| data);
    let failure = Failure::from_response(response.status, &response.headers, body, clock::unix_ms);
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    // Vertex puts the error in a list.
    Err(refined(failure, response.status.into(), &json.get(0).unwrap_or(&json)["error"]))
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
