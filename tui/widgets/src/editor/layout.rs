//! Where the text and the cursor are on the screen.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::{Editor, Kind, LastAction};
use crate::text::{breaks, cells};
use crate::{Role, Row, Run, Theme};

const TAB_CELLS: usize = 4;

impl Editor {
    /// Returns at most `height` rows around the cursor, and the cursor's column and row among them.
    pub fn rows(&mut self, width: usize, height: usize, theme: &Theme) -> (Vec<Row>, (usize, usize)) {
        self.size = (width, height.max(1));
        let (ranges, height) = (self.ranges(), self.size.1);
        let (column, row) = self.place(&ranges);
        self.top = self.top.clamp((row + 1).saturating_sub(height), row).min(ranges.len().saturating_sub(height));
        let tokens: Vec<_> = self.pastes.find(&self.text).map(|(token, _)| token).collect();
        let draw = |range: &Range<usize>| {
            let text = theme.fg(Role::Text);
            if self.kind == Kind::Secret {
                return Row::new("•".repeat(self.width_of(range.clone())), text);
            }
            let edges =
                tokens.iter().flat_map(|token| [token.start, token.end]).map(|at| at.clamp(range.start, range.end));
            let edges: Vec<_> = [range.start].into_iter().chain(edges).chain([range.end]).collect();
            let styles = [text, theme.fg(Role::Accent)].into_iter().cycle();
            edges.windows(2).zip(styles).map(|(edge, style)| Run::new(&self.text[edge[0]..edge[1]], style)).into()
        };
        (ranges.iter().skip(self.top).take(height).map(draw).collect(), (column, row - self.top))
    }

    /// Returns how many rows lie above and below those last shown.
    pub fn hidden_rows(&self) -> (usize, usize) {
        (self.top, self.ranges().len().saturating_sub(self.top + self.size.1))
    }

    /// Moves up or down. Returns false if the cursor is already in the last row that way.
    pub(super) fn move_rows(&mut self, rows: isize, last: &LastAction) -> bool {
        let ranges = self.ranges();
        let (column, row) = self.place(&ranges);
        let goal = if let LastAction::MovedRows(goal) = last { *goal } else { column };
        let target = row.saturating_add_signed(rows).min(ranges.len() - 1);
        if target != row {
            let (range, mut used) = (&ranges[target], 0);
            let is_wrapped = ranges.get(target + 1).is_some_and(|next| next.start == range.end);
            let stop = self.text[range.clone()].grapheme_indices(true).find(|(at, grapheme)| {
                used += self.cells(grapheme);
                used > goal || is_wrapped && at + grapheme.len() == range.len()
            });
            self.cursor = self.outside_tokens(stop.map_or(range.end, |(at, _)| range.start + at));
            self.last = LastAction::MovedRows(goal);
        }
        target != row
    }

    /// Returns the bytes of each row. A cell at the edge is kept for the cursor.
    pub(super) fn ranges(&self) -> Vec<Range<usize>> {
        let (mut ranges, mut start) = (Vec::new(), 0);
        let most = if self.size.0 == 0 { usize::MAX / 2 } else { (self.size.0 - 1).max(2) };
        for line in self.text.split('\n') {
            let rows = breaks(line, most, |grapheme| self.cells(grapheme));
            ranges.extend(rows.into_iter().map(|row| start + row.start..start + row.end));
            start += line.len() + 1;
        }
        ranges
    }

    fn place(&self, ranges: &[Range<usize>]) -> (usize, usize) {
        let row = ranges.partition_point(|range| range.start <= self.cursor) - 1;
        (self.width_of(ranges[row].start..self.cursor), row)
    }

    fn width_of(&self, range: Range<usize>) -> usize {
        self.text[range].graphemes(true).map(|grapheme| self.cells(grapheme)).sum()
    }

    fn cells(&self, grapheme: &str) -> usize {
        match grapheme {
            _ if self.kind == Kind::Secret => 1,
            "\t" => TAB_CELLS,
            _ => cells(grapheme),
        }
    }
}
