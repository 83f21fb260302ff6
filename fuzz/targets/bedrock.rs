//! Bedrock's binary stream.
#![no_main]
#![allow(dead_code, reason = "it takes in whole modules, and uses their parser")]

#[path = "../../plugins/providers/bedrock/src/exception.rs"]
mod exception;
#[path = "../../plugins/providers/bedrock/src/frames.rs"]
mod frames;
#[path = "../../plugins/providers/bedrock/src/stream.rs"]
mod stream;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    pinion_test_streams::check_any(bytes, |request, body, reply| {
        frames::read(200, body, stream::Stream::new(request), reply)
    });
    // A changed frame fails its checksum, so the input is also read as lines of an event's name and payload.
    pinion_test_streams::check_any(&[], |request, _, reply| {
        let mut stream = stream::Stream::new(request);
        for (name, payload) in String::from_utf8_lossy(bytes).lines().filter_map(|line| line.split_once(' ')) {
            stream.event(name, payload, reply)?;
        }
        stream.finish(reply)
    });
});
