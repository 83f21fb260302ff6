//! The end of a stream of any length, in bounded memory.

use std::borrow::Cow;

use pinion_sdk::tool::limits::MAX_BYTES;

/// More than a result can show, so a character or line that is broken at the start is never shown as whole.
const WINDOW: usize = MAX_BYTES + 8;

/// Holds bytes and decodes late, so it does not matter where the chunks split a character.
#[derive(Default)]
pub struct Tail {
    recent: Vec<u8>,
    total_bytes: u64,
    line_ends: u64,
}

impl Tail {
    pub fn push(&mut self, chunk: &[u8]) {
        self.total_bytes += chunk.len() as u64;
        self.line_ends += bytecount::count(chunk, b'\n') as u64;
        self.recent.extend_from_slice(chunk);
        // The slack keeps many small chunks from each moving the whole window.
        if self.recent.len() > 2 * WINDOW {
            self.recent.drain(..self.recent.len() - WINDOW);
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
        self.total_bytes
    }

    pub fn total_lines(&self) -> u64 {
        self.line_ends + u64::from(self.recent.last().is_some_and(|&byte| byte != b'\n'))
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
