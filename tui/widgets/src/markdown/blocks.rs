//! Lays out Markdown's events.

use std::rc::Rc;

use pulldown_cmark::{Alignment, CodeBlockKind, Event, HeadingLevel, Tag, TagEnd};
use ratatui::style::Style;

use super::grid;
use crate::text::{width, wrap};
use crate::{Highlighter, Role, Row, Run, Theme};

const CODE_INDENT: &str = "  ";
const LINK_SCHEMES: [&str; 4] = ["https://", "http://", "mailto:", "file://"];
const MAX_LINK_BYTES: usize = 2000;

/// Adds whole blocks to `rows`.
pub(super) fn write<'a>(events: impl Iterator<Item = Event<'a>>, width: usize, theme: &Theme, rows: &mut Vec<Row>) {
    let (margins, line, styles, numbers, links, code, table) = Default::default();
    let mut writer = Writer { theme, width, rows, margins, line, styles, numbers, links, code, table, wants_gap: true };
    events.for_each(|event| writer.take(event));
}

pub(super) fn leave_gap(rows: &mut Vec<Row>) {
    rows.extend(rows.last().is_some_and(|last| !last.runs.is_empty()).then(Row::default));
}

pub(super) fn code_line(highlighter: &mut Highlighter, line: &str, width: usize, theme: &Theme) -> Vec<Row> {
    let rows = wrap(highlighter.line(line, theme), width.saturating_sub(CODE_INDENT.len()));
    rows.into_iter().map(|row| row.with_prefix(Run::raw(CODE_INDENT))).collect()
}

/// What a quote or a list item puts before its rows.
struct Margin {
    first: Option<Run>,
    others: Run,
}

struct Writer<'a> {
    theme: &'a Theme,
    width: usize,
    rows: &'a mut Vec<Row>,
    /// The open margins. Only as many as leave half of the width are drawn. The rest are `None`.
    margins: Vec<Option<Margin>>,
    line: Vec<Run>,
    styles: Vec<Style>,
    /// The next number of each open list.
    numbers: Vec<Option<u64>>,
    /// Each open link, with the text that it has shown.
    links: Vec<(Rc<str>, String)>,
    code: Option<(Highlighter, String)>,
    table: Option<(Vec<Alignment>, Vec<Vec<grid::Cell>>)>,
    wants_gap: bool,
}

impl Writer<'_> {
    fn take(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.open(tag),
            Event::End(tag) => self.close(tag),
            Event::Text(text) => match &mut self.code {
                Some((_, code)) => *code += &text,
                None => self.add(&text, Style::new()),
            },
            Event::Code(text) => self.add(&text, self.theme.fg(Role::MdCode)),
            Event::Html(text) => {
                self.add(text.trim_end_matches(['\n', '\r']), Style::new());
                self.end_line();
            }
            Event::InlineHtml(tag) if self.table.is_some() && tag.trim_end_matches(['>', '/', ' ']) == "<br" => {
                self.add(" ", Style::new())
            }
            Event::InlineHtml(text) => self.add(&text, Style::new()),
            // People and models mean a line end where they type one.
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::Rule => {
                self.begin_block();
                self.emit(vec![Row::new("─".repeat(self.room().min(40)), self.theme.fg(Role::MdHr))]);
                self.wants_gap = true;
            }
            Event::TaskListMarker(is_done) => {
                self.add(if is_done { "[x] " } else { "[ ] " }, self.theme.fg(Role::MdListBullet))
            }
            _ => {}
        }
    }

    fn open(&mut self, tag: Tag) {
        let (theme, mut style) = (self.theme, Style::new());
        match tag {
            Tag::Paragraph | Tag::HtmlBlock => self.begin_block(),
            Tag::Heading { level, .. } => {
                self.begin_block();
                let heading = theme.fg(Role::MdHeading).bold();
                style = match level {
                    HeadingLevel::H1 => heading.underlined(),
                    HeadingLevel::H2 => heading,
                    _ => style.bold(),
                };
            }
            Tag::BlockQuote(_) => {
                self.begin_block();
                self.indent(None, Run::new("│ ", theme.fg(Role::MdQuoteBorder)));
                style = theme.fg(Role::MdQuote).italic();
            }
            Tag::CodeBlock(kind) => {
                self.begin_block();
                let language = if let CodeBlockKind::Fenced(language) = &kind { &**language } else { "" };
                self.code = Some((Highlighter::new(language), String::new()));
            }
            Tag::List(first) => {
                self.wants_gap &= self.numbers.is_empty();
                self.begin_block();
                self.numbers.push(first);
            }
            Tag::Item => {
                let number = self.numbers.last_mut().and_then(Option::as_mut);
                let mark =
                    number.map_or("• ".into(), |number| format!("{}. ", std::mem::replace(number, *number + 1)));
                self.wants_gap = false;
                self.indent(Some(Run::new(&mark, theme.fg(Role::MdListBullet))), Run::raw(" ".repeat(width(&mark))));
            }
            Tag::Table(alignments) => {
                self.begin_block();
                self.table = Some((alignments, Vec::new()));
            }
            Tag::TableHead | Tag::TableRow => self.table.iter_mut().for_each(|(_, rows)| rows.push(Vec::new())),
            Tag::Emphasis => style = style.italic(),
            Tag::Strong => style = style.bold(),
            Tag::Strikethrough => style = style.crossed_out(),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push(((*dest_url).into(), String::new()));
                style = theme.fg(Role::MdLink).underlined();
            }
            _ => {}
        }
        self.styles.push(self.style().patch(style));
    }

    fn close(&mut self, tag: TagEnd) {
        self.styles.pop();
        match tag {
            TagEnd::Paragraph | TagEnd::HtmlBlock | TagEnd::Heading(_) => self.end_line(),
            TagEnd::BlockQuote(_) | TagEnd::Item => {
                self.end_line();
                if self.margins.last().and_then(Option::as_ref).is_some_and(|margin| margin.first.is_some()) {
                    self.emit(vec![Row::default()]);
                }
                self.margins.pop();
            }
            TagEnd::List(_) => _ = self.numbers.pop(),
            TagEnd::CodeBlock => {
                let Some((mut highlighter, code)) = self.code.take() else { return };
                code.lines().for_each(|line| self.emit(code_line(&mut highlighter, line, self.room(), self.theme)));
            }
            TagEnd::Table => {
                let Some((alignments, cells)) = self.table.take() else { return };
                self.emit(grid::aligned(cells, &alignments, self.room(), self.theme));
            }
            TagEnd::TableCell => {
                let row = self.table.as_mut().and_then(|(_, rows)| rows.last_mut());
                return row.into_iter().for_each(|row| row.push(std::mem::take(&mut self.line)));
            }
            TagEnd::Link | TagEnd::Image => return self.close_link(),
            _ => return,
        }
        self.wants_gap = true;
    }

    /// The address is always shown, so that no link can pass for another.
    fn close_link(&mut self) {
        if let Some((url, _)) = self.links.last().cloned().filter(|(url, shown)| !url.is_empty() && **url != **shown) {
            let style = self.theme.fg(Role::MdLinkUrl);
            self.line.push(Run::new(" (", style));
            self.add(&url, style);
            self.line.push(Run::new(")", style));
        }
        self.links.pop();
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or(self.theme.fg(Role::Text))
    }

    fn add(&mut self, text: &str, style: Style) {
        let link = self.links.last_mut().map(|(url, shown)| {
            *shown += text;
            url.clone()
        });
        let is_safe =
            |url: &Rc<str>| url.len() <= MAX_LINK_BYTES && LINK_SCHEMES.iter().any(|scheme| url.starts_with(scheme));
        self.line.push(Run { link: link.filter(is_safe), ..Run::new(text, self.style().patch(style)) });
    }

    fn indent(&mut self, first: Option<Run>, others: Run) {
        let fits = self.room().saturating_sub(width(&others.text)) >= self.width.div_ceil(2);
        self.margins.push(fits.then_some(Margin { first, others }));
    }

    fn room(&self) -> usize {
        self.width
            - self.margins.iter().map_while(Option::as_ref).map(|margin| width(&margin.others.text)).sum::<usize>()
    }

    fn begin_block(&mut self) {
        self.end_line();
        match std::mem::take(&mut self.wants_gap) {
            true if self.margins.is_empty() => leave_gap(self.rows),
            true => self.emit(vec![Row::default()]),
            false => {}
        }
    }

    fn end_line(&mut self) {
        if !self.line.is_empty() {
            let rows = wrap(std::mem::take(&mut self.line), self.room());
            self.emit(rows);
        }
    }

    fn emit(&mut self, rows: Vec<Row>) {
        for row in rows {
            let margins = self.margins.iter_mut().map_while(Option::as_mut);
            let marks: Vec<_> =
                margins.map(|margin| margin.first.take().unwrap_or_else(|| margin.others.clone())).collect();
            self.rows.push(marks.into_iter().rfold(row, Row::with_prefix));
        }
    }
}
