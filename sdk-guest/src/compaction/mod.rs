//! Strategies that make a conversation smaller.

mod files;
mod frame;
mod tail;

pub use contract::{Budget, Checkpoint, Cut, Edit, Item, Job, Plan, Reason};
pub use frame::Frame;
pub use tail::tokens;

use crate::Content;
use crate::bindings::compaction::exports::pinion::plugin::compaction as contract;
use crate::export::{Exported, log_panics};

/// What the host's estimates take a token to be.
pub const BYTES_PER_TOKEN: usize = 4;

/// A way to make a conversation smaller.
pub trait Strategy {
    /// Says what to do. The host checks the plan and carries it out. An error is a sentence for the user.
    fn compact(job: Job) -> Result<Plan, String>;
}

impl<T: Strategy> contract::Guest for Exported<T> {
    fn compact(job: Job) -> Result<Plan, String> {
        log_panics();
        T::compact(job)
    }
}

impl Edit {
    /// Puts `text` in place of an item's content.
    pub fn text(item: usize, text: String) -> Self {
        Self { item: item as u32, content: Some(vec![Content::Text(text)]) }
    }
}

/// The text of `content`, with a word in place of each image.
pub fn plain_text(content: &[Content]) -> String {
    let pieces = content.iter().map(|piece| match piece {
        Content::Text(text) => text,
        Content::Image(_) => "[image]",
    });
    pieces.collect::<Vec<_>>().join("\n")
}

/// The start and the end of `text`, about `bytes` in all, with a note of how much lies between them.
pub fn abridged(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.into();
    }
    let (head, tail) = (text.floor_char_boundary(bytes / 2), text.ceil_char_boundary(text.len() - bytes / 2));
    format!("{}\n[{} bytes omitted]\n{}", &text[..head], tail - head, &text[tail..])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::provider::seeded())]

        #[test]
        fn abridging_keeps_both_ends_within_the_size(text: String, bytes in 0..80usize) {
            let short = super::abridged(&text, bytes);
            let (head, rest) = short.split_once("\n[").filter(|_| text.len() > bytes).unwrap_or((&short, "]\n"));
            let tail = rest.split_once("]\n").unwrap().1;
            prop_assert!(text.starts_with(head) && text.ends_with(tail) && head.len() + tail.len() <= bytes);
        }
    }
}
