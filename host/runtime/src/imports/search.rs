//! Searches a tree's files on all cores, with ripgrep's crates.

use std::io;
use std::path::Path;
use std::sync::Mutex;

use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use ignore::WalkState;
use tokio_util::sync::CancellationToken;

use super::error;
use super::walk::Tree;
use crate::bindings::wit::fs::{Line, Matches, Pattern};
use crate::bindings::wit::types::{Error, ErrorKind};

/// The rest of a file is skipped at a line longer than this.
const MAX_LINE_BYTES: usize = 64 << 20;
const MAX_RESULT_BYTES: usize = 32 << 20;

#[derive(Default)]
struct Found {
    lines: Vec<Line>,
    matches: usize,
    bytes: usize,
}

impl Found {
    /// One match more than `limit` is collected, to learn that there are more.
    fn is_over(&self, limit: usize) -> bool {
        self.matches > limit || self.bytes > MAX_RESULT_BYTES
    }

    fn push(&mut self, line: Line) {
        self.matches += usize::from(line.is_match);
        self.bytes += size_of::<Line>() + line.path.len() + line.text.len();
        self.lines.push(line);
    }
}

pub(super) fn run(tree: &Tree, pattern: &Pattern, dropped: &CancellationToken) -> Result<Matches, Error> {
    let matcher = matcher(pattern)?;
    let found = Mutex::new(Found::default());
    tree.walker().build_parallel().run(|| {
        let context = pattern.context as usize;
        let mut searcher = SearcherBuilder::new();
        searcher.binary_detection(BinaryDetection::quit(0)).heap_limit(Some(MAX_LINE_BYTES));
        let mut searcher = searcher.before_context(context).after_context(context).build();
        let (matcher, found) = (matcher.clone(), &found);
        Box::new(move |entry| {
            let file = entry.ok().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
            if let Some(entry) = file
                && let Some(name) = tree.select(entry.path())
                && let Ok(file) = tree.policy.open_real(entry.path())
            {
                let mut collector = Collector::new(tree, pattern, name);
                // A read error loses only the rest of this file.
                _ = searcher.search_file(&matcher, &file, &mut collector);
                let mut found = found.lock().unwrap();
                collector.found.lines.into_iter().for_each(|line| found.push(line));
                if found.is_over(tree.limit) {
                    return WalkState::Quit;
                }
            }
            if dropped.is_cancelled() { WalkState::Quit } else { WalkState::Continue }
        })
    });

    let found = found.into_inner().unwrap();
    let truncated = found.is_over(tree.limit);
    let mut lines = found.lines;
    lines.sort_unstable_by(|a, b| (Path::new(&a.path), a.number).cmp(&(Path::new(&b.path), b.number)));
    cut_after(&mut lines, tree.limit, pattern.context.into());
    Ok(Matches { lines, truncated })
}

fn matcher(pattern: &Pattern) -> Result<RegexMatcher, Error> {
    let mut builder = RegexMatcherBuilder::new();
    builder.fixed_strings(pattern.literal).case_insensitive(pattern.ignore_case);
    // `crlf` lets `$` match before a CR, and the terminator keeps a match within its line.
    builder.multi_line(true).crlf(true).line_terminator(Some(b'\n')).build(&pattern.text).map_err(|cause| {
        if let grep_regex::ErrorKind::NotAllowed(_) = cause.kind() {
            return error(ErrorKind::Invalid, "A pattern matches within one line, so it cannot hold a line end.");
        }
        let cause = cause.to_string();
        let cause = cause.rsplit("error: ").next().unwrap_or_default();
        error(ErrorKind::Invalid, format!("The pattern {:?} is not a valid regular expression: {cause}.", pattern.text))
    })
}

/// Keeps `limit` matches, and the context that belongs to them.
fn cut_after(lines: &mut Vec<Line>, limit: usize, context: u64) {
    let matches: Vec<_> = lines.iter().enumerate().filter(|(_, line)| line.is_match).map(|(index, _)| index).collect();
    let Some(&first_dropped) = matches.get(limit) else { return };
    let kept = limit.checked_sub(1).map_or(0, |last| {
        let (index, last) = (matches[last], &lines[matches[last]]);
        let belongs = |line: &&Line| line.path == last.path && line.number <= last.number + context;
        index + lines[index..first_dropped].iter().take_while(belongs).count()
    });
    lines.truncate(kept);
}

struct Collector<'a> {
    tree: &'a Tree,
    name: &'a Path,
    max_line_chars: usize,
    found: Found,
}

impl<'a> Collector<'a> {
    fn new(tree: &'a Tree, pattern: &Pattern, name: &'a Path) -> Self {
        Self { tree, name, max_line_chars: pattern.max_line_chars as usize, found: Found::default() }
    }

    fn add(&mut self, bytes: &[u8], number: Option<u64>, is_match: bool) -> io::Result<bool> {
        let whole = String::from_utf8_lossy(bytes);
        let whole = whole.trim_end_matches(['\r', '\n']);
        let text: String = whole.chars().take(self.max_line_chars).collect();
        let (path, is_cut) = (self.name.to_string_lossy().into_owned(), text.len() < whole.len());
        self.found.push(Line { path, number: number.unwrap_or_default(), text, is_match, is_cut });
        Ok(!self.found.is_over(self.tree.limit))
    }
}

impl Sink for Collector<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, line: &SinkMatch<'_>) -> io::Result<bool> {
        self.add(line.bytes(), line.line_number(), true)
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext<'_>) -> io::Result<bool> {
        self.add(line.bytes(), line.line_number(), false)
    }
}
