//! Whatever a session holds, and wherever, it stays text.

use std::path::Path;

use pinion_session::Header;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::{Page, linked, load, message, under};

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "<script>alert(1)</script>", "<img src=x onerror=alert(1)>", "<svg onload=alert(1)>", "<a href=javascript:x>",
    "</title>", "</style>", "</script>", "</pre>", "</article>", "<!--", "-->", "<plaintext>", "&lt;", "&#60;b&#62;",
    "\" onclick=\"x", "' onclick='x", "\"", "<", ">", "img ", "script>",
    "[a](javascript:x)", "![a](https://example.com/a)", "[a](https://example.com \"\\\" onclick=x\")", "[", "](", ")",
    "```\tcut\n", "`", "# a {#e1 .cut}", "[^e1]", "|a|\n|:-|\n", "- [x] ", "> ", "**",
    "\n", "\n\n", "\r", "\0", "\x1b", "\x1b[", "\x1b[0m", "\x1b]", "\x1bP", "\u{9c}", "\u{202e}",
    "é", "✜", "+", "-", " ",
];

const ELEMENTS: &str = "a article b blockquote br code dd del details div dl dt em footer h1 h2 h3 h4 h5 h6 header hr \
    input ins li main nav ol p pre samp section span strong summary table tbody td tfoot th thead time tr ul";

/// A session with `text` in every field that is a string.
fn page(text: &str) -> Page {
    let content = json!([{"type": "text", "text": text}, {"type": "image", "mimeType": text, "data": text}]);
    let system = json!({
        "role": "system", "content": text, "sections": {text: text}, "toolsRemoved": [{"name": text}],
        "toolsAdded": [{"name": text, "description": text, "parameters": {text: text}}],
    });
    let blocks = json!([
        {"type": "text", "text": text},
        {"type": "thinking", "thinking": text},
        {"type": "toolCall", "id": text, "name": text, "arguments": {text: text, "nested": [text]}},
        {"type": "toolCall", "id": "other", "name": text, "malformedArguments": text},
    ]);
    let entries: [Value; 23] = [
        json!({"type": "message", "id": text, "timestamp": text, "message": {"role": "user", "content": content}}),
        message(json!({"role": "user", "content": [{"type": "image", "mimeType": "image/png", "data": text}]})),
        message(system.clone()),
        message(json!({
            "role": "assistant", "content": blocks, "provider": text, "model": text, "responseModel": text,
            "stopReason": "error", "errorMessage": text,
        })),
        message(json!({
            "role": "toolResult", "toolCallId": text, "toolName": text, "content": content, "details": {"diff": text},
        })),
        message(json!({"role": "bashExecution", "command": text, "output": text, "fullOutputPath": text})),
        message(json!({"role": "custom", "customType": text, "content": content, "display": true})),
        message(json!({"role": "branchSummary", "summary": text, "fromId": text})),
        message(json!({"role": "compactionSummary", "summary": text})),
        message(json!({"role": text})),
        json!({"type": "model_change", "provider": text, "modelId": text}),
        json!({"type": "thinking_level_change", "thinkingLevel": text}),
        json!({"type": "usage", "kind": text, "provider": text, "model": text, "usage": {}}),
        json!({"type": "compaction", "summary": text, "firstKeptEntryId": text, "systemMessage": system}),
        json!({"type": "context_edit", "targetId": text, "replacement": {"content": text}}),
        json!({"type": "branch_summary", "fromId": text, "summary": text}),
        json!({"type": "custom", "customType": text, "data": {text: text}}),
        json!({"type": "custom_message", "customType": text, "content": text, "display": false}),
        json!({"type": "label", "targetId": text, "label": text}),
        json!({"type": "session_info", "name": text}),
        under(text, json!({"type": "custom", "customType": "pinion.lane", "data": {"name": text}})),
        json!({"type": text, "field": text}),
        under(text, message(json!({"role": "user", "content": text}))),
    ];
    let mut header = Header::new(Path::new(text));
    (header.id, header.timestamp) = (text.into(), text.into());
    Page::from_tree(load(header, linked(entries)))
}

fn is_own_id(id: &str) -> bool {
    id == "top" || id.strip_prefix(['e', 'b']).is_some_and(|number| number.parse::<u32>().is_ok())
}

fn is_harmless(name: &str, value: &str) -> bool {
    match name {
        "id" | "data-from" => is_own_id(value),
        "href" => {
            value.strip_prefix('#').is_some_and(is_own_id)
                || value.starts_with("https://")
                || value.starts_with("mailto:")
        }
        "class" => value.chars().all(|c| c.is_ascii_alphanumeric() || c == ' ') && !value.contains("cut"),
        "style" => value.starts_with("text-align: "),
        _ => ["title", "datetime", "open", "type", "checked", "disabled", "start"].contains(&name),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn hostile_text_stays_text(fragments in prop::collection::vec(prop::sample::select(FRAGMENTS), 1..12)) {
        let page = page(&fragments.concat());
        prop_assert!(!page.source.contains("<script>") && !page.source.contains("<img"));
        prop_assert_eq!(page.texts("script"), [include_str!("../../src/page.js")]);
        prop_assert_eq!(page.texts("main > section > .chunk > article").len(), 22);
        for element in page.document.select(&scraper::Selector::parse("body :not(script)").unwrap()) {
            let element = element.value();
            prop_assert!(ELEMENTS.split(' ').any(|known| known == element.name()), "{element:?}");
            prop_assert!(element.attrs().all(|(name, value)| is_harmless(name, value)), "{element:?}");
        }
    }
}

#[test]
fn markup_can_be_read_where_it_was_written() {
    let text = "<img src=x onerror=\"alert('&amp;')\">";
    let page = page(text);
    for place in ["title", "h1", "#e1 .prose", "#e1 .label", ".branches a + a b", ".call dt", ".subject", ".diff"] {
        assert_eq!(page.texts(place)[0], text, "{place}");
    }
    assert_eq!(page.document.errors, Vec::<&str>::new());
}
