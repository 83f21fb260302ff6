//! The history of what was submitted.

use super::Editor;

const MAX_ENTRIES: usize = 1000;

impl Editor {
    /// Adds an entry to the history.
    pub fn add_to_history(&mut self, text: &str) {
        let entry = self.bounded(text);
        self.remember(entry);
    }

    /// Returns the entries of the history, the newest first.
    pub fn history(&self) -> impl Iterator<Item = String> {
        self.history.iter().rev().map(|entry| self.pastes.expand(entry))
    }

    /// Returns whether the editor shows an entry of the history.
    pub fn is_browsing(&self) -> bool {
        self.browsing.as_ref().is_some_and(|(index, _)| self.history[*index] == self.text)
    }

    pub(super) fn remember(&mut self, entry: String) {
        self.browsing = None;
        if !entry.trim().is_empty() && self.history.last() != Some(&entry) {
            self.history.push(entry);
            self.history.drain(..self.history.len().saturating_sub(MAX_ENTRIES));
        }
    }

    pub(super) fn earlier(&mut self) -> Option<String> {
        let index = self.browsing.as_ref().map_or(self.history.len(), |(index, _)| *index).checked_sub(1)?;
        self.browsing.get_or_insert_with(|| (index, self.text.clone())).0 = index;
        Some(self.history[index].clone())
    }

    pub(super) fn later(&mut self) -> Option<String> {
        let (index, draft) = self.browsing.take()?;
        let Some(entry) = self.history.get(index + 1) else { return Some(draft) };
        self.browsing = Some((index + 1, draft));
        Some(entry.clone())
    }
}
