use std::io::Write;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use proptest::prelude::*;

use super::peek::peek;
use super::{Pack, PackIndex, Rewritten, delta};
use crate::id::BlobId;

const BASE: &[u8] = b"hello, world";
const RESULT: &[u8] = b"world!";
/// The two sizes, a copy of five bytes from offset seven, and one new byte.
const DELTA: &[u8] = b"\x0c\x06\x91\x07\x05\x01!";

fn deflate(content: &[u8], level: u32) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::new(level));
    encoder.write_all(content).and_then(|()| encoder.finish()).unwrap()
}

fn id_of(content: &[u8]) -> BlobId {
    BlobId::of(content, content.len() as u64).unwrap()
}

/// A pack of [`BASE`] and then [`RESULT`], as a delta of the blob `base`, and its index.
fn pack_and_index(base: BlobId) -> [Vec<u8>; 2] {
    let first = [b"PACK\0\0\0\x02\0\0\0\x02\x3c", &deflate(BASE, 6)[..]].concat();
    let pack = [&first, &[0x77][..], &base.0, &deflate(DELTA, 6), &[0; 20]].concat();
    let mut rows = [(id_of(BASE).0, 12), (id_of(RESULT).0, first.len() as u32)];
    rows.sort();
    let mut index = b"\xfftOc\0\0\0\x02".to_vec();
    index.extend((0..=255).flat_map(|byte| (rows.iter().filter(|(id, _)| id[0] <= byte).count() as u32).to_be_bytes()));
    index.extend(
        [&rows[0].0[..], &rows[1].0, &[0; 8], &rows[0].1.to_be_bytes(), &rows[1].1.to_be_bytes(), &[0; 40]].concat(),
    );
    [pack, index]
}

fn open([pack, index]: [Vec<u8>; 2]) -> Option<Pack> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(&pack).unwrap();
    Some(Pack::new(file, PackIndex::parse(index)?))
}

#[test]
fn a_delta_is_applied_unless_it_is_its_own_base() {
    let pack = open(pack_and_index(id_of(BASE))).unwrap();
    assert_eq!(*pack.blob(id_of(RESULT)).unwrap(), RESULT);
    assert!(pack.sizes(pack.index.offset_of(id_of(RESULT)).into_iter()).eq([Some(6)]));
    assert!(open(pack_and_index(id_of(RESULT))).unwrap().blob(id_of(RESULT)).is_none());
}

#[test]
fn an_offset_past_four_gigabytes_is_found() {
    let [_, mut index] = pack_and_index(id_of(BASE));
    let offsets = index.len() - 48;
    index.splice(offsets..offsets + 8, [&b"\x80\0\0\0\x80\0\0\0"[..], &(5u64 << 30).to_be_bytes()].concat());
    assert_eq!(PackIndex::parse(index).unwrap().offset_of(id_of(BASE)), Some(5 << 30));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, cases: 1000, ..ProptestConfig::default() })]

    #[test]
    fn peeking_agrees_with_inflating(seed: Vec<u8>, variety in 1..=255u8, repeats in 1..20usize, level in 0..10u32) {
        let content = Vec::from_iter(seed.iter().map(|byte| byte % variety)).repeat(repeats);
        let (stream, mut out) = (deflate(&content, level), [0; 10]);
        assert_eq!(peek(&stream, &mut out), Some(&content[..content.len().min(10)]));
    }

    #[test]
    fn any_bytes_cause_no_panic(bytes: Vec<u8>, changes: Vec<(u8, u8)>) {
        _ = peek(&bytes, &mut [0; 10]);
        let mut stream = deflate(&Vec::from_iter(bytes.iter().map(|byte| byte % 9)), 6);
        damage(&mut stream, &changes);
        _ = peek(&stream, &mut [0; 10]);
        assert!(delta::apply(BASE, &[&DELTA[..2], &bytes].concat(), 100).is_none_or(|result| result.len() == 6));
        _ = Rewritten::parse("/".as_ref(), &[&bytes[..], b" ident"].concat()).map(|it| it.covers("/a".as_ref()));
    }

    #[test]
    fn a_damaged_pack_gives_the_right_bytes_or_none(is_index: bool, changes: Vec<(u8, u8)>, cut: Option<u8>) {
        let mut files = pack_and_index(id_of(BASE));
        let file = &mut files[usize::from(is_index)];
        damage(file, &changes);
        file.truncate(file.len().saturating_sub(cut.map_or(0, usize::from)));
        if let Some(pack) = open(files) {
            assert!(pack.blob(id_of(RESULT)).is_none_or(|blob| *blob == RESULT));
            pack.sizes((0..100).chain([u64::MAX, 0])).for_each(drop);
        }
    }
}

/// Changes a few bytes near the end.
fn damage(bytes: &mut [u8], changes: &[(u8, u8)]) {
    changes.iter().take(3).for_each(|(at, byte)| bytes[bytes.len() - 1 - usize::from(*at) % bytes.len()] = *byte);
}
