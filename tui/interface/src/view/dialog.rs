//! How a dialog looks.

use pinion_text::counted;
use pinion_widgets::keys::actions::{CANCEL, CONFIRM, SELECT_PAGE_DOWN};
use pinion_widgets::text::hang;
use pinion_widgets::{Frame, Role, Row, Run};
use tokio::time::Instant;

use crate::config::UiConfig;
use crate::format::{badge, indented};
use crate::state::{Owner, Panel};

const MAX_INPUT_ROWS: usize = 10;
const USUAL_LIST_ROWS: usize = 12;

/// A column, and an index into the rows.
type Cursor = Option<(usize, usize)>;

impl Panel {
    /// Lays out what is inside the border. `width` and `height` include the border.
    pub(super) fn rows(&mut self, width: usize, height: usize, config: &UiConfig) -> (Vec<Row>, Cursor) {
        self.shown_since.get_or_insert_with(Instant::now);
        let (inner, room, theme) = (width.saturating_sub(4), height.saturating_sub(2), &config.theme);
        if let Some(drawing) = &self.drawing {
            return (drawing.iter().take(room).cloned().collect(), None);
        }
        let wrapped = |text: &[(Role, String)]| -> Vec<_> {
            text.iter().flat_map(|(role, line)| indented(line, theme.fg(*role), inner)).collect()
        };
        let (mut controls, mut cursor) = (Vec::new(), None);
        if let Some(editor) = &mut self.input {
            let (mut rows, (column, row)) = editor.rows(inner.saturating_sub(2), MAX_INPUT_ROWS.min(room / 2), theme);
            if editor.text().is_empty() {
                rows = vec![Row::new(&self.placeholder, theme.fg(Role::Dim))];
            }
            (controls, cursor) = (hang(Run::new("❯ ", theme.fg(Role::Accent).bold()), rows), Some((column + 2, row)));
        }
        let (body, caption_rows) = (wrapped(&self.body), self.caption.1.min(room / 2));
        if let Some(list) = &mut self.list {
            let for_body = if body.is_empty() { 0 } else { (body.len() + 1).min(room / 2) };
            // An answer has to be readable in full before it is chosen.
            let label = list.cut_label(inner).filter(|_| self.input.is_none());
            let mut label = wrapped(&Vec::from_iter(label.map(|label| (Role::Accent, label))));
            label.truncate(room / 3);
            let spare = room.saturating_sub(controls.len() + caption_rows + for_body + label.len());
            let count = self.choices.min(USUAL_LIST_ROWS.max(room / 2)).min(spare).max(1);
            let mut rows = list.rows(inner, count, theme);
            rows.extend(rows.is_empty().then(|| Row::new("  No matches.", theme.fg(Role::Muted))));
            rows.resize(count, Row::default());
            controls.extend(rows.into_iter().chain(label));
        }
        if caption_rows > 0 {
            let mut rows =
                [vec![Row::new("─".repeat(inner), theme.fg(Role::BorderMuted))], wrapped(&self.caption.0)].concat();
            rows.resize(caption_rows, Row::default());
            controls.append(&mut rows);
        }
        let has_gap = !body.is_empty() && !controls.is_empty();
        let mut rows = self.window_on(body, room.saturating_sub(controls.len() + usize::from(has_gap)), config);
        rows.extend(has_gap.then(Row::default));
        let cursor = cursor.map(|(column, row)| (column, rows.len() + row));
        rows.append(&mut controls);
        (rows, cursor)
    }

    /// Returns the part of the body that is scrolled to, with a row that tells of the rest.
    fn window_on(&mut self, body: Vec<Row>, room: usize, config: &UiConfig) -> Vec<Row> {
        if body.len() <= room {
            self.window = (0, body.len(), 0);
            return body;
        }
        let page = room.saturating_sub(1).max(1);
        let first = self.window.0.min(body.len() - page);
        self.window = (first, page, body.len() - page - first);
        let key = config.keymap.label(SELECT_PAGE_DOWN);
        let rest = match self.window.2 {
            0 => format!("↑ {} above", counted(first, "line")),
            below => format!("↓ {} · {key} scrolls", counted(below, "more line")),
        };
        body.into_iter().skip(first).take(page).chain([Row::new(rest, config.theme.fg(Role::Warning))]).collect()
    }

    pub(super) fn frame(&self, width: usize, config: &UiConfig) -> Frame {
        let theme = &config.theme;
        let (role, asker) = match &self.owner {
            Owner::Host => (Role::Border, None),
            Owner::Consent => (Role::Warning, Some(Run::new("pinion asks:", theme.fg(Role::Warning).bold()))),
            Owner::Plugin(name) => (Role::CustomMessageLabel, Some(badge(name, theme))),
        };
        let asker = asker.into_iter().flat_map(|asker| [asker, Run::raw(" ")]);
        let title = asker.chain([Run::new(&self.title, theme.fg(Role::Text).bold())]).into();
        let hints = self.hints.iter().filter(|(_, words)| !words.is_empty());
        let mut hints: Vec<_> =
            hints.map(|(action, words)| format!("{} {words}", config.keymap.label(action))).collect();
        hints.push(match (&self.drawing, self.keeps_changes) {
            (Some(_), _) => "ctrl+c closes".into(),
            (_, true) => format!("{} closes", config.keymap.label(CANCEL)),
            _ => format!("{} cancels", config.keymap.label(CANCEL)),
        });
        hints.splice(..0, self.list.as_ref().and_then(|list| list.place()));
        while hints.len() > 1 && hints.join(" · ").chars().count() + 6 > width {
            // Enter and Esc can be guessed, so the dialog's own keys stay longest.
            let is_usual =
                |hint: &String| [CANCEL, CONFIRM].iter().any(|key| hint.starts_with(config.keymap.label(key)));
            let has_own = hints.iter().any(|hint| !is_usual(hint) && !hint.starts_with(|c: char| c.is_ascii_digit()));
            hints.remove(hints.iter().rposition(is_usual).filter(|_| has_own).unwrap_or(hints.len() - 2));
        }
        let hint = Row::new(hints.join(" · "), theme.fg(Role::Muted));
        Frame { title, hint, style: theme.fg(role), is_double: self.owner == Owner::Consent }
    }
}
