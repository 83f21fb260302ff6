//! JSON lines on stdin and stdout. Only LF ends a line.

use std::borrow::Cow;
use std::io::{self, BufRead, Read, Write};
use std::sync::Arc;

use futures::Stream;
use pinion::types::{Excess, without_lone_surrogates};
use pinion_console::output_failed;
use pinion_console::signals::Stop;
use pinion_rpc::Envelope;
use serde::Serialize;
use tokio::sync::{Semaphore, mpsc};

/// The limit leaves room for a prompt with several large images.
const MAX_LINE_BYTES: usize = 64 << 20;
/// About what a waiting line takes besides its text.
const LINE_OVERHEAD_BYTES: usize = 100;

/// A line that cannot be taken.
pub struct Refused {
    /// The line's id and type, which the client expects in the answer.
    pub envelope: Envelope,
    /// What is wrong with the line, in a sentence or two.
    pub problem: String,
}

/// Each line that is not blank, or why it cannot be taken.
///
/// It reads ahead by one largest line's worth, so a client can write many commands before it reads any response.
pub fn incoming() -> impl Stream<Item = Result<String, Refused>> + Send {
    let ((sender, mut receiver), runtime) = (mpsc::unbounded_channel(), tokio::runtime::Handle::current());
    let capacity = Arc::new(Semaphore::new(MAX_LINE_BYTES));
    std::thread::spawn(move || {
        let mut stdin = io::stdin().lock();
        while let Ok(Some(line)) = next(&mut stdin) {
            let bytes = (LINE_OVERHEAD_BYTES + line.as_ref().map_or(0, String::len)).min(MAX_LINE_BYTES);
            let taken = runtime.block_on(capacity.clone().acquire_many_owned(bytes as u32));
            if sender.send((line, taken)).is_err() {
                return;
            }
        }
    });
    futures::stream::poll_fn(move |context| receiver.poll_recv(context).map(|next| next.map(|(line, _)| line)))
}

fn next(input: &mut impl BufRead) -> io::Result<Option<Result<String, Refused>>> {
    let mut line = Vec::new();
    while line.trim_ascii().is_empty() {
        line.clear();
        if input.by_ref().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
    }
    if line.len() > MAX_LINE_BYTES && !line.ends_with(b"\n") {
        input.skip_until(b'\n')?;
        return Ok(Some(Err(refuse(&line, format!("The line is over the limit of {} MiB.", MAX_LINE_BYTES >> 20)))));
    }
    Ok(Some(checked(line)))
}

/// Checks and trims a line in place, since a line can be large.
fn checked(line: Vec<u8>) -> Result<String, Refused> {
    let mut text = String::from_utf8(line)
        .map_err(|cause| refuse(cause.as_bytes(), format!("The line is not UTF-8: {}.", cause.utf8_error())))?;
    text.truncate(text.trim_ascii_end().len());
    text.drain(..text.len() - text.trim_ascii_start().trim_start_matches('\u{feff}').len());
    if let Cow::Owned(repaired) = without_lone_surrogates(&text) {
        text = repaired;
    }
    match Excess::of_json(text.as_bytes()) {
        Excess(Some(excess)) => Err(refuse(text.as_bytes(), format!("The line is {excess}. Send less at once."))),
        Excess(None) => Ok(text),
    }
}

fn refuse(line: &[u8], problem: String) -> Refused {
    Refused { envelope: Envelope::of_json(line), problem }
}

/// Writes to stdout, and stops the run if that fails. It blocks while the reader is behind.
#[derive(Clone)]
pub struct Outgoing(pub Stop);

impl Outgoing {
    /// Writes a batch of records at once, since a reply can be tens of thousands of events.
    pub fn write(&self, records: &[impl Serialize]) {
        let mut lines = Vec::new();
        for record in records {
            serde_json::to_writer(&mut lines, record).expect("a record can be written as JSON");
            lines.push(b'\n');
        }
        self.write_text(&lines);
    }

    /// Writes lines that are encoded already.
    pub fn write_text(&self, lines: &[u8]) {
        if let Err(cause) = io::stdout().write_all(lines)
            && self.0.borrow().is_none()
        {
            self.0.send_replace(Some(output_failed(&cause)));
        }
    }
}
