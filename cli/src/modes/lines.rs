//! JSON lines on stdin and stdout. Only LF ends a line.

use std::io::{self, BufRead, Read, Write};
use std::sync::Arc;

use futures::Stream;
use pinion::types::without_lone_surrogates;
use serde::Serialize;
use tokio::sync::{Semaphore, mpsc};

use super::output_failed;
use crate::signals::Stop;

/// Room for a prompt with several large images.
const MAX_LINE_BYTES: usize = 64 << 20;
/// About what a waiting line takes besides its text.
const LINE_OVERHEAD_BYTES: usize = 100;

/// Each line that is not blank, or why it cannot be taken.
///
/// It reads ahead by one largest line's worth, so a client can write many commands before it reads any response.
pub fn incoming() -> impl Stream<Item = Result<String, String>> + Send {
    let ((sender, mut receiver), runtime) = (mpsc::unbounded_channel(), tokio::runtime::Handle::current());
    let room = Arc::new(Semaphore::new(MAX_LINE_BYTES));
    std::thread::spawn(move || {
        let mut stdin = io::stdin().lock();
        while let Ok(Some(line)) = next(&mut stdin) {
            let bytes = (LINE_OVERHEAD_BYTES + line.as_ref().map_or(0, String::len)).min(MAX_LINE_BYTES);
            let taken = runtime.block_on(room.clone().acquire_many_owned(bytes as u32));
            if sender.send((line, taken)).is_err() {
                return;
            }
        }
    });
    futures::stream::poll_fn(move |context| receiver.poll_recv(context).map(|next| next.map(|(line, _)| line)))
}

fn next(input: &mut impl BufRead) -> io::Result<Option<Result<String, String>>> {
    let mut line = Vec::new();
    while line.trim_ascii().is_empty() {
        line.clear();
        if input.by_ref().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
    }
    if line.len() > MAX_LINE_BYTES && !line.ends_with(b"\n") {
        input.skip_until(b'\n')?;
        return Ok(Some(Err(format!("The line is over the limit of {} MiB.", MAX_LINE_BYTES >> 20))));
    }
    let text = str::from_utf8(line.trim_ascii()).map_err(|cause| format!("The line is not UTF-8: {cause}."));
    Ok(Some(text.map(|text| without_lone_surrogates(text.trim_start_matches('\u{feff}')).into())))
}

/// Writes to stdout, and stops the run if that fails. It blocks while the reader is behind.
#[derive(Clone)]
pub struct Outgoing(pub Stop);

impl Outgoing {
    /// One write for a batch, since a reply can be tens of thousands of events.
    pub fn write(&self, records: &[impl Serialize]) {
        let mut lines = Vec::new();
        for record in records {
            serde_json::to_writer(&mut lines, record).expect("a record can be written as JSON");
            lines.push(b'\n');
        }
        self.write_text(&lines);
    }

    pub fn write_text(&self, lines: &[u8]) {
        if let Err(cause) = io::stdout().write_all(lines)
            && self.0.borrow().is_none()
        {
            self.0.send_replace(Some(output_failed(&cause)));
        }
    }
}
