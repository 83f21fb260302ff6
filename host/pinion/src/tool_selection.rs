//! Picks a session's tools by name.

use globset::Glob;

use crate::{Error, Result};

const DEFAULT_TOOLS: [&str; 4] = ["read", "bash", "edit", "write"];

/// Each list replaces the set before it, unless all of its items begin with `+` or `-` and so change that set.
pub(crate) fn select<'a>(available: &[&'a str], lists: &[&[String]], excluded: &[String]) -> Result<Vec<&'a str>> {
    let mut chosen: Vec<_> =
        DEFAULT_TOOLS.iter().filter_map(|name| available.iter().copied().find(|tool| tool == name)).collect();
    for list in lists {
        let items = || list.iter().map(|item| item.trim()).filter(|item| !item.is_empty());
        if items().next().is_none() || !items().all(|item| item.starts_with(['+', '-'])) {
            chosen.clear();
        }
        for item in items() {
            let matched = matching(available, item.trim_start_matches(['+', '-']))?;
            if item.starts_with('-') {
                chosen.retain(|name| !matched.contains(name));
            } else {
                let new: Vec<_> = matched.into_iter().filter(|name| !chosen.contains(name)).collect();
                chosen.extend(new);
            }
        }
    }
    for item in excluded.iter().map(|item| item.trim()).filter(|item| !item.is_empty()) {
        let matched = matching(available, item)?;
        chosen.retain(|name| !matched.contains(name));
    }
    Ok(chosen)
}

/// A pattern may match nothing. A plain name that does is a mistake.
fn matching<'a>(available: &[&'a str], item: &str) -> Result<Vec<&'a str>> {
    let pattern = Some(item).filter(|item| item.contains('*')).and_then(|item| Glob::new(item).ok());
    if let Some(matcher) = pattern.map(|pattern| pattern.compile_matcher()) {
        return Ok(available.iter().copied().filter(|name| matcher.is_match(name)).collect());
    }
    let exact = available.iter().find(|name| **name == item);
    let found = exact.or_else(|| available.iter().find(|name| name.eq_ignore_ascii_case(item)));
    found.map(|name| vec![*name]).ok_or_else(|| {
        Error::Invalid(format!(
            "There is no tool named {item:?}. In --tools and defaultTools, use {}.",
            available.join(", ")
        ))
    })
}
