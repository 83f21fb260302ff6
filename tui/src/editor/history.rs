//! What was sent before.

const MAX_ENTRIES: usize = 1000;

#[derive(Default)]
pub(super) struct History {
    entries: Vec<String>,
    /// The entry that is shown, and the text that was there before any was.
    browsing: Option<(usize, String)>,
}

impl History {
    pub fn add(&mut self, entry: String) {
        self.browsing = None;
        if !entry.trim().is_empty() && self.entries.last() != Some(&entry) {
            self.entries.push(entry);
            self.entries.drain(..self.entries.len().saturating_sub(MAX_ENTRIES));
        }
    }

    pub fn newest_first(&self) -> impl Iterator<Item = &String> {
        self.entries.iter().rev()
    }

    pub fn is_showing(&self, text: &str) -> bool {
        self.browsing.as_ref().is_some_and(|(index, _)| self.entries[*index] == text)
    }

    pub fn stop_browsing(&mut self) {
        self.browsing = None;
    }

    pub fn earlier(&mut self, current: &str) -> Option<String> {
        let index = self.browsing.as_ref().map_or(self.entries.len(), |(index, _)| *index).checked_sub(1)?;
        self.browsing.get_or_insert_with(|| (index, current.into())).0 = index;
        Some(self.entries[index].clone())
    }

    pub fn later(&mut self) -> Option<String> {
        let (index, draft) = self.browsing.take()?;
        let Some(entry) = self.entries.get(index + 1) else { return Some(draft) };
        self.browsing = Some((index + 1, draft));
        Some(entry.clone())
    }
}
