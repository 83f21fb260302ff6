//! All that an item's rows depend on besides the item.

use pinion::types::Content;
use pinion_tui::text::{hang, styled, wrap};
use pinion_tui::{Picture, Role, Row, Run, Style, Theme};
use serde_json::Value;

use crate::modes::terminal::actions::{TOGGLE_THINKING, UNFOLD};
use crate::modes::terminal::app::State;
use crate::modes::terminal::footer::counted;
use crate::modes::terminal::look::Look;
use crate::modes::terminal::settings::IMAGE_CELLS;

#[derive(Clone, PartialEq)]
pub struct Format {
    pub(super) width: usize,
    pub(super) theme: Theme,
    pub(super) is_unfolded: bool,
    pub(super) shows_thinking: bool,
    /// `None` if the terminal shows none.
    pub(super) picture_cells: Option<usize>,
    pub(super) unfold_key: String,
    pub(super) thinking_key: String,
    pub(super) thinking_label: Option<String>,
}

impl Format {
    pub fn new(width: usize, state: &State, look: &Look) -> Self {
        Self {
            width,
            theme: look.theme.clone(),
            is_unfolded: state.is_unfolded,
            shows_thinking: state.shows_thinking,
            picture_cells: look.abilities.pictures.and_then(|_| look.number(IMAGE_CELLS)),
            unfold_key: look.keymap.label(UNFOLD).into(),
            thinking_key: look.keymap.label(TOGGLE_THINKING).into(),
            thinking_label: state.exhibits.thinking_label.clone(),
        }
    }

    /// The room after a mark of two cells, with one left for the scrollbar.
    pub(super) fn inner(&self) -> usize {
        self.width.saturating_sub(3).max(4)
    }

    /// How many lines are shown of something that is folded to `most`.
    pub(super) fn limit(&self, most: usize) -> usize {
        if self.is_unfolded { usize::MAX } else { most }
    }

    /// Stands for lines that are folded away.
    pub(super) fn more(&self, count: usize, noun: &str) -> Option<Row> {
        (count > 0)
            .then(|| Row::new(format!("… {} · {}", counted(count, noun), self.unfold_key), self.theme.fg(Role::Dim)))
    }

    /// The first `most` rows, unless all is unfolded.
    pub(super) fn folded(&self, mut rows: Vec<Row>, most: usize) -> Vec<Row> {
        if rows.len() > self.limit(most).saturating_add(1) {
            let hidden = rows.drain(most..).count();
            rows.extend(self.more(hidden, "more line"));
        }
        rows
    }

    /// One part of a view that a plugin has laid out.
    pub(super) fn laid_out(&self, part: &Value, width: usize) -> Option<Vec<Row>> {
        let lines = part.as_array()?.iter().filter_map(Value::as_str);
        Some(lines.map(|line| Row::from(styled(line)).cut(width)).collect())
    }

    /// The part of such a view that shows now.
    pub(super) fn body(&self, view: &Value, width: usize) -> Option<Vec<Row>> {
        self.laid_out(&view[if self.is_unfolded { "unfolded" } else { "folded" }], width)
    }

    pub(super) fn pictures(&self, content: &[Content], width: usize) -> Vec<Row> {
        let images =
            content.iter().filter_map(|piece| if let Content::Image(image) = piece { Some(image) } else { None });
        let rows =
            images.flat_map(|image| match Picture::rows(&image.data, self.picture_cells.unwrap_or(width).min(width)) {
                Some((_, rows)) if self.picture_cells.is_some() => rows,
                measured => {
                    let size = measured.map(|((across, down), _)| format!(", {across}×{down}")).unwrap_or_default();
                    vec![Row::new(format!("[{}{size}]", image.mime_type), self.theme.fg(Role::Muted))]
                }
            });
        rows.collect()
    }
}

/// One paragraph, all of whose rows begin where its first word does.
pub fn indented(line: &str, style: Style, width: usize) -> Vec<Row> {
    let (indent, text) = line.split_at((line.len() - line.trim_start_matches(' ').len()).min(width / 2));
    hang(Run::raw(indent), wrap(vec![Run::new(text, style)], width - indent.len()))
}
