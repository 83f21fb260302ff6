//! Finds the one place in a file where each `oldText` is.
//!
//! The search runs on a copy of the file in a simpler form. A copy has the same lines as the file,
//! so a line and a column lead back to the original bytes.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ops::Range;

use memchr::memmem;

use crate::problem::Problem;
use crate::{lines, places, relax};

/// How many lines of an absent text are looked up one by one, to say which is wrong.
const MAX_DIAGNOSED_LINES: usize = 100;

pub struct Haystack<'a> {
    /// The file's text with LF line ends and no byte order mark.
    exact: Vec<u8>,
    relaxed: OnceCell<String>,
    found: HashMap<&'a str, Found>,
}

enum Found {
    /// These are bytes of the file.
    Once(Range<usize>),
    /// These are places in the exact copy.
    OftenExact(Vec<usize>),
    /// These are places in the relaxed copy.
    OftenRelaxed(Vec<usize>),
}

/// Takes the rest of a line and a length in the copy. Gives the lengths in the file and in the copy of the fewest
/// characters that cover it.
type Cover = fn(&[u8], usize) -> (usize, usize);

impl<'a> Haystack<'a> {
    /// Looks for all of `olds` at once. An exact match wins over any number of relaxed ones.
    pub fn search(file: &[u8], olds: impl Iterator<Item = &'a str>) -> Self {
        let text = &file[lines::after_bom(file)..];
        let mut exact = Vec::with_capacity(text.len());
        let mut copied = 0;
        for carriage_return in memmem::find_iter(text, b"\r\n").chain([text.len()]) {
            exact.extend_from_slice(&text[copied..carriage_return]);
            copied = carriage_return + 1;
        }
        let mut haystack = Self { exact, relaxed: OnceCell::new(), found: HashMap::new() };
        let (mut once, mut inexact) = (Vec::new(), Vec::new());
        for (old, places) in places::find_all(&haystack.exact, olds) {
            match places[..] {
                [] => inexact.push((old, relaxed_form(old.as_bytes()))),
                [at] => once.push((old, at..at + old.len())),
                _ => _ = haystack.found.insert(old, Found::OftenExact(places)),
            }
        }
        haystack.found.extend(in_file(file, &haystack.exact, once, |_, length| (length, length)));
        if !inexact.is_empty() {
            haystack.search_relaxed(file, &inexact);
        }
        haystack
    }

    fn search_relaxed(&mut self, file: &[u8], olds: &[(&'a str, String)]) {
        let places = places::find_all(self.relaxed().as_bytes(), olds.iter().map(|(_, needle)| needle.as_str()));
        let mut once = Vec::new();
        for (old, needle) in olds {
            match &places[needle.as_str()][..] {
                [] => {}
                [at] => once.push((*old, *at..at + needle.len())),
                several => _ = self.found.insert(old, Found::OftenRelaxed(several.into())),
            }
        }
        let found = in_file(file, self.relaxed().as_bytes(), once, relax::cover);
        self.found.extend(found);
    }

    /// The bytes of the file that `old` stands for. It is one of those that were looked for.
    pub fn find(&self, old: &str) -> Result<Option<Range<usize>>, Problem> {
        let (copy, places) = match self.found.get(old) {
            None => return Ok(None),
            Some(Found::Once(range)) => return Ok(Some(range.clone())),
            Some(Found::OftenExact(places)) => (&self.exact[..], places),
            Some(Found::OftenRelaxed(places)) => (self.relaxed().as_bytes(), places),
        };
        Err(Problem::Ambiguous { lines: places.iter().map(|&at| lines::count_ends(&copy[..at]) + 1).collect() })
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
}

/// Leads matches in `copy` back to the file, in one pass over both.
///
/// It leaves out a match that begins or ends within one character, such as between the letters of a ligature.
fn in_file<'a>(file: &[u8], copy: &[u8], matches: Vec<(&'a str, Range<usize>)>, cover: Cover) -> Vec<(&'a str, Found)> {
    let mut bounds: Vec<_> = matches.iter().flat_map(|(_, range)| [range.start, range.end]).collect();
    bounds.sort_unstable();
    let (mut file_at, mut copy_at) = (lines::after_bom(file), 0);
    let advance = |&bound: &usize| {
        let passed = copy.get(copy_at..bound)?;
        if let Some(line_feed) = memchr::memrchr(b'\n', passed) {
            file_at += lines::start_after(&file[file_at..], lines::count_ends(passed))?;
            copy_at += line_feed + 1;
        }
        let (file_length, copy_length) = cover(&file[file_at..], bound - copy_at);
        (file_at, copy_at) = (file_at + file_length, copy_at + copy_length);
        (copy_at == bound).then_some(file_at)
    };
    let originals: Vec<_> = bounds.iter().map(advance).collect();
    let original = |bound| originals[bounds.binary_search(&bound).ok()?];
    let found =
        |(old, range): (_, Range<usize>)| Some((old, Found::Once(original(range.start)?..original(range.end)?)));
    matches.into_iter().filter_map(found).collect()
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
