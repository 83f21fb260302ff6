//! What the user sees of a subagent. The model reads none of it.

use pinion_sdk::messages::ToolCall;
use pinion_sdk::model::Report;
use pinion_sdk::tool::{CodeView, Output, View};
use serde_json::{Value, json};

const MAX_CHARS: usize = 70;

pub fn shortened(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    line.char_indices().nth(MAX_CHARS).map_or_else(|| line.clone(), |(end, _)| format!("{}…", &line[..end]))
}

/// If the call is aborted, its text is what the model is told.
pub fn progress(report: &Report, folder: Option<&str>) -> Output {
    let place = folder.map(|folder| format!(" Its worktree is {folder}.")).unwrap_or_default();
    let noun = if report.calls == 1 { "call" } else { "calls" };
    let text = format!("The subagent has made {} {noun} and has not answered.{place}", report.calls);
    let lines: Vec<_> = report.last_calls.iter().map(call_line).chain([tally(report)]).collect();
    let view = View::Code(CodeView { language: "text".into(), text: lines.join("\n") });
    Output::text(text).with_details(details(report)).with_view(view)
}

pub fn result(text: String, report: &Report) -> Output {
    let view = View::Markdown(format!("`{}`\n\n{text}", tally(report)));
    Output::text(text).with_details(details(report)).with_view(view)
}

fn call_line(call: &ToolCall) -> String {
    let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
    let first = arguments.as_object().and_then(|fields| fields.values().find_map(Value::as_str));
    shortened(&format!("{} {}", call.name, first.unwrap_or_default()))
}

fn tally(Report { session, model, calls, usage, cost, .. }: &Report) -> String {
    let Some(session) = session else { return "waiting to start".into() };
    let tokens = usage.input + usage.output + usage.cache_read + usage.cache_write;
    let end_of_id = session.get(session.len().saturating_sub(8)..).unwrap_or(session);
    let plural = if *calls == 1 { "" } else { "s" };
    format!("{calls} call{plural} · {tokens} tokens · ${cost:.2} · {model} · session {end_of_id}")
}

fn details(Report { session, model, calls, usage, cost, .. }: &Report) -> Value {
    let tokens = json!({"input": usage.input, "output": usage.output, "cacheRead": usage.cache_read, "cacheWrite": usage.cache_write});
    json!({"sessionId": session, "model": model, "calls": calls, "tokens": tokens, "cost": cost})
}
