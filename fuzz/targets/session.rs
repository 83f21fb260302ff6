//! A session's lines, and all that is read from them.
#![no_main]

use pinion_session::{Branch, Entry, Link, Tree};
use pinion_store::{JsonlStore, Overview, Store, expenses, prompts};

const HEADER: &[u8] = br#"{"type":"session","version":3,"id":"s","cwd":"/"}"#;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for line in bytes.split(|byte| *byte == b'\n') {
        // The quick reading of a line's links has to agree with the full one.
        if let (Ok(entry), Some(link)) = (Entry::from_json(line), Link::from_json(line)) {
            assert_eq!((&*entry.id, entry.parent_id.as_deref()), (&*link.id, link.parent_id.as_deref()));
        }
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    let has_own_header = bytes.starts_with(br#"{"type":"session""#);
    std::fs::write(&file, [if has_own_header { b"" } else { HEADER }, b"\n", bytes].concat()).unwrap();
    let Ok(log) = JsonlStore::flat(Default::default()).read(&file.path().to_string_lossy()) else { return };
    let mut tree = Tree::load(log).unwrap();
    Overview::of(&mut tree).and(tree.labels()).and(expenses(&mut tree)).and(prompts(&mut tree)).unwrap();
    tree.nodes().for_each(|node| _ = tree.shown_entry(node).unwrap());
    tree.may_hide::<String>(..).unwrap();
    Branch::main(tree).unwrap();
});
