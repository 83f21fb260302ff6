//! Picks a run of lines from a stream, in bounded memory.

use pinion_sdk::tool::limits::{Excerpt, MAX_BYTES, MAX_LINES, size, with_note};
use pinion_sdk::tool::{Failure, Output, Result};

/// More than a result can show, so a character or line that is broken at the end is never shown as whole.
const WINDOW: usize = MAX_BYTES + 8;
/// How far to read past the page just to count lines. A file can be enormous, or keep growing.
const MAX_COUNTED_BYTES: u64 = 64 << 20;
const BOM: &[u8] = "\u{feff}".as_bytes();
const NOT_UTF8: &str = "This file is not UTF-8, and \u{fffd} stands for its other characters. Unchanged lines keep \
    them. To see them, use iconv -f with the file's encoding, such as WINDOWS-1252.";

pub struct Page {
    /// Lines are counted from 1.
    first_line: u64,
    limit: Option<u64>,
    /// The bytes from the start of `first_line`.
    window: Vec<u8>,
    skipped_bytes: u64,
    seen_bytes: u64,
    line_ends: u64,
    within_line: bool,
}

impl Page {
    /// Models send 0 for an argument that they mean to leave out.
    pub fn new(offset: Option<u64>, limit: Option<u64>) -> Self {
        Self {
            first_line: offset.unwrap_or(1).max(1),
            limit: limit.filter(|&limit| limit > 0),
            window: Vec::new(),
            skipped_bytes: 0,
            seen_bytes: 0,
            line_ends: 0,
            within_line: false,
        }
    }

    /// Takes the first chunk, which must not end within a byte order mark.
    pub fn start(&mut self, chunk: &[u8]) {
        let text = chunk.strip_prefix(BOM).unwrap_or(chunk);
        self.skipped_bytes = (chunk.len() - text.len()) as u64;
        self.seen_bytes = self.skipped_bytes;
        self.push(text);
    }

    pub fn push(&mut self, chunk: &[u8]) {
        let Some(&last) = chunk.last() else { return };
        let line_ends = bytecount::count(chunk, b'\n') as u64;
        let skip = match (self.first_line - 1).saturating_sub(self.line_ends) {
            0 => 0,
            lines if lines > line_ends => chunk.len(),
            lines => memchr::memchr_iter(b'\n', chunk).nth(lines as usize - 1).map_or(chunk.len(), |at| at + 1),
        };
        let wanted = &chunk[skip..];
        self.window.extend_from_slice(&wanted[..wanted.len().min(WINDOW - self.window.len())]);
        self.skipped_bytes += skip as u64;
        self.seen_bytes += chunk.len() as u64;
        self.line_ends += line_ends;
        self.within_line = last != b'\n';
    }

    pub fn wants_more(&self) -> bool {
        self.seen_bytes - self.skipped_bytes < MAX_COUNTED_BYTES
    }

    /// `ended` says whether the whole file was pushed.
    pub fn show(&self, path: &str, ended: bool) -> Result<Output> {
        let (first, total) = (self.first_line, self.line_ends + u64::from(self.within_line));
        if total == 0 && first == 1 {
            return Ok(Output::text("(empty file)"));
        }
        if first > total {
            return Err(Failure(match total {
                0 => format!("Offset {first} is past the end of {path}, which is empty."),
                _ => format!("Offset {first} is past the end of {path}, whose last line is {total}."),
            }));
        }
        let text = String::from_utf8_lossy(&self.window);
        let shown = Excerpt::head(&text, self.limit.unwrap_or(u64::MAX).min(MAX_LINES as u64) as usize);
        let source = &self.window[..source_len(&self.window, shown.text)];
        let body = if str::from_utf8(source).is_ok() { shown.text.into() } else { with_note(shown.text, NOT_UTF8) };
        if shown.cut_by.is_none() {
            return Ok(Output::text(body));
        }

        let next = first + shown.lines as u64;
        let of_total = if ended { format!("of {total}") } else { format!("of at least {total}") };
        let mut note = if shown.partial {
            let resume = self.skipped_bytes + source.len() as u64 + 1;
            let quoted = path.replace('\'', r"'\''");
            let file = quoted.strip_prefix("~/").map_or(format!("'{quoted}'"), |rest| format!("~/'{rest}'"));
            format!(
                "Line {first} {of_total} is cut at {}. For more of it, use bash: \
                 tail -c +{resume} < {file} | head -c {MAX_BYTES}",
                size(MAX_BYTES as u64)
            )
        } else {
            format!("Lines {first}-{} {of_total}.", next - 1)
        };
        if next <= total {
            note += &format!("{}Use offset={next} to continue.", if shown.partial { "\n" } else { " " });
        }
        let output = Output::text(with_note(&body, &note));
        if !shown.partial && self.limit == Some(shown.lines as u64) {
            return Ok(output);
        }
        let truncation = shown.details(total + 1 - first, self.seen_bytes - self.skipped_bytes);
        Ok(output.with_details(serde_json::json!({ "truncation": truncation })))
    }
}

/// How many of `bytes` were decoded into `text`. They differ where U+FFFD stands for invalid bytes.
fn source_len(bytes: &[u8], text: &str) -> usize {
    let lengths = bytes.utf8_chunks().flat_map(|chunk| {
        chunk.valid().chars().map(char::len_utf8).chain(Some(chunk.invalid().len()).filter(|&length| length > 0))
    });
    lengths.take(text.chars().count()).sum()
}

#[cfg(test)]
mod tests;
