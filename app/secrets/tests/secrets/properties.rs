//! What holds for any text, however it is cut.

use std::io::Read;
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use pinion_secrets::Stream;
use pinion_types::{Masker, OutputMasker};

use crate::rig::Rig;

/// The first two overlap, and the third begins like the first.
const LONG: [&str; 4] = ["abcd-0123-wxyz", "wxyz-4567-efgh", "abcd-0123-wxyz-89", "line-one-01\nline-two-02"];

fn rig() -> Rig {
    let [a, b, c, d] = LONG;
    Rig::new(&format!("A_KEY={a}\nB_KEY={b}\nC_KEY={c}\nD_KEY='{d}'\nPASS=ab\nDB=db://me:pw@host\n"))
}

fn text() -> impl Strategy<Value = String> {
    let pieces = ["abcd-0123-", "-4567-efgh", "PASS=", "ab", "db://me:", "pw", "@", " ", "\n", "\r\n", "é", "\""];
    prop::collection::vec(prop::sample::select([&LONG[..], &pieces].concat()), 0..24).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn masking_leaves_no_value_and_restoring_undoes_it(text in text()) {
        let rig = rig();
        rig.write("file", &text);
        let masked = rig.mask(&format!("1\n{text}"));
        prop_assert!(!LONG.iter().chain(&["PASS=ab\n", "//me:pw@"]).any(|value| masked.contains(value)), "{masked}");
        prop_assert_eq!(masked.lines().count(), text.lines().count() + 1);
        prop_assert_eq!(&rig.mask(&masked), &masked);
        prop_assert_eq!(rig.restore("file", &masked), Ok(format!("1\n{text}")));
    }

    #[test]
    fn output_is_masked_alike_however_it_is_cut(text in text(), size in 1..20usize) {
        let rig = rig();
        let mut stream = Stream::new(&rig.secrets, &[], Path::new("/"));
        let mut masked: Vec<_> = text.as_bytes().chunks(size).flat_map(|chunk| [stream.push(chunk), stream.pause()].concat()).collect();
        masked.extend(stream.flush());
        prop_assert_eq!(String::from_utf8(masked).unwrap(), rig.mask(&text));
    }

    #[test]
    fn a_file_is_masked_alike_wherever_a_chunk_ends(text in text(), before_end in 0..60usize) {
        let (rig, padding, mut masked) = (rig(), " ".repeat((64 << 10) - before_end), String::new());
        rig.secrets.refresh();
        rig.secrets.reader(Box::new(format!("{padding}{text}").as_bytes())).read_to_string(&mut masked).unwrap();
        prop_assert_eq!(&masked[padding.len()..], rig.mask(&text));
    }
}
