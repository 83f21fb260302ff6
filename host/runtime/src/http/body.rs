//! A response's body, read ahead of the guest.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, mpsc};

use super::Tap;
use super::client::IdleTimeout;
use super::scrub::Scrubber;
use crate::bindings::wit::types::Error;

const BATCHES_AHEAD: usize = 16;
/// A batch ends at this size, or this long after its first chunk.
const BATCH_BYTES: usize = 64 << 10;
const BATCH_WINDOW: Duration = Duration::from_micros(100);
/// A guest stops at its API's last event. Reading the few bytes after it keeps the connection for the next request.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(50);
/// A long reply that trickles in is read at most this often, which is still as fast as a screen shows it.
const TRICKLE_PAUSE: Duration = Duration::from_millis(14);
/// The end of a short reply should not wait.
const UNPACED_BATCHES: u64 = 100;
/// Larger batches are not delayed, since they come from a download or from a server that is faster than any model.
const TRICKLE_BYTES: usize = 8 << 10;

type Chunk = Result<Vec<u8>, Error>;

#[derive(Clone)]
pub struct Body(Arc<Mutex<Unread>>);

struct Unread {
    chunks: mpsc::Receiver<Chunk>,
    /// An error waits here until the data before it has been read.
    error: Option<Error>,
    scrubber: Scrubber,
    tap: Option<Arc<dyn Tap>>,
}

impl Body {
    pub fn streaming(
        response: reqwest::Response,
        timeout: IdleTimeout,
        scrubber: Scrubber,
        tap: Option<Arc<dyn Tap>>,
    ) -> Self {
        let (sender, chunks) = mpsc::channel(BATCHES_AHEAD);
        tokio::spawn(async move {
            let abandoned = async {
                sender.closed().await;
                tokio::time::sleep(DRAIN_TIMEOUT).await;
            };
            tokio::select! {
                () = forward(response, &timeout, &sender) => {}
                () = abandoned => {}
            }
        });
        Self::of(chunks, scrubber, tap)
    }

    pub fn whole(data: Vec<u8>) -> Self {
        let (sender, chunks) = mpsc::channel(1);
        _ = sender.try_send(Ok(data));
        Self::of(chunks, Scrubber::default(), None)
    }

    fn of(chunks: mpsc::Receiver<Chunk>, scrubber: Scrubber, tap: Option<Arc<dyn Tap>>) -> Self {
        Self(Arc::new(Mutex::new(Unread { chunks, error: None, scrubber, tap })))
    }

    /// Returns all that has come since the last read, which is nothing at the end.
    pub async fn read(&self) -> Chunk {
        let mut unread = self.0.lock().await;
        loop {
            let (mut chunks, mut data) = (Vec::new(), Vec::new());
            unread.chunks.recv_many(&mut chunks, BATCHES_AHEAD).await;
            for chunk in chunks {
                match chunk {
                    Ok(bytes) if data.is_empty() => data = bytes,
                    Ok(bytes) => data.extend(bytes),
                    Err(error) => unread.error = Some(error),
                }
            }
            let (is_end, data) = (data.is_empty(), unread.scrubber.take(data));
            if is_end || !data.is_empty() {
                unread.tap.iter().for_each(|tap| tap.body(&data));
                return unread.error.clone().filter(|_| data.is_empty()).map_or(Ok(data), Err);
            }
        }
    }
}

/// Sends the body in batches, since a server sends each token as a chunk and waking a guest costs far more than one.
async fn forward(mut response: reqwest::Response, timeout: &IdleTimeout, sender: &mpsc::Sender<Chunk>) {
    for batches in 0.. {
        let (mut data, mut next) = (Vec::new(), timeout.limit("The response from", response.chunk()).await);
        let mut window = pin!(tokio::time::sleep(BATCH_WINDOW));
        let ending = loop {
            match next {
                Ok(Some(chunk)) => data.extend_from_slice(&chunk),
                ending => break Some(ending.err()),
            }
            next = tokio::select! {
                biased;
                chunk = response.chunk(), if data.len() < BATCH_BYTES => chunk.map_err(|it| timeout.failed("The response from", it)),
                () = &mut window, if data.len() < BATCH_BYTES => break None,
                else => break None,
            };
        };
        let is_trickle = batches > UNPACED_BATCHES && data.len() < TRICKLE_BYTES;
        if !data.is_empty() {
            _ = sender.send(Ok(data)).await;
        }
        match ending {
            Some(Some(error)) => return sender.send(Err(error)).await.unwrap_or(()),
            Some(None) => return,
            None if is_trickle => tokio::time::sleep(TRICKLE_PAUSE).await,
            None => {}
        }
    }
}
