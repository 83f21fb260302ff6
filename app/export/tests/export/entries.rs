//! What each type of entry and each role shows.

use serde_json::{Value, json};

use crate::{Page, message, result, user};

#[test]
fn each_entry_says_what_happened() {
    let ended = |reason| message(json!({"role": "assistant", "stopReason": reason, "errorMessage": "why"}));
    let system = json!({
        "role": "system", "sections": {"rules": "Be brief", "old": null},
        "toolsAdded": [{"name": "look", "description": "Looks"}], "toolsRemoved": [{"name": "leap"}],
    });
    let command =
        json!({"role": "bashExecution", "command": "ls", "output": "a.rs", "exitCode": 2, "excludeFromContext": true});
    let cases: [(Value, &[&str]); 21] = [
        (json!({"type": "model_change", "provider": "p", "modelId": "m"}), &["Model: p/m"]),
        (json!({"type": "thinking_level_change", "thinkingLevel": "high"}), &["Thinking level: high"]),
        (
            json!({"type": "usage", "kind": "warm", "provider": "p", "model": "m", "usage": {"input": 4}}),
            &["warm with p/m: 4 in"],
        ),
        (
            json!({
                "type": "compaction", "summary": "So far", "tokensBefore": 5000, "firstKeptEntryId": "0",
                "systemMessage": system,
            }),
            &["Compacted from 5,000 tokens", "So far", "Be brief", "the first entry kept"],
        ),
        (json!({"type": "compaction", "firstKeptEntryId": "1"}), &["all of the above"]),
        (json!({"type": "context_edit", "targetId": "0", "replacement": null}), &["no longer sees"]),
        (
            json!({"type": "context_edit", "targetId": "0", "replacement": {"content": "pruned"}}),
            &["different content", "pruned"],
        ),
        (json!({"type": "branch_summary", "fromId": "gone", "summary": "Tried it"}), &["Tried it"]),
        (json!({"type": "custom", "customType": "todo", "data": {"open": 3}}), &["todo", "\"open\": 3"]),
        (
            json!({"type": "custom_message", "customType": "lint", "content": "Clean", "display": true}),
            &["lint", "Clean"],
        ),
        (json!({"type": "label", "targetId": "0", "label": "start"}), &["Label start set"]),
        (json!({"type": "session_info", "name": "Parser"}), &["Session named Parser"]),
        (json!({"type": "novel", "field": 1}), &["Unknown entry type", "\"type\": \"novel\""]),
        (json!({"type": "model_change", "provider": 7}), &["Unreadable entry", "\"provider\": 7"]),
        (message(json!({"role": "novel"})), &["Unknown message role", "\"role\": \"novel\""]),
        (message(system.clone()), &["Be brief", "Section removed", "Looks", "Tool removed: leap"]),
        (message(command), &["$ ls", "a.rs", "exit code 2 · not sent to the model"]),
        (message(json!({"role": "compactionSummary", "summary": "Before"})), &["Compacted", "Before"]),
        (ended("error"), &["The request failed: why"]),
        (ended("aborted"), &["was stopped"]),
        (ended("length"), &["output limit"]),
    ];
    for (entry, phrases) in cases {
        let shown = Page::of([user("go"), entry]).texts("#e2").concat();
        for phrase in phrases {
            assert!(shown.contains(phrase), "{phrase:?} is not in {shown:?}");
        }
    }
}

#[test]
fn a_message_that_is_not_for_display_stays_out_of_the_page() {
    let page = Page::of([
        json!({"type": "custom_message", "customType": "one", "content": "whisper", "display": false}),
        message(json!({"role": "custom", "customType": "two", "content": "whisper", "display": false})),
    ]);
    assert_eq!(page.texts(".note b"), ["one", "two"]);
    assert!(!page.source.contains("whisper"));
}

#[test]
fn a_result_is_shown_in_its_view() {
    let result = |view| message(json!({"role": "toolResult", "toolCallId": "x", "details": {"view": view}}));
    let page = Page::of([
        result(json!({"type": "table", "columns": ["task"], "rows": [["<b>parse"]]})),
        result(json!({"type": "diff", "path": "a", "patch": "+new"})),
        result(json!({"type": "markdown", "text": "*well*"})),
    ]);
    assert_eq!(
        [page.texts(".result td"), page.texts(".result ins"), page.texts(".result em")],
        [["<b>parse"], ["+new"], ["well"]]
    );
}

#[test]
fn a_result_names_its_call_and_colours_its_diff() {
    let call = |id, arguments| json!({"type": "toolCall", "id": id, "name": "patch", "arguments": arguments});
    let content = [
        json!({"type": "thinking", "thinking": "Hmm"}),
        call("x", json!({"text": "1\n2", "path": "a.rs"})),
        call("y", json!({"path": "b.rs"})),
    ];
    let page = Page::of([
        message(json!({"role": "assistant", "content": content})),
        message(json!({"role": "toolResult", "toolCallId": "y", "isError": true, "content": "No such file"})),
        message(json!({"role": "toolResult", "toolCallId": "x", "details": {"diff": " 1 same\n-2 old\n+2 new"}})),
    ]);
    assert_eq!(page.texts("details.thinking:not([open]) p"), ["Hmm"]);
    assert_eq!(page.texts(".call dd"), ["1\n2", "a.rs", "b.rs"]);
    assert_eq!(page.texts(".subject"), ["b.rs", "a.rs"]);
    assert_eq!(page.texts(".failed pre"), ["No such file"]);
    assert_eq!([page.texts(".diff del"), page.texts(".diff ins")], [["-2 old\n"], ["+2 new"]]);
}

#[test]
fn long_output_is_folded_and_whole() {
    let lines = (1..=100).map(|number| number.to_string()).collect::<Vec<_>>().join("\n");
    let page = Page::of([result(&lines)]);
    assert_eq!(page.texts(".rest summary"), ["90 more lines"]);
    assert_eq!(page.texts(".result pre").join("\n"), lines);

    let wide = "€".repeat(5000);
    let parts = Page::of([result(&wide)]).texts(".result pre");
    assert_eq!((parts.len(), parts.concat()), (2, wide));
    assert!(Page::of([result(&"line\n".repeat(12))]).texts(".rest").is_empty());
}

#[test]
fn terminal_codes_are_dropped() {
    for (printed, shown) in [
        ("\x1b[1;31merror\x1b[0m:\té", "error:\té"),
        ("\x1b]8;;https://example.com\x1b\\link\x1b]8;;\x07", "link"),
        ("10%\r\x1b[K100%\r\ndone\0\x07\u{9b}", "10%\n100%\ndone"),
        ("a\x1b]0;cut short\nb", "a\nb"),
        ("\x1b[\nnaïve ✓", "\nnaïve ✓"),
    ] {
        assert_eq!(Page::of([result(printed)]).texts(".result pre"), [shown]);
    }
}

#[test]
fn only_well_formed_images_of_four_types_are_embedded() {
    let page = |kind: &str, data: &str| {
        Page::of([message(json!({"role": "user", "content": [{"type": "image", "mimeType": kind, "data": data}]}))])
    };
    for kind in ["image/png", "image/jpeg", "image/gif", "image/webp"] {
        assert_eq!(page(kind, "AAA=").attributes("img", "src"), [format!("data:{kind};base64,AAA=")]);
    }
    for (kind, data) in [("image/svg+xml", "AAAA"), ("image/png", "AA\" onload=\""), ("image/png", "")] {
        let page = page(kind, data);
        assert_eq!(page.texts("img, .remark"), [format!("An image that cannot be shown ({kind})")]);
    }
}
