//! The end of a conversation, which a compaction keeps.

use super::{BYTES_PER_TOKEN, Edit, Item, Job, abridged, plain_text};
use crate::messages::Message;

/// Less than this would say nothing of what a call gave.
const MIN_RESULT_BYTES: usize = 200;

/// A result no larger than this is not worth a marker.
const MARKER_TOKENS: u64 = 40;

/// The size of `items`.
pub fn tokens(items: &[Item]) -> u64 {
    items.iter().map(|item| item.tokens).sum()
}

impl Job {
    /// Edits that put markers in place of the tool results before `tail`, and the tokens which that frees.
    pub fn clear_results(&self, tail: usize) -> (Vec<Edit>, u64) {
        let (mut markers, mut freed) = (Vec::new(), 0);
        for (index, item) in self.items[..tail].iter().enumerate() {
            if let Message::ToolResult(result) = &item.message
                && item.tokens > MARKER_TOKENS
            {
                let lines = plain_text(&result.content).lines().count();
                let noun = if lines == 1 { "line" } else { "lines" };
                markers.push(Edit::text(index, format!("[{lines} {noun} of old output removed to make room.]")));
                freed += item.tokens - MARKER_TOKENS;
            }
        }
        (markers, freed)
    }

    /// Where the end that fits `keep_recent` begins. It holds at least the last message, with all of its results.
    pub fn tail_start(&self) -> usize {
        let (mut start, mut at_prompt, mut size) = (None, None, 0);
        for (index, item) in self.items.iter().enumerate().rev() {
            size += item.tokens;
            if size > self.budget.keep_recent && start.is_some() {
                break;
            }
            if item.can_lead {
                start = Some(index);
                // An answer reads best after its question, unless that costs much of the tail.
                if matches!(item.message, Message::User(_)) && size >= self.budget.keep_recent / 2 {
                    at_prompt = start;
                }
            }
        }
        at_prompt.or(start).unwrap_or(self.items.len())
    }

    /// Shortens the largest tool results from `start` on, if those items alone would fill half of the room.
    pub fn fit_tail(&self, start: usize) -> Vec<Edit> {
        let tail = &self.items[start..];
        let results = || {
            tail.iter().zip(start..).filter_map(|(item, index)| match &item.message {
                Message::ToolResult(result) => Some((index, item.tokens, result)),
                _ => None,
            })
        };
        let mut sizes: Vec<_> = results().map(|(_, tokens, _)| tokens).collect();
        sizes.sort_unstable();
        let mut left = (self.budget.room / 2).saturating_sub(tokens(tail) - sizes.iter().sum::<u64>());
        // Small results stay whole, and the others share what is left.
        let mut share = u64::MAX;
        for (size, sharing) in sizes.iter().zip((1..=sizes.len() as u64).rev()) {
            if *size > left / sharing {
                share = (left / sharing).max((MIN_RESULT_BYTES / BYTES_PER_TOKEN) as u64);
                break;
            }
            left -= size;
        }
        let too_large = results().filter(|(_, tokens, _)| *tokens > share);
        let shortened = too_large.map(|(index, _, result)| {
            let text = abridged(&plain_text(&result.content), share as usize * BYTES_PER_TOKEN);
            Edit::text(index, text + "\n[This result was too large for the context. Ask for a smaller part.]")
        });
        shortened.collect()
    }
}
