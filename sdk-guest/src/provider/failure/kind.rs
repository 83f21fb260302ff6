//! Decides what kind of failure an error is. Providers agree on no codes, so this reads their words.

use crate::provider::FailureKind;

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
    "monthly usage limit",
    "out of budget",
    "budget_exceeded",
];

/// These mean the same, unless the reason also speaks of waiting: a plain rate limit often links to billing.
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
pub(super) fn classify(status: Option<u16>, reason: &str, body: &str) -> FailureKind {
    let reason = reason.to_ascii_lowercase();
    let all = format!("{reason}\n{}", body.to_ascii_lowercase());
    let is_out_of_credit = has(&all, OUT_OF_CREDIT) || (has(&reason, MAYBE_OUT_OF_CREDIT) && !has(&reason, WAITING));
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

fn has(text: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| phrase.split('*').try_fold(text, |rest, part| Some(rest.split_once(part)?.1)).is_some())
}
