//! Markdown that can still be growing.
//!
//! Only the last block can change, so the ones before it are laid out once. So is each whole line of an open code block.

mod blocks;
mod grid;

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::{Highlighter, Row, Theme};
pub use grid::table;

const EXTENSIONS: Options =
    Options::ENABLE_TABLES.union(Options::ENABLE_STRIKETHROUGH).union(Options::ENABLE_TASKLISTS);

/// A link's definition becomes a paragraph. What refers to it may be laid out already, and its address would be lost.
fn parse(text: &str) -> Vec<(Event<'_>, Range<usize>)> {
    let (parser, mut events, mut covered) = (Parser::new_ext(text, EXTENSIONS).into_offset_iter(), Vec::new(), 0);
    let mut definitions: Vec<_> = parser.reference_definitions().iter().map(|(_, link)| link.span.clone()).collect();
    definitions.sort_by_key(|span| std::cmp::Reverse(span.start));
    for next in parser.map(Some).chain([None]) {
        let start = next.as_ref().map_or(text.len(), |(_, range)| range.start);
        while let Some(span) = definitions.pop_if(|span| span.start < start) {
            let paragraph =
                [Event::Start(Tag::Paragraph), Event::Text(text[span.clone()].into()), Event::End(TagEnd::Paragraph)];
            events.extend(paragraph.map(|event| (event, span.clone())).into_iter().filter(|_| span.start >= covered));
        }
        covered = covered.max(next.as_ref().map_or(0, |(_, range)| range.end));
        events.extend(next);
    }
    events
}

/// The layout of one text, for one width and theme.
#[derive(Default)]
pub struct Markdown {
    rows: Vec<Row>,
    /// How many bytes of the text, and how many rows, can no longer change.
    settled: (usize, usize),
    laid_out: usize,
    /// The fence of the code block that the settled text ends in.
    code: Option<(String, Highlighter)>,
}

impl Markdown {
    /// Lays out a whole text.
    pub fn render(text: &str, width: usize, theme: &Theme) -> Vec<Row> {
        let mut rows = Vec::new();
        blocks::write(parse(text).into_iter().map(|(event, _)| event), width, theme, &mut rows);
        rows
    }

    /// Returns the rows as of the last update.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// Returns how many of the rows are final.
    pub fn settled_rows(&self) -> usize {
        self.settled.1
    }

    /// Returns how many bytes of the text those rows show.
    pub fn settled_bytes(&self) -> usize {
        self.settled.0
    }

    /// Lays out what is new. `text` has to begin with the text of the last update.
    pub fn update(&mut self, text: &str, width: usize, theme: &Theme) {
        if std::mem::replace(&mut self.laid_out, text.len()) == text.len() {
            return;
        }
        self.rows.truncate(self.settled.1);
        while self.continue_code(text, width, theme) && self.continue_blocks(text, width, theme) {}
    }

    fn settle(&mut self, more_bytes: usize) {
        self.settled = (self.settled.0 + more_bytes, self.rows.len());
    }

    /// Returns whether the code block has ended.
    fn continue_code(&mut self, text: &str, width: usize, theme: &Theme) -> bool {
        for line in text[self.settled.0..].split_inclusive('\n') {
            let Some((fence, highlighter)) = &mut self.code else { break };
            let content = line.trim_end_matches(['\n', '\r']);
            let bare = content.trim_start_matches(' ');
            let closes = content.len() - bare.len() < 4
                && bare.starts_with(&**fence)
                && bare.trim_start_matches(&fence[..1]).trim_end_matches(' ').is_empty();
            if !line.ends_with('\n') {
                if !closes {
                    self.rows.extend(blocks::code_line(&mut highlighter.clone(), content, width, theme));
                }
                break;
            }
            if closes {
                self.code = None;
            } else {
                self.rows.extend(blocks::code_line(highlighter, content, width, theme));
            }
            self.settle(line.len());
        }
        self.code.is_none()
    }

    /// Returns whether a code block has begun.
    fn continue_blocks(&mut self, text: &str, width: usize, theme: &Theme) -> bool {
        let rest = &text[self.settled.0..];
        let events = parse(rest);
        // Until its first line is whole, a block can still turn out to belong to the one before.
        let (whole_lines, mut depth, mut last) = (rest.rfind('\n').unwrap_or(0), 0, (0, 0));
        for (index, (event, range)) in events.iter().enumerate() {
            if depth == 0 && range.start < whole_lines {
                last = (index, rest[..range.start].rfind('\n').map_or(0, |end| end + 1));
            }
            depth += i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
        }
        let (first_event, start) = last;
        let mut events = events.into_iter().map(|(event, _)| event);
        blocks::write(events.by_ref().take(first_event), width, theme, &mut self.rows);
        self.settle(start);

        let (mut events, opening) = (events.peekable(), rest[start..].split_inclusive('\n').next().unwrap_or_default());
        if let Some(Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language)))) = events.peek()
            && let Some(mark @ ('`' | '~')) = opening.chars().next().filter(|_| opening.ends_with('\n'))
        {
            self.code = Some((opening.chars().take_while(|c| *c == mark).collect(), Highlighter::new(language)));
            blocks::leave_gap(&mut self.rows);
            self.settle(opening.len());
            return true;
        }
        blocks::write(events, width, theme, &mut self.rows);
        false
    }
}
