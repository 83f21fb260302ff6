//! How much text one result may hold, and how to cut the rest.

use serde::Serialize;

/// The most lines of a file or of a command's output in one result.
pub const MAX_LINES: usize = 2000;

/// The most bytes in one result, not counting the note that says what was left out.
pub const MAX_BYTES: usize = 50 * 1024;

/// The limit that was reached first.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Limit {
    /// The number of lines.
    Lines,
    /// [`MAX_BYTES`].
    Bytes,
}

/// The start or the end of a text, within the limits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Excerpt<'a> {
    /// Whole lines with their line ends, unless `partial`.
    pub text: &'a str,
    /// How many lines `text` holds or touches.
    pub lines: usize,
    /// The limit that cut the text, or `None` if nothing was left out.
    pub cut_by: Option<Limit>,
    /// One line was too long by itself, and was cut between two characters.
    pub partial: bool,
}

impl<'a> Excerpt<'a> {
    /// Keeps as many of the first `max_lines` lines as fit.
    pub fn head(text: &'a str, max_lines: usize) -> Self {
        let (bytes, lines, cut_by) = fit(text.split_inclusive('\n'), max_lines);
        if lines == 0 && cut_by == Some(Limit::Bytes) {
            return Self { text: &text[..text.floor_char_boundary(MAX_BYTES)], lines: 1, cut_by, partial: true };
        }
        Self { text: &text[..bytes], lines, cut_by, partial: false }
    }

    /// Keeps as many of the last [`MAX_LINES`] lines as fit.
    pub fn tail(text: &'a str) -> Self {
        let (bytes, lines, cut_by) = fit(text.split_inclusive('\n').rev(), MAX_LINES);
        let whole_lines = &text[text.len() - bytes..];
        // Blank lines after an enormous one would fit, and say nothing.
        if cut_by == Some(Limit::Bytes) && whole_lines.trim().is_empty() {
            let text = &text[text.ceil_char_boundary(text.len() - MAX_BYTES)..];
            if text.len() > bytes && lines < MAX_LINES {
                return Self { text, lines: lines + 1, cut_by, partial: true };
            }
        }
        Self { text: whole_lines, lines, cut_by, partial: false }
    }

    /// The `truncation` entry of a result's details. The totals describe the text before the cut.
    pub fn details(&self, total_lines: u64, total_bytes: u64) -> serde_json::Value {
        serde_json::json!({
            "content": self.text,
            "truncated": self.cut_by.is_some(),
            "truncatedBy": self.cut_by,
            "totalLines": total_lines,
            "totalBytes": total_bytes,
            "outputLines": self.lines,
            "outputBytes": self.text.len(),
            "lastLinePartial": self.partial,
            "firstLineExceedsLimit": self.partial,
            "maxLines": MAX_LINES,
            "maxBytes": MAX_BYTES,
        })
    }
}

/// The bytes and the number of the lines that fit, and what stopped the next one.
fn fit<'a>(lines: impl Iterator<Item = &'a str>, max_lines: usize) -> (usize, usize, Option<Limit>) {
    let (mut bytes, mut count) = (0, 0);
    for line in lines {
        if count == max_lines {
            return (bytes, count, Some(Limit::Lines));
        }
        if bytes + line.len() > MAX_BYTES {
            return (bytes, count, Some(Limit::Bytes));
        }
        bytes += line.len();
        count += 1;
    }
    (bytes, count, None)
}

/// A number of bytes for people and models, such as `50 KB` or `1.5 MB`.
pub fn size(bytes: u64) -> String {
    let (unit, name) = match bytes {
        1 => return "1 byte".into(),
        0..1024 => return format!("{bytes} bytes"),
        1024..0x10_0000 => (1 << 10, "KB"),
        _ => (1 << 20, "MB"),
    };
    let tenths = (bytes * 10 + unit / 2) / unit;
    match tenths % 10 {
        0 => format!("{} {name}", tenths / 10),
        tenth => format!("{}.{tenth} {name}", tenths / 10),
    }
}

/// `text` with a note in square brackets below it, after one blank line.
pub fn with_note(text: &str, note: &str) -> String {
    let gap = match text.chars().next_back() {
        None => "",
        Some('\n') => "\n",
        Some(_) => "\n\n",
    };
    format!("{text}{gap}[{note}]")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_at_a_limit_is_not_cut() {
        for text in ["x\n".repeat(MAX_LINES), "x".repeat(MAX_BYTES), String::new()] {
            for excerpt in [Excerpt::head(&text, MAX_LINES), Excerpt::tail(&text)] {
                assert_eq!((excerpt.text, excerpt.cut_by), (text.as_str(), None));
            }
        }
    }

    #[test]
    fn one_line_more_is_cut() {
        let middle = "x\n".repeat(MAX_LINES - 1);
        let text = format!("first\n{middle}last");
        assert_eq!(Excerpt::head(&text, MAX_LINES).text, format!("first\n{middle}"));
        assert_eq!(Excerpt::tail(&text).text, format!("{middle}last"));
        assert_eq!(Excerpt::tail(&text).cut_by, Some(Limit::Lines));
    }

    #[test]
    fn an_enormous_line_is_cut_between_characters() {
        let text = "語".repeat(MAX_BYTES) + "\n\n";
        let (head, tail) = (Excerpt::head(&text, MAX_LINES), Excerpt::tail(&text));
        assert_eq!((head.text, head.lines, head.partial), (&*"語".repeat(MAX_BYTES / 3), 1, true));
        assert_eq!((tail.text, tail.lines, tail.partial), (&*("語".repeat(MAX_BYTES / 3) + "\n\n"), 2, true));
    }

    #[test]
    fn sizes_are_short() {
        assert_eq!([1, 1023, 51_200, 1_572_864].map(size), ["1 byte", "1023 bytes", "50 KB", "1.5 MB"]);
    }
}
