//! Branches, lanes and labels.

use serde_json::{Value, json};

use crate::{Page, reply, result, session, source, under, user};

fn record(name: &str, data: Value) -> Value {
    json!({"type": "custom", "customType": format!("pinion.{name}"), "data": data})
}

fn lane(name: &str) -> Value {
    record("lane", json!({"name": name}))
}

/// The prompts on the way to the end of a branch, found as the page's script finds them.
fn path(page: &Page, branch: usize) -> Vec<String> {
    let (mut section, mut fork, mut path) = (Some(format!("b{branch}")), None, Vec::new());
    while let Some(id) = section {
        let entries = page.attributes(&format!("#{id} article"), "id");
        let shown = entries.iter().position(|entry| Some(*entry) == fork).map_or(entries.len(), |at| at + 1);
        path.splice(..0, entries[..shown].iter().flat_map(|entry| page.texts(&format!("#{entry} .prose"))));
        fork = page.attributes(&format!("#{id}"), "data-from").pop();
        section = fork.map(|fork| page.attributes(&format!("section:has(#{fork})"), "id")[0].to_owned());
    }
    path
}

#[test]
fn every_branch_has_its_path_and_its_place_in_the_sidebar() {
    let page = Page::of([
        user("a"),
        user("b"),
        user("c"),
        under("1", user("d")),
        under(Value::Null, user("other root")),
        under("0", user("e")),
    ]);
    let paths: Vec<_> = (1..=4).map(|branch| path(&page, branch).join(" ")).collect();
    assert_eq!(paths, ["a e", "other root", "a b d", "a b c"]);
    assert_eq!(page.attributes(".branches a", "href"), ["#b1", "#b2", "#b3", "#b4"]);
    let outline = ["a", "↳ branch 3b", "↳ branch 4c", "d", "maine", "↳ branch 2other root"];
    assert_eq!(page.texts(".outline a"), outline);
    assert_eq!(page.texts("#e1 .fork a"), ["main", "branch 3"]);
    assert!(page.texts("[hidden]").is_empty(), "without scripts, all of it is shown");
}

#[test]
fn the_main_lane_comes_first_and_records_are_left_out() {
    let run = record("run", json!({"queued": "run state"}));
    let page = Page::of([user("a"), run.clone(), user("b"), run, under("1", lane("review")), user("c")]);
    assert_eq!([path(&page, 1), path(&page, 2)], [["a", "b"], ["a", "c"]]);
    assert_eq!(page.texts(".branches b"), ["main", "review"]);
    assert_eq!(page.texts("article").len(), 3);
    assert!(!page.source.contains("run state") && !page.source.contains("pinion.run"));
}

#[test]
fn a_lane_that_was_moved_back_ends_there() {
    let page = Page::of([user("a"), user("b"), under("0", lane("main")), lane("idle")]);
    assert_eq!([path(&page, 1), path(&page, 2)], [vec!["a"], vec!["a", "b"]]);
    assert_eq!(page.texts(".outline [href='#e1'] .lane"), ["main", "idle"]);
}

#[test]
fn a_label_gives_any_entry_a_row() {
    let label = |target, label: Value| json!({"type": "label", "targetId": target, "label": label});
    let page = Page::of([
        user("a"),
        result("one"),
        result("two"),
        label("0", "dropped".into()),
        label("0", Value::Null),
        label("2", "works".into()),
    ]);
    assert_eq!(page.attributes(".outline a", "href"), ["#e1", "#e3"]);
    assert_eq!(page.texts(".label"), ["works", "works"]);
    assert_eq!(page.texts("#e3 .label"), ["works"]);
}

#[test]
fn a_long_chain_makes_a_page_in_proportion() {
    let page = source(session((0..50_000).map(|_| user("go"))));
    assert_eq!(page.matches("<article").count(), 50_000);
    assert!(page.len() < 50_000 * 300, "{} bytes", page.len());
}

#[test]
fn neither_length_nor_forks_deepen_the_page() {
    let depth = |turns: usize| {
        // The earlier the prompt, the newer its reply. So each branch forks from the one before.
        let prompts = (0..turns).map(|_| user("go"));
        let page = Page::of(prompts.chain((0..turns).rev().map(|turn| under(turn.to_string(), reply("no")))));
        assert_eq!(page.texts(".branches a").len(), turns);
        page.document.tree.nodes().map(|node| node.ancestors().count()).max()
    };
    assert_eq!(depth(600), depth(3));
}
