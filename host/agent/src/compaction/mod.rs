//! Keeps the context within the model's window. The loop decides when, a [`Compactor`] decides how,
//! and its answer is checked before anything is saved.

pub(crate) mod check;
pub(crate) mod estimate;
mod policy;

use std::sync::Arc;

use async_trait::async_trait;
use pinion_types::{CompactionReason, Content, Message};
use serde_json::Value;

use crate::{ModelAccess, context};

pub use estimate::ContextPart;
pub use policy::{CompactionPolicy, TokenSettings};

/// A way to make a conversation smaller.
#[async_trait]
pub trait Compactor: Send + Sync {
    /// Says what to do. An error is a sentence for the user.
    async fn plan(&self, job: Job, model: Arc<dyn ModelAccess>) -> Result<Plan, String>;
}

/// What is to be made smaller.
#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    /// Why it is done. `None` means that the items are a branch that is being left, and all are to be summarised.
    pub reason: Option<CompactionReason>,
    /// The conversation since the last cut.
    pub items: Vec<Item>,
    /// What came before the items.
    pub past: Past,
    /// How much room there is.
    pub budget: Budget,
    /// What the user says matters most.
    pub instructions: Option<String>,
}

/// A message as a model sees it.
#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    /// A user message, a complete reply or a tool result.
    pub message: Arc<Message>,
    /// The message's estimated size.
    pub tokens: u64,
    /// It can be the first that is kept, because that parts no call from its result.
    pub can_lead: bool,
    /// Its content can be replaced.
    pub can_edit: bool,
}

/// Sizes, in tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Budget {
    /// The most that the model takes, input and output together.
    pub context_window: u64,
    /// The summary and the kept items should stay well below this, or the next compaction comes at once.
    pub room: u64,
    /// About how much of the end to keep as it is.
    pub keep_recent: u64,
}

/// A strategy's answer. Its indexes are those of [`Job::items`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// The first item to keep, and what stands in for those before it.
    pub cut: Option<(usize, Checkpoint)>,
    /// Other content for these items, or none.
    pub edits: Vec<(usize, Option<Vec<Content>>)>,
}

/// What stands in for a part of the conversation.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Checkpoint {
    /// What the model reads.
    pub summary: String,
    /// The strategy's own data, which it gets back next time.
    pub details: Option<Value>,
}

/// What came before the context.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Past {
    /// The text of the user's first message.
    pub first_request: Option<String>,
    /// The last compaction's checkpoint.
    pub checkpoint: Option<Checkpoint>,
}

/// Turns messages into what a strategy works on. Each item comes with its index in `messages`.
pub(crate) fn items(messages: &[Arc<Message>]) -> Vec<(usize, Item)> {
    let item = |(index, message): (usize, &Arc<Message>)| {
        let (message, can_edit) = match &**message {
            Message::User(_) | Message::ToolResult(_) => (message.clone(), true),
            Message::Assistant(reply) if reply.is_complete() => (message.clone(), true),
            Message::CompactionSummary(_) => return None,
            other => (context::as_user(other)?, matches!(other, Message::Custom(_))),
        };
        Some((index, Item { tokens: estimate::message_tokens(&message), can_lead: true, can_edit, message }))
    };
    let mut items: Vec<_> = messages.iter().enumerate().filter_map(item).collect();
    // Anything between a reply and its last result belongs to that reply.
    let mut before_result = false;
    for (_, item) in items.iter_mut().rev() {
        before_result = match *item.message {
            Message::ToolResult(_) => true,
            Message::Assistant(_) => false,
            _ => before_result,
        };
        item.can_lead = !before_result;
    }
    items
}
