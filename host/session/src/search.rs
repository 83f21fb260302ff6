//! Finds a session by what was said in it.

use std::ops::Range;

use pinion_types::{Message, text_of};
use regex::{Regex, RegexBuilder};

use crate::glance::role_of;
use crate::{Body, Entry, Kind, NodeId, Result, Tree};

const CHARS_BEFORE_HIT: usize = 30;
const CHARS_AFTER_HIT: usize = 60;

/// A one-line excerpt round the first hit, if each of `words` occurs somewhere in the session's name, its labels,
/// its summaries, or what the user and the model said. Case is ignored. With no words, the excerpt is empty.
///
/// Thinking, tool calls and their results are not searched.
pub fn search(tree: &mut Tree, words: &[String]) -> Result<Option<String>> {
    let mut search = Search { missing: words.iter().map(|word| in_any_case(word)).collect(), excerpt: None };
    for note in tree.name()?.into_iter().chain(tree.labels()?.into_values()) {
        search.look_in(&note);
    }
    let mut nodes = tree.nodes();
    while !search.missing.is_empty() {
        let Some(node) = nodes.next() else { return Ok(None) };
        if let Some(text) = said(tree, node)? {
            search.look_in(&text);
        }
    }
    Ok(Some(search.excerpt.unwrap_or_default()))
}

fn in_any_case(word: &str) -> Regex {
    let pattern = RegexBuilder::new(&regex::escape(word)).case_insensitive(true).size_limit(usize::MAX).build();
    pattern.expect("an escaped word is a pattern")
}

struct Search {
    missing: Vec<Regex>,
    excerpt: Option<String>,
}

impl Search {
    fn look_in(&mut self, text: &str) {
        let mut hits = Vec::new();
        self.missing.retain(|word| word.find(text).inspect(|hit| hits.push(hit.range())).is_none());
        if let Some(first) = hits.into_iter().min_by_key(|hit| hit.start) {
            self.excerpt.get_or_insert_with(|| excerpt(text, first));
        }
    }
}

fn said(tree: &mut Tree, node: NodeId) -> Result<Option<String>> {
    let kind = tree.kind(node);
    if !matches!(kind, Kind::Message | Kind::Compaction | Kind::BranchSummary) {
        return Ok(None);
    }
    let line = tree.line(node)?;
    if kind == Kind::Message && !matches!(role_of(&line).as_deref(), Some("user" | "assistant")) {
        return Ok(None);
    }
    Ok(match Entry::from_json(&line).map(|entry| entry.body) {
        Ok(Body::Message { message }) => match &*message {
            Message::User(user) => Some(text_of(&user.content.0)),
            Message::Assistant(reply) => Some(reply.text()),
            _ => None,
        },
        Ok(Body::Compaction(compaction)) => Some(compaction.summary),
        Ok(Body::BranchSummary { summary, .. }) => Some(summary),
        _ => None,
    })
}

fn excerpt(text: &str, hit: Range<usize>) -> String {
    let start = text[..hit.start].char_indices().nth_back(CHARS_BEFORE_HIT - 1).map_or(0, |(at, _)| at);
    let end = text[hit.end..].char_indices().nth(CHARS_AFTER_HIT).map_or(text.len(), |(at, _)| hit.end + at);
    // Control characters go too, since an excerpt is printed to a terminal.
    let words = text[start..end].split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let ellipsis = |is_cut| if is_cut { "…" } else { "" };
    [ellipsis(start > 0), &words.collect::<Vec<_>>().join(" "), ellipsis(end < text.len())].concat()
}
