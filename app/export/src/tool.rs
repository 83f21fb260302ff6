//! Tool calls and their results. No tool is known by name.

use maud::{Markup, html};
use pinion_types::{ToolCall, ToolResultMessage, Usage};
use serde_json::Value;

use crate::content::{folded, json, output, pieces, verbatim};
use crate::figures;
use crate::text::excerpt;

const DIFF_LINES: usize = 40;

/// What a call is about. For a tool with arguments of its own, that is nearly always its first string.
pub fn subject(call: &ToolCall) -> String {
    let first = || call.arguments.as_object()?.values().find_map(Value::as_str);
    pinion_types::subject(&call.arguments).map(|(_, about)| about).or_else(first).map(excerpt).unwrap_or_default()
}

pub fn call(call: &ToolCall) -> Markup {
    html! {
        details.call {
            summary { b { (excerpt(&call.name)) } " " span { (subject(call)) } }
            @match (&call.malformed_arguments, &call.arguments) {
                (Some(written), _) => {
                    p.problem { "The arguments are not a JSON object, so the call did not run." }
                    (verbatim(written))
                }
                (None, Value::Object(fields)) => {
                    dl { @for (name, value) in fields { dt { (excerpt(name)) } dd { (json(value)) } } }
                }
                (None, other) => (json(other)),
            }
        }
    }
}

/// What a tool spent on models of its own, as pi records it.
pub fn usage(result: &ToolResultMessage) -> Option<Usage> {
    serde_json::from_value(result.extra.get("usage")?.clone()).ok()
}

pub fn result(result: &ToolResultMessage, subject: Option<&str>, tags: Markup) -> Markup {
    let changes = result.details.as_ref().and_then(|details| details.get("diff")?.as_str());
    html! {
        div.result.failed[result.is_error] {
            header {
                b { (excerpt(&result.tool_name)) }
                @if let Some(subject) = subject { span.subject { (subject) } }
                @if result.is_error { span.problem { "failed" } }
                (tags)
                @if let Some(ms) = result.duration_ms { span.aside { (figures::duration(ms)) } }
            }
            (pieces(&result.content.0, output))
            @if let Some(shown) = result.details.as_ref().and_then(|details| view(&details["view"])) { (shown) }
            @if let Some(changes) = changes { (folded(changes, DIFF_LINES, diff)) }
            @if let Some(usage) = usage(result) { footer { (figures::spent(&usage)) } }
        }
    }
}

/// How the tool asks for its result to be shown.
fn view(view: &Value) -> Option<Markup> {
    let cells = |row: &Value| {
        Vec::from_iter(row.as_array().into_iter().flatten().map(|cell| excerpt(cell.as_str().unwrap_or_default())))
    };
    Some(match view["type"].as_str()? {
        "diff" => folded(view["patch"].as_str()?, DIFF_LINES, diff),
        "code" => output(view["text"].as_str()?),
        "markdown" => crate::markdown::render(view["text"].as_str()?),
        "table" => html! {
            div.markdown { table {
                tr { @for cell in cells(&view["columns"]) { th { (cell) } } }
                @for row in view["rows"].as_array()? { tr { @for cell in cells(row) { td { (cell) } } } }
            } }
        },
        _ => return None,
    })
}

fn diff(rows: &str) -> Markup {
    html! {
        pre.diff {
            @for row in rows.split_inclusive('\n') {
                @match row.chars().next() {
                    Some('+') => ins { (row) },
                    Some('-') => del { (row) },
                    _ => span { (row) },
                }
            }
        }
    }
}
