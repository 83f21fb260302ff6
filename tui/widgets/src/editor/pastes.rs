//! Large pastes, each folded to a token that moves and is deleted as one character.

use std::ops::Range;

const MAX_UNFOLDED_LINES: usize = 10;
const MAX_UNFOLDED_BYTES: usize = 1000;
const TOKEN_START: &str = "[paste ";

pub(super) fn is_large(text: &str) -> bool {
    text.len() > MAX_UNFOLDED_BYTES || text.lines().count() > MAX_UNFOLDED_LINES
}

/// The folded pastes, each a token with its text.
#[derive(Default)]
pub(super) struct Pastes(Vec<(String, String)>);

impl Pastes {
    pub fn fold(&mut self, text: &str) -> String {
        let size = match text.lines().count() {
            1 => format!("{} characters", text.chars().count()),
            lines => format!("{lines} lines"),
        };
        let token = format!("{TOKEN_START}{}: {size}]", self.0.len() + 1);
        self.0.push((token.clone(), text.into()));
        token
    }

    /// Finds where the tokens are, each with its text.
    pub fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = (Range<usize>, &'a str)> {
        text.match_indices(TOKEN_START).filter_map(|(at, _)| {
            let (token, pasted) = self.0.iter().find(|(token, _)| text[at..].starts_with(token))?;
            Some((at..at + token.len(), pasted.as_str()))
        })
    }

    pub fn expand(&self, text: &str) -> String {
        let (mut expanded, mut done) = (String::new(), 0);
        for (token, pasted) in self.find(text) {
            expanded.extend([&text[done..token.start], pasted]);
            done = token.end;
        }
        expanded + &text[done..]
    }
}
