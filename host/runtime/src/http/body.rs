//! A response, whose body is read ahead of the guest.

use std::sync::Arc;
use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Client, Request, Response, StatusCode};
use tokio::sync::{Mutex, mpsc, oneshot};

use super::client::IdleTimeout;
use super::scrub::Scrubber;
use super::{Tap, network};
use crate::bindings::error;
use crate::bindings::wit::types::{Error, ErrorKind};

const BATCHES_AHEAD: usize = 16;
/// A batch ends at this size, or at the timer's next millisecond.
const BATCH_BYTES: usize = 64 << 10;
const BATCH_WINDOW: Duration = Duration::from_micros(1);
/// A guest stops at its API's last event. Reading the few bytes after it keeps the connection for the next request.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(50);
/// A long reply that trickles in is read with pauses, which keep up with a screen of 60 frames a second.
const SHORTEST_PAUSE: Duration = Duration::from_millis(14);
/// Text that comes much faster than anyone reads gets longer pauses, up to those of 25 frames a second.
const LONGEST_PAUSE: Duration = Duration::from_millis(39);
const PAUSE_FOR_EACH_BYTE: Duration = Duration::from_micros(10);
/// The end of a short reply should not wait.
const UNPACED_BATCHES: u64 = 100;
/// Larger batches are not delayed, since they come from a download or from a server that is faster than any model.
const TRICKLE_BYTES: usize = 8 << 10;

type Chunk = Result<Vec<u8>, Error>;

/// A response whose body is on its way.
pub(crate) struct Incoming {
    pub status: StatusCode,
    pub headers: HeaderMap,
    chunks: mpsc::Receiver<Chunk>,
}

#[derive(Clone)]
pub struct Body(Arc<Mutex<Unread>>);

struct Unread {
    chunks: mpsc::Receiver<Chunk>,
    /// An error waits here until the data before it has been read.
    error: Option<Error>,
    scrubber: Scrubber,
    tap: Option<Arc<dyn Tap>>,
}

/// Sends a request. One task goes on to read the body, so a short response wakes the caller only once.
pub(super) async fn execute(client: Client, request: Request, timeout: IdleTimeout) -> Result<Incoming, Error> {
    let (mut head_sender, head) = oneshot::channel();
    network::spawn(async move {
        let response = tokio::select! {
            response = timeout.limit("The request to", client.execute(request)) => response,
            () = head_sender.closed() => return,
        };
        let mut response = match response {
            Ok(response) => response,
            Err(error) => return drop(head_sender.send(Err(error))),
        };
        let (sender, chunks) = mpsc::channel(BATCHES_AHEAD);
        let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
        _ = head_sender.send(Ok(Incoming { status, headers, chunks }));
        let abandoned = async {
            sender.closed().await;
            tokio::time::sleep(DRAIN_TIMEOUT).await;
        };
        tokio::select! {
            ending = forward(response, &timeout, &sender) => if let Err(error) = ending {
                _ = sender.send(Err(error)).await;
            },
            () = abandoned => {}
        }
    });
    head.await.map_err(|_| error(ErrorKind::Other, "The HTTP client panicked."))?
}

impl Body {
    pub(crate) fn streaming(response: Incoming, scrubber: Scrubber, tap: Option<Arc<dyn Tap>>) -> Self {
        Self::of(response.chunks, scrubber, tap)
    }

    pub fn whole(data: Vec<u8>) -> Self {
        let (sender, chunks) = mpsc::channel(1);
        _ = sender.try_send(Ok(data));
        Self::of(chunks, Scrubber::default(), None)
    }

    fn of(chunks: mpsc::Receiver<Chunk>, scrubber: Scrubber, tap: Option<Arc<dyn Tap>>) -> Self {
        Self(Arc::new(Mutex::new(Unread { chunks, error: None, scrubber, tap })))
    }

    /// Returns what has come since the last read, which is nothing at the end.
    pub async fn read(&self) -> Chunk {
        let mut unread = self.0.lock().await;
        loop {
            let (mut next, mut data) = (unread.chunks.recv().await, Vec::new());
            while let Some(chunk) = next {
                match chunk {
                    Ok(bytes) if data.is_empty() => data = bytes,
                    Ok(bytes) => data.extend(bytes),
                    Err(error) => unread.error = Some(error),
                }
                // A larger piece would only make the guest's memory grow.
                next = (data.len() < BATCH_BYTES).then(|| unread.chunks.try_recv().ok()).flatten();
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
async fn forward(mut response: Response, timeout: &IdleTimeout, sender: &mpsc::Sender<Chunk>) -> Result<(), Error> {
    let mut batches = 0;
    while let Some(first) = timeout.limit("The response from", response.chunk()).await? {
        let mut data = Vec::from(first);
        let has_more = fill(&mut data, &mut response).await;
        let bytes = data.len();
        if bytes > 0 {
            _ = sender.send(Ok(data)).await;
        }
        if !has_more.map_err(|cause| timeout.failed("The response from", cause))? {
            break;
        }
        batches += 1;
        if batches > UNPACED_BATCHES && bytes < TRICKLE_BYTES {
            network::pause((PAUSE_FOR_EACH_BYTE * bytes as u32).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
        }
    }
    Ok(())
}

/// Adds the chunks that follow closely to a batch. Returns false at the end of the body.
async fn fill(batch: &mut Vec<u8>, response: &mut Response) -> reqwest::Result<bool> {
    let filling = async {
        while batch.len() < BATCH_BYTES {
            let Some(chunk) = response.chunk().await? else { return Ok(false) };
            batch.extend_from_slice(&chunk);
        }
        Ok(true)
    };
    tokio::time::timeout(BATCH_WINDOW, filling).await.unwrap_or(Ok(true))
}
