//! All that an item's rows depend on besides the item.

use pinion::types::Content;
use pinion_text::counted;
use pinion_widgets::text::styled;
use pinion_widgets::{InlineImage, Role, Row, Theme};
use serde_json::Value;

#[derive(Clone, PartialEq)]
pub struct Format {
    pub width: usize,
    pub theme: Theme,
    /// Paths below this folder are shown without it.
    pub workspace: String,
    pub is_unfolded: bool,
    pub shows_thinking: bool,
    /// How wide an image can be, or `None` if the terminal shows none.
    pub image_cells: Option<usize>,
    pub unfold_key: String,
    pub thinking_key: String,
    pub thinking_label: Option<String>,
}

impl Format {
    /// Returns the width after a mark of two cells, with one cell left for the scrollbar.
    pub(super) fn inner(&self) -> usize {
        self.width.saturating_sub(3).max(4)
    }

    /// Returns how many lines are shown of something that is folded to `most`.
    pub(super) fn limit(&self, most: usize) -> usize {
        if self.is_unfolded { usize::MAX } else { most }
    }

    /// Returns the row that stands for lines that are folded away.
    pub(super) fn more(&self, count: usize, noun: &str) -> Option<Row> {
        (count > 0)
            .then(|| Row::new(format!("… {} · {}", counted(count, noun), self.unfold_key), self.theme.fg(Role::Dim)))
    }

    /// Keeps the first `most` rows, unless all is unfolded.
    pub(super) fn folded(&self, mut rows: Vec<Row>, most: usize) -> Vec<Row> {
        if rows.len() > self.limit(most).saturating_add(1) {
            let hidden = rows.drain(most..).count();
            rows.extend(self.more(hidden, "more line"));
        }
        rows
    }

    /// Reads one part of a view that a plugin has laid out.
    pub(super) fn laid_out(&self, part: &Value, width: usize) -> Option<Vec<Row>> {
        let lines = part.as_array()?.iter().filter_map(Value::as_str);
        Some(lines.map(|line| Row::from(styled(line)).cut(width)).collect())
    }

    /// Returns the part of such a view that shows now.
    pub(super) fn body(&self, view: &Value, width: usize) -> Option<Vec<Row>> {
        self.laid_out(&view[if self.is_unfolded { "unfolded" } else { "folded" }], width)
    }

    pub(super) fn images(&self, content: &[Content], width: usize) -> Vec<Row> {
        let images =
            content.iter().filter_map(|piece| if let Content::Image(image) = piece { Some(image) } else { None });
        let rows = images.flat_map(|image| {
            match InlineImage::new(&image.data, self.image_cells.unwrap_or(width).min(width)) {
                Some(measured) if self.image_cells.is_some() => Row::of_image(measured),
                measured => {
                    let size = measured.map(|it| format!(", {}×{}", it.pixels.0, it.pixels.1)).unwrap_or_default();
                    vec![Row::new(format!("[{}{size}]", image.mime_type), self.theme.fg(Role::Muted))]
                }
            }
        });
        rows.collect()
    }
}
