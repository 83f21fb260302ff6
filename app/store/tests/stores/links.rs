//! The short cuts to an entry's links give what a parser and a plain search do.

use pinion_session::{Link, Tree};
use pinion_store::{MemoryStore, Store};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::json;

use crate::{header, seeded};

const KINDS: &[&str] = &["message", "custom", "custom_message", "messages", "label", "future", r"m\u0065ssage", ""];
const VALUES: &[&str] = &[r#""a1""#, r#""pinion.run""#, r#""é""#, r#""""#, r#""a\"b""#, r#""\u0041""#, "null", "7"];
const DAMAGE: &[&[u8]] = &[b"", b" ", b"\"", b"\\", b"\t", b"\0", b"\xff", b"}", b",", b"x"];

fn any_line() -> impl Strategy<Value = Vec<u8>> {
    let value = || prop_oneof![select(&VALUES[..4]), select(VALUES)];
    let swap = prop::option::weighted(0.2, any::<[Index; 2]>());
    let damage = prop::option::of((any::<Index>(), 0..2usize, select(DAMAGE), prop::bool::weighted(0.3)));
    (select(KINDS), [value(), value(), value(), value()], swap, damage).prop_map(|(kind, values, swap, damage)| {
        let mut fields = vec![format!(r#""type":"{kind}""#)];
        let keys = ["id", "parentId", "timestamp", "customType"];
        fields.extend(keys.iter().zip(values).map(|(key, value)| format!(r#""{key}":{value}"#)));
        if let Some([one, other]) = swap {
            fields.swap(one.index(5), other.index(5));
        }
        let mut line = format!("{{{}}}", fields.join(",")).into_bytes();
        if let Some((at, removed, inserted, is_cut)) = damage {
            let at = at.index(line.len());
            line.splice(at..if is_cut { line.len() } else { at + removed }, inserted.iter().copied());
        }
        line
    })
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_scan_gives_the_links_of_a_plain_parse(lines in prop::collection::vec(any_line(), 50)) {
        let mut log = MemoryStore::default().import(header(), &mut lines.iter().cloned().map(Ok)).unwrap();
        let mut expected = lines.iter().map(|line| Link::from_json(line));
        log.scan(&mut |_, link| assert_eq!(Some(link), expected.next())).unwrap();
        prop_assert_eq!(expected.next(), None);
    }

    #[test]
    fn a_parent_is_the_last_entry_with_its_id_or_else_the_one_before(
        links in prop::collection::vec((0..30u8, prop::option::of(0..30u8)), 0..60),
    ) {
        let line = |(id, parent): &(u8, Option<u8>)| {
            let entry = json!({"type": "label", "id": id.to_string(), "parentId": parent.map(|id| id.to_string())});
            Ok(entry.to_string().into_bytes())
        };
        let tree = Tree::load(MemoryStore::default().import(header(), &mut links.iter().map(line)).unwrap()).unwrap();
        let nodes: Vec<_> = tree.nodes().collect();
        let last_with = |id, before| links[..before].iter().rposition(|link| link.0 == id);
        for (index, (id, parent)) in links.iter().enumerate() {
            let parent = parent.and_then(|id| last_with(id, index).or(index.checked_sub(1)));
            prop_assert_eq!(tree.parent(nodes[index]), parent.map(|index| nodes[index]));
            prop_assert_eq!(tree.find(&id.to_string()), last_with(*id, links.len()).map(|index| nodes[index]));
        }
    }
}
