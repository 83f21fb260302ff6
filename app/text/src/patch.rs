//! Reads diffs.

/// One line of a diff.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Change<'a> {
    /// `+`, `-`, or a blank for a line that stays.
    pub sign: char,
    /// The line's number, or `None` where lines are left out.
    pub number: Option<usize>,
    /// The line.
    pub text: &'a str,
}

const GAP: Change = Change { sign: ' ', number: None, text: "…" };

/// Reads a unified diff.
pub fn unified(patch: &str) -> Vec<Change<'_>> {
    // Each side, old and new, has the next line's number, and how many are left in the hunk.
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
