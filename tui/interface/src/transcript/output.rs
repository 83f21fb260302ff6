//! What is shown of a call's result. While it is folded, only the lines that show are looked at.

use std::borrow::Cow;
use std::path::Path;

use pinion::runtime::SANDBOX_NOTE;
use pinion::types::text_of;
use pinion_text::patch;
use pinion_widgets::text::{plain, wrap};
use pinion_widgets::{Highlighter, Markdown, Role, Row, Run, diff, table};
use serde_json::Value;

use super::call::Stage;
use super::{Call, Format};

const FOLDED_ROWS: usize = 6;
const FOLDED_VIEW_ROWS: usize = 24;
const MAX_REPEATED_PATH_BYTES: usize = 30;

pub(super) fn rows(call: &Call, width: usize, format: &Format) -> Vec<Row> {
    let (text, details) = (text_of(&call.output.content), call.output.details.as_ref().unwrap_or(&Value::Null));
    let (text, advice) = if format.is_unfolded { (text.trim_end(), 0) } else { without_advice(text.trim_end()) };
    let text = &*without_repeated_path(text, call, format);
    let images = format.images(&call.output.content, width);
    let path = Path::new(call.arguments["path"].as_str().unwrap_or_default());
    let language = path.extension().or(path.file_name()).unwrap_or_default().to_string_lossy();
    let changes = |changes: Vec<_>| format.folded(diff::rows(&changes, width, &format.theme), FOLDED_VIEW_ROWS);
    let tail_rows = if call.is_users { FOLDED_VIEW_ROWS } else { FOLDED_ROWS };
    let is_shell = call.name == "bash" || call.is_users;
    let rows = match (&*call.name, details["patch"].as_str(), details["diff"].as_str()) {
        _ if let Some(rows) = view(&details["view"], width, format) => format.folded(rows, FOLDED_VIEW_ROWS),
        _ if is_shell || call.stage == Stage::Running => lines(text, Role::ToolOutput, true, tail_rows, width, format),
        _ if call.output.is_error => lines(text, Role::Error, false, FOLDED_ROWS * 2, width, format),
        (_, Some(patch), _) if patch.contains("@@") => changes(patch::unified(patch)),
        ("edit", _, Some(numbered)) => changes(patch::numbered(numbered)),
        ("write", ..) => {
            code(call.arguments["content"].as_str().unwrap_or_default(), &language, FOLDED_ROWS, width, format)
        }
        ("read", ..) if !images.is_empty() || !format.is_unfolded => Vec::new(),
        ("read", ..) => code(text, &language, 0, width, format),
        _ => lines(text, Role::ToolOutput, false, FOLDED_ROWS, width, format),
    };
    [rows, format.more(advice, "note for the model").into_iter().collect(), images].concat()
}

/// Returns the text without the paragraphs that tell the model of the sandbox, and 1 if there were any. They would push
/// a command's own error out of sight.
fn without_advice(text: &str) -> (&str, usize) {
    let mut own = text;
    while let Some((before, _)) = own.rsplit_once("\n\n").filter(|(_, last)| last.starts_with(SANDBOX_NOTE)) {
        own = before;
    }
    (own, usize::from(own.len() < text.len()))
}

/// Shortens a long path in a file tool's message, since the call's head shows it just above.
fn without_repeated_path<'a>(text: &'a str, call: &Call, format: &Format) -> Cow<'a, str> {
    let is_message = !format.is_unfolded && (call.output.is_error || !text.contains('\n'));
    let path = call.arguments["path"].as_str().filter(|path| is_message && path.len() > MAX_REPEATED_PATH_BYTES);
    match path.zip(path.and_then(|path| path.trim_end_matches('/').rfind('/'))) {
        // The message may have the absolute form of a relative path.
        Some((path, name)) if text.contains(path) => {
            let short = |word: &str| word.find(path).map_or(word.into(), |at| format!("…{}", &word[at + name..]));
            text.split_inclusive([' ', '\n']).map(short).collect::<String>().into()
        }
        _ => text.into(),
    }
}

/// Returns the first or the last `most` rows.
fn lines(text: &str, role: Role, from_end: bool, most: usize, width: usize, format: &Format) -> Vec<Row> {
    let (most, mut rows, mut hidden) = (format.limit(most), Vec::new(), text.lines().count());
    let mut lines = text.lines();
    while rows.len() < most
        && let Some(line) = if from_end { lines.next_back() } else { lines.next() }
    {
        let mut wrapped = wrap(vec![Run::new(plain(line), format.theme.fg(role))], width);
        if from_end {
            wrapped.reverse();
        }
        hidden -= usize::from(rows.len() + wrapped.len() <= most);
        rows.append(&mut wrapped);
    }
    rows.truncate(most);
    rows.extend(format.more(hidden, if from_end { "earlier line" } else { "more line" }));
    if from_end {
        rows.reverse();
    }
    rows
}

fn code(text: &str, language: &str, most: usize, width: usize, format: &Format) -> Vec<Row> {
    let (limit, mut highlighter) = (format.limit(most), None);
    let mut rows_of = |line| {
        let runs = highlighter.get_or_insert_with(|| Highlighter::new(language)).line(line, &format.theme);
        if format.is_unfolded { wrap(runs, width) } else { vec![Row::from(runs).cut(width)] }
    };
    let rest = format.more(text.lines().count().saturating_sub(limit), "more line");
    text.lines().take(limit).flat_map(&mut rows_of).chain(rest).collect()
}

/// Lays out what a plugin asked to have shown in place of its text.
fn view(view: &Value, width: usize, format: &Format) -> Option<Vec<Row>> {
    let (text, theme) = (|name: &str| view[name].as_str(), &format.theme);
    Some(match text("type")? {
        "diff" => {
            let path = text("path").filter(|path| !path.is_empty());
            let head = path.map(|path| Row::new(path, theme.fg(Role::Muted)).cut(width));
            head.into_iter().chain(diff::rows(&patch::unified(text("patch")?), width, theme)).collect()
        }
        "code" => code(text("text")?, text("language")?, FOLDED_VIEW_ROWS, width, format),
        "lines" => format.body(view, width)?,
        "markdown" => Markdown::render(text("text")?, width, theme),
        "table" => {
            let cells = [&view["columns"]].into_iter().chain(view["rows"].as_array()?);
            table(cells.map(|row| serde_json::from_value(row.clone()).unwrap_or_default()).collect(), width, theme)
        }
        _ => return None,
    })
}
