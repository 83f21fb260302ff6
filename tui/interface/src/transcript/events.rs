//! Turns messages, and the events of a run, into items.

use pinion::types::{
    AssistantMessage, Block, Event, Message, ReplyUpdate, StopReason, ToolOutput, one_line, subject, text_of,
};
use pinion_rpc::Tone;

use super::call::Stage;
use super::{Call, Item, Transcript};
use crate::format::tokens;

const FOLDED_CUSTOM_ROWS: usize = 12;

impl Transcript {
    pub fn handle(&mut self, event: Event) {
        match event {
            Event::MessageUpdate { assistant_message_event, .. } => self.grow(assistant_message_event),
            Event::MessageEnd { message } => self.add_message(&message),
            Event::ToolExecutionStart { call, args } => match &call.parent_tool_call_id {
                None => self.change_call(&call.tool_call_id, |call| call.stage = Stage::Running),
                Some(parent) => self.change_call(parent, |parent| {
                    parent.remark =
                        one_line(&format!("{} {}", call.tool_name, subject(&args).unwrap_or_default().1), 60);
                }),
            },
            Event::ToolExecutionUpdate { call, partial_result, .. } if call.parent_tool_call_id.is_none() => {
                self.change_call(&call.tool_call_id, |call| call.output = partial_result);
            }
            Event::ToolExecutionEnd { call, result, is_error, duration_ms } if call.parent_tool_call_id.is_none() => {
                self.end_call(&call.tool_call_id, ToolOutput { is_error, ..result }, duration_ms);
            }
            Event::AgentSettled { .. } => self.close_all(),
            Event::AgentEnd { will_retry: true, .. } if let Some(last) = self.entries.len().checked_sub(1) => {
                if let Item::Note { tone: tone @ Tone::Error, .. } = self.change(last) {
                    *tone = Tone::Warning;
                }
            }
            Event::SummarizationRetryScheduled { error_message, .. } => self.note(Tone::Warning, error_message),
            Event::CompactionEnd { result: Some(done), .. } => {
                let (before, after) = (tokens(done.tokens_before), tokens(done.estimated_tokens_after));
                self.add_summary(format!("Compacted from {before} to about {after} tokens"), &done.summary);
            }
            Event::CompactionEnd { aborted: true, .. } => self.note(Tone::Info, "Stopped. Nothing was compacted."),
            Event::CompactionEnd { error_message: Some(error), .. } => self.note(Tone::Error, error),
            // A hook's failure comes as a warning too.
            Event::ExtensionError { extension_path, event, error } if event == "command" => {
                self.push(Item::Note { tone: Tone::Error, plugin: Some(extension_path), text: error });
            }
            _ => {}
        }
    }

    pub fn add_message(&mut self, message: &Message) {
        match message {
            Message::User(user) if let Some(custom) = user.as_custom() => self.add_message(&Message::Custom(custom)),
            Message::User(user) if user.is_from_host() => self.note(Tone::Info, text_of(&user.content.0)),
            Message::User(user) => self.push(Item::Prompt(user.content.0.clone())),
            Message::Assistant(reply) => self.add_reply(reply),
            Message::ToolResult(result) => {
                let (content, details) = (result.content.0.clone(), result.details.clone());
                let output = ToolOutput { content, details, is_error: result.is_error };
                self.end_call(&result.tool_call_id, output, result.duration_ms.unwrap_or(0));
            }
            Message::BashExecution(execution) => {
                let mut call = Call::of_user(&execution.command, execution.exclude_from_context);
                call.end_as(Some(execution));
                self.push(Item::Call(call.into()));
            }
            Message::Custom(custom) if custom.display => {
                let heading = format!("From a plugin: {}", one_line(&custom.custom_type, 60));
                self.push(match custom.details.as_ref().map(|details| &details["view"]) {
                    Some(view) if view["type"] == "lines" => Item::Lines { heading, view: view.clone() },
                    _ => Item::Aside { heading, text: text_of(&custom.content.0), folded_rows: FOLDED_CUSTOM_ROWS },
                });
            }
            Message::BranchSummary(left) => self.add_summary("Summary of the previous branch".into(), &left.summary),
            Message::CompactionSummary(cut) => {
                self.add_summary(format!("Compacted from {} tokens", tokens(cut.tokens_before)), &cut.summary)
            }
            Message::System(_) | Message::Custom(_) | Message::Unknown => {}
        }
    }

    /// Closes every open item, since nothing more will come of a run.
    pub fn close_all(&mut self) {
        for index in 0..self.entries.len() {
            match &mut self.entries[index].item {
                Item::Text { is_open, .. } => *is_open = false,
                item if item.is_open() => match self.change(index) {
                    Item::Thinking { is_open, .. } => *is_open = false,
                    Item::Call(call) if !call.is_users => call.stage = Stage::NeverRun,
                    _ => {}
                },
                _ => {}
            }
        }
    }

    /// Changes the last call that has this id.
    pub fn change_call(&mut self, id: &str, change: impl FnOnce(&mut Call)) {
        let found = self.entries.iter().rposition(|entry| matches!(&entry.item, Item::Call(call) if call.id == id));
        if let Some(Item::Call(call)) = found.map(|index| self.change(index)) {
            change(call);
        }
    }

    fn end_call(&mut self, id: &str, output: ToolOutput, duration_ms: u64) {
        self.change_call(id, |call| {
            (call.stage, call.output, call.duration_ms, call.remark) =
                (Stage::Ended, output, duration_ms, String::new());
        });
    }

    fn add_summary(&mut self, heading: String, text: &str) {
        self.push(Item::Aside { heading, text: text.into(), folded_rows: 0 });
    }

    fn grow(&mut self, update: ReplyUpdate) {
        use ReplyUpdate::*;
        let (block, item) = match update {
            TextStart { content_index } => (content_index, Item::Text { text: String::new(), is_open: true }),
            ThinkingStart { content_index } => (content_index, Item::Thinking { text: String::new(), is_open: true }),
            ToolcallStart { content_index, id, tool_name: name } => {
                (content_index, Item::Call(Call { id, name, stage: Stage::Arriving(0), ..Call::default() }.into()))
            }
            TextDelta { content_index, delta }
            | ThinkingDelta { content_index, delta }
            | ToolcallDelta { content_index, delta } => {
                return self.streamed(content_index).into_iter().for_each(|index| self.extend(index, &delta));
            }
            TextEnd { content_index, content: text } => (content_index, Item::Text { text, is_open: false }),
            ThinkingEnd { content_index, content: text } => (content_index, Item::Thinking { text, is_open: false }),
            ToolcallEnd { content_index, tool_call } => {
                (content_index, item_of(&Block::ToolCall(*tool_call), Stage::Waiting))
            }
        };
        self.set_block(block, item);
    }

    fn streamed(&self, block: usize) -> Option<usize> {
        self.streaming.iter().rfind(|(own, _)| *own == block).map(|(_, index)| *index)
    }

    fn extend(&mut self, index: usize, delta: &str) {
        // A reply's layout is extended, so it is not thrown away.
        if let Item::Text { text, .. } = &mut self.entries[index].item {
            return text.push_str(delta);
        }
        match self.change(index) {
            Item::Thinking { text, .. } => text.push_str(delta),
            Item::Call(call) if let Stage::Arriving(bytes) = call.stage => {
                call.stage = Stage::Arriving(bytes + delta.len())
            }
            _ => {}
        }
    }

    fn set_block(&mut self, block: usize, item: Item) {
        let Some(index) = self.streamed(block) else {
            self.streaming.push((block, self.entries.len()));
            return self.push(item);
        };
        match (&self.entries[index].item, &item) {
            (Item::Text { text: before, .. }, Item::Text { text, .. }) if before == text => {
                self.entries[index].item = item
            }
            _ => *self.change(index) = item,
        }
    }

    fn add_reply(&mut self, reply: &AssistantMessage) {
        let stage = if reply.is_complete() { Stage::Waiting } else { Stage::NeverRun };
        for (index, block) in reply.content.iter().enumerate() {
            let item = match block {
                Block::Text { text, .. } if reply.stop_reason == StopReason::Error && !text.is_empty() => Item::Aside {
                    heading: "Incomplete reply".into(),
                    text: text.clone(),
                    folded_rows: FOLDED_CUSTOM_ROWS,
                },
                _ => item_of(block, stage),
            };
            self.set_block(index, item);
        }
        // A call that was delivered twice is in the reply only once.
        let streamed = self.streaming.iter().map(|(block, _)| block + 1).max().unwrap_or(0);
        (reply.content.len()..streamed).for_each(|block| self.set_block(block, item_of(&Block::Unknown, stage)));
        self.streaming.clear();
        let (tone, text) = match (reply.stop_reason, &reply.error_message) {
            (StopReason::Aborted, _) => (Tone::Info, "Stopped."),
            (StopReason::Length, _) => {
                (Tone::Warning, "The reply was cut off at the model's output limit. Ask for the rest.")
            }
            (StopReason::Error, reason) => (Tone::Error, reason.as_deref().unwrap_or("The request failed.")),
            _ => return,
        };
        self.note(tone, text);
    }
}

fn item_of(block: &Block, stage: Stage) -> Item {
    match block {
        Block::Text { text, .. } => Item::Text { text: text.clone(), is_open: false },
        Block::Thinking { thinking, .. } => Item::Thinking { text: thinking.clone(), is_open: false },
        Block::ToolCall(call) => {
            let (id, name, arguments) = (call.id.clone(), call.name.clone(), call.arguments.clone());
            Item::Call(Call { id, name, arguments, stage, ..Call::default() }.into())
        }
        Block::Unknown => Item::Text { text: String::new(), is_open: false },
    }
}
