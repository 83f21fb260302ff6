//! The server's frames, and the events in them.
#![no_main]
#![allow(dead_code, reason = "it takes in whole modules, and uses their parser")]

#[path = "../../app/rpc/src/envelope.rs"]
mod envelope;
#[path = "../../app/serve/src/wire.rs"]
mod wire;

extern crate self as pinion;
extern crate self as pinion_rpc;

use envelope::Envelope;
use futures::FutureExt;
use pinion_types as types;
use serde_json::Value;

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut frames = wire::Frames::new(bytes, wire::MAX_HELLO_BYTES);
    while let Some(Ok(Some(value))) = frames.next::<Value>().now_or_never() {
        let again = wire::encode(&value, usize::MAX).unwrap();
        assert_eq!(wire::decode(&again[4..]), Ok(value));
    }
    for encoding in [wire::Encoding::Cbor, wire::Encoding::Json] {
        if let (Ok(()), Ok(value)) = (encoding.check_limits(bytes), encoding.decode(bytes)) {
            assert!(depth(&value) <= 120);
        }
    }
    _ = wire::decode::<Envelope>(bytes);
    _ = wire::decode::<types::Event>(bytes);
});
