//! Turns a command's output into what the model reads.

use pinion_sdk::tool::Output;
use pinion_sdk::tool::limits::{Excerpt, MAX_BYTES, size, with_note};
use serde_json::{Map, Value, json};

use crate::full_copy::FullCopy;
use crate::tail::Tail;

const MAX_DATA_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Capture {
    tail: Tail,
    /// Started only when a result cannot hold everything, so most commands leave no file.
    copy: Option<FullCopy>,
    /// The start of the output, for a plugin that takes it as data.
    data: Option<Vec<u8>>,
    printed_bytes: u64,
}

impl Capture {
    pub fn new(keeps_data: bool) -> Self {
        Self { data: keeps_data.then(Vec::new), ..Self::default() }
    }

    /// Call [`report`](Self::report) first.
    pub fn value(&self, exit_code: i32, ms: u64) -> Option<Value> {
        let data = self.data.as_ref()?;
        let is_cut = self.printed_bytes > data.len() as u64;
        let mut value = json!({
            "output": String::from_utf8_lossy(data),
            "truncated": is_cut,
            "exit_code": exit_code,
            "wall_time_seconds": ms as f64 / 1000.0,
        });
        if let Some(path) = self.copy.as_ref().and_then(FullCopy::path).filter(|_| is_cut) {
            value["full_output_path"] = path.into();
        }
        Some(value)
    }

    pub fn push(&mut self, chunk: &[u8]) {
        if let Some(data) = &mut self.data {
            data.extend(&chunk[..chunk.len().min(MAX_DATA_BYTES - data.len())]);
        }
        self.printed_bytes += chunk.len() as u64;
        if self.copy.is_some() || self.tail.total_bytes() + chunk.len() as u64 > MAX_BYTES as u64 {
            self.copy.get_or_insert_with(|| FullCopy::start(self.tail.bytes())).append(chunk);
        }
        self.tail.push(chunk);
    }

    pub fn report(&mut self) -> Report {
        let text = self.tail.text();
        let shown = Excerpt::tail(&text);
        let mut report = Report { text: shown.text.into(), details: Map::new() };
        // A long line that was drawn again can leave less than a result holds, with earlier lines missing.
        if shown.cut_by.is_none() && self.tail.total_bytes() == self.tail.bytes().len() as u64 {
            return report;
        }
        let copy = self.copy.get_or_insert_with(|| FullCopy::start(self.tail.bytes()));
        copy.flush();
        let (last, bytes) = (self.tail.total_lines(), self.tail.total_bytes());
        let first = last + 1 - shown.lines as u64;
        let range = if shown.partial {
            format!("This is the last {} of {}, from within line {first}.", size(MAX_BYTES as u64), size(bytes))
        } else {
            format!("Lines {first}-{last} of {last}.")
        };
        report.note(&format!("{range} {}", copy.describe()));
        report.details.insert("truncation".into(), shown.details(last, bytes));
        report.details.extend([copy.detail()]);
        report
    }
}

/// The output so far, with notes below it.
pub struct Report {
    pub text: String,
    pub details: Map<String, Value>,
}

impl Report {
    pub fn note(&mut self, note: &str) {
        self.text = with_note(&self.text, note);
    }

    pub fn into_progress(mut self) -> Output {
        // It repeats the text, which would double every update.
        self.details.remove("truncation");
        // The rest of a split character may be on its way.
        if self.text.ends_with(char::REPLACEMENT_CHARACTER) {
            self.text.pop();
        }
        self.into_output()
    }

    pub fn into_output(self) -> Output {
        let output = Output::text(if self.text.is_empty() { "(no output)".into() } else { self.text });
        if self.details.is_empty() { output } else { output.with_details(self.details.into()) }
    }
}
