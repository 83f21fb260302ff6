//! Runs a command to its end.

use super::plain_text::PlainText;
use crate::clock::monotonic_ms;
use crate::process::{Child, Event};

/// Of each stream, about this much of the end is kept.
const KEPT_BYTES: usize = 1 << 20;
/// A child in the background holds the pipes open, so output is awaited for only this long after the exit.
const DRAIN_MS: u64 = 200;

/// What came of a command.
#[derive(Debug, Default)]
pub struct Finished {
    /// The exit code, or `None` if the command timed out and was killed.
    pub code: Option<i32>,
    /// The end of its output, with no escape codes.
    pub stdout: String,
    /// The end of its error output, unless that is merged into `stdout`.
    pub stderr: String,
}

impl Finished {
    /// Waits for `child`, and kills it after `timeout_ms`.
    pub fn wait(child: Child, timeout_ms: Option<u64>) -> Self {
        let (mut code, mut streams) = (None, [Vec::new(), Vec::new()]);
        let mut deadline = timeout_ms.map(|ms| monotonic_ms().saturating_add(ms));
        while deadline.is_none_or(|deadline| monotonic_ms() < deadline) {
            let (kept, data) = match child.next(deadline.map(|deadline| deadline.saturating_sub(monotonic_ms()))) {
                Event::Stdout(data) => (&mut streams[0], data),
                Event::Stderr(data) => (&mut streams[1], data),
                Event::Exited(exited) => {
                    (code, deadline) = (Some(exited), Some(monotonic_ms() + DRAIN_MS));
                    continue;
                }
                Event::Finished | Event::Idle => break,
            };
            kept.extend(data);
            if kept.len() > 2 * KEPT_BYTES {
                kept.drain(..kept.len() - KEPT_BYTES);
            }
        }
        let [stdout, stderr] = streams.map(|bytes| String::from_utf8_lossy(&PlainText::of(&bytes)).into_owned());
        Self { code, stdout, stderr }
    }
}
