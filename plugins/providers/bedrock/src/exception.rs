//! Sorts failures by the names that AWS gives them, which say more than a status or the words.

use pinion_sdk::provider::{Failure, FailureKind, header};
use serde_json::{Value, json};

const MAX_NAME_CHARS: usize = 64;

/// The name is in a header, or else in the body. It is `Name`, `Name:uri` or `namespace#Name`.
pub fn of_response(failure: Failure, headers: &[(String, String)], body: &str) -> Failure {
    let error: Value = serde_json::from_str(body).unwrap_or_default();
    let given = header(headers, "x-amzn-errortype").or(error["code"].as_str()).or(error["__type"].as_str());
    let qualified = given.and_then(|value| value.split(':').next());
    named(qualified.and_then(|name| name.rsplit('#').next()).unwrap_or_default(), failure)
}

/// Reads an exception in mid-stream. One that wraps the model's own error has its status and words too.
pub fn of_frame(name: &str, payload: &str) -> Failure {
    let error: Value = serde_json::from_str(payload).unwrap_or_default();
    let Some(reason) = error.get("originalMessage").filter(|reason| reason.is_string()) else {
        return named(name, Failure::from_event(payload));
    };
    // 424 is the exception's own status, and says only that the model failed.
    let status = error.get("originalStatusCode").filter(|status| **status != 424);
    Failure::from_event(&json!({"message": reason, "status": status}).to_string())
}

fn named(name: &str, mut failure: Failure) -> Failure {
    let name: String = name.chars().take_while(char::is_ascii_alphanumeric).take(MAX_NAME_CHARS).collect();
    // In a stream, a name begins in lower case.
    failure.kind = match name.to_ascii_lowercase().trim_end_matches("exception") {
        "" => return failure,
        "throttling" if failure.message.contains("per day") => FailureKind::Fatal,
        // Its other words can be `Too many tokens`, or speak of a quota, and waiting still helps.
        "throttling" | "modelnotready" => FailureKind::RateLimit,
        "accessdenied" | "unrecognizedclient" | "expiredtoken" | "invalidsignature" => FailureKind::Auth,
        _ if failure.kind == FailureKind::Overflow => FailureKind::Overflow,
        "validation" | "resourcenotfound" | "servicequotaexceeded" => FailureKind::Fatal,
        "internalserver" | "serviceunavailable" | "modeltimeout" | "modelerror" | "modelstreamerror" => {
            FailureKind::Transient
        }
        _ => failure.kind,
    };
    failure.message = format!("{} ({name}).", failure.message.trim_end_matches('.'));
    failure
}
