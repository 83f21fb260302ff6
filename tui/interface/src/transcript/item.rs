//! The things that a transcript holds, and how each looks.

use pinion::types::{Content, text_of};
use pinion_rpc::Tone;
use pinion_text::counted;
use pinion_widgets::text::{hang, paragraphs, width, wrap};
use pinion_widgets::{Markdown, Role, Row, Run, Style};

use super::{Call, Format};
use crate::format::{badge, indented};

const FOLDED_PROMPT_ROWS: usize = 12;
const FOLDED_NOTE_ROWS: usize = 20;

#[derive(PartialEq)]
pub enum Item {
    /// What the user sent.
    Prompt(Vec<Content>),
    /// Markdown. While it is open, more can come.
    Text { text: String, is_open: bool },
    /// The model's thinking, which grows while it is open.
    Thinking { text: String, is_open: bool },
    /// A tool call, or a shell command of the user's.
    Call(Box<Call>),
    /// A notice from pinion or from a plugin.
    Note { tone: Tone, plugin: Option<String>, text: String },
    /// Markdown under a heading, of which this many rows show while it is folded.
    Aside { heading: String, text: String, folded_rows: usize },
    /// A view that a plugin has laid out, under a heading.
    Lines { heading: String, view: serde_json::Value },
    /// The rows of a QR code.
    QrCode(Vec<String>),
    /// A title and a remark on it, and names with their values.
    Report { title: String, remark: String, fields: Vec<(String, String)> },
}

impl Item {
    pub(super) fn is_open(&self) -> bool {
        match self {
            Self::Text { is_open, .. } | Self::Thinking { is_open, .. } => *is_open,
            Self::Call(call) => call.is_open(),
            _ => false,
        }
    }

    pub(super) fn rows(&self, format: &Format) -> Vec<Row> {
        let (theme, inner) = (&format.theme, format.inner());
        let marked = |mark, role, rows| hang(Run::new(mark, theme.fg(role)), rows);
        let headed = |heading: &str, body, folded_rows| {
            let heading = paragraphs(heading, theme.fg(Role::CustomMessageLabel), inner);
            marked("◆ ", Role::CustomMessageLabel, [heading, format.folded(body, folded_rows)].concat())
        };
        match self {
            Self::Prompt(content) => {
                let rows = paragraphs(&text_of(content), theme.fg(Role::UserMessageText), inner);
                let mut rows =
                    hang(Run::new("❯ ", theme.fg(Role::Accent).bold()), format.folded(rows, FOLDED_PROMPT_ROWS));
                rows.iter_mut().for_each(|row| row.fill = theme.bg(Role::UserMessageBg));
                [rows, hang(Run::raw("  "), format.images(content, inner))].concat()
            }
            Self::Text { text, .. } => Markdown::render(text, inner, theme),
            Self::Thinking { text, is_open } => marked("∴ ", Role::ThinkingText, thinking(text, *is_open, format)),
            Self::Call(call) => call.rows(format),
            Self::Note { tone, plugin, text } => {
                let (mark, role) = match tone {
                    Tone::Info => ("· ", Role::Muted),
                    Tone::Warning => ("! ", Role::Warning),
                    Tone::Error => ("✗ ", Role::Error),
                };
                let (mut lines, style) = (text.lines(), theme.fg(role));
                let mut rows = plugin.as_ref().map_or(Vec::new(), |plugin| {
                    let first = Run::new(lines.next().unwrap_or_default(), style);
                    wrap(vec![badge(plugin, theme), Run::raw(" "), first], inner)
                });
                rows.extend(lines.flat_map(|line| indented(line, style, inner)));
                marked(mark, role, format.folded(rows, FOLDED_NOTE_ROWS))
            }
            Self::Aside { heading, text, folded_rows } => {
                headed(heading, Markdown::render(text, inner, theme), *folded_rows)
            }
            Self::Lines { heading, view } => {
                headed(heading, format.body(view, inner).unwrap_or_default(), FOLDED_NOTE_ROWS)
            }
            Self::QrCode(rows) if rows.first().is_some_and(|row| width(row) <= inner) => {
                let rows = rows.iter().map(|row| Row::new(row, Style::new().white().on_black()));
                hang(Run::raw("  "), rows.collect())
            }
            Self::QrCode(_) => paragraphs("Widen the terminal to see the QR code.", theme.fg(Role::Muted), inner),
            Self::Report { title, remark, fields } => {
                let head = vec![
                    Run::new(title, theme.fg(Role::Accent).bold()),
                    Run::new(format!(" {remark}"), theme.fg(Role::Muted)),
                ];
                let column = fields.iter().map(|(name, _)| width(name) + 2).max().unwrap_or(0).min(inner / 2);
                let field = |(name, value): &(String, String)| {
                    let name =
                        Row::new(name, theme.fg(Role::Muted)).cut(column.saturating_sub(1)).fitted(column).text();
                    hang(Run::new(name, theme.fg(Role::Muted)), paragraphs(value, theme.fg(Role::Text), inner - column))
                };
                hang(Run::raw("  "), wrap(head, inner).into_iter().chain(fields.iter().flat_map(field)).collect())
            }
        }
    }
}

fn thinking(text: &str, is_open: bool, format: &Format) -> Vec<Row> {
    let (style, text) = (format.theme.fg(Role::ThinkingText).italic(), text.trim());
    // Thinking that still grows is laid out anew for each frame, which is too often for Markdown.
    if format.shows_thinking && is_open {
        return paragraphs(text, style, format.inner());
    } else if format.shows_thinking {
        let mut rows = Markdown::render(text, format.inner(), &format.theme);
        let runs = rows.iter_mut().flat_map(|row| &mut row.runs);
        runs.for_each(|run| *run = Run::new(run.text(), run.style().patch(style)));
        return rows;
    }
    let label = match text.lines().next_back() {
        Some(_) if let Some(label) = &format.thinking_label => label.clone(),
        Some(last) if is_open => {
            format!("Thinking: {}", &last[last.floor_char_boundary(last.len().saturating_sub(format.inner() / 2))..])
        }
        Some(_) => format!("Thought, {}", counted(text.split_whitespace().count(), "word")),
        None => return Vec::new(),
    };
    let hint = Run::new(format!(" · {}", format.thinking_key), format.theme.fg(Role::Dim));
    vec![Row::from([Run::new(label, style), hint]).cut(format.inner())]
}
