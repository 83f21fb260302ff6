//! Reads AWS's binary event stream.

use aws_smithy_eventstream::frame::{DecodedFrame, MessageFrameDecoder};
use pinion_sdk::Error;
use pinion_sdk::provider::{Completion, Failure, Reply};

use crate::exception;
use crate::stream::Stream;

/// Streams a body into `reply`. `next` gives its bytes, and none at the end.
pub fn read(
    status: u16,
    mut next: impl FnMut() -> Result<Vec<u8>, Error>,
    mut stream: Stream,
    reply: &mut Reply,
) -> Result<Completion, Failure> {
    let mut decoder = MessageFrameDecoder::new_with_size_limits();
    let mut buffer = next()?;
    // A frame begins with its length, which is under 32 MiB, so no text can pass for one.
    if buffer.first().is_some_and(|byte| *byte > 1) {
        return Err(Failure::not_a_stream(status, &String::from_utf8_lossy(&buffer)));
    }
    let mut has_more = !buffer.is_empty();
    while has_more {
        let mut rest = &buffer[..];
        while let DecodedFrame::Complete(frame) =
            decoder.decode_frame(&mut rest).map_err(|_| Failure::transient("The provider's stream is damaged."))?
        {
            let header = |name: &str| {
                let header = frame.headers().iter().find(|header| header.name().as_str() == name);
                header.and_then(|header| header.value().as_string().ok()).map_or("", |value| value.as_str())
            };
            let payload = String::from_utf8_lossy(frame.payload());
            match header(":message-type") {
                "exception" => return Err(exception::of_frame(header(":exception-type"), &payload)),
                "error" => return Err(exception::of_frame(header(":error-code"), header(":error-message"))),
                _ => stream.event(header(":event-type"), &payload, reply)?,
            }
            if stream.is_complete() {
                return stream.finish(reply);
            }
        }
        buffer.drain(..buffer.len() - rest.len());
        reply.flush();
        let bytes = next()?;
        has_more = !bytes.is_empty();
        buffer.extend(bytes);
    }
    stream.finish(reply)
}
