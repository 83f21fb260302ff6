//! A syntax error, and its wording.

const MAX_SHOWN_CHARS: usize = 160;

pub struct Problem {
    /// In bytes from the start of the text.
    pub offset: usize,
    message: String,
}

impl Problem {
    pub fn new(offset: usize, message: impl Into<String>) -> Self {
        Self { offset, message: message.into() }
    }

    /// Its line, split where it lies. A problem in the white space at the end belongs to the last line with text.
    pub fn line<'a>(&self, text: &'a str) -> (&'a str, &'a str) {
        let (before, after) = text.split_at(self.offset_in(text));
        (before.rsplit('\n').next().unwrap_or_default(), after.lines().next().unwrap_or_default())
    }

    fn offset_in(&self, text: &str) -> usize {
        text.trim_end().floor_char_boundary(self.offset)
    }

    pub fn describe(&self, path: &str, text: &str) -> String {
        let (before, after) = self.line(text);
        let (line, column) = (text[..self.offset_in(text)].matches('\n').count() + 1, before.chars().count() + 1);
        let skipped = if column > MAX_SHOWN_CHARS { column - MAX_SHOWN_CHARS / 2 } else { 0 };
        let shown: String = before.chars().chain(after.chars()).skip(skipped).take(MAX_SHOWN_CHARS).collect();
        format!("{path}:{line}:{column}: new syntax error: {}\n{line} | {shown}", self.message)
    }
}
