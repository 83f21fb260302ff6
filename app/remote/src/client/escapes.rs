//! Takes the control strings out of what another machine prints for the user's terminal.
//!
//! Through those a terminal sets or reveals its clipboard, and reads files. Colours and cursor movements stay.

const ESCAPE: u8 = 0x1b;
/// This begins the UTF-8 of each C1 control, which some terminals take for an escape and a letter.
const C1_LEAD: u8 = 0xc2;
/// A bell, and the two controls that cancel a sequence.
const STRING_ENDS: [u8; 3] = [0x07, 0x18, 0x1a];

/// A filter for one stream. Its state is what it holds back.
#[derive(Clone, Copy, Default)]
pub(super) enum StringFilter {
    #[default]
    Text,
    Escape,
    C1Lead,
    String,
}

impl StringFilter {
    pub fn pass(&mut self, output: &[u8]) -> Vec<u8> {
        let mut kept = Vec::with_capacity(output.len());
        for &byte in output {
            let (next, bytes): (_, &[u8]) = match (*self, byte) {
                (_, ESCAPE) => (Self::Escape, &[]),
                (Self::String, _) => (if STRING_ENDS.contains(&byte) { Self::Text } else { Self::String }, &[]),
                (Self::Escape, b']' | b'P' | b'_' | b'^' | b'X' | b'k') => (Self::String, &[]),
                (Self::Escape, b' '..=b'~') if byte != b'\\' => (Self::Text, &[ESCAPE, byte]),
                (Self::C1Lead, 0xa0..=0xbf) => (Self::Text, &[C1_LEAD, byte]),
                (Self::Escape | Self::C1Lead, _) => (Self::Text, &[]),
                (Self::Text, C1_LEAD) => (Self::C1Lead, &[]),
                (Self::Text, _) => (Self::Text, &[byte]),
            };
            *self = next;
            kept.extend(bytes);
        }
        kept
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn text_and_colours_stay() {
        let output = "£\x1b[31mä\x1b]52;c;eA==\x07a\x1b_Gt=f;eA==\x1b\\b\u{9d}";
        assert_eq!(StringFilter::default().pass(output.as_bytes()), "£\x1b[31mäab".as_bytes());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn no_string_begins_however_the_output_is_cut(
            pieces in prop::collection::vec(prop::collection::vec(prop::sample::select(&b"\x1b]P_\\\x07\n\xc2\x9da"[..]), 0..4), 0..12),
        ) {
            let mut filter = StringFilter::default();
            let kept: Vec<_> = pieces.iter().flat_map(|piece| filter.pass(piece)).collect();
            prop_assert!(kept.windows(2).all(|pair| ![ESCAPE, C1_LEAD].contains(&pair[0]) || pair == b"\x1ba"));
        }
    }
}
