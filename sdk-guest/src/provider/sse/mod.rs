//! Reads a reply that comes as server-sent events with JSON in them.

mod surrogates;
#[cfg(test)]
mod tests;

use std::num::NonZeroUsize;
use std::ops::ControlFlow;

use serde::de::DeserializeOwned;
use serde_json::Value;
use sse_core::{MessageEvent, SseDecoder, SseEvent};

use super::send::{ERROR_BODY_BYTES, header};
use super::{Completion, Failure, Reply};
use crate::Error;
use crate::http::Response;
pub use surrogates::SurrogateRepair;

/// The largest event. An API's last event may repeat the whole reply.
pub const MAX_EVENT_BYTES: usize = 32 << 20;

/// Turns one API's events into a reply.
pub trait Decoder {
    /// An event's data. Servers leave out anything, so make every field optional.
    type Event: DeserializeOwned;

    /// Whether an event of this type is part of the reply. If it cannot be parsed, such an event
    /// fails the reply and any other is skipped. An event with no type has the type `message`.
    fn needs(kind: &str) -> bool;

    /// Takes an event, and breaks after the API's final one. `name` is from the `event:` line.
    /// Events that are named `error`, and data that is no object, such as `[DONE]`, do not come here.
    fn event(&mut self, name: &str, event: Self::Event, reply: &mut Reply) -> Result<ControlFlow<()>, Failure>;

    /// What an event of the type `error` means.
    fn failure(data: &str) -> Failure {
        Failure::from_event(data)
    }

    /// The stream is over. That is no success by itself: see [`Failure::cut_short`].
    fn finish(self, reply: &mut Reply) -> Result<Completion, Failure>;
}

/// Streams `response` through `decoder` into `reply`.
pub fn read(response: &Response, decoder: impl Decoder, reply: &mut Reply) -> Result<Completion, Failure> {
    let content_type = header(&response.headers, "content-type").unwrap_or_default();
    read_from(response.status, content_type, || response.body.read(), decoder, reply)
}

/// [`read`] for a body from anywhere, such as a test. `next` gives its bytes, and none at the end.
pub fn read_from<D: Decoder>(
    status: u16,
    content_type: &str,
    mut next: impl FnMut() -> Result<Vec<u8>, Error>,
    decoder: D,
    reply: &mut Reply,
) -> Result<Completion, Failure> {
    let limit = NonZeroUsize::new(MAX_EVENT_BYTES).expect("the limit is not 0");
    let mut stream =
        Stream { parser: SseDecoder::with_limit(limit), surrogates: SurrogateRepair::default(), decoder, began: false };
    // Proxies mislabel real streams, so the label counts only if no event comes.
    let is_labelled = content_type.to_ascii_lowercase().starts_with("text/event-stream");
    let mut head = Vec::new();
    loop {
        let bytes = next()?;
        if bytes.is_empty() {
            // The last event may lack its blank line.
            let _ = stream.feed(b"\n\n", reply)?;
            break;
        }
        if stream.feed(&bytes, reply)?.is_break() {
            break;
        }
        reply.flush();
        if !stream.began && head.len() <= ERROR_BODY_BYTES {
            head.extend(bytes);
        } else if !stream.began && !is_labelled && !head.starts_with(b"data:") && !head.starts_with(b"event:") {
            break;
        }
    }
    if stream.began {
        return stream.decoder.finish(reply);
    }
    let head = String::from_utf8_lossy(&head);
    // Older llama.cpp servers send an error in a field that the standard does not have.
    if let Some(error) = head.strip_prefix("error:") {
        return Err(Failure::from_event(error));
    }
    let json: Value = serde_json::from_str(&head).unwrap_or_default();
    Err(if !json["error"].is_null() || json["object"] == "error" {
        D::failure(&head)
    } else if head.is_empty() || (is_labelled && !head.trim_start().starts_with(['{', '<'])) {
        Failure::cut_short()
    } else {
        Failure::not_a_stream(status, &head)
    })
}

struct Stream<D> {
    parser: SseDecoder,
    surrogates: SurrogateRepair,
    decoder: D,
    began: bool,
}

impl<D: Decoder> Stream<D> {
    fn feed(&mut self, mut bytes: &[u8], reply: &mut Reply) -> Result<ControlFlow<()>, Failure> {
        while let Some(event) = self.parser.next(&mut bytes) {
            let event = event.map_err(|_| {
                Failure::fatal(format!("The provider sent an event of more than {} MiB.", MAX_EVENT_BYTES >> 20))
            })?;
            if let SseEvent::Message(message) = event {
                self.began = true;
                if self.take(&message, reply)?.is_break() {
                    return Ok(ControlFlow::Break(()));
                }
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    fn take(&mut self, message: &MessageEvent, reply: &mut Reply) -> Result<ControlFlow<()>, Failure> {
        let (name, data) = (&*message.event, message.data.trim());
        match (name, data) {
            ("error", _) => return Err(D::failure(data)),
            (_, "[DONE]") => return Ok(ControlFlow::Break(())),
            // Such as a bare `ping`.
            _ if !data.starts_with('{') => return Ok(ControlFlow::Continue(())),
            _ => {}
        }
        match serde_json::from_str(data).or_else(|_| serde_json::from_str(&self.surrogates.repair(data))) {
            Ok(event) => self.decoder.event(name, event, reply),
            Err(cause) if cause.is_eof() && D::needs(name) => Err(Failure::cut_short()),
            Err(_) => {
                let json: Value = serde_json::from_str(data).unwrap_or_default();
                match json["type"].as_str().unwrap_or(name) {
                    "error" => Err(D::failure(data)),
                    // To skip it would lose text or arguments with no sign.
                    kind if D::needs(kind) => Err(Failure::unreadable()),
                    _ => Ok(ControlFlow::Continue(())),
                }
            }
        }
    }
}
