//! The patterns in `rules.json`.

use serde::Deserialize;

/// Words with `*` for any text. One plain word must match, if there are any, and none that begins with `!` may.
#[derive(Default, Deserialize)]
pub struct Patterns(String);

impl Patterns {
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.0.split_whitespace()
    }

    pub fn accept(&self, texts: &[impl AsRef<str>]) -> bool {
        let is_found = |word: &str| texts.iter().any(|text| matches(word, text.as_ref()));
        let mut wanted = self.words().filter(|word| !word.starts_with('!')).peekable();
        (wanted.peek().is_none() || wanted.any(is_found))
            && !self.words().filter_map(|word| word.strip_prefix('!')).any(is_found)
    }
}

/// Ignores case, and takes `.` for `-`, because providers spell one model as `opus-4.6` and as `opus-4-6`.
pub fn matches(word: &str, text: &str) -> bool {
    fn rest_matches(word: &[u8], text: &[u8]) -> bool {
        let fold = |byte: &u8| if *byte == b'.' { b'-' } else { byte.to_ascii_lowercase() };
        match word {
            [] => text.is_empty(),
            [b'*', rest @ ..] => (0..=text.len()).any(|skipped| rest_matches(rest, &text[skipped..])),
            [first, rest @ ..] => text.first().map(fold) == Some(fold(first)) && rest_matches(rest, &text[1..]),
        }
    }
    rest_matches(word.as_bytes(), text.as_bytes())
}
