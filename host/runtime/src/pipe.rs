//! Reads one of a command's output streams, with its secrets masked.

use std::time::Duration;

use pinion_types::OutputMasker;
use tokio::io::AsyncReadExt;
use tokio::time::{Instant, timeout_at};

use crate::backend::Output;

/// A full pipe's worth.
const CHUNK_BYTES: usize = 64 << 10;
/// This much silence is a pause. It is less than any reader waits for more output after a command's exit.
const FLUSH_DELAY: Duration = Duration::from_millis(20);

pub(crate) struct Pipe {
    output: Option<Output>,
    mask: Option<Box<dyn OutputMasker>>,
    /// When to pass on what the mask holds back.
    pause: Option<Instant>,
    has_exited: bool,
}

impl Pipe {
    pub fn new(output: Option<Output>, mask: Option<Box<dyn OutputMasker>>) -> Self {
        Self { output, mask, pause: None, has_exited: false }
    }

    pub fn is_open(&self) -> bool {
        self.output.is_some()
    }

    /// What the command left in the background can keep the pipe open, and its own last bytes must not wait for that.
    pub fn note_exit(&mut self) {
        self.has_exited = true;
        self.expect_pause();
    }

    fn expect_pause(&mut self) {
        self.pause = self.mask.as_ref().is_some_and(|mask| mask.is_holding()).then(|| Instant::now() + FLUSH_DELAY);
    }

    /// Closes the pipe at its end, and waits for ever on a closed one. Nothing is lost if the future is dropped.
    pub async fn read(&mut self) -> Option<Vec<u8>> {
        let Some(open) = &mut self.output else { return std::future::pending().await };
        let mut data = Vec::with_capacity(CHUNK_BYTES);
        let read = match self.pause {
            Some(pause) => timeout_at(pause, open.read_buf(&mut data)).await.ok(),
            None => Some(open.read_buf(&mut data).await),
        };
        if let Some(Ok(0) | Err(_)) = read {
            self.output = None;
        }
        if let Some(mask) = &mut self.mask {
            data = match read {
                Some(Ok(1..)) => mask.push(&data),
                None if !self.has_exited => mask.pause(),
                _ => mask.flush(),
            };
        }
        match read {
            Some(_) => self.expect_pause(),
            None => self.pause = None,
        }
        Some(data).filter(|data| !data.is_empty())
    }
}
