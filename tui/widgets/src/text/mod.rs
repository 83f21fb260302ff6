//! Styled text in rows, and how foreign text is made fit for them.

mod clean;
mod wrap;

use std::rc::Rc;

pub(crate) use clean::MODIFIER_CODES;
pub use clean::{plain, styled};
use pinion_text::inert;
use ratatui::buffer::CellWidth;
use ratatui::style::Style;
use unicode_segmentation::UnicodeSegmentation;
pub(crate) use wrap::breaks;
pub use wrap::{hang, paragraphs, wrap};

use crate::inline_image::InlineImage;

/// Text in one style.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    pub(crate) text: String,
    pub(crate) style: Style,
    pub(crate) link: Option<Rc<str>>,
}

impl Run {
    /// A control character becomes a visible one, and a line end or a tab becomes blanks.
    pub fn new(text: impl Into<String>, style: Style) -> Self {
        let mut text = text.into();
        if text.contains(char::is_control) {
            text = inert(&text).replace('\n', " ").replace('\t', "    ");
        }
        Self { text, style, link: None }
    }

    /// Makes a run with no style.
    pub fn raw(text: impl Into<String>) -> Self {
        Self::new(text, Style::new())
    }

    /// Returns the text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Returns the style.
    pub fn style(&self) -> Style {
        self.style
    }
}

/// One line of the screen.
#[derive(Clone, Debug, Default)]
pub struct Row {
    /// The runs, from left to right.
    pub runs: Vec<Run>,
    /// The style that lies under the runs, from edge to edge.
    pub fill: Style,
    /// How many cells at the row's start are decoration, which a copy leaves out.
    pub(crate) margin: usize,
    /// What joins this row to the one before, if they are one wrapped line.
    pub(crate) joiner: Option<&'static str>,
    /// This row of an image follows the runs.
    pub(crate) image: Option<(Rc<InlineImage>, u16)>,
}

impl<T: IntoIterator<Item = Run>> From<T> for Row {
    fn from(runs: T) -> Self {
        Self { runs: runs.into_iter().collect(), ..Self::default() }
    }
}

impl Row {
    /// Makes a row of one run.
    pub fn new(text: impl Into<String>, style: Style) -> Self {
        [Run::new(text, style)].into()
    }

    /// Makes the rows that show an image.
    pub fn of_image(image: InlineImage) -> Vec<Self> {
        let image = Rc::new(image);
        (0..image.rows).map(|row| Self { image: Some((image.clone(), row)), ..Self::default() }).collect()
    }

    /// Returns the width in cells.
    pub fn width(&self) -> usize {
        self.runs.iter().map(|run| width(&run.text)).sum()
    }

    /// Returns the text without its styles.
    pub fn text(&self) -> String {
        self.runs.iter().map(Run::text).collect()
    }

    /// Puts decoration before the row.
    pub fn with_prefix(mut self, margin: Run) -> Self {
        self.margin += width(&margin.text);
        self.runs.insert(0, margin);
        self
    }

    /// Cuts the row to `most` cells, with an ellipsis if it was longer.
    pub fn cut(mut self, most: usize) -> Self {
        if self.width() <= most {
            return self;
        }
        let mut room = most.saturating_sub(1);
        for (index, run) in self.runs.iter_mut().enumerate() {
            let kept = start_of(&run.text, room).len();
            if kept < run.text.len() {
                run.text.truncate(kept);
                run.text.extend((most > 0).then_some('…'));
                self.runs.truncate(index + 1);
                break;
            }
            room -= width(&run.text);
        }
        self
    }

    /// Cuts or pads the row to just `cells`.
    pub fn fitted(self, cells: usize) -> Self {
        let mut row = self.cut(cells);
        row.runs.push(Run::raw(" ".repeat(cells - row.width().min(cells))));
        row
    }

    /// Puts `right` at the right edge of `cells`. This row gives way to it.
    pub fn with_right(self, right: Self, cells: usize) -> Self {
        let right = right.cut(cells);
        if right.width() == 0 {
            return self.cut(cells);
        }
        let room = cells - right.width().min(cells);
        let mut row = self.cut(room.saturating_sub(2)).fitted(room);
        row.runs.extend(right.runs);
        row
    }
}

/// Returns the width in cells, as a canvas counts them.
pub fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.graphemes(true).map(cells).sum() }
}

pub(crate) fn cells(grapheme: &str) -> usize {
    if grapheme.contains(char::is_control) { 1 } else { grapheme.cell_width().into() }
}

/// Returns as much of `text` as fits in `most` cells.
pub(crate) fn start_of(text: &str, most: usize) -> &str {
    let mut used = 0;
    let end = text.grapheme_indices(true).find(|(_, grapheme)| {
        used += cells(grapheme);
        used > most
    });
    end.map_or(text, |(end, _)| &text[..end])
}
