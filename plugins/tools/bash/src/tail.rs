//! The end of a stream of any length, in bounded memory.

use std::borrow::Cow;

use pinion_sdk::tool::limits::MAX_BYTES;
use pinion_sdk::tool::plain_text::PlainText;

/// More than a result can show, so a character or line that is broken at the start is never shown as whole.
const WINDOW: usize = MAX_BYTES + 8;

/// Holds bytes and decodes late, so it does not matter where the chunks split a character.
#[derive(Default)]
pub struct Tail {
    plain: PlainText,
    recent: Vec<u8>,
    /// The bytes and the line ends that came before `recent`.
    earlier_bytes: u64,
    earlier_line_ends: u64,
}

impl Tail {
    pub fn push(&mut self, chunk: &[u8]) {
        self.plain.push(chunk, &mut self.recent);
        // The slack keeps many small chunks from each moving the whole window.
        if self.recent.len() > 2 * WINDOW {
            let earlier = self.recent.drain(..self.recent.len() - WINDOW);
            self.earlier_bytes += earlier.len() as u64;
            self.earlier_line_ends += bytecount::count(earlier.as_slice(), b'\n') as u64;
        }
    }

    /// The last bytes. That is all of them while there are at most [`MAX_BYTES`].
    pub fn bytes(&self) -> &[u8] {
        &self.recent[self.recent.len().saturating_sub(WINDOW)..]
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes())
    }

    pub fn total_bytes(&self) -> u64 {
        self.earlier_bytes + self.recent.len() as u64
    }

    pub fn total_lines(&self) -> u64 {
        let line_ends = self.earlier_line_ends + bytecount::count(&self.recent, b'\n') as u64;
        line_ends + u64::from(self.recent.last().is_some_and(|&byte| byte != b'\n'))
    }
}

#[cfg(test)]
mod tests {
    use pinion_sdk::tool::limits::{Excerpt, MAX_LINES};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn stream() -> impl Strategy<Value = Vec<u8>> {
        let pieces: &[&[u8]] =
            &[b"\n", b"x", b"a line of text, some forty bytes long\r\n", "é語🦀".as_bytes(), b"\xff"];
        let run = (prop::sample::select(pieces.to_vec()), prop_oneof![0..4usize, 0..2500usize, 0..20_000usize]);
        prop::collection::vec(run.prop_map(|(piece, times)| piece.repeat(times)), 0..5).prop_map(|runs| runs.concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_chunking_shows_the_end_of_the_whole(stream in stream(), chunk in prop_oneof![1..9usize, 1..200_000usize]) {
            let mut tail = Tail::default();
            for chunk in stream.chunks(chunk) {
                tail.push(chunk);
                prop_assert!(tail.recent.len() <= 2 * WINDOW);
            }
            let (whole, text) = (String::from_utf8_lossy(&stream), tail.text());
            let shown = Excerpt::tail(&text);
            prop_assert_eq!(shown, Excerpt::tail(&whole));
            prop_assert!(whole.ends_with(shown.text) && shown.text.len() <= MAX_BYTES && shown.lines <= MAX_LINES);
            prop_assert_eq!(shown.lines, shown.text.lines().count());
            prop_assert_eq!(shown.cut_by.is_none(), shown.text == whole);
            prop_assert_eq!(tail.total_lines(), whole.lines().count() as u64);
        }
    }
}
