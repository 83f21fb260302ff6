//! A list to choose from.

use crate::keys::actions::{SELECT_DOWN, SELECT_PAGE_DOWN, SELECT_PAGE_UP, SELECT_UP, SELECTING};
use crate::keys::{Key, Keymap};
use crate::{Role, Row, Run, Style, Theme, fuzzy};

/// One entry.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    /// The entry's main text.
    pub label: Row,
    /// The text that follows the label, in a column of its own.
    pub detail: String,
    /// The text that stands at the right edge.
    pub aside: String,
    /// What a filter looks at.
    pub keywords: String,
}

impl Choice {
    /// Makes an entry that a filter finds by its label.
    pub fn new(label: impl Into<String>, detail: impl Into<String>) -> Self {
        let keywords = label.into();
        Self { label: Row::new(&keywords, Style::new()), detail: detail.into(), aside: String::new(), keywords }
    }
}

/// Entries, a filter on them, and the one that is selected.
#[derive(Default)]
pub struct List {
    choices: Vec<Choice>,
    /// Indexes of the choices that pass the filter.
    shown: Vec<usize>,
    /// The selected entry, as an index into `shown`.
    selected: usize,
    top: usize,
    page: usize,
    query: String,
    keeps_order: bool,
}

impl List {
    /// Makes a list whose filter matches loosely, and puts the best first.
    pub fn new(choices: Vec<Choice>) -> Self {
        Self { shown: (0..choices.len()).collect(), choices, ..Self::default() }
    }

    /// Makes a list whose filter matches whole pieces of text, and leaves the order alone.
    pub fn in_order(choices: Vec<Choice>) -> Self {
        Self { keeps_order: true, ..Self::new(choices) }
    }

    /// Replaces the entries. The filter and the position stay.
    pub fn replace(&mut self, choices: Vec<Choice>) {
        self.choices = choices;
        self.apply_filter();
        self.selected = self.selected.min(self.shown.len().saturating_sub(1));
    }

    /// Shows only what matches.
    pub fn filter(&mut self, query: &str) {
        if self.query != query.trim() {
            let before = self.selected();
            self.query = query.trim().into();
            self.apply_filter();
            self.selected = 0;
            if let Some(index) = before.filter(|_| self.keeps_order) {
                self.select(index);
            }
        }
    }

    fn apply_filter(&mut self) {
        let keywords = self.choices.iter().map(|choice| choice.keywords.as_str());
        let find = if self.keeps_order { fuzzy::having_words } else { fuzzy::rank };
        self.shown = find(&self.query, keywords);
    }

    /// Returns the indexes of the entries that pass the filter.
    pub fn shown(&self) -> &[usize] {
        &self.shown
    }

    /// Returns the index of the selected entry.
    pub fn selected(&self) -> Option<usize> {
        self.shown.get(self.selected).copied()
    }

    /// Selects the entry with this index, or the nearest that is shown.
    pub fn select(&mut self, index: usize) {
        self.selected = (0..self.shown.len()).min_by_key(|place| self.shown[*place].abs_diff(index)).unwrap_or(0);
    }

    /// Returns whether the key was one for moving.
    pub fn press(&mut self, key: &Key, keymap: &Keymap) -> bool {
        let (count, at) = (self.shown.len().max(1), self.selected);
        self.selected = match keymap.action(key, SELECTING) {
            Some(SELECT_UP) => (at + count - 1) % count,
            Some(SELECT_DOWN) => (at + 1) % count,
            Some(SELECT_PAGE_UP) => at.saturating_sub(self.page),
            Some(SELECT_PAGE_DOWN) => (at + self.page).min(count - 1),
            _ => return false,
        };
        true
    }

    /// Returns the position, such as `3/40`, if not all entries fit.
    pub fn place(&self) -> Option<String> {
        (self.shown.len() > self.page).then(|| format!("{}/{}", self.selected + 1, self.shown.len()))
    }

    /// Returns the selected entry's label, if rows of this width would cut it off.
    pub fn cut_label(&self, width: usize) -> Option<String> {
        Some(&self.choices[self.selected()?].label).filter(|label| label.width() + 2 > width).map(Row::text)
    }

    /// Returns at most `height` rows around the selected entry.
    pub fn rows(&mut self, width: usize, height: usize, theme: &Theme) -> Vec<Row> {
        self.page = height.max(1);
        let last_top = self.shown.len().saturating_sub(self.page);
        self.top = self.top.clamp((self.selected + 1).saturating_sub(self.page), self.selected).min(last_top);
        let visible = || {
            self.shown.iter().enumerate().skip(self.top).take(self.page).map(|(at, index)| (at, &self.choices[*index]))
        };
        let (muted, room) = (theme.fg(Role::Muted), width.saturating_sub(2));
        let labels = visible().filter(|(_, choice)| !choice.detail.is_empty()).map(|(_, choice)| choice.label.width());
        let column = labels.max().unwrap_or(0).min(room * 2 / 3);
        let row = |(at, choice): (usize, &Choice)| {
            let (mut row, is_selected) = (choice.label.clone(), at == self.selected);
            if is_selected {
                row.runs.iter_mut().for_each(|run| run.style = theme.fg(Role::Accent).patch(run.style).bold());
            }
            if !choice.detail.is_empty() {
                row = row.fitted(column);
                row.runs.push(Run::new(format!("  {}", choice.detail), muted));
            }
            // The label tells the entries apart, so a narrow list gives it at least two thirds of the room.
            let aside_room = room.saturating_sub(choice.label.width().min(room * 2 / 3) + 2).min(room / 2);
            let mut row = row.with_right(Row::new(&choice.aside, muted).cut(aside_room), room);
            row.fill = if is_selected { theme.bg(Role::SelectedBg) } else { Style::new() };
            row.with_prefix(Run::new(if is_selected { "› " } else { "  " }, theme.fg(Role::Accent)))
        };
        visible().map(row).collect()
    }
}
