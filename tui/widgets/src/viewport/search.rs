//! Finds text in the rows as they are laid out, in any case.

use std::ops::Range;

use ratatui::style::Style;

use super::{Document, Position, Viewport, back, forward};
use crate::text::width;
use crate::{Role, Row, Theme};

#[derive(Default)]
pub(super) struct Search {
    query: String,
    /// The rows that have the query.
    found: Vec<Position>,
    current: usize,
}

impl Search {
    pub fn highlights(&self, place: Position, row: &Row, theme: &Theme) -> Vec<(Range<usize>, Style)> {
        if self.query.is_empty() {
            return Vec::new();
        }
        let (text, style) =
            (row.text().to_lowercase(), theme.fg(Role::SearchMatchText).patch(theme.highlight(Role::SearchMatchBg)));
        let style = if self.found.get(self.current) == Some(&place) { style.bold().underlined() } else { style };
        let starts = text.match_indices(&self.query).map(|(at, _)| width(&text[..at]));
        starts.map(|start| (start..start + width(&self.query), style)).collect()
    }
}

impl Viewport {
    /// Goes to the last match that is not below the view. An empty query ends the search.
    pub fn search(&mut self, document: &mut dyn Document, query: &str) {
        self.search = Search { query: query.to_lowercase(), ..Search::default() };
        self.find_all(document);
        let bottom = self.shown.last().copied().unwrap_or_default();
        self.search.current = self.search.found.partition_point(|place| *place <= bottom).saturating_sub(1);
        self.reveal(document);
    }

    /// Goes to the next match up or down, and round at the ends.
    pub fn search_next(&mut self, document: &mut dyn Document, upwards: bool) {
        self.find_all(document);
        let count = self.search.found.len().max(1);
        self.search.current = (self.search.current + if upwards { count - 1 } else { 1 }) % count;
        self.reveal(document);
    }

    /// Returns the number of the current match, and how many rows have one.
    pub fn matches(&self) -> (usize, usize) {
        (self.search.current + 1, self.search.found.len())
    }

    fn find_all(&mut self, document: &mut dyn Document) {
        let Search { query, found, .. } = &mut self.search;
        if !query.is_empty() {
            *found = forward(document, (0, 0)).collect();
            found.retain(|(item, row)| document.row(*item, *row).text().to_lowercase().contains(query.as_str()));
        }
    }

    fn reveal(&mut self, document: &mut dyn Document) {
        if let Some(&place) = self.search.found.get(self.search.current).filter(|place| !self.shown.contains(place)) {
            let top = back(document, place, (self.area.height / 2).into());
            self.go_to(document, top);
        }
    }
}
