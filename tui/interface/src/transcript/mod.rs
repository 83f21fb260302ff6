//! The conversation as it is shown. An item is laid out when it comes into view, and again only if it changes.

mod call;
mod events;
mod item;
mod layout;
mod output;

use std::sync::Arc;

use pinion::types::Message;
use pinion_rpc::Tone;
use pinion_widgets::{Document, Markdown, Row, Run};

pub use call::Call;
pub use item::Item;
pub use layout::Format;

enum Cached {
    Rows(Vec<Row>),
    /// A reply's text, which is laid out as it grows.
    Growing(Markdown),
}

struct Entry {
    item: Item,
    layout: Option<Cached>,
}

#[derive(Default)]
pub struct Transcript {
    entries: Vec<Entry>,
    format: Option<Format>,
    /// For each block of the reply that is streaming, its index there and its entry.
    streaming: Vec<(usize, usize)>,
    /// How many of the user's own commands are running.
    pub users_commands: usize,
    /// In inline mode, the entry and the row that the scrollback ends before.
    printed: (usize, usize),
    /// How many bytes of a growing reply those rows show.
    printed_bytes: usize,
}

impl Transcript {
    pub fn push(&mut self, item: Item) {
        const MAX_COMPARED_NOTES: usize = 20;
        // A guard's failure comes as a warning, and again in the error of what it has blocked.
        if let Item::Note { tone: Tone::Error, text: error, .. } = &item
            && self.printed.0 < self.entries.len()
        {
            self.entries.pop_if(
                |last| matches!(&last.item, Item::Note { tone: Tone::Warning, text, .. } if error.contains(text)),
            );
        }
        // A warning comes again with each try at opening a session.
        let latest = self.entries.iter().rev().take(MAX_COMPARED_NOTES);
        let mut notes = latest.take_while(|entry| matches!(entry.item, Item::Note { .. }));
        if !(matches!(item, Item::Note { tone: Tone::Warning, .. }) && notes.any(|entry| entry.item == item)) {
            self.entries.push(Entry { item, layout: None });
        }
    }

    pub fn note(&mut self, tone: Tone, text: impl Into<String>) {
        self.push(Item::Note { tone, plugin: None, text: text.into() });
    }

    /// Begins anew, and returns the notes from entry `since` on.
    pub fn clear(&mut self, since: usize) -> Vec<Item> {
        let entries = std::mem::replace(self, Self { format: self.format.clone(), ..Self::default() }).entries;
        let items = entries.into_iter().skip(since).map(|entry| entry.item);
        items.filter(|item| matches!(item, Item::Note { .. })).collect()
    }

    pub fn has_prompt(&self) -> bool {
        (0..self.entries.len()).any(|item| self.is_jump_target(item))
    }

    pub fn runs_users_command(&self) -> bool {
        self.users_commands > 0
    }

    /// Puts messages before the first summary. Returns where they went, and how many items they make.
    pub fn insert_earlier(&mut self, messages: &[Arc<Message>]) -> (usize, usize) {
        let mut earlier = Self::default();
        messages.iter().for_each(|message| earlier.add_message(message));
        earlier.close_all();
        let is_summary = |entry: &Entry| matches!(entry.item, Item::Aside { .. });
        let (place, count) = (self.entries.iter().position(is_summary).unwrap_or(0), earlier.entries.len());
        self.entries.splice(place..place, earlier.entries);
        self.streaming.iter_mut().for_each(|(_, index)| *index += count);
        self.printed.0 += if self.printed.0 > place { count } else { 0 };
        (place, count)
    }

    /// Returns whether rows that were shown before have changed in more than their colours.
    pub fn set_format(&mut self, format: Format) -> bool {
        if self.format.as_ref() == Some(&format) {
            return false;
        }
        self.entries.iter_mut().for_each(|entry| entry.layout = None);
        let Some(before) = self.format.replace(format.clone()) else { return false };
        let before = Format { theme: format.theme.clone(), workspace: format.workspace.clone(), ..before };
        // The scrollback cannot be changed. At another width it stays as it is, but what is unfolded is printed again.
        if (Format { width: format.width, ..before.clone() }) != format {
            self.forget_printed();
        } else if let (item, 1..) = self.printed
            && let Item::Text { text, .. } = &self.entries[item].item
        {
            let mut printed = Markdown::default();
            printed.update(&text[..text.floor_char_boundary(self.printed_bytes)], format.inner(), &format.theme);
            self.printed.1 = printed.rows().len() + 1;
        }
        before != format
    }

    pub fn forget_printed(&mut self) {
        self.printed = (0, 0);
    }

    /// Returns the rows that can no longer change and were not returned before, and the last `most` of those after
    /// them.
    pub fn unprinted(&mut self, most: usize) -> (Vec<Row>, Vec<Row>) {
        let mut settled = Vec::new();
        while let (item, start) = self.printed
            && item < self.entries.len()
        {
            let (height, entry) = (self.height(item), &self.entries[item]);
            let (is_open, end) = match &entry.layout {
                _ if !entry.item.is_open() => (false, height),
                Some(Cached::Growing(markdown)) if markdown.settled_rows() > 0 => {
                    self.printed_bytes = markdown.settled_bytes();
                    (true, markdown.settled_rows() + 1)
                }
                _ => (true, 0),
            };
            settled.extend((start..end).map(|row| self.row(item, row)));
            self.printed = if is_open { (item, end.max(start)) } else { (item + 1, 0) };
            if is_open {
                break;
            }
        }
        (settled, self.last_rows(self.printed, most))
    }

    pub fn tail(&mut self, most: usize) -> Vec<Row> {
        self.last_rows((0, 0), most)
    }

    fn last_rows(&mut self, (first_item, first_row): (usize, usize), most: usize) -> Vec<Row> {
        let mut rows = Vec::new();
        for item in (first_item..self.entries.len()).rev() {
            if rows.len() == most {
                break;
            }
            let wanted =
                (if item == first_item { first_row } else { 0 }..self.height(item)).rev().take(most - rows.len());
            rows.extend(wanted.map(|row| self.row(item, row)));
        }
        rows.reverse();
        rows
    }

    fn rows_of(&mut self, item: usize) -> &[Row] {
        let (Some(format), Entry { item, layout }) = (&self.format, &mut self.entries[item]) else { return &[] };
        let new = || match item {
            Item::Text { .. } => Cached::Growing(Markdown::default()),
            _ => Cached::Rows(item.rows(format)),
        };
        match (layout.get_or_insert_with(new), item) {
            (Cached::Growing(markdown), Item::Text { text, .. }) => {
                markdown.update(text, format.inner(), &format.theme);
                markdown.rows()
            }
            (Cached::Growing(_), _) => &[],
            (Cached::Rows(rows), _) => rows,
        }
    }

    fn change(&mut self, index: usize) -> &mut Item {
        self.entries[index].layout = None;
        &mut self.entries[index].item
    }
}

/// An item that has rows gets a blank one before them.
impl Document for Transcript {
    fn items(&self) -> usize {
        self.entries.len()
    }

    fn height(&mut self, item: usize) -> usize {
        Some(self.rows_of(item).len()).filter(|rows| *rows > 0).map_or(0, |rows| rows + 1)
    }

    fn row(&mut self, item: usize, row: usize) -> Row {
        let row = row.checked_sub(1).and_then(|row| self.rows_of(item).get(row).cloned()).unwrap_or_default();
        if let Item::Text { .. } = self.entries[item].item { row.with_prefix(Run::raw("  ")) } else { row }
    }

    fn is_jump_target(&self, item: usize) -> bool {
        matches!(self.entries[item].item, Item::Prompt(_))
    }
}
