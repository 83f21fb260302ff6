//! Finds a session by what was said in it.

use std::ops::Range;

use pinion_session::{Body, Entry, Kind, NodeId, Result, Tree, role_of};
use pinion_types::{Message, one_line, text_of};
use regex::bytes::{Regex, RegexBuilder};

const CHARS_BEFORE_HIT: usize = 30;
const CHARS_AFTER_HIT: usize = 60;

/// A word to search for, in any case. Making one costs more than searching a session, so it is made once.
pub struct Word {
    in_text: Regex,
    /// This matches every line whose text has the word, so no other line needs parsing.
    in_json: Regex,
}

impl Word {
    /// `word` stands for itself, and is no pattern.
    pub fn new(word: &str) -> Self {
        // JSON has short escapes for these, and the last can stand for bytes that are no UTF-8.
        let is_spelled_otherwise = |c: char| c.is_control() || matches!(c, '"' | '\\' | '/' | '\u{fffd}');
        let plain = word.split(is_spelled_otherwise).max_by_key(|part| part.len()).unwrap_or_default();
        // Any other character is in the line as it is, unless it has an escape with its number.
        let in_json = in_any_case(&format!(r"{}|(?-i:\\u)", regex::escape(plain)));
        Self { in_text: in_any_case(&regex::escape(word)), in_json }
    }
}

/// A one-line excerpt round the first hit, if each of `words` occurs somewhere in the session's name, its labels,
/// its summaries, or what the user and the model said. Case is ignored. With no words, the excerpt is empty.
///
/// Thinking, tool calls and their results are not searched.
pub fn search<'a>(tree: &mut Tree, words: impl IntoIterator<Item = &'a Word>) -> Result<Option<String>> {
    let mut missing: Vec<_> = words.into_iter().collect();
    let mut notes = tree.name()?.into_iter().chain(tree.labels()?.into_values());
    let (mut nodes, mut first_hit) = (tree.nodes(), None);
    while !missing.is_empty() {
        let next = notes.next().map(Ok).or_else(|| nodes.find_map(|node| said(tree, node, &missing).transpose()));
        let Some(text) = next.transpose()? else { return Ok(None) };
        let hits = missing.iter().filter_map(|word| word.in_text.find(text.as_bytes()));
        if let Some(hit) = hits.min_by_key(|hit| hit.start()) {
            first_hit.get_or_insert_with(|| excerpt(&text, hit.range()));
            missing.retain(|word| !word.in_text.is_match(text.as_bytes()));
        }
    }
    Ok(Some(first_hit.unwrap_or_default()))
}

fn in_any_case(pattern: &str) -> Regex {
    let pattern = RegexBuilder::new(pattern).case_insensitive(true).size_limit(usize::MAX).build();
    pattern.expect("an escaped word is a pattern")
}

/// The text of an entry, unless it is plain that it has none of `words`.
fn said(tree: &mut Tree, node: NodeId, words: &[&Word]) -> Result<Option<String>> {
    let kind = tree.kind(node);
    if !matches!(kind, Kind::Message | Kind::Compaction | Kind::BranchSummary) {
        return Ok(None);
    }
    let line = tree.line(node)?;
    let is_searched = kind != Kind::Message || matches!(role_of(&line).as_deref(), Some("user" | "assistant"));
    if !is_searched || !words.iter().any(|word| word.in_json.is_match(&line)) {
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
