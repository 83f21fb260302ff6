//! The overview of a session, and searching it.

use pinion_session::Tree;
use pinion_store::{MemoryStore, Overview, Store, search};
use serde_json::json;

use crate::{entry, header, prompt, save, spending};

fn tree_of(lines: &[String]) -> Tree {
    let store = MemoryStore::default();
    Tree::load(store.read(&save(&store, header(), lines)).unwrap()).unwrap()
}

fn conversation() -> Tree {
    let said =
        json!([{"type": "thinking", "thinking": "pondered"}, {"type": "text", "text": "Try\n\tthe \u{1b}ÉCOLE (v2)"}]);
    tree_of(&[
        entry(0, "message", json!({"message": {"role": "system", "content": "instructed"}})),
        entry(1, "session_info", json!({"name": "forgotten"})),
        entry(2, "message", json!({"message": {"content": "fix the parser", "role": "user"}})),
        entry(3, "message", json!({"message": {"role": "assistant", "content": said}})),
        entry(4, "message", json!({"message": {"role": "toolResult", "content": "printed"}})),
        entry(5, "compaction", json!({"summary": "so far", "firstKeptEntryId": "e5"})),
        entry(6, "branch_summary", json!({"summary": "a dead end"})),
        entry(7, "label", json!({"targetId": "e2", "label": "bookmark"})),
        entry(8, "session_info", json!({"name": "Night shift"})),
        "damaged".into(),
        prompt(9, &format!("{} needle {}", "é".repeat(100), "ü".repeat(100))),
    ])
}

#[test]
fn an_overview_has_the_last_name_and_the_first_prompt() {
    let Overview { name, first_prompt, messages, .. } = Overview::of(&mut conversation()).unwrap();
    assert_eq!((name.as_deref(), &*first_prompt, messages), (Some("Night shift"), "fix the parser", 4));
}

#[test]
fn an_overview_counts_each_spend_once() {
    let usage = Overview::of(&mut tree_of(&spending())).unwrap().usage;
    assert_eq!((usage.cost.total, usage.input, usage.output), (31.0, 310, 5));
}

#[test]
fn a_search_needs_every_word_and_shows_the_first_hit() {
    let cut = format!("…{} needle {}…", "é".repeat(29), "ü".repeat(59));
    for (words, excerpt) in [
        ("PARSER", Some("fix the parser")),
        ("école (V2", Some("Try the ÉCOLE (v2)")),
        ("dead parser", Some("fix the parser")),
        ("far", Some("so far")),
        ("night", Some("Night shift")),
        ("bookmark", Some("bookmark")),
        ("needle", Some(&cut)),
        ("", Some("")),
        ("parser absent", None),
        ("p.rser", None),
        ("instructed", None),
        ("forgotten", None),
        ("pondered", None),
        ("printed", None),
        ("timestamp", None),
    ] {
        let words: Vec<_> = words.split_whitespace().map(String::from).collect();
        assert_eq!(search(&mut conversation(), &words).unwrap().as_deref(), excerpt, "{words:?}");
    }
}
