//! Reads stdin only while it is asked to, so that another program can have the terminal meanwhile.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::time::{Instant, timeout_at};

use super::{Decoder, Input};

/// The terminal's input.
pub struct Keyboard {
    stdin: AsyncFd<OwnedFd>,
    decoder: Decoder,
    last_read: Instant,
}

impl Keyboard {
    /// Opens stdin for reading. It needs a tokio runtime.
    #[allow(unsafe_code)]
    pub fn new() -> io::Result<Self> {
        let own = io::stdin().as_fd().try_clone_to_owned()?;
        // SAFETY: the descriptor is owned by the `AsyncFd`, which never hands it out.
        let stdin = unsafe { AsyncFd::register_with_interest(own, Interest::READABLE) }?;
        Ok(Self { stdin, decoder: Decoder::default(), last_read: Instant::now() })
    }

    /// Reads the next input. An error means that the terminal is gone. Nothing is lost if the future is dropped.
    pub async fn next(&mut self) -> io::Result<Input> {
        loop {
            if let Some(input) = self.decoder.pop() {
                return Ok(input);
            }
            let deadline = self.decoder.timeout().map(|timeout| self.last_read + timeout);
            match self.read(deadline).await? {
                Some(bytes) => self.decoder.feed(&bytes),
                None => self.decoder.flush(),
            }
        }
    }

    /// Reads the next bytes as they are, for another program.
    pub async fn next_bytes(&mut self) -> io::Result<Vec<u8>> {
        self.read(None).await.map(Option::unwrap_or_default)
    }

    /// Returns `None` if nothing has come by the deadline.
    async fn read(&mut self, deadline: Option<Instant>) -> io::Result<Option<Vec<u8>>> {
        loop {
            let ready = match deadline {
                Some(deadline) => timeout_at(deadline, self.stdin.readable()).await.ok(),
                None => Some(self.stdin.readable().await),
            };
            // Stdin stays blocking, since the shell shares it.
            if has_input(Duration::ZERO) {
                let mut bytes = [0; 8192];
                self.last_read = Instant::now();
                return match rustix::io::retry_on_intr(|| rustix::io::read(io::stdin(), &mut bytes))? {
                    0 => Err(io::ErrorKind::UnexpectedEof.into()),
                    count => Ok(Some(bytes[..count].into())),
                };
            }
            let Some(ready) = ready else { return Ok(None) };
            ready?.clear_ready();
        }
    }
}

pub(super) fn has_input(timeout: Duration) -> bool {
    let (stdin, timeout) = (io::stdin(), timeout.try_into().ok());
    let look = || poll(&mut [PollFd::new(&stdin, PollFlags::IN)], timeout.as_ref());
    rustix::io::retry_on_intr(look).is_ok_and(|ready| ready > 0)
}
