//! A result that is a list: matches, paths or names.

use serde_json::{Map, Value};

use super::Output;
use super::limits::{Excerpt, MAX_BYTES, size, with_note};

/// Rows that are cut to [`MAX_BYTES`], with a note on what is missing.
pub struct Rows {
    text: String,
    notes: Vec<String>,
    details: Map<String, Value>,
}

impl Rows {
    /// How many rows to fetch for a `limit` argument: at least one, and no more than could ever be shown.
    pub fn limit(asked: Option<u64>, default: u32) -> u32 {
        asked.map_or(default, |asked| asked.clamp(1, MAX_BYTES as u64) as u32)
    }

    /// Puts each row on a line, and keeps as many as fit.
    pub fn new(rows: impl IntoIterator<Item = String>) -> Self {
        let rows: Vec<String> = rows.into_iter().collect();
        let all = rows.join("\n");
        let shown = Excerpt::head(&all, usize::MAX);
        let result = Self { text: shown.text.into(), notes: Vec::new(), details: Map::new() };
        if shown.cut_by.is_none() {
            return result;
        }
        let note = format!(
            "Truncated at {}, after {} lines. Ask for less to see the rest.",
            size(MAX_BYTES as u64),
            shown.lines
        );
        result.note(note, "truncation", shown.details(rows.len() as u64, all.len() as u64))
    }

    /// Says that there are more than `limit` of `what`, and sets the detail `key` to the limit.
    pub fn more_than(mut self, limit: u32, what: &str, key: &str) -> Self {
        // Once the bytes have run out, a higher limit would show nothing new.
        if !self.details.contains_key("truncation") {
            let next = limit.saturating_mul(2);
            self.notes.push(format!("There are more {what} than the limit of {limit}. Use limit={next} to see more."));
        }
        self.details.insert(key.into(), limit.into());
        self
    }

    /// Adds a sentence for the model, and the same fact as a detail.
    pub fn note(mut self, sentence: String, key: &str, value: Value) -> Self {
        self.notes.push(sentence);
        self.details.insert(key.into(), value);
        self
    }

    /// The result. It says `when_empty` if there are no rows.
    pub fn or(self, when_empty: &str) -> Output {
        if self.text.is_empty() {
            Output::text(when_empty)
        } else if self.notes.is_empty() {
            Output::text(self.text)
        } else {
            Output::text(with_note(&self.text, &self.notes.join(" "))).with_details(self.details.into())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_is_named_with_the_next_one_to_try() {
        let output = Rows::new(["a".into(), "b".into()]).more_than(2, "names", "reached").or("none");
        let text = "a\nb\n\n[There are more names than the limit of 2. Use limit=4 to see more.]";
        assert_eq!(output, Output::text(text).with_details(serde_json::json!({ "reached": 2 })));
    }

    #[test]
    fn a_higher_limit_is_not_offered_when_it_cannot_help() {
        let rows = Rows::new(vec!["x".repeat(1023); 60]).more_than(60, "names", "reached");
        assert_eq!(rows.text.len(), MAX_BYTES);
        assert_eq!(rows.notes, ["Truncated at 50 KB, after 50 lines. Ask for less to see the rest."]);
    }
}
