//! Frames: a length as four bytes, the most significant first, and then one CBOR value of that length.
//!
//! A transport that has messages of its own carries one JSON value in each.

use futures::StreamExt;
use pinion::types::{Excess, without_lone_surrogates};
use pinion_rpc::Envelope;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::AsyncRead;
use tokio_util::bytes::Bytes;
use tokio_util::codec::{FramedRead, LengthDelimitedCodec, LengthDelimitedCodecError};

/// Whoever has not shown the token yet can make the server hold no more than this.
pub const MAX_HELLO_BYTES: usize = 16 << 10;
/// The limit leaves room for a prompt with several large images.
pub const MAX_REQUEST_BYTES: usize = 64 << 20;
/// The limit leaves room for a snapshot with many large images.
pub const MAX_REPLY_BYTES: usize = 512 << 20;
const LENGTH_BYTES: usize = 4;

/// Encodes a whole frame, if it is within `max_bytes`. An error is a sentence.
pub fn encode(value: &impl Serialize, max_bytes: usize) -> Result<Vec<u8>, String> {
    let mut frame = Vec::with_capacity(512);
    frame.resize(LENGTH_BYTES, 0);
    ciborium::into_writer(value, &mut frame).map_err(|cause| format!("Cannot encode the frame: {cause}."))?;
    let length =
        Some(frame.len() - LENGTH_BYTES).filter(|length| *length <= max_bytes).ok_or_else(|| too_long(max_bytes))?;
    frame[..LENGTH_BYTES].copy_from_slice(&(length as u32).to_be_bytes());
    Ok(frame)
}

/// Reads what follows a frame's length. An error is a sentence.
pub fn decode<T: DeserializeOwned>(mut body: &[u8]) -> Result<T, String> {
    let value = ciborium::from_reader(&mut body).map_err(|cause| format!("A frame is not valid CBOR: {cause}."))?;
    if body.is_empty() { Ok(value) } else { Err("A frame has more than one value.".into()) }
}

/// How a connection's frames are written.
#[derive(Clone, Copy)]
pub(crate) enum Encoding {
    Cbor,
    Json,
}

impl Encoding {
    pub fn encode(self, value: &impl Serialize) -> Result<Bytes, String> {
        let frame = match self {
            Self::Cbor => encode(value, MAX_REPLY_BYTES)?,
            Self::Json => serde_json::to_vec(value).map_err(|cause| format!("Cannot encode the frame: {cause}."))?,
        };
        Ok(frame.into())
    }

    pub fn decode<T: DeserializeOwned>(self, body: &[u8]) -> Result<T, String> {
        match self {
            Self::Cbor => decode(body),
            Self::Json => from_json(body).map_err(|cause| format!("A frame is not valid JSON: {cause}.")),
        }
    }

    /// Checks a client's frame before it is decoded. An error says whom to answer, and has a sentence for that.
    pub fn check_limits(self, body: &[u8]) -> Result<(), (Envelope, String)> {
        let (excess, envelope): (_, fn(&[u8]) -> Envelope) = match self {
            Self::Cbor => (ciborium::from_reader(body).ok(), |body| ciborium::from_reader(body).unwrap_or_default()),
            Self::Json => (Some(Excess::of_json(body)), Envelope::of_json),
        };
        let Some(Excess(Some(excess))) = excess else { return Ok(()) };
        Err((envelope(body), format!("The frame is {excess}. Send less at once.")))
    }
}

/// Reads JSON from a client. JavaScript can write half a character, which becomes U+FFFD.
pub fn from_json<T: DeserializeOwned>(body: &[u8]) -> Result<T, String> {
    let text = str::from_utf8(body).map_err(|cause| cause.to_string())?;
    serde_json::from_str(&without_lone_surrogates(text)).map_err(|cause| cause.to_string())
}

/// Turns a whole CBOR frame into JSON.
pub(crate) fn to_json(frame: &[u8]) -> Result<Bytes, String> {
    Encoding::Json.encode(&decode::<serde_json::Value>(&frame[LENGTH_BYTES..])?)
}

fn too_long(max_bytes: usize) -> String {
    format!("A frame is over the limit of {} KiB.", max_bytes >> 10)
}

/// The frames of a stream.
pub struct Frames<R>(FramedRead<R, LengthDelimitedCodec>);

impl<R: AsyncRead + Unpin> Frames<R> {
    /// A frame of more than `max_bytes` is refused by its length, before any of it is read.
    pub fn new(stream: R, max_bytes: usize) -> Self {
        Self(LengthDelimitedCodec::builder().max_frame_length(max_bytes).new_read(stream))
    }

    /// Changes the limit.
    pub fn allow(&mut self, max_bytes: usize) {
        self.0.decoder_mut().set_max_frame_length(max_bytes);
    }

    /// Reads the next frame, or `None` at the end of the stream. Dropping the future loses nothing.
    pub async fn next<T: DeserializeOwned>(&mut self) -> Result<Option<T>, String> {
        self.next_body().await?.map(|body| decode(&body)).transpose()
    }

    /// Reads the next frame without decoding it.
    pub(crate) async fn next_body(&mut self) -> Result<Option<Bytes>, String> {
        match self.0.next().await.transpose() {
            Ok(body) => Ok(body.map(Into::into)),
            Err(cause) if cause.get_ref().is_some_and(|inner| inner.is::<LengthDelimitedCodecError>()) => {
                Err(too_long(self.0.decoder().max_frame_length()))
            }
            Err(cause) => Err(format!("The connection was lost: {cause}.")),
        }
    }

    /// Returns the bytes that were read ahead, and the stream.
    pub(crate) fn into_rest(self) -> (Vec<u8>, R) {
        (self.0.read_buffer().to_vec(), self.0.into_inner())
    }
}
