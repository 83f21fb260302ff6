//! Compares what a checker printed before a change and after it.

use std::collections::HashMap;
use std::hash::Hash;

const MAX_LINES: usize = 20;
const MAX_LINE_BYTES: usize = 300;

/// The lines of `after` that `before` lacks, if they hold a finding.
pub fn new<'a>(before: &'a str, after: &'a str, succeeded: bool) -> Vec<&'a str> {
    let lines = |text: &'a str| text.lines().filter(|line| !line.trim().is_empty()).collect::<Vec<_>>();
    let (before, after) = (lines(before), lines(after));
    // Equal lines pair up first, so that a repeat of an old finding is shown at its own position.
    let (gone, added) = (unmatched(&before, &after, |line| line), unmatched(&after, &before, |line| line));
    let new = unmatched(&added, &gone, without_numbers);
    // A summary such as "Found 1 error" changes when a finding goes away too.
    let has_finding = match after.iter().any(|line| has_position(line)) {
        true => new.iter().any(|line| has_position(line)),
        false => !succeeded,
    };
    if has_finding { new } else { Vec::new() }
}

/// Joins as many lines as are worth the model's while.
pub fn capped(lines: &[&str]) -> String {
    let shown = lines.iter().take(MAX_LINES).map(|line| &line[..line.floor_char_boundary(MAX_LINE_BYTES)]);
    let rest = (lines.len() > MAX_LINES).then(|| format!("... and {} more", lines.len() - MAX_LINES));
    shown.chain(rest.as_deref()).collect::<Vec<_>>().join("\n")
}

/// What is left of `lines` after each of `others` has taken away one with the same key.
fn unmatched<'a, K: Eq + Hash>(lines: &[&'a str], others: &[&'a str], key: impl Fn(&'a str) -> K) -> Vec<&'a str> {
    let mut spare = HashMap::<K, isize>::new();
    others.iter().for_each(|line| *spare.entry(key(line)).or_default() += 1);
    let is_left = |line: &&'a str| {
        let count = spare.entry(key(line)).or_default();
        *count -= 1;
        *count < 0
    };
    lines.iter().copied().filter(is_left).collect()
}

/// A line's words, without the numbers that an edit above it shifts. Digits in a name or a code such as E501 stay.
fn without_numbers(line: &str) -> Vec<&str> {
    let words = line.split(|it: char| !it.is_alphanumeric() && it != '_');
    words.filter(|word| !word.bytes().all(|byte| byte.is_ascii_digit())).collect()
}

/// Whether it has `a.py:3`, `3:14`, `a.ts(3,14)` or `line 3`.
fn has_position(line: &str) -> bool {
    line.match_indices(|it: char| it.is_ascii_digit()).any(|(at, _)| {
        let before = &line[..at];
        before.ends_with("line ")
            || before.strip_suffix([':', '(']).is_some_and(|it| it.ends_with(char::is_alphanumeric))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finding_that_only_moved_is_not_new() {
        assert_eq!(new("a.py:9:1: F821 x1", "a.py:10:1: F821 x1\na.py:2:1: F821 x2", false), ["a.py:2:1: F821 x2"]);
    }

    #[test]
    fn a_repeat_is_new() {
        assert_eq!(new("a.py:5: long", "a.py:2: long\na.py:5: long", false), ["a.py:2: long"]);
    }

    #[test]
    fn a_summary_is_no_finding() {
        assert!(new("a:1: x\na:2: y\nFound 2 errors.", "a:1: x\nFound 1 error.", false).is_empty());
        assert!(new("a:1: x\nFound 1 error.", "All checks passed!", true).is_empty());
    }

    #[test]
    fn a_failure_needs_no_position() {
        assert_eq!(new("", "The licence header is missing.", false), ["The licence header is missing."]);
    }

    #[test]
    fn long_output_is_cut() {
        assert!(capped(&["x"; 25]).ends_with("x\n... and 5 more"));
    }
}
