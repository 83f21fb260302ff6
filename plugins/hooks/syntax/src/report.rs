//! Picks the error that a change has brought in.

use std::collections::HashSet;

use crate::language::Language;

/// A file with more problems than this was hardly in the language that its name suggests.
const MAX_OLD_PROBLEMS: usize = 20;

/// Describes only the first new error, since the others tend to follow from it. `old` is called only if `new` has one.
pub fn new_error(path: &str, language: Language, new: &str, old: impl FnOnce() -> Option<String>) -> Option<String> {
    let new = new.trim_start_matches('\u{feff}');
    let problems = language.problems(new).filter(|problems| !problems.is_empty())?;
    let old = old()?;
    let old = old.trim_start_matches('\u{feff}');
    let known = language.problems(old)?;
    // An old error can surface elsewhere after any change, so only a rise in their number counts.
    if problems.len() <= known.len() || known.len() > MAX_OLD_PROBLEMS {
        return None;
    }
    let known: HashSet<_> = known.iter().map(|problem| problem.line(old)).collect();
    let first = problems.iter().take(MAX_OLD_PROBLEMS + 1).find(|problem| !known.contains(&problem.line(new)))?;
    Some(first.describe(path, new))
}
