//! The values that pinion's crates pass to each other: messages, events, usage and models.
//!
//! Their JSON form is pi's, because it is also the session format and the event stream. Fields that
//! pinion does not know are kept in `extra`. Nothing here does I/O.

mod content;
mod event;
mod json;
mod limits;
mod masking;
mod message;
mod model;
mod system;
mod thinking;
mod tool;
mod usage;

pub use content::{Block, Content, Image, ToolCall, UserContent, text_of};
pub use event::{CallName, Compacted, CompactionReason, Event, Limit, ReplyUpdate};
pub use json::{parse_details, parse_limited, parse_storable, without_lone_surrogates};
pub use limits::Excess;
pub use masking::{Masker, NoSecrets, OutputMasker};
pub use message::{
    AssistantMessage, BashExecution, BranchSummary, CompactionSummary, CustomMessage, Message, StopReason,
    ToolResultMessage, UserMessage,
};
pub use model::{InputKind, Model};
pub use system::{Instructions, SystemMessage, ToolReference};
pub use thinking::ThinkingLevel;
pub use tool::{ToolDefinition, ToolOutput, subject};
pub use usage::{Cost, PriceTier, Prices, Rates, Usage};

/// A JSON object.
pub type Object = serde_json::Map<String, serde_json::Value>;

/// Milliseconds since 1970, the unit of a message's `timestamp`.
pub fn now_ms() -> u64 {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as u64)
}

fn is_false(value: &bool) -> bool {
    !value
}

/// Joins the words of `text` with single spaces. Past `max_chars` characters, the rest becomes `…`.
pub fn one_line(text: &str, max_chars: usize) -> String {
    let mut characters = text.split_whitespace().flat_map(|word| [' '].into_iter().chain(word.chars())).skip(1);
    let mut line: String = characters.by_ref().take(max_chars).collect();
    line.extend(characters.next().map(|_| '…'));
    line
}
