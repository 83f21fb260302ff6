//! A response's body, read ahead of the guest.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, mpsc};

use super::client::Silence;
use super::scrub::Scrubber;
use crate::bindings::wit::types::Error;

/// A server sends each token as a chunk, and a guest is cheaper to wake once for many.
const CHUNKS_AHEAD: usize = 256;
/// A guest stops at its API's last event. Reading the few bytes after it keeps the connection for the next request.
const LINGER: Duration = Duration::from_millis(50);

type Chunk = Result<Vec<u8>, Error>;

#[derive(Clone)]
pub struct Body(Arc<Mutex<Unread>>);

struct Unread {
    chunks: mpsc::Receiver<Chunk>,
    /// Kept until the data before it has been read.
    error: Option<Error>,
    scrubber: Scrubber,
}

impl Body {
    pub fn streaming(response: reqwest::Response, silence: Silence, scrubber: Scrubber) -> Self {
        let (sender, chunks) = mpsc::channel(CHUNKS_AHEAD);
        tokio::spawn(async move {
            let abandoned = async {
                sender.closed().await;
                tokio::time::sleep(LINGER).await;
            };
            tokio::select! {
                () = forward(response, &silence, &sender) => {}
                () = abandoned => {}
            }
        });
        Self(Arc::new(Mutex::new(Unread { chunks, error: None, scrubber })))
    }

    pub fn whole(data: Vec<u8>) -> Self {
        let (sender, chunks) = mpsc::channel(1);
        _ = sender.try_send(Ok(data));
        Self(Arc::new(Mutex::new(Unread { chunks, error: None, scrubber: Scrubber::default() })))
    }

    /// All that has come since the last read. Empty at the end.
    pub async fn read(&self) -> Chunk {
        let mut unread = self.0.lock().await;
        loop {
            let (mut chunks, mut data) = (Vec::new(), Vec::new());
            unread.chunks.recv_many(&mut chunks, CHUNKS_AHEAD).await;
            for chunk in chunks {
                match chunk {
                    Ok(bytes) => data.extend(bytes),
                    Err(error) => unread.error = Some(error),
                }
            }
            let (is_end, data) = (data.is_empty(), unread.scrubber.take(data));
            if is_end || !data.is_empty() {
                return unread.error.clone().filter(|_| data.is_empty()).map_or(Ok(data), Err);
            }
        }
    }
}

async fn forward(mut response: reqwest::Response, silence: &Silence, sender: &mpsc::Sender<Chunk>) {
    loop {
        match silence.limit("The response from", response.chunk()).await {
            Ok(None) => return,
            Ok(Some(chunk)) if chunk.is_empty() => {}
            Ok(Some(chunk)) => _ = sender.send(Ok(chunk.into())).await,
            Err(error) => return sender.send(Err(error)).await.unwrap_or(()),
        }
    }
}
