//! A window on a long document. It looks only at the items that it shows.

mod search;
mod selection;

use ratatui::layout::Rect;
use ratatui::widgets::{Scrollbar, ScrollbarOrientation, ScrollbarState, StatefulWidget};
use search::Search;
use selection::Selection;

use crate::keys::Action;
use crate::keys::actions::*;
use crate::{Canvas, Role, Row, Theme};

/// Items, each laid out when it is asked for.
pub trait Document {
    /// Returns how many items there are.
    fn items(&self) -> usize;
    /// Returns how many rows an item has.
    fn height(&mut self, item: usize) -> usize;
    /// Returns one row of an item.
    fn row(&mut self, item: usize, row: usize) -> Row;
    /// Returns whether the user can jump to an item.
    fn is_jump_target(&self, item: usize) -> bool;
}

/// An item, and a row of it.
type Position = (usize, usize);

/// Which part is shown, selected and found.
#[derive(Default)]
pub struct Viewport {
    /// The first row in view, or `None` to follow the end.
    top: Option<Position>,
    /// The area of the last drawing.
    area: Rect,
    shown: Vec<Position>,
    selection: Option<Selection>,
    search: Search,
}

/// Returns the rows from `from` on.
fn forward(document: &mut dyn Document, from: Position) -> impl Iterator<Item = Position> {
    let items = from.0..document.items();
    let rows_of =
        move |item| (if item == from.0 { from.1 } else { 0 }..document.height(item)).map(move |row| (item, row));
    items.flat_map(rows_of)
}

/// Returns the position that is `count` rows before `from`, or the first.
fn back(document: &mut dyn Document, (mut item, mut row): Position, mut count: usize) -> Position {
    while count > row && item > 0 {
        count -= row;
        item -= 1;
        row = document.height(item);
    }
    (item, row.saturating_sub(count))
}

impl Viewport {
    /// Returns whether the user has left the end.
    pub fn is_scrolled(&self) -> bool {
        self.top.is_some()
    }

    /// Goes to the end, and stays there as it grows.
    pub fn follow(&mut self) {
        self.top = None;
    }

    /// Returns whether the last drawing began with the first item.
    pub fn shows_start(&self) -> bool {
        self.shown.first().is_some_and(|(item, _)| *item <= 1)
    }

    /// Keeps the same rows in view after `count` items were inserted at `place`.
    pub fn note_insertion(&mut self, place: usize, count: usize) {
        let moved = |(item, row): Position| if item < place { (place + count, 0) } else { (item + count, row) };
        self.top = self.top.map(moved);
        self.shown.iter_mut().for_each(|position| *position = moved(*position));
        self.selection = None;
    }

    fn last_top(&self, document: &mut dyn Document) -> Position {
        let end = (document.items(), 0);
        back(document, end, self.area.height.into())
    }

    fn go_to(&mut self, document: &mut dyn Document, top: Position) {
        self.top = Some(top).filter(|top| *top < self.last_top(document));
    }

    /// Scrolls down, or up if `rows` is negative.
    pub fn scroll(&mut self, document: &mut dyn Document, rows: isize) {
        let top = self.top.unwrap_or_else(|| self.last_top(document));
        let end = (document.items(), 0);
        let top = if rows < 0 {
            back(document, top, rows.unsigned_abs())
        } else {
            forward(document, top).nth(rows as usize).unwrap_or(end)
        };
        self.go_to(document, top);
    }

    /// Does one of [`SCROLLING`].
    pub fn act(&mut self, document: &mut dyn Document, action: &Action) {
        let (page, top) = ((self.area.height as isize - 2).max(1), self.top.unwrap_or_else(|| self.last_top(document)));
        let mut targets = (0..document.items()).filter(|item| document.is_jump_target(*item)).map(|item| (item, 0));
        let target = match action {
            PREVIOUS_MARK => targets.rfind(|start| *start < top).unwrap_or_default(),
            NEXT_MARK => targets.find(|start| *start > top).unwrap_or((document.items(), 0)),
            TOP => (0, 0),
            BOTTOM => return self.follow(),
            PAGE_UP => return self.scroll(document, -page),
            PAGE_DOWN => return self.scroll(document, page),
            HALF_PAGE_UP => return self.scroll(document, -(page + 1) / 2),
            HALF_PAGE_DOWN => return self.scroll(document, (page + 1) / 2),
            _ => return self.scroll(document, if action == LINE_UP { -1 } else { 1 }),
        };
        self.go_to(document, target);
    }

    /// Draws what is in view.
    pub fn draw(&mut self, document: &mut dyn Document, canvas: &mut Canvas, area: Rect, theme: &Theme) {
        self.area = area;
        if let Some((item, row)) = self.top {
            let row = if item < document.items() { row.min(document.height(item).saturating_sub(1)) } else { 0 };
            self.go_to(document, (item, row));
        }
        let top = self.top.unwrap_or_else(|| self.last_top(document));
        self.shown = forward(document, top).take(area.height.into()).collect();
        let rows: Vec<_> = self.shown.iter().map(|(item, row)| document.row(*item, *row)).collect();
        canvas.rows(area, &rows);
        for ((line, place), row) in area.rows().zip(&self.shown).zip(&rows) {
            let selected = self.selection.iter().filter_map(|selection| selection.columns(*place, row));
            let selected = selected.map(|columns| (columns, ratatui::style::Style::new().reversed()));
            for (columns, style) in self.search.highlights(*place, row, theme).into_iter().chain(selected) {
                let cells = Rect::new(line.x + columns.start as u16, line.y, columns.len() as u16, 1);
                canvas.buffer.set_style(cells.intersection(line), style);
            }
        }
        if self.top.is_some() && !area.is_empty() {
            self.draw_scrollbar(document, canvas, top, theme);
        }
    }

    /// Draws the scrollbar. It counts items, since counting rows would mean laying out all of them.
    fn draw_scrollbar(&self, document: &mut dyn Document, canvas: &mut Canvas, top: Position, theme: &Theme) {
        const STEPS: usize = 1000;
        let last = self.last_top(document);
        let mut depth = |(item, row): Position| item * STEPS + row * STEPS / document.height(item).max(1);
        let length = depth(last) + 1;
        let mut state = ScrollbarState::new(length).position(depth(top)).viewport_content_length(length / 8 + 1);
        Scrollbar::new(ScrollbarOrientation::VerticalRight)
            .begin_symbol(None)
            .end_symbol(None)
            .track_symbol(Some("│"))
            .thumb_symbol("┃")
            .track_style(theme.fg(Role::ScrollbarTrack))
            .thumb_style(theme.fg(Role::ScrollbarThumb))
            .render(self.area, &mut canvas.buffer, &mut state);
    }
}
