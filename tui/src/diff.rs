//! Changed lines, with the words that changed marked.

use similar::{Algorithm, DiffOp, capture_diff_slices};
use unicode_segmentation::UnicodeSegmentation;

use crate::text::{hang, wrap};
use crate::{Role, Row, Run, Theme};

/// Comparing takes time by the square of the length.
const MAX_COMPARED_BYTES: usize = 1000;

/// One line of a diff.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Change<'a> {
    /// `+`, `-`, or a blank for a line that stays.
    pub sign: char,
    /// `None` where lines are left out.
    pub number: Option<usize>,
    /// The line.
    pub text: &'a str,
}

const GAP: Change = Change { sign: ' ', number: None, text: "…" };

/// Reads a unified diff.
pub fn unified(patch: &str) -> Vec<Change<'_>> {
    // For the old file and the new: the next line's number, and how many are left in the hunk.
    let (mut changes, mut sides) = (Vec::new(), [(0usize, 0usize); 2]);
    for line in patch.lines() {
        if let Some(ranges) = line.strip_prefix("@@ ") {
            for (side, range) in sides.iter_mut().zip(ranges.split(' ')) {
                let mut numbers =
                    range.trim_start_matches(['-', '+']).split(',').map(|number| number.parse().unwrap_or(1));
                *side = (numbers.next().unwrap_or(1), numbers.next().unwrap_or(1));
            }
            changes.extend((!changes.is_empty()).then_some(GAP));
        } else if sides.iter().any(|(_, left)| *left > 0)
            && let sign @ ('+' | '-' | ' ') = line.chars().next().unwrap_or(' ')
        {
            let text = line.get(1..).unwrap_or_default().trim_start_matches('\u{feff}');
            changes.push(Change { sign, number: Some(sides[usize::from(sign != '-')].0), text });
            for (side, _) in sides.iter_mut().zip(['+', '-']).filter(|(_, other)| sign != *other) {
                *side = (side.0.saturating_add(1), side.1.saturating_sub(1));
            }
        }
    }
    changes
}

/// Reads lines that each have a sign, a number, a blank and their text.
pub fn numbered(diff: &str) -> Vec<Change<'_>> {
    fn change(line: &str) -> Option<Change<'_>> {
        let (sign, rest) = (line.chars().next()?, line.get(1..)?.trim_start());
        let (number, text) = rest.split_once(' ').unwrap_or((rest, ""));
        Some(Change { sign, number: Some(number.parse().ok()?), text })
    }
    diff.lines().map(|line| change(line).unwrap_or(GAP)).collect()
}

/// Lays them out.
pub fn rows(changes: &[Change], width: usize, theme: &Theme) -> Vec<Row> {
    let digits = changes.iter().filter_map(|change| change.number).max().unwrap_or(0).to_string().len();
    let mut rows = Vec::new();
    // Each group is a line that stays, or removed lines and then the added ones that take their place.
    for group in
        changes.chunk_by(|one, next| one.sign == '-' && next.sign != ' ' || one.sign == '+' && next.sign == '+')
    {
        let (removed, added) = group.split_at(group.partition_point(|change| change.sign == '-'));
        let pairs = [(removed, added), (added, removed)].into_iter();
        for (change, other) in
            pairs.flat_map(|(own, others)| own.iter().enumerate().map(|(at, change)| (change, others.get(at))))
        {
            let (role, marked) = match change.sign {
                '+' => (Role::ToolDiffAdded, Role::ToolDiffAddedBg),
                '-' => (Role::ToolDiffRemoved, Role::ToolDiffRemovedBg),
                _ => (Role::ToolDiffContext, Role::ToolDiffContext),
            };
            let style = |is_new| if is_new { theme.fg(role).patch(theme.highlight(marked)) } else { theme.fg(role) };
            let parts = other.and_then(|other| changed_words(change.text, other.text));
            let parts = parts.unwrap_or_else(|| vec![(change.text.into(), false)]);
            let runs = parts.into_iter().map(|(text, is_new)| Run::new(text, style(is_new))).collect();
            let number = change.number.map(|number| number.to_string()).unwrap_or_default();
            let signed = hang(
                Run::new(format!("{} ", change.sign), theme.fg(role)),
                wrap(runs, width.saturating_sub(digits + 3)),
            );
            rows.extend(hang(Run::new(format!("{number:>digits$} "), theme.fg(Role::Dim)), signed));
        }
    }
    rows
}

/// The parts of `line`, each with whether `other` lacks it. `None` if they have too little in common for that to help.
fn changed_words(line: &str, other: &str) -> Option<Vec<(String, bool)>> {
    let longer = Some(line.len().max(other.len())).filter(|bytes| *bytes <= MAX_COMPARED_BYTES)?;
    // A dot between letters is no word boundary to Unicode, but is one in code.
    let [words, others]: [Vec<_>; 2] =
        [line, other].map(|line| line.split_word_bounds().flat_map(|word| word.split_inclusive(['.', ':'])).collect());
    let parts = capture_diff_slices(Algorithm::Myers, &words, &others).into_iter();
    let parts: Vec<_> = parts.map(|op| (words[op.old_range()].concat(), !matches!(op, DiffOp::Equal { .. }))).collect();
    let common: usize = parts.iter().filter(|(_, is_new)| !is_new).map(|(text, _)| text.trim().len()).sum();
    (common * 4 >= longer - (line.len() - line.trim_start().len()).min(longer)).then_some(parts)
}
