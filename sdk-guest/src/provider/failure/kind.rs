//! Decides what kind of failure an error is. Providers agree on no codes, so this reads their words.

use serde_json::Value;

use crate::provider::FailureKind;

/// No retry outlasts a wait of an hour.
const LONG_WAIT_MS: u64 = 3_600_000;

/// In a phrase, `*` stands for any text.
const OVERFLOW: &[&str] = &[
    "prompt is too long",
    "prompt too long",
    "prompt exceeds max length",
    "input is too long",
    "request_too_large",
    "exceeds the context window",
    "exceed context limit",
    "exceeds the available context size",
    "exceed_context_size",
    "context size has been exceeded",
    "context window exceed",
    "context_window_exceeded",
    "context length exceeded",
    "context_length_exceeded",
    "maximum context length",
    "maximum prompt length",
    "maximum allowed input length",
    "longer than the*context length",
    "longer than the maximum model length",
    "greater than the context length",
    "exceeds the context length",
    "reduce the length of the messages",
    "input token count*exceeds the maximum",
    "token count*exceeds the limit",
    "too large for model with",
    "exceeded model token limit",
    "range of input length should be",
    "decoded body exceeds",
    "configured context size",
    "token limit exceeded",
];

/// Waiting does not help with these.
const OUT_OF_CREDIT: &[&str] = &[
    "insufficient_quota",
    "insufficient balance",
    "insufficient credit",
    "credit balance",
    "billing_error",
    "billing_hard_limit",
    "billing_not_active",
    "usage_limit_reached",
    "usage_limit_exceeded",
    "usagelimiterror",
    "spend_limit_reached",
    "monthly usage limit",
    "out of budget",
    "budget_exceeded",
];
/// Z.ai's codes for a debt, a plan that has ended or lacks the model, and limits of hours, days or weeks.
const OUT_OF_CREDIT_CODES: &[u64] = &[1113, 1304, 1308, 1309, 1310, 1311];

/// These phrases mark a limit that lasts, unless the error names a wait: a daily limit can roll over in seconds.
const LONG_LIMITS: &[&str] =
    &["per day", "per-day", "daily limit", "weekly limit", "monthly limit", "usage limit reached", "api usage limits"];
/// These words mark a lack of credit, unless the reason also speaks of waiting: a plain rate limit often links to
/// billing.
const MAYBE_OUT_OF_CREDIT: &[&str] = &["quota", "billing"];
const WAITING: &[&str] = &["rate limit", "per minute", "per second", "try again", "retry"];

const THROTTLED: &[&str] = &["rate limit", "rate_limit", "too many requests", "throttl"];
const UNAUTHORISED: &[&str] = &["authentication_error", "permission_error", "invalid_api_key"];
const REFUSED: &[&str] = &[
    "invalid_request",
    "invalid_prompt",
    "invalid_image",
    "not_found",
    "content_filter",
    "policy_violation",
    "_policy",
];

/// `status` is missing for most errors inside a stream. `body` is all of the error, with its codes.
/// `wait_ms` is the wait that the body names.
pub(super) fn classify(status: Option<u16>, reason: &str, body: &str, wait_ms: Option<u64>) -> FailureKind {
    let reason = reason.to_ascii_lowercase();
    let all = format!("{reason}\n{}", body.to_ascii_lowercase());
    let lasts_long = match wait_ms {
        Some(ms) => ms >= LONG_WAIT_MS,
        None => has(&reason, LONG_LIMITS) || (has(&reason, MAYBE_OUT_OF_CREDIT) && !has(&reason, WAITING)),
    };
    let is_out_of_credit = lasts_long || has(&all, OUT_OF_CREDIT) || has_out_of_credit_code(body);
    match status {
        Some(413) => FailureKind::Overflow,
        Some(401 | 403) => FailureKind::Auth,
        Some(429) | None if is_out_of_credit => FailureKind::Fatal,
        Some(429) => FailureKind::RateLimit,
        None if has(&all, THROTTLED) => FailureKind::RateLimit,
        _ if has(&all, OVERFLOW) && !has(&reason, THROTTLED) => FailureKind::Overflow,
        Some(408 | 409 | 500..) => FailureKind::Transient,
        Some(_) => FailureKind::Fatal,
        None if has(&all, UNAUTHORISED) => FailureKind::Auth,
        None if has(&all, REFUSED) => FailureKind::Fatal,
        // The request was accepted, so the fault is most likely the server's.
        None => FailureKind::Transient,
    }
}

fn has_out_of_credit_code(body: &str) -> bool {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let error = json.get("error").unwrap_or(&json);
    [&error["code"], &error["type"]].into_iter().filter_map(super::code).any(|code| OUT_OF_CREDIT_CODES.contains(&code))
}

fn has(text: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| phrase.split('*').try_fold(text, |rest, part| Some(rest.split_once(part)?.1)).is_some())
}
