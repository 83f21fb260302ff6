//! Reads the token counts from the response to a request that no adapter has made.

use pinion_types::Usage;
use serde_json::Value;

const KEYS: [&str; 2] = ["\"usage\":", "\"usageMetadata\":"];

/// The usage that a body reports, be it JSON or a stream of events. A stream repeats its totals, so the largest count.
pub fn reported_usage(body: &[u8]) -> Usage {
    let text = String::from_utf8_lossy(body);
    let after_keys = KEYS.iter().flat_map(|key| text.match_indices(key)).map(|(at, key)| &text[at + key.len()..]);
    let reports: Vec<Value> =
        after_keys.filter_map(|rest| serde_json::Deserializer::from_str(rest).into_iter().next()?.ok()).collect();
    let count = |names: &[&str]| {
        let counts = reports.iter().flat_map(|report| names.iter().filter_map(|name| report.pointer(name)?.as_u64()));
        counts.max().unwrap_or(0)
    };
    let cached_input = count(&[
        "/prompt_tokens_details/cached_tokens",
        "/input_tokens_details/cached_tokens",
        "/cachedContentTokenCount",
    ]);
    let input = count(&["/input_tokens", "/prompt_tokens", "/promptTokenCount", "/inputTokens"]);
    let output = count(&["/output_tokens", "/completion_tokens", "/candidatesTokenCount", "/outputTokens"]);
    Usage {
        input: input.saturating_sub(cached_input),
        output: output.saturating_add(count(&["/thoughtsTokenCount"])),
        cache_read: cached_input.max(count(&["/cache_read_input_tokens", "/cacheReadInputTokens"])),
        cache_write: count(&["/cache_creation_input_tokens", "/cacheWriteInputTokens"]),
        ..Usage::default()
    }
}

#[test]
fn each_api_has_its_own_names() {
    for (body, expected) in [
        (
            r#"{"usage": {"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 4}}}"#,
            [5, 2, 4],
        ),
        (
            "data: {\"message\":{\"usage\":{\"input_tokens\":3,\"cache_read_input_tokens\":7,\"output_tokens\":1}}}\n\n\
             data: {\"usage\":{\"output_tokens\":6}}\n\n",
            [3, 6, 7],
        ),
        (r#"{"usageMetadata":{"promptTokenCount":8,"candidatesTokenCount":1,"thoughtsTokenCount":2}}"#, [8, 3, 0]),
        (r#"{"text": "\"usage\": {\"input_tokens\": 5}", "usage": null}"#, [0, 0, 0]),
    ] {
        let Usage { input, output, cache_read, .. } = reported_usage(body.as_bytes());
        assert_eq!([input, output, cache_read], expected, "{body}");
    }
}
