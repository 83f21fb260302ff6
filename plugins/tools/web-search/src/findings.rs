//! Reads the answer of any search service. They differ in how they nest, and agree on what they call a title and a URL.

use serde_json::Value;

const MAX_SOURCES: usize = 10;
const MAX_TEXT_BYTES: usize = 20_000;
const MAX_SNIPPET_BYTES: usize = 400;

#[derive(Default)]
struct Findings<'a> {
    text: String,
    /// Each source's URL, title and snippet.
    sources: Vec<[&'a str; 3]>,
}

impl<'a> Findings<'a> {
    fn collect(&mut self, value: &'a Value) {
        let field = |names: &[&str]| names.iter().find_map(|name| value[name].as_str());
        if let Some((url, title)) = field(&["url", "uri", "link"]).zip(field(&["title"])) {
            if self.sources.len() < MAX_SOURCES && self.sources.iter().all(|[known, ..]| *known != url) {
                self.sources.push([url, title, field(&["description", "snippet", "content"]).unwrap_or_default()]);
            }
            return;
        }
        // Thinking, and Gemini's quotes of its own answer, are no findings.
        let is_answer = value["thought"] != true && value["type"] != "summary_text" && value.get("endIndex").is_none();
        let said = field(&["text"]).or(field(&["content"]).filter(|_| value["role"] == "assistant"));
        self.text.extend(said.filter(|_| is_answer));
        match value {
            Value::Object(fields) => fields.values().for_each(|value| self.collect(value)),
            Value::Array(items) => items.iter().for_each(|value| self.collect(value)),
            _ => {}
        }
    }
}

pub fn of(answer: &Value) -> String {
    let mut findings = Findings::default();
    findings.collect(answer);
    let Findings { mut text, sources } = findings;
    text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
    for [url, title, snippet] in sources {
        text +=
            format!("\n\n{title}\n{url}\n{}", &snippet[..snippet.floor_char_boundary(MAX_SNIPPET_BYTES)]).trim_end();
    }
    if text.trim().is_empty() { "No results.".into() } else { text.trim().into() }
}
