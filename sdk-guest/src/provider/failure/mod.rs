//! Makes failures from what providers send.

mod kind;
mod reason;
#[cfg(test)]
mod tests;
mod wait;

use serde_json::Value;

use super::send::header;
use super::{Failure, FailureKind};
use crate::{Error, ErrorKind};

impl Failure {
    /// A failure of any kind.
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), retry_after_ms: None }
    }

    /// A failure that another try would repeat.
    pub fn fatal(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Fatal, message)
    }

    /// A failure that may pass.
    pub fn transient(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Transient, message)
    }

    /// The stream ended without the API's final event.
    pub fn cut_short() -> Self {
        Self::transient("The provider's stream ended before the reply was complete.")
    }

    /// An event of the reply cannot be parsed.
    pub fn unreadable() -> Self {
        Self::transient("The provider sent an invalid event.")
    }

    /// A response with a good `status` is no event stream. `head` is how its body begins.
    pub fn not_a_stream(status: u16, head: &str) -> Self {
        let what = match head.trim_start().chars().next() {
            Some('<') => "a web page",
            Some('{' | '[') => "plain JSON",
            _ => "something else",
        };
        Self::fatal(format!(
            "The provider returned HTTP {status} with {what} instead of an event stream. Check the model's baseUrl and \
             api, and that the server can stream."
        ))
    }

    /// The API stopped a reply for a `reason` that is no success, such as a content filter.
    pub fn stopped(kind: FailureKind, reason: &str) -> Self {
        Self::new(kind, reason::sentence("The provider stopped the reply", reason))
    }

    /// Reads a response with an error status. `now_ms` gives the Unix time, if `retry-after` is a date.
    pub fn from_response(status: u16, headers: &[(String, String)], body: &str, now_ms: fn() -> u64) -> Self {
        let (reason, stated_wait) = (reason::of_body(body), wait::in_body(body));
        let retry_after_ms = wait::in_headers(headers, now_ms).or(stated_wait);
        let retry_after_ms =
            retry_after_ms.or_else(|| wait::until_reset(headers, body, now_ms).filter(|_| status == 429));
        let kind = match (kind::classify(Some(status), &reason, body, stated_wait), header(headers, "x-should-retry")) {
            (FailureKind::Fatal | FailureKind::Auth, Some("true")) => FailureKind::Transient,
            (FailureKind::Transient | FailureKind::RateLimit, Some("false")) => FailureKind::Fatal,
            (kind, _) => kind,
        };
        let reason = if reason.is_empty() { reason::of_status(status) } else { &reason };
        let message = reason::sentence(&format!("The provider returned HTTP {status}"), reason);
        Self { kind, message, retry_after_ms }
    }

    /// Reads an error inside a response that began well. `data` is the event, or the error in it.
    pub fn from_event(data: &str) -> Self {
        let json: Value = serde_json::from_str(data).unwrap_or_default();
        // Gateways put the status that they got from upstream in the error.
        let status = [&json["error"], &json]
            .into_iter()
            .flat_map(|error| [&error["code"], &error["status"], &error["status_code"]])
            .filter_map(code)
            .find(|code| (400..600).contains(code))
            .map(|code| code as u16);
        let reason = reason::of_body(data);
        let lead = match status {
            Some(status) => format!("The provider reported error {status} in its reply"),
            None => "The provider reported an error in its reply".into(),
        };
        let retry_after_ms = wait::in_body(data);
        let kind = kind::classify(status, &reason, data, retry_after_ms);
        Self { kind, message: reason::sentence(&lead, &reason), retry_after_ms }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error.kind {
            ErrorKind::Denied | ErrorKind::Invalid => Self::fatal(error.message),
            _ => Self::transient(error.message),
        }
    }
}

/// A code that is a number, whether or not it is in quotes.
fn code(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.parse().ok())
}
