//! Masks text, and the content and the data of messages.

use std::borrow::Cow;

use pinion_types::{Content, Message};
use serde_json::Value;

use crate::Secrets;
use crate::table::Table;

/// A longer value is masked wherever it stands, so its key does not matter.
const MAX_KEYED_BYTES: usize = 64;

impl Secrets {
    /// Masks the values that were known at the last refresh.
    pub fn mask_known(&self, text: &mut String) {
        mask_text(&self.table(), text);
    }

    /// Refreshes, and masks a text.
    pub fn mask_text(&self, text: &mut String) {
        // A prompt in plain words need not wait for the walk of a large tree.
        if text.split_whitespace().all(is_plain_word) {
            self.refresh_known()
        } else {
            self.prepare_for(text.as_bytes(), false)
        }
        self.mask_known(text);
    }

    /// Refreshes, and masks a message's text and every string of its data.
    pub fn mask_message(&self, content: &mut [Content], data: Option<&mut Value>) {
        texts(content).for_each(|text| self.mask_text(text));
        if let Some(data) = data {
            self.refresh();
            mask_json(&self.table(), "", data);
        }
    }

    /// Masks the known values in all but a reply, whose signatures hold only for its exact text.
    pub fn mask_unless_reply(&self, message: &mut Message) {
        let content = match message {
            Message::User(user) => &mut user.content,
            Message::ToolResult(result) => &mut result.content,
            Message::Custom(custom) => &mut custom.content,
            Message::BashExecution(command) => return self.mask_known(&mut command.output),
            _ => return,
        };
        texts(&mut content.0).for_each(|text| self.mask_known(text));
    }
}

fn is_plain_word(word: &str) -> bool {
    word.len() < 12 && word.trim_end_matches(['.', ',', '?', '!']).chars().all(char::is_alphabetic)
}

fn texts(content: &mut [Content]) -> impl Iterator<Item = &mut String> {
    content.iter_mut().filter_map(|piece| if let Content::Text { text } = piece { Some(text) } else { None })
}

fn mask_text(table: &Table, text: &mut String) {
    if let Cow::Owned(masked) = table.mask(text.as_bytes()) {
        *text = String::from_utf8_lossy(&masked).into();
    }
}

fn mask_json(table: &Table, key: &str, value: &mut Value) {
    match value {
        Value::String(text) if text.len() <= MAX_KEYED_BYTES && !key.is_empty() => {
            let mut assignment = format!("{key}={text}");
            mask_text(table, &mut assignment);
            match assignment.strip_prefix(key).and_then(|rest| rest.strip_prefix('=')) {
                Some(masked) => *text = masked.into(),
                None => mask_text(table, text),
            }
        }
        Value::String(text) => mask_text(table, text),
        Value::Array(items) => items.iter_mut().for_each(|item| mask_json(table, key, item)),
        Value::Object(fields) if !table.is_empty() => {
            let masked = std::mem::take(fields).into_iter().map(|(mut key, mut field)| {
                mask_text(table, &mut key);
                mask_json(table, &key, &mut field);
                (key, field)
            });
            *fields = masked.collect();
        }
        _ => {}
    }
}
