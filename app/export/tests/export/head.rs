//! The session as a whole.

use std::io;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use pinion_session::Header;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{Page, linked, load, message, session, under, user};

fn usage(input: u64, dollars: f64) -> Value {
    json!({"input": input, "output": 10, "cacheRead": 2000, "cacheWrite": 3, "cost": {"total": dollars}})
}

#[test]
fn the_total_covers_every_branch_and_all_that_spends() {
    let reply = |model, usage| message(json!({"role": "assistant", "provider": "p", "model": model, "usage": usage}));
    let page = Page::of([
        user("go"),
        reply("large", usage(1_000_000, 2.0)),
        under("0", reply("small", usage(5, 0.0012))),
        json!({"type": "usage", "kind": "cache_warm", "provider": "p", "model": "small", "usage": usage(6, 0.01)}),
        json!({"type": "compaction", "summary": "s", "usage": usage(7, 0.25)}),
        json!({"type": "branch_summary", "fromId": "1", "summary": "s", "usage": usage(8, 0.25)}),
        message(json!({"role": "toolResult", "usage": usage(9, 0.5)})),
    ]);
    let cells = page.texts(".spending :is(tbody, tfoot) tr > *");
    let rows: Vec<_> = cells.chunks(6).map(|row| row.join(" | ")).collect();
    let expected = [
        "p/large | 1,000,000 | 10 | 2,000 | 3 | $2.00",
        "p/small | 11 | 20 | 4,000 | 6 | $0.0112",
        "Summaries | 15 | 20 | 4,000 | 6 | $0.5000",
        "Tools | 9 | 10 | 2,000 | 3 | $0.5000",
        "Total, all branches | 1,000,035 | 60 | 12,000 | 18 | $3.01",
    ];
    assert_eq!(rows, expected);
    assert_eq!(page.texts("#b1 .reply footer"), ["5 in · 10 out · 2,000 cache read · 3 cache write · $0.0012"]);
}

#[test]
fn the_title_is_the_name_or_else_the_first_prompt() {
    let named = Page::of([user("first\n  words"), json!({"type": "session_info", "name": "Parser"})]);
    assert_eq!(named.texts("title, h1"), ["Parser", "Parser"]);
    assert_eq!(Page::of([user("first\n  words"), user("second")]).texts("h1"), ["first words"]);
    assert_eq!(Page::of([user(&"é".repeat(500))]).texts("h1"), ["é".repeat(100) + "…"]);
    assert_eq!(Page::of([]).texts("h1, .note"), ["Session", "This session has no entries."]);
}

#[test]
fn the_head_gives_the_facts_and_owns_up_to_damage() {
    let mut header = Header::new(Path::new("/project"));
    (header.id, header.timestamp) = ("abc".into(), "2026-01-30T23:59:00.000Z".into());
    let page = Page::from_tree(load(header, linked([user("go")]).chain(["torn".into()])));
    let facts =
        ["/project", "2026-01-30 23:59 UTC", "2026-01-31 09:30 UTC", "abc", "1 prompt, 0 replies, 0 tool calls"];
    assert_eq!(page.texts(".facts dd"), facts);
    assert_eq!(page.texts("#top .problem"), ["1 line of the session could not be read."]);
}

#[test]
fn the_policy_allows_one_script_and_no_fetch() {
    let page = Page::of([user("go")]);
    let [script] = &page.texts("script")[..] else { panic!("the page has one script") };
    let hash = STANDARD.encode(Sha256::digest(script));
    let policy = format!(
        "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{hash}'; \
         base-uri 'none'; form-action 'none'"
    );
    assert_eq!(page.attributes("head > meta[http-equiv=Content-Security-Policy]", "content"), [policy]);
}

#[test]
fn a_full_disk_is_an_error_even_at_the_last_byte() {
    let mut room = vec![0; Page::of([user("go")]).source.len() - 1];
    let error = pinion_export::html(&mut session([user("go")]), &mut &mut room[..]).unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::WriteZero);
}
