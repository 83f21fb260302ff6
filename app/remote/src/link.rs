//! Carries messages in order and exactly once, over byte streams that can break and be replaced.
//!
//! Each side keeps what it has sent until the other has counted it. A new stream begins with all that is still kept, and
//! the receiver drops what it has had. A frame is its length, its kind, its content and a zero.

use std::collections::VecDeque;
use std::io;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use bytes::{Buf, Bytes, BytesMut};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::Notify;
use tokio::time::{MissedTickBehavior, interval};

/// Ends the link for good. It counts after half a frame too, and has no zero, so it cannot complete one.
pub(crate) const GOODBYE: &[u8] = b"\xff\xff\xff\xffBYE\n";
/// A file that the tools load whole has at most 64 MiB.
pub(crate) const MAX_MESSAGE_BYTES: usize = 96 << 20;
const HEARTBEAT: Duration = Duration::from_secs(5);
const COMPRESSED_FROM: usize = 2 << 10;
const COUNTED_EVERY: usize = 1 << 20;
const READ_BYTES: usize = 64 << 10;

const PLAIN: u8 = 0;
const COMPRESSED: u8 = 1;
/// Holds the number of the first message on this stream.
const START: u8 = 2;
/// Holds how many messages have arrived, and serves as the heartbeat.
const COUNT: u8 = 3;

/// Why a stream is no longer in use.
#[derive(Debug, PartialEq)]
pub(crate) enum Ending {
    Goodbye,
    /// Another stream can go on.
    Lost,
    /// The other side has broken the protocol in this way.
    Invalid(String),
}

/// One side of a link.
#[derive(Default)]
pub(crate) struct Link {
    unconfirmed: Mutex<Unconfirmed>,
    received: AtomicU64,
    owes_count: AtomicBool,
    is_closing: AtomicBool,
    wake: Notify,
    /// How many heartbeats have passed with nothing heard. A clock would also count the time of a suspension.
    silences: AtomicU64,
}

#[derive(Default)]
struct Unconfirmed {
    /// The number of the first of `frames`.
    first: u64,
    frames: VecDeque<Bytes>,
}

pub(crate) fn encode(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    ciborium::into_writer(value, &mut bytes).map_err(|cause| match cause {
        ciborium::ser::Error::Io(cause) => cause,
        ciborium::ser::Error::Value(reason) => io::Error::other(reason),
    })?;
    if bytes.len() > MAX_MESSAGE_BYTES {
        return Err(io::Error::other(format!("it is over a remote's limit of {} MiB", MAX_MESSAGE_BYTES >> 20)));
    }
    Ok(bytes)
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    ciborium::from_reader(bytes).map_err(|_| "it sent a message that this version does not know".into())
}

fn frame(kind: u8, content: &[u8]) -> Bytes {
    [&(content.len() as u32).to_be_bytes()[..], &[kind], content, &[0]].concat().into()
}

impl Link {
    /// Queues a message. It fails only if that cannot be encoded.
    pub fn send(&self, message: &impl Serialize) -> io::Result<()> {
        let plain = encode(message)?;
        let compressed = (plain.len() >= COMPRESSED_FROM).then(|| zstd::bulk::compress(&plain, 1)).transpose()?;
        let frame = match compressed.filter(|compressed| compressed.len() < plain.len()) {
            Some(compressed) => frame(COMPRESSED, &compressed),
            None => frame(PLAIN, &plain),
        };
        self.unconfirmed.lock().unwrap().frames.push_back(frame);
        self.wake.notify_one();
        Ok(())
    }

    /// Says goodbye after all that is queued.
    pub fn close(&self) {
        self.is_closing.store(true, Ordering::Relaxed);
        self.wake.notify_one();
    }

    pub fn is_closing(&self) -> bool {
        self.is_closing.load(Ordering::Relaxed)
    }

    /// Returns once nothing has been heard for this long, on a stream or for want of one.
    pub async fn silence(&self, limit: Duration) {
        let mut ticks = interval(HEARTBEAT);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        self.silences.store(0, Ordering::Relaxed);
        loop {
            ticks.tick().await;
            if self.silences.fetch_add(1, Ordering::Relaxed) > limit.as_secs() / HEARTBEAT.as_secs() {
                return;
            }
        }
    }

    /// Uses a stream until it ends. An error of `deliver` says what is wrong with a message.
    pub async fn run<T: DeserializeOwned>(
        &self,
        reader: impl AsyncRead + Unpin,
        writer: impl AsyncWrite + Unpin,
        deliver: impl FnMut(T) -> Result<(), String>,
    ) -> Ending {
        // A goodbye may still be on its way when writing fails, so only the reader decides.
        let writing = async {
            _ = self.write(writer).await;
            std::future::pending().await
        };
        tokio::select! {
            ending = self.read(reader, deliver) => ending.unwrap_or_else(Ending::Invalid),
            never = writing => never,
        }
    }

    async fn write(&self, mut writer: impl AsyncWrite + Unpin) -> io::Result<()> {
        let (mut next, mut heartbeats) = (self.unconfirmed.lock().unwrap().first, interval(HEARTBEAT));
        heartbeats.set_missed_tick_behavior(MissedTickBehavior::Delay);
        writer.write_all(&frame(START, &next.to_be_bytes())).await?;
        loop {
            if self.owes_count.swap(false, Ordering::Relaxed) {
                writer.write_all(&frame(COUNT, &self.received.load(Ordering::Relaxed).to_be_bytes())).await?;
            }
            let (is_closing, (first, waiting)) = (self.is_closing(), self.waiting_from(next));
            if first != next {
                writer.write_all(&frame(START, &first.to_be_bytes())).await?;
            }
            next = first + waiting.len() as u64;
            writer.write_all(&waiting.concat()).await?;
            if is_closing {
                return writer.write_all(GOODBYE).await;
            }
            tokio::select! {
                () = self.wake.notified() => {}
                _ = heartbeats.tick() => self.owes_count.store(true, Ordering::Relaxed),
            }
        }
    }

    /// The frames from a number on, and the first one's number. The other side may have counted some from an old stream.
    fn waiting_from(&self, next: u64) -> (u64, Vec<Bytes>) {
        let Unconfirmed { first, frames } = &*self.unconfirmed.lock().unwrap();
        (next.max(*first), frames.range(next.saturating_sub(*first) as usize..).cloned().collect())
    }

    async fn read<T: DeserializeOwned>(
        &self,
        mut reader: impl AsyncRead + Unpin,
        mut deliver: impl FnMut(T) -> Result<(), String>,
    ) -> Result<Ending, String> {
        let (mut buffer, mut number, mut uncounted) = (BytesMut::new(), 0, 0);
        loop {
            while let Some((kind, content)) = take_frame(&mut buffer) {
                let as_number = || content[..].try_into().map(u64::from_be_bytes).map_err(|_| "it sent a bad count");
                match kind {
                    START => number = as_number()?,
                    COUNT => self.confirm(as_number()?),
                    _ if number > self.received.load(Ordering::Relaxed) => return Err("it skipped a message".into()),
                    _ => {
                        if number == self.received.load(Ordering::Relaxed) {
                            deliver(unpack(kind, &content)?)?;
                            self.received.store(number + 1, Ordering::Relaxed);
                        }
                        (number, uncounted) = (number + 1, uncounted + content.len());
                    }
                }
            }
            if uncounted >= COUNTED_EVERY {
                uncounted = 0;
                self.owes_count.store(true, Ordering::Relaxed);
                self.wake.notify_one();
            }
            if buffer.starts_with(GOODBYE) {
                return Ok(Ending::Goodbye);
            }
            if buffer.len() > MAX_MESSAGE_BYTES + READ_BYTES {
                return Err("it sent a message that is too large".into());
            }
            buffer.reserve(READ_BYTES);
            if !matches!(reader.read_buf(&mut buffer).await, Ok(1..)) {
                return Ok(if buffer.ends_with(GOODBYE) { Ending::Goodbye } else { Ending::Lost });
            }
            self.silences.store(0, Ordering::Relaxed);
        }
    }

    fn confirm(&self, count: u64) {
        let Unconfirmed { first, frames } = &mut *self.unconfirmed.lock().unwrap();
        let confirmed = count.saturating_sub(*first).min(frames.len() as u64);
        frames.drain(..confirmed as usize);
        *first += confirmed;
    }
}

fn take_frame(buffer: &mut BytesMut) -> Option<(u8, BytesMut)> {
    let length = u32::from_be_bytes(*buffer.first_chunk()?) as usize;
    buffer.get(length + 5).filter(|end| **end == 0)?;
    buffer.advance(4);
    let (kind, content) = (buffer.get_u8(), buffer.split_to(length));
    buffer.advance(1);
    Some((kind, content))
}

fn unpack<T: DeserializeOwned>(kind: u8, content: &[u8]) -> Result<T, String> {
    if kind != COMPRESSED {
        return decode(content);
    }
    let size = zstd::zstd_safe::get_frame_content_size(content).ok().flatten().unwrap_or_default();
    let plain = zstd::bulk::decompress(content, (size as usize).min(MAX_MESSAGE_BYTES));
    decode(&plain.map_err(|cause| format!("it sent damaged data ({cause})"))?)
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use proptest::prelude::*;

    use super::*;

    /// All that a new stream of this link would carry now.
    fn written(link: &Link) -> Vec<u8> {
        let mut bytes = Vec::new();
        link.write(&mut bytes).now_or_never();
        bytes
    }

    fn read(link: &Link, bytes: &[u8], got: &mut Vec<String>) -> Result<Ending, String> {
        let deliver = |message| {
            got.push(message);
            Ok(())
        };
        link.read(bytes, deliver).now_or_never().unwrap()
    }

    fn timers() -> tokio::runtime::Runtime {
        tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn each_message_arrives_once_wherever_streams_are_cut(
            steps in prop::collection::vec((0..3000_usize, any::<prop::sample::Index>(), any::<bool>()), 1..12),
        ) {
            let runtime = timers();
            let _entered = runtime.enter();
            let (sender, receiver, mut sent, mut got) = (Link::default(), Link::default(), Vec::new(), Vec::new());
            for (size, cut, is_counted) in steps {
                sent.push(format!("{}{}", sent.len(), "x".repeat(size)));
                sender.send(sent.last().unwrap()).unwrap();
                let bytes = written(&sender);
                prop_assert_eq!(read(&receiver, &bytes[..cut.index(bytes.len())], &mut got), Ok(Ending::Lost));
                if is_counted {
                    sender.confirm(got.len() as u64);
                }
            }
            sender.close();
            prop_assert_eq!(read(&receiver, &written(&sender), &mut got), Ok(Ending::Goodbye));
            prop_assert_eq!(got, sent);
        }

        #[test]
        fn a_goodbye_after_half_a_message_delivers_none_of_it(missing in 1..30_usize) {
            let (whole, mut got) = (frame(PLAIN, &encode(&"x".repeat(30)).unwrap()), Vec::new());
            let bytes = [&whole[..whole.len() - missing], GOODBYE].concat();
            prop_assert_eq!(read(&Link::default(), &bytes, &mut got), Ok(Ending::Goodbye));
            prop_assert!(got.is_empty());
        }

        #[test]
        fn any_frames_end_without_a_panic(frames in prop::collection::vec((0..5_u8, any::<[u8; 8]>(), 0..9_usize), 0..6)) {
            let bytes: Vec<_> = frames.iter().map(|(kind, content, length)| frame(*kind, &content[..*length])).collect();
            prop_assert_ne!(read(&Link::default(), &bytes.concat(), &mut Vec::new()), Ok(Ending::Goodbye));
        }
    }
}
