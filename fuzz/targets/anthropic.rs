//! Anthropic's stream.
#![no_main]
#![allow(dead_code, reason = "it takes in whole modules, and uses their parser")]

#[path = "../../plugins/providers/anthropic-messages/src/stream.rs"]
mod stream;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| pinion_test_streams::check_any(bytes, |request, body, reply| {
    pinion_sdk::provider::sse::read_from(200, "text/event-stream", body, stream::Stream::new(request), reply)
}));
