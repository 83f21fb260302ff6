//! Walks and searches a tree's files with ripgrep's crates.

use std::io::{self, Read};
use std::path::Path;
use std::sync::{Arc, Mutex};

use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use ignore::{WalkBuilder, WalkState};
use pinion_runtime::backend::{
    Backend, Error, FileKind, Line, Matches, Pattern, Result, Selection, is_readable_in_place, utf16,
};
use pinion_sandbox::Policy;

/// The rest of a file is skipped at a line longer than this.
const MAX_LINE_BYTES: usize = 64 << 20;
/// In a file that is read at once, lines are counted only up to a match. It is as far as a slice is checked for NUL.
const SMALL_FILE_BYTES: usize = 64 << 10;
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

struct Search<'a> {
    selection: &'a Selection,
    pattern: &'a Pattern,
    matcher: RegexMatcher,
    found: Mutex<Found>,
}

impl<'a> Search<'a> {
    fn new(selection: &'a Selection, pattern: &'a Pattern) -> Result<Self> {
        selection.secrets.rescan(true);
        Ok(Self { selection, pattern, matcher: matcher(pattern)?, found: Mutex::default() })
    }

    /// What one thread searches with. It takes a path, its name in the results and its file, and says whether there is
    /// room for more.
    fn worker<R: Read + Send>(&self) -> impl FnMut(&Path, &Path, R) -> bool + Send {
        let (context, matcher) = (self.pattern.context as usize, self.matcher.clone());
        let mut searcher = SearcherBuilder::new();
        searcher.binary_detection(BinaryDetection::quit(0)).heap_limit(Some(MAX_LINE_BYTES));
        let mut searcher = searcher.before_context(context).after_context(context).build();
        let mut start = Vec::with_capacity(SMALL_FILE_BYTES);
        let secrets = &self.selection.secrets;
        move |path, name, mut file| {
            secrets.scan_file(path);
            let mut collector = Collector { search: self, name, found: Found::default() };
            start.clear();
            // A read error loses only the rest of this file.
            _ = match file.by_ref().take(SMALL_FILE_BYTES as u64).read_to_end(&mut start) {
                // The searcher would decode UTF-16 too, but only after the masking.
                read if matches!(read, Ok(SMALL_FILE_BYTES)) || utf16::has_mark(&start) => {
                    let text = utf16::decoded(start.as_slice().chain(file));
                    searcher.search_reader(&matcher, secrets.reader(Box::new(text)), &mut collector)
                }
                _ => searcher.search_slice(&matcher, &secrets.mask(&start), &mut collector),
            };
            let mut found = self.found.lock().unwrap();
            collector.found.lines.into_iter().for_each(|line| found.push(line));
            !found.is_over(self.selection.limit)
        }
    }

    fn finish(&self) -> Matches {
        let found = std::mem::take(&mut *self.found.lock().unwrap());
        let (truncated, mut lines) = (found.is_over(self.selection.limit), found.lines);
        lines.sort_unstable_by(|a, b| (Path::new(&a.path), a.number).cmp(&(Path::new(&b.path), b.number)));
        cut_after(&mut lines, self.selection.limit, self.pattern.context.into());
        Matches { lines, truncated }
    }
}

/// This machine's files, on all cores.
pub(crate) fn in_parallel(policy: &Arc<Policy>, selection: &Selection, pattern: &Pattern) -> Result<Matches> {
    let search = Search::new(selection, pattern)?;
    walker(policy, selection).build_parallel().run(|| {
        let mut look_in = search.worker();
        Box::new(move |entry| {
            let file = entry.ok().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
            if let Some(entry) = file
                && let Some(name) = selection.select(entry.path())
                && let Ok(file) = policy.open_listed(entry.path())
                && !look_in(entry.path(), name, file)
            {
                return WalkState::Quit;
            }
            if selection.is_dropped() { WalkState::Quit } else { WalkState::Continue }
        })
    });
    Ok(search.finish())
}

pub(crate) fn one_by_one(backend: &dyn Backend, selection: &Selection, pattern: &Pattern) -> Result<Matches> {
    let search = Search::new(selection, pattern)?;
    let mut look_in = search.worker();
    for (path, kind) in selection.entries(backend).take_while(|_| !selection.is_dropped()) {
        if let Some(name) = selection.select(&path).filter(|_| kind == FileKind::File)
            && is_readable_in_place(backend, &path)
            && let Ok(file) = backend.open(&path)
            && !look_in(&path, name, file)
        {
            break;
        }
    }
    Ok(search.finish())
}

fn matcher(pattern: &Pattern) -> Result<RegexMatcher> {
    let mut builder = RegexMatcherBuilder::new();
    builder.fixed_strings(pattern.literal).case_insensitive(pattern.ignore_case);
    // `crlf` lets `$` match before a CR, and the terminator keeps a match within its line.
    builder.multi_line(true).crlf(true).line_terminator(Some(b'\n')).build(&pattern.text).map_err(|cause| {
        if let grep_regex::ErrorKind::NotAllowed(_) = cause.kind() {
            return Error::Invalid("The pattern cannot contain a newline: matches do not span lines.".into());
        }
        let cause = cause.to_string();
        let cause = cause.rsplit("error: ").next().unwrap_or_default();
        Error::Invalid(format!("The pattern {:?} is not a valid regular expression: {cause}.", pattern.text))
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
    search: &'a Search<'a>,
    name: &'a Path,
    found: Found,
}

impl Collector<'_> {
    fn add(&mut self, bytes: &[u8], number: Option<u64>, is_match: bool) -> io::Result<bool> {
        let whole = String::from_utf8_lossy(bytes);
        let whole = whole.trim_end_matches(['\r', '\n']);
        let text: String = whole.chars().take(self.search.pattern.max_line_chars as usize).collect();
        let (path, is_cut) = (self.name.to_string_lossy().into_owned(), text.len() < whole.len());
        self.found.push(Line { path, number: number.unwrap_or_default(), text, is_match, is_cut });
        Ok(!self.found.is_over(self.search.selection.limit))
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

/// Walks a tree as git sees it.
pub(crate) fn walker(policy: &Arc<Policy>, selection: &Selection) -> WalkBuilder {
    // Inside a repository, ignore files above its top do not count. Outside one, any does.
    let in_repository = selection.root.ancestors().any(|dir| dir.join(".git").exists());
    let (mut walker, policy, selection) = (WalkBuilder::new(&selection.root), policy.clone(), selection.clone());
    walker.hidden(false).require_git(in_repository);
    // A plugin that was granted a folder by name can read it although commands cannot.
    let is_hidden = if policy.hides(&selection.root) { Policy::is_secret } else { Policy::hides };
    walker.filter_entry(move |entry| !selection.skips(entry.path()) && !is_hidden(&policy, entry.path()));
    walker
}
