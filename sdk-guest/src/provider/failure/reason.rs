//! Finds the words for a person in an error's body.

use serde_json::Value;

const MAX_CHARS: usize = 500;
/// Gateways wrap the error of the service behind them, which may be a gateway too.
const MAX_WRAPPERS: u8 = 4;

/// The reason in JSON, HTML or plain text. Empty if there is none.
pub(super) fn of_body(body: &str) -> String {
    of_text(body, MAX_WRAPPERS)
}

fn of_text(text: &str, wrappers: u8) -> String {
    let text = text.trim_start_matches('\u{feff}').trim();
    let lower = text.to_ascii_lowercase();
    let page = ["<!doctype", "<html", "<?xml"].iter().filter_map(|tag| lower.find(tag)).min();
    let is_markup = text.starts_with('<') && text.ends_with('>');
    if let Some(start) = page.filter(|_| !text.starts_with(['{', '['])).or(is_markup.then_some(0)) {
        let title =
            ["<title", "<h1", "<message"].iter().find_map(|tag| text[lower.find(tag)?..].split(['<', '>']).nth(2));
        return format!("{}{}", &text[..start], title.unwrap_or_default());
    }
    let opens_json =
        text.starts_with('{') || text.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with(['{', ']']));
    let Some(start) = opens_json.then_some(0).or_else(|| text.find("{\"")) else { return text.into() };
    let (lead, json) = text.split_at(start);
    let json = json.rfind(['}', ']']).map_or(json, |end| &json[..=end]);
    let inner = serde_json::from_str(json).ok().filter(|_| wrappers > 0).map(|json| of_json(&json, wrappers - 1));
    match inner.unwrap_or_default() {
        // JSON in the middle of a sentence that is no error is part of the reason.
        inner if inner.is_empty() && !opens_json => text.into(),
        inner => format!("{lead}{inner}"),
    }
}

fn of_json(json: &Value, wrappers: u8) -> String {
    let first = |keys: &[&str]| keys.iter().map(|key| of_json(&json[key], wrappers)).find(|reason| !reason.is_empty());
    match json {
        Value::String(text) => of_text(text, wrappers),
        Value::Array(errors) => errors.first().map(|error| of_json(error, wrappers)).unwrap_or_default(),
        Value::Object(_) => {
            let reason = first(&["message", "Message", "error", "errors", "detail", "msg", "title", "code"]);
            let reason = reason.or_else(|| first(&["type"]).filter(|kind| kind != "error")).unwrap_or_default();
            // OpenRouter's own message says only that the provider failed.
            match of_json(&json["metadata"]["raw"], wrappers) {
                upstream if upstream.is_empty() => reason,
                upstream => format!("{reason}: {upstream}"),
            }
        }
        _ => String::new(),
    }
}

/// What to say when the body says nothing.
pub(super) fn of_status(status: u16) -> &'static str {
    match status {
        401 | 403 => "the key was rejected",
        404 | 405 => "check the model's id and baseUrl",
        413 => "the request is too large",
        429 => "too many requests",
        502..=504 => "the service is unavailable",
        _ => "",
    }
}

/// Returns one bounded line, with no control characters for a terminal to act on.
pub(super) fn sentence(lead: &str, reason: &str) -> String {
    let words: Vec<_> = reason.split(|c: char| c.is_whitespace() || c.is_control()).filter(|w| !w.is_empty()).collect();
    let mut reason = words.join(" ");
    if let Some((end, _)) = reason.char_indices().nth(MAX_CHARS) {
        reason.replace_range(end.., "…");
    }
    let colon = if reason.is_empty() { "" } else { ": " };
    let stop = if reason.ends_with(['.', '!', '?', '…', '。']) { "" } else { "." };
    format!("{lead}{colon}{reason}{stop}")
}
