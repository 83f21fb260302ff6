//! Finds the one place in a file where an `oldText` is.
//!
//! The search runs on a copy of the file in a simpler form. A copy has the same lines as the file,
//! so a line and a column lead back to the original bytes.

use std::cell::OnceCell;
use std::iter::successors;
use std::ops::Range;

use memchr::memmem::{self, Finder};

use crate::problem::{MAX_PLACES, Problem};
use crate::{lines, relax};

/// How many lines of an absent text are looked up one by one, to say which is wrong.
const MAX_DIAGNOSED_LINES: usize = 100;

pub struct Haystack<'a> {
    file: &'a [u8],
    /// The file's text with LF line ends and no byte order mark.
    exact: Vec<u8>,
    relaxed: OnceCell<String>,
}

impl<'a> Haystack<'a> {
    pub fn new(file: &'a [u8]) -> Self {
        let text = &file[lines::after_bom(file)..];
        let mut exact = Vec::with_capacity(text.len());
        let mut copied = 0;
        for carriage_return in memmem::find_iter(text, b"\r\n").chain([text.len()]) {
            exact.extend_from_slice(&text[copied..carriage_return]);
            copied = carriage_return + 1;
        }
        Self { file, exact, relaxed: OnceCell::new() }
    }

    /// The bytes of the file that `old` stands for. An exact match wins over any number of relaxed ones.
    pub fn find(&self, old: &str) -> Result<Option<Range<usize>>, Problem> {
        if let Some(found) = unique(&self.exact, old.as_bytes())? {
            return Ok(self.original(&self.exact, found, |_, column| Some(column)));
        }
        let relaxed = self.relaxed().as_bytes();
        let found = unique(relaxed, relaxed_form(old.as_bytes()).as_bytes())?;
        Ok(found.and_then(|found| self.original(relaxed, found, relax::original_column)))
    }

    /// Why `old` was not found.
    pub fn diagnose(&self, old: &str) -> Problem {
        let is_absent = |line: &&str| !self.relaxed().contains(relaxed_form(line.as_bytes()).trim());
        match old.lines().take(MAX_DIAGNOSED_LINES).find(is_absent) {
            Some(line) => Problem::Absent { line: Some(line.trim().into()) },
            None if old.lines().count() > MAX_DIAGNOSED_LINES => Problem::Absent { line: None },
            None => Problem::LaidOutDifferently,
        }
    }

    fn relaxed(&self) -> &str {
        self.relaxed.get_or_init(|| relaxed_form(&self.exact))
    }

    fn original(
        &self,
        copy: &[u8],
        found: Range<usize>,
        original_column: fn(&[u8], usize) -> Option<usize>,
    ) -> Option<Range<usize>> {
        let place = |at: usize| {
            let column = at - memchr::memrchr(b'\n', &copy[..at]).map_or(0, |line_feed| line_feed + 1);
            let line_start = lines::start_after(self.file, lines::count_ends(&copy[..at]))?;
            let line = lines::split(&self.file[line_start..]).next().unwrap_or_default();
            Some(line_start + original_column(line, column)?)
        };
        Some(place(found.start)?..place(found.end)?)
    }
}

/// Blanks count as trailing only before a line end, since an `oldText` can stop in the middle of a line.
fn relaxed_form(text: &[u8]) -> String {
    let mut relaxed = String::with_capacity(text.len());
    for line in lines::split(text) {
        match line.strip_suffix(b"\n") {
            Some(body) => {
                relax::push_line(body, &mut relaxed);
                relaxed.push('\n');
            }
            None => relax::push(line, &mut relaxed),
        }
    }
    relaxed
}

/// Places that overlap are still different places: `aa` is twice in `aaa`.
fn unique(text: &[u8], needle: &[u8]) -> Result<Option<Range<usize>>, Problem> {
    let finder = Finder::new(needle);
    let next = |&previous: &usize| finder.find(&text[previous + 1..]).map(|ahead| previous + 1 + ahead);
    let places: Vec<usize> = successors(finder.find(text), next).take(MAX_PLACES + 1).collect();
    match places[..] {
        [] => Ok(None),
        [at] => Ok(Some(at..at + needle.len())),
        _ => Err(Problem::Ambiguous { lines: places.iter().map(|&at| lines::count_ends(&text[..at]) + 1).collect() }),
    }
}
