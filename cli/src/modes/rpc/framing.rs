//! Reads stdin as JSON lines. Only LF ends a line.

use std::io::{self, BufRead, Read};

use serde_json::Value;
use tokio::sync::mpsc;

/// Room for a prompt with several large images.
const MAX_LINE_BYTES: u64 = 64 << 20;

/// Each record, or why a line is none. The channel closes at the end of the input.
pub fn records() -> mpsc::Receiver<Result<Value, String>> {
    let (sender, receiver) = mpsc::channel(1);
    std::thread::spawn(move || {
        let mut stdin = io::stdin().lock();
        while let Ok(Some(record)) = next(&mut stdin) {
            if sender.blocking_send(record).is_err() {
                return;
            }
        }
    });
    receiver
}

fn next(input: &mut impl BufRead) -> io::Result<Option<Result<Value, String>>> {
    let mut line = Vec::new();
    while line.trim_ascii().is_empty() {
        line.clear();
        if input.by_ref().take(MAX_LINE_BYTES + 1).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
    }
    if line.len() as u64 > MAX_LINE_BYTES && !line.ends_with(b"\n") {
        input.skip_until(b'\n')?;
        return Ok(Some(Err(format!("The line is over the limit of {} MiB.", MAX_LINE_BYTES >> 20))));
    }
    let json = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
    Ok(Some(serde_json::from_slice(json).map_err(|cause| format!("The line is not JSON: {cause}."))))
}
