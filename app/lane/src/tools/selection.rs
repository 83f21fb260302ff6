//! Picks a session's tools by name.

use globset::{Glob, GlobBuilder, GlobSet, GlobSetBuilder};

use crate::options::LaneOptions;

const DEFAULT_BUILTINS: [&str; 4] = ["read", "bash", "edit", "write"];
/// The terminal adds these to the defaults.
const TERMINAL_BUILTINS: [&str; 4] = ["job", "fetch", "todo", "ask"];

pub(crate) struct Selection<'a> {
    available: &'a [&'a str],
    pub chosen: Vec<&'a str>,
    /// The plain names that matched nothing. A pattern may.
    pub unknown: Vec<String>,
}

impl<'a> Selection<'a> {
    /// The default built-ins, and then `added`.
    pub fn new(available: &'a [&'a str], added: &[&'a str], is_terminal: bool) -> Self {
        let defaults = DEFAULT_BUILTINS.into_iter().chain(TERMINAL_BUILTINS.into_iter().filter(|_| is_terminal));
        let defaults = defaults.filter(|name| available.contains(name) && !added.contains(name));
        Self { available, chosen: defaults.chain(added.iter().copied()).collect(), unknown: Vec::new() }
    }

    /// A list replaces all but `kept`, unless each of its items begins with `+` or `-` and so changes the set.
    pub fn apply(&mut self, list: &[String], kept: &[&str]) {
        if is_whole(list) {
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
        let mut available = self.available.iter().copied();
        let pattern = Some(item).filter(|item| item.contains('*')).and_then(glob);
        if let Some(matcher) = pattern.map(|pattern| pattern.compile_matcher()) {
            return available.filter(|name| matcher.is_match(name)).collect();
        }
        let exact = available.clone().find(|name| *name == item);
        let found = exact.or_else(|| available.find(|name| name.eq_ignore_ascii_case(item)));
        self.unknown.extend(found.is_none().then(|| item.into()));
        Vec::from_iter(found)
    }
}

fn glob(pattern: &str) -> Option<Glob> {
    GlobBuilder::new(pattern).case_insensitive(true).build().ok()
}

fn items(list: &[String]) -> impl Iterator<Item = &str> {
    list.iter().map(|item| item.trim()).filter(|item| !item.is_empty())
}

fn is_whole(list: &[String]) -> bool {
    items(list).next().is_none() || !items(list).all(|item| item.starts_with(['+', '-']))
}

/// The options as they apply to the tools that services offer, whose names nobody knows at the start.
pub(crate) struct OfferRules<'a> {
    /// The list, if it is all that the model is to be told of.
    whole: Option<&'a [String]>,
    named: GlobSet,
    removed: GlobSet,
}

impl<'a> OfferRules<'a> {
    pub fn new(options: &'a LaneOptions) -> Self {
        let listed = || items(options.tools.as_deref().unwrap_or_default());
        let set = |items: &mut dyn Iterator<Item = &str>| {
            let globs = items.filter_map(|item| glob(item.trim_start_matches(['+', '-'])));
            globs.fold(&mut GlobSetBuilder::new(), GlobSetBuilder::add).build().unwrap_or_default()
        };
        Self {
            whole: options.tools.as_deref().filter(|list| is_whole(list)),
            named: set(&mut listed().filter(|item| !item.starts_with('-'))),
            removed: set(&mut listed().filter(|item| item.starts_with('-')).chain(items(&options.exclude_tools))),
        }
    }

    /// Whether a tool of `plugin` is deferred, or `None` if it is turned off. A whole list leaves a plugin's tools
    /// within reach, unless it is empty or has a name that begins like `PLUGIN__`.
    pub fn is_deferred(&self, plugin: &str, tool: &str, offered_deferred: bool) -> Option<bool> {
        let is_prefixed = |item: &str| item.strip_prefix(plugin).is_some_and(|rest| rest.starts_with("__"));
        match (self.whole, self.named.is_match(tool)) {
            _ if self.removed.is_match(tool) => None,
            (None, is_named) => Some(offered_deferred && !is_named),
            (Some(_), true) => Some(offered_deferred),
            (Some(list), false) => (items(list).next().is_some() && !items(list).any(is_prefixed)).then_some(true),
        }
    }
}
