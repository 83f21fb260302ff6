//! The parts of a history that a model's provider has refused, and that this model is no longer sent.
//!
//! The first reply that came without them lists them. So the list follows branches, and the messages stay whole.

use std::collections::BTreeSet;
use std::sync::Arc;

use pinion_types::{AssistantMessage, Content, Message, Model};
use serde::{Deserialize, Serialize};

use super::{is_image, pieces_mut, pieces_of};

/// The field of a reply.
const FIELD: &str = "leftOut";
const IMAGE_PLACEHOLDER: &str = "[Image omitted: the provider rejected a request that contained it.]";
const TEXT_PLACEHOLDER: &str = "[Text omitted: the provider rejected a request that contained it.]";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct LeftOut {
    /// Each is the [`piece_id`] of an image or a text.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub pieces: BTreeSet<String>,
    /// The thinking and the signatures of all earlier replies.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub thinking: bool,
}

impl LeftOut {
    pub fn save_in(&self, reply: &mut AssistantMessage) {
        reply.extra.insert(FIELD.into(), serde_json::json!(self));
    }

    /// Takes out of `messages` what their replies from `model` list.
    pub fn apply_saved(messages: &mut [Arc<Message>], model: &Model) {
        let mut all = Self::default();
        for message in messages.iter_mut().rev() {
            let listed = match &**message {
                Message::Assistant(reply) if super::is_from(reply, model) => reply.extra.get(FIELD),
                _ => None,
            };
            let listed = listed.and_then(|listed| Self::deserialize(listed).ok()).unwrap_or_default();
            all.apply(message);
            all.pieces.extend(listed.pieces);
            all.thinking |= listed.thinking;
        }
    }

    pub fn apply(&self, message: &mut Arc<Message>) {
        if let Message::Assistant(reply) = &**message
            && self.thinking
        {
            // An adapter sends a reply from another model with nothing that belongs to its thinking.
            let reply = AssistantMessage { model: String::new(), ..super::without_thinking(reply) };
            *message = Arc::new(Message::Assistant(reply));
        }
        if self.pieces.is_empty() {
            return;
        }
        for index in 0..pieces_of(message).len() {
            if self.pieces.contains(&piece_id(message, index)) {
                let piece = &mut pieces_mut(message)[index];
                *piece = Content::text(if is_image(piece) { IMAGE_PLACEHOLDER } else { TEXT_PLACEHOLDER });
            }
        }
    }
}

/// Messages have no ids, so a piece is named by its message's time and call, and by its place there.
pub(crate) fn piece_id(message: &Message, index: usize) -> String {
    match message {
        Message::ToolResult(result) => format!("{}/{}/{index}", result.timestamp, result.tool_call_id),
        Message::User(user) => format!("{}/{index}", user.timestamp),
        _ => String::new(),
    }
}
