//! A response's body, read ahead of the guest.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, mpsc};
use tokio::time::Instant;

use super::Tap;
use super::client::IdleTimeout;
use super::scrub::Scrubber;
use crate::bindings::wit::types::Error;

/// A server sends each token as a chunk, and a guest is cheaper to wake once for many.
const CHUNKS_AHEAD: usize = 256;
/// A guest stops at its API's last event. Reading the few bytes after it keeps the connection for the next request.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(50);
/// A long reply that trickles in is read at most this often, which is still faster than a screen is drawn.
const MIN_READ_INTERVAL: Duration = Duration::from_millis(12);
/// The end of a short reply should not wait.
const UNPACED_READS: usize = 100;
/// Larger reads are not delayed, since they come from a download or from a server that is faster than any model.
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
    reads: usize,
    next_read: Option<Instant>,
}

impl Body {
    pub fn streaming(
        response: reqwest::Response,
        timeout: IdleTimeout,
        scrubber: Scrubber,
        tap: Option<Arc<dyn Tap>>,
    ) -> Self {
        let (sender, chunks) = mpsc::channel(CHUNKS_AHEAD);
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
        Self(Arc::new(Mutex::new(Unread { chunks, error: None, scrubber, tap, reads: 0, next_read: None })))
    }

    /// Returns all that has come since the last read, which is nothing at the end.
    pub async fn read(&self) -> Chunk {
        let mut unread = self.0.lock().await;
        loop {
            let (mut chunks, mut data) = (Vec::new(), Vec::new());
            if let Some(time) = unread.next_read {
                tokio::time::sleep_until(time).await;
            }
            unread.chunks.recv_many(&mut chunks, CHUNKS_AHEAD).await;
            for chunk in chunks {
                match chunk {
                    Ok(bytes) => data.extend(bytes),
                    Err(error) => unread.error = Some(error),
                }
            }
            unread.reads += 1;
            let is_trickle = unread.reads > UNPACED_READS && data.len() < TRICKLE_BYTES;
            unread.next_read = is_trickle.then(|| Instant::now() + MIN_READ_INTERVAL);
            let (is_end, data) = (data.is_empty(), unread.scrubber.take(data));
            if is_end || !data.is_empty() {
                unread.tap.iter().for_each(|tap| tap.body(&data));
                return unread.error.clone().filter(|_| data.is_empty()).map_or(Ok(data), Err);
            }
        }
    }
}

async fn forward(mut response: reqwest::Response, timeout: &IdleTimeout, sender: &mpsc::Sender<Chunk>) {
    loop {
        match timeout.limit("The response from", response.chunk()).await {
            Ok(None) => return,
            Ok(Some(chunk)) if chunk.is_empty() => {}
            Ok(Some(chunk)) => _ = sender.send(Ok(chunk.into())).await,
            Err(error) => return sender.send(Err(error)).await.unwrap_or(()),
        }
    }
}
