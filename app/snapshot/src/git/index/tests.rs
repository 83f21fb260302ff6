use proptest::prelude::*;

use super::Index;

/// An index with SHA-1 hashes. Each entry is a path's length and the bytes that encode the path.
fn index(version: u32, entries: &[(u16, &[u8])], extensions: &[u8]) -> Vec<u8> {
    let mut bytes = [*b"DIRC", version.to_be_bytes(), (entries.len() as u32).to_be_bytes()].concat();
    for (length, path) in entries {
        let mut entry =
            [&[1; 24][..], &0o100644u32.to_be_bytes(), &[1; 32], &length.to_be_bytes(), path, &[0]].concat();
        entry.resize(entry.len().next_multiple_of(if version == 4 { 1 } else { 8 }), 0);
        bytes.extend(entry);
    }
    [&bytes, extensions, &[0; 20]].concat()
}

#[test]
fn a_deeply_nested_extension_is_not_read() {
    let tree = b"a\0-1 1\n".repeat(1_000_000);
    let extension = [b"TREE", &(tree.len() as u32).to_be_bytes(), &tree[..]].concat();
    let index = Index::parse(index(2, &[(3, b"a/b")], &extension)).unwrap();
    assert_eq!(["a", "a/b", "a/", "b"].map(|path| index.has(path.as_ref())), [true, true, false, false]);
}

#[test]
fn paths_that_expand_too_far_are_refused() {
    let first = [&[0][..], &[b'a'; 4000]].concat();
    let with_repeats = |count| [vec![(4000, &first[..])], vec![(4000, &[0][..]); count]].concat();
    assert!(Index::parse(index(4, &with_repeats(10), &[])).is_some());
    assert!(Index::parse(index(4, &with_repeats(100_000), &[])).is_none());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, cases: 4000, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_index_causes_no_panic(is_compressed: bool, changes: Vec<(u8, u8)>, cut: Option<u8>) {
        let mut bytes = match is_compressed {
            true => index(4, &[(3, b"\0a/b"), (3, b"\x01c")], b"EOIE\0\0\0\0"),
            false => index(2, &[(3, b"a/b"), (3, b"a/c")], b"link\0\0\0\0"),
        };
        let length = bytes.len();
        changes.iter().take(3).for_each(|(at, byte)| bytes[usize::from(*at) % length] = *byte);
        bytes.truncate(cut.map_or(length, usize::from));
        _ = Index::parse(bytes).map(|index| (index.has("a/c".as_ref()), index.blob(b"a/c")));
    }
}
