//! The pieces that messages are made of.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Object, is_false};

/// A piece of what a user or a tool says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Content {
    /// Plain text.
    Text {
        /// The text.
        text: String,
    },
    /// A picture.
    Image(Image),
    /// A kind from another program. No model is sent it.
    #[serde(other)]
    Unknown,
}

impl Content {
    /// A piece of text.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into() }
    }
}

/// The text pieces of `content`, with a line end between them.
pub fn text_of(content: &[Content]) -> String {
    let texts = content.iter().filter_map(|piece| match piece {
        Content::Text { text } => Some(text.as_str()),
        _ => None,
    });
    texts.collect::<Vec<_>>().join("\n")
}

/// A picture.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Image {
    /// The image's bytes, in Base64.
    pub data: String,
    /// The media type, such as `image/png`.
    pub mime_type: String,
}

impl Image {
    /// The media types that every model API takes.
    pub const TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
}

/// Content that a file may hold as a bare string. It is always written as a list.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "TextOrList")]
pub struct UserContent(pub Vec<Content>);

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a string or a list of content blocks")]
enum TextOrList {
    Text(String),
    List(Vec<Content>),
    Null,
}

impl From<TextOrList> for UserContent {
    fn from(content: TextOrList) -> Self {
        Self(match content {
            TextOrList::Text(text) => vec![Content::Text { text }],
            TextOrList::List(list) => list,
            TextOrList::Null => Vec::new(),
        })
    }
}

/// A piece of a model's reply. A signature is whatever its adapter needs to send the block back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
#[expect(clippy::large_enum_variant, reason = "a reply has few blocks")]
pub enum Block {
    /// What the model says.
    Text {
        /// The text.
        text: String,
        /// The adapter's own data.
        #[serde(rename = "textSignature", default, skip_serializing_if = "Option::is_none")]
        signature: Option<String>,
    },
    /// What the model thought first.
    Thinking {
        /// The text, which may be empty.
        thinking: String,
        /// The adapter's own data.
        #[serde(rename = "thinkingSignature", default, skip_serializing_if = "Option::is_none")]
        signature: Option<String>,
        /// The provider withheld the text.
        #[serde(default, skip_serializing_if = "is_false")]
        redacted: bool,
    },
    /// A request to run a tool.
    ToolCall(ToolCall),
    /// A kind from another program. No model is sent it.
    #[serde(other)]
    Unknown,
}

/// A model's request to run a tool.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolCall {
    /// Pairs the call with its result.
    pub id: String,
    /// The tool.
    pub name: String,
    /// An object. It is empty if what the model wrote was none.
    #[serde(default)]
    pub arguments: Value,
    /// What the model wrote, if that was no JSON object. Such a call never runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub malformed_arguments: Option<String>,
    /// The adapter's own data.
    #[serde(rename = "thoughtSignature", default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<String>,
    /// If a plugin makes this call, the id of the call that it is running, or else its name. It is never saved.
    #[serde(skip)]
    pub parent: Option<Box<str>>,
    /// Fields that pinion does not know.
    #[serde(flatten)]
    pub extra: Object,
}
