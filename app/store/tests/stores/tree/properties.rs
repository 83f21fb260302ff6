//! Any series of appends, moves, cuts and edits gives the context that a plain list would.

use pinion_session::{Body, Branch, Compaction, Entry, Header, Kind, Link, Record, Replacement, Tree};
use pinion_store::{JsonlStore, Store};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::{reopen, texts, user};

#[derive(Clone, Debug)]
enum Step {
    Say(String),
    MoveTo(Index),
    Compact(Index),
    Edit(Index, Option<String>),
}

fn any_step() -> impl Strategy<Value = Step> {
    prop_oneof![
        4 => any::<String>().prop_map(Step::Say),
        1 => any::<Index>().prop_map(Step::MoveTo),
        1 => any::<Index>().prop_map(Step::Compact),
        1 => (any::<Index>(), any::<Option<String>>()).prop_map(|(target, text)| Step::Edit(target, text)),
    ]
}

/// A summary, if there was a cut, and then each message with its entry's id.
#[derive(Clone, Default)]
struct Expected {
    summary: Option<String>,
    messages: Vec<(String, String)>,
}

impl Expected {
    fn texts(&self) -> Vec<String> {
        self.summary.iter().chain(self.messages.iter().map(|(_, text)| text)).cloned().collect()
    }
}

/// What a branch keeps track of is what a walk from its leaf finds.
fn check_landmarks(branch: &Branch) {
    let path: Vec<_> = branch.tree().ancestry(branch.leaf()).collect();
    let moves = path.iter().rev().filter(|node| branch.tree().record(**node) == Some(Record::Lane));
    assert!(moves.eq(branch.records(Record::Lane)));
    for kind in [Kind::Message, Kind::Compaction, Kind::ContextEdit, Kind::Custom] {
        let last = path.iter().find(|node| branch.tree().kind(**node) == kind);
        let body = last.map(|node| branch.tree().entry(*node).unwrap().unwrap().body);
        assert_eq!(branch.last_of(kind).unwrap(), body);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_context_follows_the_leaf_and_survives_reopening(steps in prop::collection::vec(any_step(), 0..30)) {
        let dir = tempfile::tempdir().unwrap();
        let store = JsonlStore::flat(dir.path().into());
        let mut branch = Branch::main(Tree::load(store.create(Header::new(dir.path())).unwrap()).unwrap()).unwrap();
        let (mut expected, mut past) = (Expected::default(), Vec::new());
        for step in [Step::Say("first".into())].into_iter().chain(steps) {
            check_landmarks(&branch);
            let body = match step.clone() {
                Step::Say(text) => user(&text),
                Step::MoveTo(index) => {
                    let leaf;
                    (leaf, expected) = Clone::clone(index.get(&past));
                    branch.move_to(Some(leaf)).unwrap();
                    prop_assert_eq!(texts(&branch), expected.texts());
                    continue;
                }
                _ if expected.messages.is_empty() => continue,
                Step::Compact(index) => {
                    expected.messages.drain(..index.index(expected.messages.len()));
                    let summary = expected.summary.insert(format!("summary {}", past.len())).clone();
                    let first_kept_entry_id = expected.messages[0].0.clone();
                    Body::Compaction(Box::new(Compaction { summary, first_kept_entry_id, ..Compaction::default() }))
                }
                Step::Edit(index, text) => {
                    let index = index.index(expected.messages.len());
                    let target_id = expected.messages[index].0.clone();
                    expected.messages.splice(index..=index, text.clone().map(|text| (target_id.clone(), text)));
                    Body::ContextEdit { target_id, replacement: text.map(|text| Replacement { content: text.into() }) }
                }
            };
            let node = branch.append(body).unwrap();
            if let Step::Say(text) = step {
                expected.messages.push((branch.tree().id(node).into(), text));
            }
            prop_assert_eq!(texts(&branch), expected.texts());
            past.push((node, expected.clone()));
        }
        let location = branch.tree().location().to_owned();
        drop(branch);
        prop_assert_eq!(texts(&reopen(&store, &location).unwrap()), expected.texts());
    }

    #[test]
    fn a_line_reads_back_as_it_was_written(id: String, parent_id: Option<String>, text in r#"(\\u[dD][89cC]00|\\|"|.){0,12}"#) {
        let entry = Entry { id, parent_id, timestamp: String::new(), body: user(&text) };
        let line = entry.to_json();
        let link = Link::from_json(line.as_bytes()).unwrap();
        prop_assert_eq!((&*link.id, link.parent_id.as_deref()), (&*entry.id, entry.parent_id.as_deref()));
        prop_assert_eq!(Entry::from_json(line.as_bytes()).unwrap(), entry);
    }
}
