//! Finds a session by what was said in it.

use std::ops::Range;

use pinion_session::{Body, Entry, Kind, NodeId, Result, Tree, role_of};
use pinion_types::{Message, one_line, text_of};
use regex::{Regex, RegexBuilder};

const CHARS_BEFORE_HIT: usize = 30;
const CHARS_AFTER_HIT: usize = 60;

/// A one-line excerpt round the first hit, if each of `words` occurs somewhere in the session's name, its labels,
/// its summaries, or what the user and the model said. Case is ignored. With no words, the excerpt is empty.
///
/// Thinking, tool calls and their results are not searched.
pub fn search(tree: &mut Tree, words: &[String]) -> Result<Option<String>> {
    let mut missing: Vec<_> = words.iter().map(|word| in_any_case(word)).collect();
    let notes: Vec<_> = tree.name()?.into_iter().chain(tree.labels()?.into_values()).collect();
    let mut texts = notes.into_iter().map(Ok).chain(tree.nodes().filter_map(|node| said(tree, node).transpose()));
    let mut first_hit = None;
    while !missing.is_empty() {
        let Some(text) = texts.next().transpose()? else { return Ok(None) };
        let hits = missing.iter().filter_map(|word| word.find(&text));
        if let Some(hit) = hits.min_by_key(|hit| hit.start()) {
            first_hit.get_or_insert_with(|| excerpt(&text, hit.range()));
            missing.retain(|word| !word.is_match(&text));
        }
    }
    Ok(Some(first_hit.unwrap_or_default()))
}

fn in_any_case(word: &str) -> Regex {
    let pattern = RegexBuilder::new(&regex::escape(word)).case_insensitive(true).size_limit(usize::MAX).build();
    pattern.expect("an escaped word is a pattern")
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
    // An excerpt is printed to a terminal, so it must hold no control character.
    let line = one_line(&text[start..end].replace(char::is_control, " "), usize::MAX);
    let ellipsis = |is_cut| if is_cut { "…" } else { "" };
    [ellipsis(start > 0), &line, ellipsis(end < text.len())].concat()
}
