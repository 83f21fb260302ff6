//! Turns edits into splices. All are matched against the file as it was, so their order does not matter.

use std::ops::Range;

use crate::locate::Haystack;
use crate::problem::{MAX_PROBLEMS, Problem};
use crate::rewrite::Rewriter;

/// Bytes to put in place of a range of the file.
pub struct Splice {
    pub range: Range<usize>,
    pub bytes: Vec<u8>,
}

/// Gives splices that are in order and do not overlap, or else problems, each with the index of its edit.
pub fn plan(file: &[u8], edits: Vec<(String, String)>) -> Result<Vec<Splice>, Vec<(usize, Problem)>> {
    let readings: Vec<_> = edits.into_iter().map(|(old, new)| readings(old, new)).collect();
    let haystack = Haystack::search(file, readings.iter().flatten().map(|(old, _)| old.as_str()));
    let (rewriter, mut splices, mut problems) = (Rewriter::new(file), Vec::new(), Vec::new());
    for (index, readings) in readings.iter().enumerate() {
        match plan_one(&haystack, &rewriter, readings) {
            Ok(splice) => splices.push((index, splice)),
            Err(problem) => problems.push((index, problem)),
        }
        if problems.len() == MAX_PROBLEMS {
            return Err(problems);
        }
    }
    splices.sort_by_key(|(_, splice)| splice.range.start);
    for [(other, earlier), (index, later)] in splices.array_windows() {
        if earlier.range.end > later.range.start && problems.len() < MAX_PROBLEMS {
            problems.push((*index, Problem::Overlaps { other: *other }));
        }
    }
    if problems.is_empty() { Ok(splices.into_iter().map(|(_, splice)| splice).collect()) } else { Err(problems) }
}

/// The ways to take an edit, the best first. There is none if `old` is empty.
fn readings(old: String, new: String) -> Vec<(String, String)> {
    // Blanks at the very end can be forgiven too, if the line ends there.
    let ends_in_blanks = old.ends_with([' ', '\t']) && !old.trim().is_empty();
    let to_line_end = ends_in_blanks.then(|| (format!("{old}\n"), format!("{new}\n")));
    (!old.is_empty()).then_some((old, new)).into_iter().chain(to_line_end).collect()
}

fn plan_one(haystack: &Haystack, rewriter: &Rewriter, readings: &[(String, String)]) -> Result<Splice, Problem> {
    for (old, new) in readings {
        if let Some(range) = haystack.find(old)? {
            return Ok(Splice { bytes: rewriter.rewrite(range.clone(), old, new)?, range });
        }
    }
    Err(readings.first().map_or(Problem::Empty, |(old, _)| haystack.diagnose(old)))
}

pub fn splice(file: &[u8], splices: &[Splice]) -> Vec<u8> {
    let mut parts = Vec::new();
    let mut copied = 0;
    for splice in splices {
        parts.extend([&file[copied..splice.range.start], &splice.bytes]);
        copied = splice.range.end;
    }
    parts.push(&file[copied..]);
    parts.concat()
}
