//! Picks a session's tools by name.

use globset::Glob;

const DEFAULT_BUILTINS: [&str; 4] = ["read", "bash", "edit", "write"];

pub(crate) struct Selection<'a> {
    available: &'a [&'a str],
    pub chosen: Vec<&'a str>,
    /// The plain names that matched nothing. A pattern may.
    pub unknown: Vec<String>,
}

impl<'a> Selection<'a> {
    /// The default built-ins, and then `added`.
    pub fn new(available: &'a [&'a str], added: &[&'a str]) -> Self {
        let defaults = DEFAULT_BUILTINS.into_iter().filter(|name| available.contains(name) && !added.contains(name));
        Self { available, chosen: defaults.chain(added.iter().copied()).collect(), unknown: Vec::new() }
    }

    /// A list replaces all but `kept`, unless each of its items begins with `+` or `-` and so changes the set.
    pub fn apply(&mut self, list: &[String], kept: &[&str]) {
        if items(list).next().is_none() || !items(list).all(|item| item.starts_with(['+', '-'])) {
            self.chosen.retain(|name| kept.contains(name));
        }
        for item in items(list) {
            let mut matched = self.matching(item.trim_start_matches(['+', '-']));
            if item.starts_with('-') {
                self.chosen.retain(|name| !matched.contains(name));
            } else {
                matched.retain(|name| !self.chosen.contains(name));
                self.chosen.extend(matched);
            }
        }
    }

    pub fn exclude(&mut self, list: &[String]) {
        for item in items(list) {
            let matched = self.matching(item);
            self.chosen.retain(|name| !matched.contains(name));
        }
    }

    fn matching(&mut self, item: &str) -> Vec<&'a str> {
        let available = self.available.iter().copied();
        let pattern = Some(item).filter(|item| item.contains('*')).and_then(|item| Glob::new(item).ok());
        if let Some(matcher) = pattern.map(|pattern| pattern.compile_matcher()) {
            return available.filter(|name| matcher.is_match(name)).collect();
        }
        let found = available
            .clone()
            .find(|name| *name == item)
            .or_else(|| available.clone().find(|name| name.eq_ignore_ascii_case(item)));
        self.unknown.extend(found.is_none().then(|| item.into()));
        Vec::from_iter(found)
    }
}

fn items(list: &[String]) -> impl Iterator<Item = &str> {
    list.iter().map(|item| item.trim()).filter(|item| !item.is_empty())
}
