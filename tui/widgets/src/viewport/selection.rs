//! Text that is selected with the mouse.

use std::ops::Range;

use super::{Document, Position, Viewport, forward};
use crate::text::start_of;
use crate::{MouseEvent, MouseEventKind, Row};

/// A selection, each of whose ends is a row and a column.
pub(super) struct Selection {
    anchor: (Position, usize),
    head: (Position, usize),
}

impl Selection {
    pub fn columns(&self, place: Position, row: &Row) -> Option<Range<usize>> {
        let (first, last) = (self.anchor.min(self.head), self.anchor.max(self.head));
        let start = if place == first.0 { first.1.max(row.margin) } else { row.margin };
        let end = if place == last.0 { row.width().min(last.1 + 1) } else { row.width() };
        (first != last && (first.0..=last.0).contains(&place)).then(|| start..end.max(start))
    }
}

impl Viewport {
    /// Scrolls `wheel_rows` at a time, or selects.
    pub fn mouse(&mut self, document: &mut dyn Document, mouse: MouseEvent, wheel_rows: isize) {
        let MouseEvent { kind, column, row, .. } = mouse;
        let shown = self.shown.get(usize::from(row.saturating_sub(self.area.y)));
        let point = shown.or(self.shown.last()).map(|place| (*place, column.saturating_sub(self.area.x).into()));
        match kind {
            MouseEventKind::ScrollUp => self.scroll(document, -wheel_rows),
            MouseEventKind::ScrollDown => self.scroll(document, wheel_rows),
            MouseEventKind::Down(_) => self.selection = shown.and(point).map(|at| Selection { anchor: at, head: at }),
            MouseEventKind::Drag(_) => {
                let Some((selection, point)) = self.selection.as_mut().zip(point) else { return };
                selection.head = point;
                self.scroll(document, isize::from(row >= self.area.bottom()) - isize::from(row <= self.area.y));
            }
            _ => {}
        }
    }

    /// Returns the selected text, with no margins, and with wrapped lines in one piece.
    pub fn selected(&self, document: &mut dyn Document) -> Option<String> {
        let selection = self.selection.as_ref()?;
        let (first, last) = (selection.anchor.min(selection.head).0, selection.anchor.max(selection.head).0);
        let mut text = String::new();
        for place in forward(document, first).take_while(|place| *place <= last).collect::<Vec<_>>() {
            let row = document.row(place.0, place.1);
            let (whole, columns) = (row.text(), selection.columns(place, &row)?);
            text += if place == first { "" } else { row.joiner.unwrap_or("\n") };
            text += &start_of(&whole, columns.end)[start_of(&whole, columns.start).len()..];
        }
        Some(text).filter(|text| !text.trim().is_empty())
    }

    /// Selects nothing.
    pub fn deselect(&mut self) {
        self.selection = None;
    }
}
