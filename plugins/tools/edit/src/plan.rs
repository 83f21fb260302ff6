//! Turns edits into splices. All are matched against the file as it was, so their order does not matter.

use std::ops::Range;

use crate::locate::Haystack;
use crate::problem::{MAX_PROBLEMS, Problem};
use crate::rewrite::rewrite;

/// Bytes to put in place of a range of the file.
pub struct Splice {
    pub range: Range<usize>,
    pub bytes: Vec<u8>,
}

/// Gives splices that are in order and do not overlap, or else problems, each with the index of its edit.
pub fn plan(file: &[u8], edits: impl Iterator<Item = (String, String)>) -> Result<Vec<Splice>, Vec<(usize, Problem)>> {
    let (haystack, is_utf8) = (Haystack::new(file), str::from_utf8(file).is_ok());
    let (mut splices, mut problems) = (Vec::new(), Vec::new());
    for (index, (old, new)) in edits.enumerate() {
        match plan_one(file, is_utf8, &haystack, &old, &new) {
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

fn plan_one(file: &[u8], is_utf8: bool, haystack: &Haystack, old: &str, new: &str) -> Result<Splice, Problem> {
    if old.is_empty() {
        return Err(Problem::Empty);
    }
    let attempt = |old: &str, new: &str| {
        let Some(range) = haystack.find(old)? else { return Ok(None) };
        Ok(Some(Splice { bytes: rewrite(file, is_utf8, range.clone(), old, new)?, range }))
    };
    if let Some(splice) = attempt(old, new)? {
        return Ok(splice);
    }
    // Blanks at the very end can be forgiven too, if the line ends there.
    if old.ends_with([' ', '\t'])
        && !old.trim().is_empty()
        && let Some(splice) = attempt(&format!("{old}\n"), &format!("{new}\n"))?
    {
        return Ok(splice);
    }
    Err(haystack.diagnose(old))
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
