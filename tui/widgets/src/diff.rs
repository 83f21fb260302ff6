//! Changed lines, with the words that changed marked.

use pinion_text::patch::Change;
use similar::{Algorithm, DiffOp, capture_diff_slices};
use unicode_segmentation::UnicodeSegmentation;

use crate::text::{hang, wrap};
use crate::{Role, Row, Run, Theme};

/// Comparing takes time by the square of the length.
const MAX_COMPARED_BYTES: usize = 1000;

/// Lays a diff out.
pub fn rows(changes: &[Change], width: usize, theme: &Theme) -> Vec<Row> {
    let digits = changes.iter().filter_map(|change| change.number).max().unwrap_or(0).to_string().len();
    let mut rows = Vec::new();
    // Each group is a line that stays, or removed lines and then the added ones that take their place.
    let goes_on = |one: char, next: char| one == '-' && next != ' ' || one == '+' && next == '+';
    for group in changes.chunk_by(|one, next| goes_on(one.sign, next.sign)) {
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
            let sign = Run::new(format!("{} ", change.sign), theme.fg(role));
            let signed = hang(sign, wrap(runs, width.saturating_sub(digits + 3)));
            rows.extend(hang(Run::new(format!("{number:>digits$} "), theme.fg(Role::Dim)), signed));
        }
    }
    rows
}

/// Returns the parts of `line`, each with whether `other` lacks it. Returns `None` if they have too little in common
/// for that to help.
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
