//! Subagents and their messages as plain lines.

use pinion_sdk::crew::{Member, State};
use serde_json::Value;

const MAX_CALL_CHARS: usize = 200;
const RESULT_LINES: usize = 3;

pub fn state(member: &Member) -> &'static str {
    match member.state {
        State::Waiting => "waiting",
        State::Working => "working",
        State::Answered => "answered",
        State::Stopped => "stopped",
        State::Failed => "failed",
    }
}

pub fn line(member: &Member) -> String {
    let Member { name, calls, cost, title, .. } = member;
    let (indent, plural) = ("  ".repeat(name.matches('/').count()), if *calls == 1 { "" } else { "s" });
    format!("{indent}{name} · {} · {calls} call{plural} · ${cost:.2} · {title}", state(member))
}

pub fn tree(members: &[Member]) -> String {
    if members.is_empty() {
        "There are no subagents.".into()
    } else {
        Vec::from_iter(members.iter().map(line)).join("\n")
    }
}

pub fn transcript(messages: &[String]) -> Vec<String> {
    let mut lines = Vec::new();
    for message in messages.iter().filter_map(|json| serde_json::from_str::<Value>(json).ok()) {
        let (mark, most) = match message["role"].as_str() {
            Some("user") => ("❯ ", usize::MAX),
            Some("assistant") => ("  ", usize::MAX),
            Some("toolResult") => ("  │ ", RESULT_LINES),
            _ => continue,
        };
        let content = &message["content"];
        for block in content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice) {
            let text = block.as_str().or(block["text"].as_str()).unwrap_or_default();
            lines.extend(text.lines().take(most).map(|line| format!("{mark}{line}")));
            if let Some(tool) = block["name"].as_str() {
                let first = block["arguments"].as_object().and_then(|fields| fields.values().find_map(Value::as_str));
                let words = first.unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
                lines.push(format!("● {tool} {}", words.chars().take(MAX_CALL_CHARS).collect::<String>()));
            }
        }
    }
    lines
}
