//! The Chat Completions stream.
#![no_main]
#![allow(dead_code, reason = "it takes in whole modules, and uses their parser")]

#[path = "../../plugins/providers/openai-completions/src/calls.rs"]
mod calls;
#[path = "../../plugins/providers/openai-completions/src/compat.rs"]
mod compat;
#[path = "../../plugins/providers/openai-completions/src/dialect.rs"]
mod dialect;
#[path = "../../plugins/providers/openai-completions/src/reasoning.rs"]
mod reasoning;
#[path = "../../plugins/providers/openai-completions/src/stream.rs"]
mod stream;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| pinion_test_streams::check_any(bytes, |request, body, reply| {
    let (_, compat) =
        dialect::of(&pinion_sdk::provider::Model { api: "openai-completions".into(), ..request.model.clone() })?;
    pinion_sdk::provider::sse::read_from(200, "text/event-stream", body, stream::Stream::new(request, &compat), reply)
}));
