//! The known values, and the search for them in bytes.

use std::borrow::Cow;
use std::ops::Range;

use aho_corasick::{AhoCorasick, Input, MatchKind};

use crate::classify::Place;
use crate::placeholder;

/// The automaton knows only this much of each value, so it is small and quick to build. A comparison does the rest.
const INDEXED_BYTES: usize = 8;
/// How far a variable's name can be from its value, as in a table with aligned columns.
const MAX_GAP_BYTES: usize = 48;
/// This is enough for a name and its gap.
pub(crate) const CONTEXT_BYTES: usize = 256;

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Entry {
    pub value: String,
    pub place: Place,
    pub name: String,
    pub label: String,
    /// Commands can get at the value, so they learn nothing from how their output is treated.
    pub is_readable: bool,
}

/// Bytes that one placeholder takes the place of.
pub(crate) struct Span {
    pub range: Range<usize>,
    pub placeholder: String,
}

#[derive(Default)]
pub(crate) struct Table {
    /// The entries are sorted by value. Of equal ones, the oldest is first.
    entries: Vec<Entry>,
    starts: Option<AhoCorasick>,
    /// The length of the longest value, and of the longest that commands cannot get at.
    pub longest: usize,
    pub longest_unreadable: usize,
}

impl Table {
    pub fn new(mut entries: Vec<Entry>) -> Self {
        entries.sort_by(|a, b| a.value.cmp(&b.value));
        let mut starts: Vec<_> =
            entries.iter().map(|it| &it.value.as_bytes()[..it.value.len().min(INDEXED_BYTES)]).collect();
        starts.dedup();
        let build = || AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(&starts);
        let starts = (!starts.is_empty()).then(|| build().expect("the size of the files limits the patterns"));
        let longest = |counts: fn(&&Entry) -> bool| entries.iter().filter(counts).map(|it| it.value.len()).max();
        let (longest, unreadable) = (longest(|_| true), longest(|entry| !entry.is_readable));
        Self { starts, longest: longest.unwrap_or(0), longest_unreadable: unreadable.unwrap_or(0), entries }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Whether this placeholder is for a variable that has a secret.
    pub fn knows(&self, found: &str) -> bool {
        self.entries.iter().any(|entry| placeholder::variable(&entry.label) == placeholder::variable(found))
    }

    fn starting_with(&self, start: &[u8]) -> impl DoubleEndedIterator<Item = &Entry> {
        let from = &self.entries[self.entries.partition_point(|entry| entry.value.as_bytes() < start)..];
        from[..from.partition_point(|entry| entry.value.as_bytes().starts_with(start))].iter()
    }

    /// Finds the values, in order and with no overlap. Each line of one has its own span, so lines keep their numbers.
    pub fn spans(&self, text: &[u8]) -> Vec<Span> {
        let (mut spans, mut next, mut covered) = (Vec::new(), 0, 0);
        while let Some(found) = self.starts.as_ref().and_then(|starts| starts.find(Input::new(text).range(next..))) {
            let (before, rest) = text.split_at(found.start());
            next = found.start() + 1;
            let fits = |entry: &&Entry| {
                let after = rest.strip_prefix(entry.value.as_bytes());
                after.is_some_and(|after| {
                    entry.place == Place::Anywhere || ends_value(after) && entry.can_follow(before)
                })
            };
            // Two variables can have one value.
            let rank = |entry: &&Entry| (entry.value.len(), assigns_to(before, &entry.name));
            let Some(entry) = self.starting_with(&text[found.range()]).rev().filter(fits).max_by_key(rank) else {
                continue;
            };
            let (mut start, has_lines) = (found.start(), entry.value.contains('\n'));
            for (index, line) in entry.value.split('\n').enumerate() {
                let range = start.max(covered)..start + line.trim_end_matches('\r').len();
                start += line.len() + 1;
                if !range.is_empty() {
                    let label = if has_lines { &format!("{}.{}", entry.label, index + 1) } else { &entry.label };
                    covered = range.end;
                    spans.push(Span { range, placeholder: placeholder::of(label) });
                }
            }
        }
        spans
    }

    pub fn mask<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        match self.spans(text) {
            spans if spans.is_empty() => text.into(),
            spans => replace(text, 0..text.len(), &spans).into(),
        }
    }

    /// The first place from `from` on where a value has begun that more bytes could complete.
    pub fn unfinished(&self, text: &[u8], from: usize, counts: impl Fn(&Entry) -> bool) -> Option<usize> {
        (from.max(text.len().saturating_sub(self.longest))..text.len()).find(|&at| {
            let (before, begun) = text.split_at(at);
            let is_open = |entry: &Entry| entry.value.len() > begun.len() || entry.place != Place::Anywhere;
            self.starting_with(begun).any(|entry| counts(entry) && is_open(entry) && entry.can_follow(before))
        })
    }
}

/// A part of `text`, with the placeholders of the spans that reach into it.
pub(crate) fn replace(text: &[u8], part: Range<usize>, spans: &[Span]) -> Vec<u8> {
    let (mut masked, mut copied) = (Vec::with_capacity(part.len()), part.start);
    for span in spans.iter().filter(|span| span.range.end > part.start && span.range.end <= part.end) {
        masked.extend_from_slice(&text[copied..span.range.start.max(copied)]);
        masked.extend_from_slice(span.placeholder.as_bytes());
        copied = span.range.end;
    }
    masked.extend_from_slice(&text[copied..part.end]);
    masked
}

impl Entry {
    fn can_follow(&self, before: &[u8]) -> bool {
        match &self.place {
            Place::Anywhere => true,
            Place::ValueOf(name) => assigns_to(before, name),
            Place::After(text) => before.ends_with(text.as_bytes()),
        }
    }
}

/// Whether the text ends in `NAME=`, `"NAME": "`, `NAME => '` or the like.
fn assigns_to(before: &[u8], name: &str) -> bool {
    let gap = before.iter().rev().take(MAX_GAP_BYTES).take_while(|byte| b" \t\"'`\\=:>".contains(byte)).count();
    let (named, gap) = before.split_at(before.len() - gap);
    let count = |sign: u8| gap.iter().filter(|byte| **byte == sign).count();
    // A small letter can come first, as the end of `\n` or of a colour code.
    let is_whole = |rest: &[u8]| !matches!(rest.last(), Some(b'A'..=b'Z' | b'_'));
    matches!((count(b'='), count(b':')), (1, 0 | 1) | (0, 1))
        && named.strip_suffix(name.as_bytes()).is_some_and(is_whole)
}

fn ends_value(after: &[u8]) -> bool {
    after.first().is_none_or(|byte| *byte <= b' ' || b"\"'`,;)]}#&@\\<".contains(byte))
}
