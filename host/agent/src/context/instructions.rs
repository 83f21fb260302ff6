//! Reads the prompt and the tool set out of a transcript's system messages, and records changes to them.

use std::sync::Arc;

use pinion_types::{Content, Instructions, Message, Model, SystemMessage, ToolDefinition, UserContent};

fn system_messages(history: &[Arc<Message>]) -> impl DoubleEndedIterator<Item = (usize, &SystemMessage)> {
    history.iter().enumerate().filter_map(|(index, message)| match &**message {
        Message::System(system) => Some((index, system)),
        _ => None,
    })
}

/// Returns the system messages since another agent last wrote one. The first of them is a whole declaration.
fn own_messages(history: &[Arc<Message>]) -> Vec<(usize, &SystemMessage)> {
    let mut own: Vec<_> = system_messages(history).rev().take_while(|(_, system)| system.is_own()).collect();
    own.reverse();
    own
}

fn replay<'a>(messages: &[(usize, &'a SystemMessage)]) -> Instructions<'a> {
    Instructions::replay(messages.iter().map(|(_, system)| *system))
}

/// The message to append so that the transcript says `wanted`, if it does not already.
pub(crate) fn pending_change(history: &[Arc<Message>], wanted: &Instructions) -> Option<SystemMessage> {
    let recorded = Instructions::replay(system_messages(history).map(|(_, system)| system));
    if own_messages(history).is_empty() { Some(wanted.declare(&recorded)) } else { wanted.change_from(&recorded) }
}

/// How a transcript's instructions reach one model.
pub(super) struct Plan {
    pub system_prompt: String,
    pub tools: Vec<ToolDefinition>,
    /// System messages after this index are sent where they stand. Earlier ones are in `system_prompt`.
    folded_through: usize,
    /// The tools that are defined where they were added, each with the index of that message.
    appended: Vec<(usize, String)>,
}

impl Plan {
    pub fn new(history: &[Arc<Message>], model: &Model) -> Self {
        let own = own_messages(history);
        // Many chat templates refuse a later system message. For those, a change costs one cache miss.
        let folded = if model.takes_later_system_messages() { &own[..own.len().min(1)] } else { &own[..] };
        let (tools, later) = (replay(&own).tools, if model.takes_later_tools() { &own[folded.len()..] } else { &[] });
        let added_at = |tool| Some(later.iter().rfind(|(_, change)| change.tools_added.contains(tool))?.0);
        let appended = Vec::from_iter(tools.iter().filter_map(|tool| Some((added_at(*tool)?, tool.name.clone()))));
        Self {
            system_prompt: replay(folded).prompt(),
            // An API takes later tools only if there is one from the start.
            appended: if appended.len() < tools.len() { appended } else { Vec::new() },
            tools: tools.into_iter().cloned().collect(),
            folded_through: folded.last().map_or(usize::MAX, |(index, _)| *index),
        }
    }

    /// Returns what to send for the system message at `index`, if anything.
    pub fn notice(&self, index: usize, change: &SystemMessage) -> Option<Arc<Message>> {
        let added = Vec::from_iter(self.appended.iter().filter(|(at, _)| *at == index).map(|(_, name)| name.as_str()));
        if index <= self.folded_through || (change.sections.is_empty() && added.is_empty()) {
            return None;
        }
        let parts = change.sections.iter().map(|(name, text)| match text {
            Some(text) => format!("The \"{name}\" part of your instructions now reads:\n\n{text}"),
            None => format!("The \"{name}\" part of your instructions no longer applies."),
        });
        let content = UserContent(vec![Content::text(parts.collect::<Vec<_>>().join("\n\n"))]);
        let extra = (!added.is_empty()).then(|| ("addedToolNames".into(), added.into())).into_iter().collect();
        Some(Arc::new(Message::System(SystemMessage { content, extra, ..SystemMessage::default() })))
    }
}
