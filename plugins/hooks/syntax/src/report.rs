//! Picks the error that a change has brought in, and words it.

use std::collections::HashSet;

use crate::language::Language;

const MAX_SHOWN_CHARS: usize = 160;
/// A file with more problems than this was hardly in the language that its name suggests.
const MAX_OLD_PROBLEMS: usize = 20;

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
    fn line<'a>(&self, text: &'a str) -> (&'a str, &'a str) {
        let (before, after) = text.split_at(self.offset_in(text));
        (before.rsplit('\n').next().unwrap_or_default(), after.lines().next().unwrap_or_default())
    }

    fn offset_in(&self, text: &str) -> usize {
        text.trim_end().floor_char_boundary(self.offset)
    }

    fn describe(&self, path: &str, text: &str) -> String {
        let (before, after) = self.line(text);
        let (line, column) = (text[..self.offset_in(text)].matches('\n').count() + 1, before.chars().count() + 1);
        let skipped = if column > MAX_SHOWN_CHARS { column - MAX_SHOWN_CHARS / 2 } else { 0 };
        let shown: String = before.chars().chain(after.chars()).skip(skipped).take(MAX_SHOWN_CHARS).collect();
        format!("{path}:{line}:{column}: new syntax error: {}\n{line} | {shown}", self.message)
    }
}

/// Describes only the first new error, since the others tend to follow from it. `old` is called only if `new` has one.
pub fn new_error(path: &str, language: Language, new: &str, old: impl FnOnce() -> Option<String>) -> Option<String> {
    let new = new.trim_start_matches('\u{feff}');
    let problems = language.problems(new).filter(|problems| !problems.is_empty())?;
    let old = old()?;
    let old = old.trim_start_matches('\u{feff}');
    let known = language.problems(old)?;
    // An old error can surface elsewhere after any change, so only a rise in their number counts.
    if problems.len() <= known.len() || known.len() > MAX_OLD_PROBLEMS {
        return None;
    }
    let known: HashSet<_> = known.iter().map(|problem| problem.line(old)).collect();
    let first = problems.iter().take(MAX_OLD_PROBLEMS + 1).find(|problem| !known.contains(&problem.line(new)))?;
    Some(first.describe(path, new))
}
