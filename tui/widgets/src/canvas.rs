//! One frame, before it is written.

use std::ops::Range;
use std::rc::Rc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Widget};

use crate::{InlineImage, Row};

/// Cells, with the links and images that lie on them.
pub struct Canvas {
    pub(crate) buffer: Buffer,
    /// The links of each row, with their columns.
    pub(crate) links: Vec<Vec<(Range<u16>, Rc<str>)>>,
    /// Each row's image, with which of the image's rows this is, and its column.
    pub(crate) images: Vec<Option<(Rc<InlineImage>, u16, u16)>>,
    /// The column and row where the user types.
    pub cursor: Option<(u16, u16)>,
}

/// A border with a title on its top and a hint on its bottom.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    /// The text on the top edge.
    pub title: Row,
    /// The text on the bottom edge, which says which keys work.
    pub hint: Row,
    /// The style of the border.
    pub style: Style,
    /// Whether the border is a double line.
    pub is_double: bool,
}

impl Canvas {
    /// Makes a blank canvas.
    pub fn new(width: u16, height: u16) -> Self {
        let (buffer, rows) = (Buffer::empty(Rect::new(0, 0, width, height)), height.into());
        Self { buffer, links: vec![Vec::new(); rows], images: vec![None; rows], cursor: None }
    }

    /// Returns the whole area.
    pub fn area(&self) -> Rect {
        self.buffer.area
    }

    /// Draws rows from the top of `area`. Nothing reaches outside it.
    pub fn rows<'a>(&mut self, area: Rect, rows: impl IntoIterator<Item = &'a Row>) {
        let area = area.intersection(self.area());
        for (line, row) in area.rows().zip(rows) {
            self.buffer.set_style(line, row.fill);
            let mut x = line.x;
            for run in &row.runs {
                let (end, _) = self.buffer.set_stringn(x, line.y, &run.text, (line.right() - x).into(), run.style);
                self.links[usize::from(line.y)].extend(run.link.clone().map(|link| (x..end, link)));
                x = end;
            }
            self.images[usize::from(line.y)] = row.image.clone().map(|(image, row)| (image, row, x));
        }
    }

    /// Draws a border along the edge of `area`, and returns the room inside it, a cell away from each side.
    pub fn frame(&mut self, area: Rect, frame: &Frame) -> Rect {
        let label = |row: &Row| {
            let runs = row.clone().cut(area.width.saturating_sub(6).into()).runs;
            let rule = Span::raw(if frame.is_double { "═" } else { "─" });
            let text = runs.into_iter().map(|run| Span::styled(run.text, Style::reset().patch(run.style)));
            let spans = [rule, " ".into()].into_iter().chain(text).chain([" ".into()]);
            Line::from_iter(spans.filter(|_| row.width() > 0))
        };
        Block::bordered()
            .border_type(if frame.is_double { BorderType::Double } else { BorderType::Rounded })
            .border_style(frame.style)
            .title_top(label(&frame.title))
            .title_bottom(label(&frame.hint))
            .render(area, &mut self.buffer);
        area.inner(ratatui::layout::Margin::new(2, 1))
    }
}
