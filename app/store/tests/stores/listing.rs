//! The overview of a session, and searching it.

use std::sync::atomic::{AtomicUsize, Ordering};

use pinion_session::{Body, Entry, Tree};
use pinion_store::{MemoryStore, Overview, Store, Word, in_parallel, search};
use pinion_types::{Message, text_of};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;

use crate::{STORES, entry, header, prompt, prompts, save, seeded, spending, store_in};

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
        let query: Vec<_> = words.split_whitespace().map(Word::new).collect();
        assert_eq!(search(&mut conversation(), &query).unwrap().as_deref(), excerpt, "{words:?}");
    }
}

/// Ways to spell a character in a string. The sign for kelvins is a capital of `k`.
const SPELLINGS: &[&[u8]] = &[
    b"k",
    b"K",
    br"\u006b",
    "\u{212a}".as_bytes(),
    "é".as_bytes(),
    br"\u00C9",
    b"/",
    br"\/",
    br"\\",
    br#"\""#,
    br"\n",
    b"n",
    br"\ud800",
    b"\xff",
];

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn a_search_finds_a_word_however_it_is_spelled(
        spelled in prop::collection::vec(select(SPELLINGS), 0..12),
        word in "[kÉn/\\\\\"\n\u{fffd}]{1,2}",
    ) {
        let around = prompt(0, "@");
        let (before, after) = around.split_once('@').unwrap();
        let line = [before.as_bytes(), &spelled.concat(), after.as_bytes()].concat();
        let Body::Message { message } = Entry::from_json(&line).unwrap().body else { unreachable!() };
        let Message::User(user) = &*message else { unreachable!() };
        let is_there = text_of(&user.content.0).to_lowercase().contains(&word.to_lowercase());
        let log = MemoryStore::default().import(header(), &mut [Ok(line)].into_iter()).unwrap();
        prop_assert_eq!(search(&mut Tree::load(log).unwrap(), [&Word::new(&word)]).unwrap().is_some(), is_there);
    }
}

#[test]
fn a_lookup_by_id_agrees_with_the_list() {
    let ids = ["a", "ab", "b/c", "b-c", "é", "\"", &"long".repeat(70)];
    for kind in STORES {
        let dir = tempfile::tempdir().unwrap();
        let store = store_in(dir.path(), kind);
        for (second, id) in ids.iter().enumerate() {
            let mut header = header();
            (header.id, header.timestamp) = (id.to_string(), format!("2026-01-01T00:00:0{second}.000Z"));
            let location = save(&*store, header, &prompts(1));
            if kind == "jsonl" && second == 0 {
                std::fs::copy(&location, std::path::Path::new(&location).with_file_name("copy.jsonl")).unwrap();
            }
        }
        for id in ids.into_iter().chain(["absent", ""]) {
            let listed = store.list(None).unwrap().into_iter().filter(|session| session.header.id == id);
            assert_eq!(store.with_id(None, id).unwrap(), listed.collect::<Vec<_>>(), "{kind} {id}");
        }
    }
}

#[test]
fn parallel_work_keeps_its_order_and_stops_with_its_caller() {
    for count in [0, 1, 8, 9, 1000] {
        assert!(in_parallel(0..count, |number| number * 2).eq((0..count).map(|number| number * 2)));
    }
    let done = AtomicUsize::new(0);
    assert_eq!(in_parallel(0..1000, |_| done.fetch_add(1, Ordering::Relaxed)).take(30).count(), 30);
    assert!(done.into_inner() <= 60);
}
