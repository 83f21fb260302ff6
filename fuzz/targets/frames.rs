//! The server's frames, and the events in them.
#![no_main]
#![allow(dead_code, reason = "it takes in whole modules, and uses their parser")]

#[path = "../../host/serve/src/wire.rs"]
mod wire;

use futures::FutureExt;
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut frames = wire::Frames::new(bytes, wire::MAX_HELLO_BYTES);
    while let Some(Ok(Some(value))) = frames.next::<Value>().now_or_never() {
        let again = wire::encode(&value, usize::MAX).unwrap();
        assert_eq!(wire::decode(&again[4..]), Ok(value));
    }
    _ = wire::decode::<pinion_types::Event>(bytes);
});
