//! The prompt and the tool set, recorded as a first declaration and then as changes.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use crate::{Object, ToolDefinition, UserContent, now_ms, text_of};

const THIS_AGENT: &str = "pinion";

/// Declares the prompt and the tool set, or changes them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SystemMessage {
    /// Instructions that belong to no section. Pinion writes none, since they could not be withdrawn.
    #[serde(serialize_with = "as_text")]
    #[schemars(with = "String")]
    pub content: UserContent,
    /// Parts of the prompt by name. `None` removes one.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub sections: IndexMap<String, Option<String>>,
    /// Tools that are new, or defined anew.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools_added: Vec<ToolDefinition>,
    /// Tools that are gone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools_removed: Vec<ToolReference>,
    /// The program that wrote it. pi leaves this out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// When the message was made, in milliseconds since 1970.
    pub timestamp: u64,
    /// Fields that pinion does not know.
    #[serde(flatten)]
    pub extra: Object,
}

fn as_text<S: Serializer>(content: &UserContent, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&text_of(&content.0))
}

impl SystemMessage {
    /// Whether pinion wrote it. Another agent's prompt describes another agent, so it is never adopted.
    pub fn is_own(&self) -> bool {
        self.agent.as_deref() == Some(THIS_AGENT)
    }
}

/// Names a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolReference {
    /// The tool's name.
    pub name: String,
}

/// The prompt and the tool set at one point of a conversation. It borrows them, since each turn compares them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Instructions<'a> {
    /// The parts of the prompt by name, in order.
    pub sections: IndexMap<&'a str, &'a str>,
    /// The tools, in the order they were added.
    pub tools: Vec<&'a ToolDefinition>,
}

impl<'a> Instructions<'a> {
    /// The state after all of `messages`.
    pub fn replay(messages: impl IntoIterator<Item = &'a SystemMessage>) -> Self {
        let mut state = Self::default();
        for message in messages {
            for (name, text) in &message.sections {
                match text {
                    Some(text) => state.sections.insert(name, text),
                    None => state.sections.shift_remove(name.as_str()),
                };
            }
            state.tools.retain(|tool| !message.tools_removed.iter().any(|removed| removed.name == tool.name));
            for added in &message.tools_added {
                match state.tools.iter_mut().find(|tool| tool.name == added.name) {
                    Some(tool) => *tool = added,
                    None => state.tools.push(added),
                }
            }
        }
        state
    }

    /// The whole prompt.
    pub fn prompt(&self) -> String {
        self.sections.values().copied().collect::<Vec<_>>().join("\n\n")
    }

    /// A message that states all of `self`, and withdraws what only `before` has.
    pub fn declare(&self, before: &Self) -> SystemMessage {
        self.message(before, &Self::default())
    }

    /// A message with only what differs from `before`, or `None` if nothing does.
    pub fn change_from(&self, before: &Self) -> Option<SystemMessage> {
        let change = self.message(before, before);
        let same = change.sections.is_empty() && change.tools_added.is_empty() && change.tools_removed.is_empty();
        (!same).then_some(change)
    }

    /// A message that states what `known` lacks, and withdraws what only `before` has.
    fn message(&self, before: &Self, known: &Self) -> SystemMessage {
        let stated = self.sections.iter().filter(|(name, text)| known.sections.get(*name) != Some(text));
        let stated = stated.map(|(name, text)| (name.to_string(), Some(text.to_string())));
        let gone = before.sections.keys().filter(|name| !self.sections.contains_key(*name));
        let tools_gone = before.tools.iter().filter(|old| !self.tools.iter().any(|tool| tool.name == old.name));
        SystemMessage {
            sections: stated.chain(gone.map(|name| (name.to_string(), None))).collect(),
            tools_added: self.tools.iter().copied().filter(|tool| !known.tools.contains(tool)).cloned().collect(),
            tools_removed: tools_gone.map(|tool| ToolReference { name: tool.name.clone() }).collect(),
            agent: Some(THIS_AGENT.into()),
            timestamp: now_ms(),
            ..SystemMessage::default()
        }
    }
}
