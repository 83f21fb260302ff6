//! What a user or a tool said, in the forms that APIs ask for.

use std::borrow::Cow;

use serde::{Serialize, Serializer};

use crate::messages::{Message, ToolResultMessage};
use crate::{Content, Image};

/// Whether an API that refuses empty text would refuse this.
pub fn is_blank(text: &str) -> bool {
    text.trim_start().is_empty()
}

/// The text parts, each on a new line.
pub fn joined_text(content: &[Content]) -> Cow<'_, str> {
    let mut texts = content.iter().filter_map(|part| match part {
        Content::Text(text) if !text.is_empty() => Some(text.as_str()),
        _ => None,
    });
    let first = Cow::Borrowed(texts.next().unwrap_or_default());
    texts.fold(first, |all, text| Cow::Owned(all.into_owned() + "\n" + text))
}

/// The image parts.
pub fn images(content: &[Content]) -> impl Iterator<Item = &Image> {
    content.iter().filter_map(|part| match part {
        Content::Image(image) => Some(image),
        Content::Text(_) => None,
    })
}

/// Splits a history so that a reply's results are together, and each other message is alone.
pub fn runs(history: &[Message]) -> impl Iterator<Item = &[Message]> {
    history.chunk_by(|before, after| before.as_result().is_some() && after.as_result().is_some())
}

impl Message {
    /// The message, if it is a tool's result.
    pub fn as_result(&self) -> Option<&ToolResultMessage> {
        match self {
            Self::ToolResult(result) => Some(result),
            _ => None,
        }
    }
}

impl ToolResultMessage {
    /// The result's text. It is never blank, because several APIs refuse that.
    pub fn text(&self) -> Cow<'_, str> {
        match joined_text(&self.content) {
            text if !is_blank(&text) => text,
            _ if images(&self.content).next().is_some() => "(The result is an image.)".into(),
            _ => "(The tool returned no output.)".into(),
        }
    }
}

/// Serialises as a `data:` URL, with no copy of the image.
pub struct DataUrl<'a>(pub &'a Image);

impl Serialize for DataUrl<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("data:{};base64,{}", self.0.mime_type, self.0.data))
    }
}
