//! The models that `--models` or `enabledModels` narrows the choice to.

use globset::GlobBuilder;

use super::select::split_level;
use super::{Choice, Registry};

impl Registry {
    /// In the patterns' order. `unmatched` hears each pattern that adds nothing.
    pub fn scope(&self, patterns: &[String], unmatched: impl Fn(&str)) -> Vec<Choice> {
        let mut scope: Vec<Choice> = Vec::new();
        for pattern in patterns.iter().map(|pattern| pattern.trim()).filter(|pattern| !pattern.is_empty()) {
            let found = if pattern.contains(['*', '?', '[']) { self.globbed(pattern) } else { self.single(pattern) };
            if found.is_empty() {
                unmatched(pattern);
            }
            for choice in found {
                if scope.iter().all(|earlier| earlier.model.reference() != choice.model.reference()) {
                    scope.push(choice);
                }
            }
        }
        scope
    }

    fn single(&self, pattern: &str) -> Vec<Choice> {
        let choice = self.best_match(None, pattern).ok();
        Vec::from_iter(choice.filter(|choice| !choice.is_unlisted && self.check_key(&choice.model).is_ok()))
    }

    fn globbed(&self, pattern: &str) -> Vec<Choice> {
        let (text, thinking) = split_level(pattern);
        let Ok(glob) = GlobBuilder::new(text).case_insensitive(true).build() else { return Vec::new() };
        let glob = glob.compile_matcher();
        let listings = self.ready().flat_map(|provider| self.listings(provider)).filter(|listing| {
            let (provider, id) = (listing.provider, listing.id);
            let is_named = !provider.is_plugins_alone() || text.starts_with(&format!("{}/", provider.id()));
            is_named && (glob.is_match(id) || glob.is_match(format!("{}/{id}", provider.id())))
        });
        listings.filter_map(|listing| Some(Choice::of(listing.model()?, thinking))).collect()
    }
}
