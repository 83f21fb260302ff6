use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::provider::FailureKind::*;
use crate::provider::seeded;

/// Sun, 06 Nov 1994 08:49:37 GMT.
const NOW_MS: u64 = 784_111_777_000;

fn failure(status: u16, headers: &[(&str, &str)], body: &str) -> Failure {
    let headers: Vec<_> = headers.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    Failure::from_response(status, &headers, body, || NOW_MS)
}

fn error(code: &str, message: &str) -> String {
    json!({"error": {"type": code, "message": message}}).to_string()
}

#[test]
fn responses_are_classified() {
    for (status, code, message, kind) in [
        (400, "invalid_request_error", "messages: roles must alternate", Fatal),
        (400, "invalid_request_error", "Your credit balance is too low", Fatal),
        (401, "", "invalid api key", Auth),
        (402, "", "Insufficient credits", Fatal),
        (403, "", "forbidden", Auth),
        (404, "", "no such model", Fatal),
        (408, "", "", Transient),
        (409, "", "", Transient),
        (500, "", "", Transient),
        (503, "", "quota service unavailable", Transient),
        (529, "overloaded_error", "Overloaded", Transient),
        (429, "", "", RateLimit),
        (429, "", "Rate limit reached: reduce the length of the messages", RateLimit),
        (429, "", "Too many tokens, please wait", RateLimit),
        (429, "", "Rate limit reached. Upgrade at https://example.com/settings/billing", RateLimit),
        (429, "", "You exceeded your current quota. Please retry in 20s.", RateLimit),
        (429, "", "You exceeded your current quota, please check your plan and billing details.", Fatal),
        (429, "insufficient_quota", "Try again next month", Fatal),
        (429, "subscription_sharing_usage_limit_exceeded", "No.", Fatal),
        (429, "subscription_sharing_workplace_individual_usage_limit_exceeded", "No.", Fatal),
        (503, "subscription_sharing_usage_unavailable", "No.", Transient),
        (429, "GoUsageLimitError", "No.", Fatal),
        (429, "FreeUsageLimitError", "Rate limit exceeded. Please try again later.", Fatal),
        (429, "1310", "No.", Fatal),
        (429, "1302", "Rate limit reached for requests", RateLimit),
        (429, "", "Rate limit exceeded: free-models-per-day", Fatal),
        (429, "", "Rate limit reached on tokens per day (TPD). Please try again in 3h2m1.5s.", Fatal),
        (429, "", "Rate limit reached on requests per day (RPD). Please try again in 8.64s.", RateLimit),
        (429, "", "Token limit exceeded", RateLimit),
        (400, "", "decoded body exceeds 4194304 bytes", Overflow),
        (400, "", "Prompt has 40,000 tokens, but the configured context size is 32,768 tokens", Overflow),
        (400, "", "Token limit exceeded", Overflow),
        (413, "rate_limit_exceeded", "anything at all", Overflow),
        (400, "", "prompt is too long: 213462 tokens > 200000 maximum", Overflow),
        (400, "", "Your input exceeds the context window of this model", Overflow),
        (400, "", "Input is too long for requested model.", Overflow),
        (400, "", "Please reduce the length of the messages or completion", Overflow),
        (400, "", "The input token count (1196265) exceeds the maximum number of tokens allowed", Overflow),
        (400, "", "This endpoint's maximum context length is 8192 tokens.", Overflow),
        (400, "", "Prompt contains 40000 tokens, too large for model with 32768 tokens", Overflow),
        (400, "context_length_exceeded", "No.", Overflow),
        (500, "", "the request exceeds the available context size, try increasing it", Overflow),
    ] {
        assert_eq!(failure(status, &[], &error(code, message)).kind, kind, "{status} {message}");
    }
}

#[test]
fn errors_in_a_stream_are_classified() {
    for (data, kind) in [
        (error("overloaded_error", "Overloaded"), Transient),
        (error("server_error", "Something broke"), Transient),
        (error("", "Nobody has seen this one before"), Transient),
        (error("rate_limit_error", "Slow down"), RateLimit),
        (error("insufficient_quota", "No credit"), Fatal),
        (error("invalid_request_error", "Bad tool"), Fatal),
        (error("invalid_request_error", "prompt is too long"), Overflow),
        (error("authentication_error", "Bad key"), Auth),
        (json!({"error": {"code": 502, "message": "Bad gateway"}}).to_string(), Transient),
        (json!({"code": "400", "message": "Bad schema"}).to_string(), Fatal),
    ] {
        assert_eq!(Failure::from_event(&data).kind, kind, "{data}");
    }
}

#[test]
fn the_server_has_the_last_word_on_retrying() {
    for (status, should, kind) in
        [(400, "true", Transient), (503, "false", Fatal), (429, "false", Fatal), (413, "true", Overflow)]
    {
        assert_eq!(failure(status, &[("x-should-retry", should)], "").kind, kind, "{status} {should}");
    }
}

#[test]
fn the_wait_is_read() {
    for (headers, wait) in [
        (&[("retry-after", "9"), ("retry-after-ms", "250.5")][..], Some(251)),
        (&[("retry-after-ms", "soon"), ("retry-after", "2")], Some(2000)),
        (&[("retry-after", "0.5")], Some(500)),
        (&[("x-amz-retry-after", "1500")], Some(1500)),
        (&[("retry-after", "Sun, 06 Nov 1994 08:49:40 GMT")], Some(3000)),
        (&[("retry-after", "Sun, 06 Nov 1994 08:00:00 GMT")], Some(0)),
        (&[("retry-after", "-1")], None),
        (&[], None),
    ] {
        assert_eq!(failure(429, headers, "").retry_after_ms, wait, "{headers:?}");
    }
}

#[test]
fn a_wait_in_the_error_itself_is_read() {
    let said = |words| error("rate_limit_exceeded", words);
    let google = r#"{"error":{"message":"Please retry in 7.2s.","details":[{"retryDelay": "8s"}]}}"#;
    for (body, wait) in [
        (said("Please try again in 35s."), Some(35_000)),
        (said("Please try again in 11.054s. Visit us"), Some(11_054)),
        (said("Please try again in 250ms."), Some(250)),
        (said("Please try again in 1m05.5s"), Some(65_500)),
        (said("Try again in about 2 minutes and 5 seconds."), Some(125_000)),
        (said("Please retry after 26 seconds."), Some(26_000)),
        (said("Please wait 9 seconds before retrying."), Some(9000)),
        (said("Your quota will reset after 0s."), Some(0)),
        (said("Slow down (Retry-After: 12)."), Some(12_000)),
        (said("retry_delay {\n  seconds: 41\n}"), Some(41_000)),
        (google.into(), Some(8000)),
        (json!({"error": {"message": "Failed", "metadata": {"raw": google}}}).to_string(), Some(8000)),
        (r#"{"error":{"retry_after":1.5}}"#.into(), Some(1500)),
        (r#"{"error":{"headers":{"retry-after-ms":"40"}}}"#.into(), Some(40)),
        (r#"{"error":{"metadata":{"retry_after_seconds":3}}}"#.into(), Some(3000)),
        (r#"{"error":{"retry_after":1767225600}}"#.into(), None),
        (r#"{"error":{"retry_after":"2026-01-01T00:00:00Z"}}"#.into(), None),
        (said("Please retry after 2026-01-01."), None),
        (said("Please try again in 3 steps, and wait."), None),
    ] {
        assert_eq!(failure(429, &[], &body).retry_after_ms, wait, "{body}");
        assert_eq!(Failure::from_event(&body).retry_after_ms, wait, "{body}");
    }
    assert_eq!(failure(429, &[("retry-after", "2")], google).retry_after_ms, Some(2000));
}

#[test]
fn the_reason_is_a_sentence() {
    let upstream = error("x", "No room");
    for (body, reason) in [
        (upstream.as_str(), ": No room."),
        (r#"{"error":"No room!"}"#, ": No room!"),
        (r#"[{"error":{"message":"No room"}}]"#, ": No room."),
        (r#"{"detail":[{"msg":"No room"}]}"#, ": No room."),
        (r#"{"error":{"code":"no_room"}}"#, ": no_room."),
        (&error("", &format!("Upstream said - {upstream}")), ": Upstream said - No room."),
        (&json!({"error": {"message": "Failed", "metadata": {"raw": upstream}}}).to_string(), ": Failed: No room."),
        (&error("", r#"Expected {"a":1} here"#), r#": Expected {"a":1} here."#),
        (&error("", "<tool_call> is not allowed"), ": <tool_call> is not allowed."),
        ("<!DOCTYPE html><html><head><title>No room</title></head><body>…</body></html>", ": No room."),
        ("<html><body><p>Long page</p></body></html>", "."),
        (r#"{"error":{"mess"#, "."),
        (r#"{"unknown":true}"#, "."),
        ("No\r\n\u{1b}room", ": No room."),
        ("", "."),
    ] {
        assert_eq!(failure(500, &[], body).message, format!("The provider returned HTTP 500{reason}"), "{body}");
    }
    assert_eq!(failure(401, &[], "").message, "The provider returned HTTP 401: the key was rejected.");
}

#[test]
fn only_a_refused_or_malformed_request_is_a_fatal_network_error() {
    use ErrorKind::{Denied, Invalid, Other, TimedOut};
    for (cause, kind) in [(Denied, Fatal), (Invalid, Fatal), (TimedOut, Transient), (Other, Transient)] {
        assert_eq!(Failure::from(Error { kind: cause, message: "Why.".into() }), Failure::new(kind, "Why."));
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_body_gives_one_short_line(body in "(\\PC|[\n\u{1b}{}\\[\\]\"<>İ]|<html|<title>|\\{\"message\":\"|é{400}){0,30}") {
        let message = failure(500, &[], &body).message;
        prop_assert!(message.chars().count() < 600 && !message.contains(char::is_control), "{message}");
    }
}
