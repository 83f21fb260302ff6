//! The entries of a session, and their JSON.

use std::sync::Arc;

use pinion_types::{Message, ThinkingLevel, Usage, UserContent, without_lone_surrogates};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One line of a session.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    /// The entry's id, which is unique in its session.
    pub id: String,
    /// The parent's id, or `None` for a root.
    #[serde(default)]
    pub parent_id: Option<String>,
    /// When the entry was added, in ISO 8601.
    #[serde(default)]
    pub timestamp: String,
    /// What the entry records.
    #[serde(flatten)]
    pub body: Body,
}

/// What an entry records.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::EnumDiscriminants)]
#[strum_discriminants(name(Kind), doc = "An entry's type.")]
#[strum_discriminants(derive(Hash, Serialize, Deserialize), serde(rename_all = "snake_case"))]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[expect(missing_docs, reason = "each variant's doc covers its fields")]
pub enum Body {
    /// A message of the conversation.
    Message { message: Arc<Message> },
    /// Another model was chosen.
    ModelChange { provider: String, model_id: String },
    /// Another thinking level was chosen.
    ThinkingLevelChange { thinking_level: ThinkingLevel },
    /// Tokens spent on something that is no reply.
    Usage { kind: String, provider: String, model: String, usage: Usage },
    /// Earlier messages give way to a summary.
    Compaction(Box<Compaction>),
    /// From here on, the model sees other content for the entry `target_id`, or none.
    ContextEdit { target_id: String, replacement: Option<Replacement> },
    /// What happened on the branch that ended at `from_id`.
    BranchSummary {
        from_id: Option<String>,
        summary: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        details: Option<Value>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        usage: Option<Usage>,
    },
    /// A plugin's or pinion's own data, which the model never sees.
    Custom {
        custom_type: String,
        #[serde(default)]
        data: Value,
    },
    /// Text from a plugin, for the model. `display` says whether the user is shown it too.
    CustomMessage {
        custom_type: String,
        content: UserContent,
        #[serde(default)]
        display: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        details: Option<Value>,
    },
    /// Sets or clears the bookmark on the entry `target_id`.
    Label {
        target_id: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        label: Option<String>,
    },
    /// Sets or clears the session's name.
    SessionInfo {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        name: Option<String>,
    },
    /// A type from another program. Its line stays in the session as it is.
    #[serde(other)]
    #[strum_discriminants(serde(other))]
    Unknown,
}

/// A cut in the context.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Compaction {
    /// The summary that stands in for all before the cut.
    pub summary: String,
    /// The first entry after the cut. The compaction's own id keeps none, and is put in if this is empty.
    pub first_kept_entry_id: String,
    /// The size of the context before.
    pub tokens_before: u64,
    /// The prompt and tools at this point. It stands in for the system messages before it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system_message: Option<Arc<Message>>,
    /// The strategy's own data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<Value>,
    /// What making the summary cost.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
}

/// Other content for an earlier message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replacement {
    /// A string, or a list of the blocks that the message's role holds.
    pub content: Value,
}

impl Entry {
    /// Reads a line.
    pub fn from_json(line: &[u8]) -> serde_json::Result<Self> {
        serde_json::from_slice(line)
            .or_else(|_| serde_json::from_str(&without_lone_surrogates(&String::from_utf8_lossy(line))))
    }

    /// Its line. The type and the links come first, so that indexing can stop reading there.
    pub fn to_json(&self) -> String {
        let mut line = serde_json::to_string(&self.body).expect("an entry can be written as JSON");
        let (id, parent) = (Value::from(&*self.id), Value::from(self.parent_id.as_deref()));
        let links = format!(r#","id":{id},"parentId":{parent},"timestamp":{}"#, Value::from(&*self.timestamp));
        let after_type = line.find([',', '}']).expect("an object ends");
        line.insert_str(after_type, &links);
        line
    }

    /// When the entry was added, in milliseconds since 1970.
    pub fn unix_ms(&self) -> u64 {
        self.timestamp.parse::<jiff::Timestamp>().map_or(0, |time| time.as_millisecond().max(0) as u64)
    }
}
