//! Builds a reply from a provider's events, and tells what each of them changed.

use std::collections::HashSet;
use std::mem::discriminant;
use std::sync::Arc;
use std::time::Instant;

use pinion_types::{AssistantMessage, Block, Event, Model, Object, ReplyUpdate, StopReason, ToolCall, now_ms};

use crate::arguments::{match_name, parse};
use crate::{Completion, Failure, ReplyEvent, Request};

/// This is far above any model's output limit, and stops a provider that streams without end.
const MAX_REPLY_BYTES: usize = 64 << 20;
/// What an event counts as at least, so that endless empty ones reach the limit too.
const EVENT_BYTES: usize = 16;

pub(crate) struct ReplyBuilder {
    model: Arc<Model>,
    pub message: AssistantMessage,
    /// The state of each block of `message`.
    blocks: Vec<BlockState>,
    call_ids: HashSet<String>,
    /// The names of the tools that the model was offered.
    tools: Vec<String>,
    bytes: usize,
    started: Instant,
}

struct BlockState {
    open: bool,
    /// A call's arguments are parsed once, at the block's end.
    arguments: String,
    /// The id that a call came with, if an earlier call had taken it.
    repeated_id: Option<String>,
}

impl ReplyBuilder {
    pub fn new(request: &Request) -> Self {
        let (model, level) = (request.model.clone(), request.thinking.level);
        let tools = request.context.tools.iter().map(|tool| tool.name.clone()).collect();
        let message = AssistantMessage {
            api: model.api.clone(),
            provider: model.provider.clone(),
            model: model.id.clone(),
            stop_reason: StopReason::Pending,
            thinking_level: Some(level),
            timestamp: now_ms(),
            ..AssistantMessage::default()
        };
        Self { model, message, blocks: Vec::new(), call_ids: HashSet::new(), tools, bytes: 0, started: Instant::now() }
    }

    pub fn apply(&mut self, batch: Vec<ReplyEvent>) -> Result<Vec<Event>, Failure> {
        let mut events = Vec::with_capacity(batch.len());
        for event in batch {
            self.bytes += EVENT_BYTES + size(&event);
            if self.bytes > MAX_REPLY_BYTES {
                return Err(Failure::fatal(format!("The reply exceeded the limit of {} MiB.", MAX_REPLY_BYTES >> 20)));
            }
            let updates = self.step(event).ok_or_else(|| {
                let api = &self.model.api;
                Failure::fatal(format!("The {api} adapter sent an event that matches no block of the reply."))
            })?;
            events.extend(updates.into_iter().map(|update| self.event(update)));
        }
        Ok(events)
    }

    /// Returns `None` if the event makes no sense here.
    fn step(&mut self, event: ReplyEvent) -> Option<Vec<ReplyUpdate>> {
        Some(match event {
            ReplyEvent::Start(block, arguments) => return self.start(block, arguments),
            ReplyEvent::Delta(index, text) => vec![self.extend(index, text)?],
            ReplyEvent::Signature(index, new) => {
                match self.message.content.get_mut(index)? {
                    Block::Text { signature, .. }
                    | Block::Thinking { signature, .. }
                    | Block::ToolCall(ToolCall { signature, .. }) => *signature = Some(new),
                    Block::Unknown => return None,
                }
                Vec::new()
            }
            ReplyEvent::Replace(index, block, arguments) => {
                self.replace(index, block, arguments)?;
                Vec::new()
            }
            ReplyEvent::End(index) => {
                self.blocks.get(index)?;
                self.end(index).into_iter().collect()
            }
            ReplyEvent::Usage(usage) => {
                self.message.usage = usage.priced(&self.model.cost);
                Vec::new()
            }
        })
    }

    fn start(&mut self, mut block: Block, arguments: String) -> Option<Vec<ReplyUpdate>> {
        let (content_index, mut repeated_id) = (self.blocks.len(), None);
        // Listeners build the text from deltas alone, so text that comes with the start goes out as one.
        let (start, text) = match &mut block {
            Block::Text { text, .. } => (ReplyUpdate::TextStart { content_index }, std::mem::take(text)),
            Block::Thinking { thinking, .. } => {
                (ReplyUpdate::ThinkingStart { content_index }, std::mem::take(thinking))
            }
            Block::ToolCall(call) => {
                repeated_id = self.identify(call, content_index);
                call.arguments = Object::new().into();
                let (id, tool_name) = (call.id.clone(), call.name.clone());
                (ReplyUpdate::ToolcallStart { content_index, id, tool_name }, arguments)
            }
            Block::Unknown => return None,
        };
        self.message.content.push(block);
        self.blocks.push(BlockState { open: true, arguments: String::new(), repeated_id });
        let delta = if text.is_empty() { None } else { self.extend(content_index, text) };
        Some([start].into_iter().chain(delta).collect())
    }

    /// Gives a call its tool's own spelling and an id of its own. Returns the id that it came with, if that was taken.
    fn identify(&mut self, call: &mut ToolCall, index: usize) -> Option<String> {
        let known = || self.tools.iter().map(String::as_str);
        // Some models write the namespace in which their API shows them the tools.
        let meant =
            match_name(&call.name, known()).or_else(|| match_name(call.name.strip_prefix("functions.")?, known()));
        meant.into_iter().for_each(|name| call.name = name.into());
        // Some servers send no id, or one id twice. Results could not be told apart then.
        let needs_id = call.id.is_empty() || !self.call_ids.insert(call.id.clone());
        let given =
            needs_id.then(|| std::mem::replace(&mut call.id, format!("call_{}_{index}", self.message.timestamp)));
        given.filter(|id| !id.is_empty())
    }

    /// Removes each call that has the id, the tool and the arguments of an earlier one.
    fn remove_repeated_calls(&mut self) {
        if self.blocks.iter().all(|state| state.repeated_id.is_none()) {
            return;
        }
        let (mut blocks, mut delivered) = (self.blocks.iter(), HashSet::new());
        self.message.content.retain(|block| match (block, blocks.next()) {
            (Block::ToolCall(call), Some(state)) => {
                let id = state.repeated_id.as_ref().unwrap_or(&call.id).clone();
                delivered.insert((id, call.name.clone(), call.arguments.to_string(), call.malformed_arguments.clone()))
            }
            _ => true,
        });
    }

    fn extend(&mut self, content_index: usize, delta: String) -> Option<ReplyUpdate> {
        let state = self.blocks.get_mut(content_index).filter(|state| state.open)?;
        Some(match &mut self.message.content[content_index] {
            Block::Text { text, .. } => {
                text.push_str(&delta);
                ReplyUpdate::TextDelta { content_index, delta }
            }
            Block::Thinking { thinking, .. } => {
                thinking.push_str(&delta);
                ReplyUpdate::ThinkingDelta { content_index, delta }
            }
            Block::ToolCall(_) => {
                state.arguments.push_str(&delta);
                ReplyUpdate::ToolcallDelta { content_index, delta }
            }
            Block::Unknown => return None,
        })
    }

    fn replace(&mut self, index: usize, mut block: Block, arguments: String) -> Option<()> {
        let old = self.message.content.get(index).filter(|old| discriminant(*old) == discriminant(&block))?;
        if let (Block::ToolCall(old), Block::ToolCall(call)) = (old, &mut block) {
            self.call_ids.remove(&old.id);
            self.blocks[index].repeated_id = self.identify(call, index);
            set_arguments(call, &arguments);
        }
        self.message.content[index] = block;
        self.blocks[index].arguments = arguments;
        Some(())
    }

    fn end(&mut self, content_index: usize) -> Option<ReplyUpdate> {
        let state = &mut self.blocks[content_index];
        if !std::mem::take(&mut state.open) {
            return None;
        }
        match &mut self.message.content[content_index] {
            Block::Text { text, .. } => Some(ReplyUpdate::TextEnd { content_index, content: text.clone() }),
            Block::Thinking { thinking, .. } => {
                Some(ReplyUpdate::ThinkingEnd { content_index, content: thinking.clone() })
            }
            Block::ToolCall(call) => {
                set_arguments(call, &state.arguments);
                Some(ReplyUpdate::ToolcallEnd { content_index, tool_call: Box::new(call.clone()) })
            }
            Block::Unknown => None,
        }
    }

    pub fn end_open_blocks(&mut self) -> Vec<Event> {
        (0..self.blocks.len()).filter_map(|index| self.end(index).map(|update| self.event(update))).collect()
    }

    fn event(&self, update: ReplyUpdate) -> Event {
        Event::MessageUpdate { usage: self.message.usage, assistant_message_event: update }
    }

    pub fn completed(mut self, completion: Completion) -> AssistantMessage {
        self.remove_repeated_calls();
        let stop_reason = match completion.stop_reason {
            StopReason::Length => StopReason::Length,
            // Some servers say "stop" although the model called a tool, and the reverse.
            _ if self.message.calls().next().is_some() => StopReason::ToolUse,
            _ => StopReason::Stop,
        };
        if let Some(dollars) = completion.data.get("billedCost").and_then(serde_json::Value::as_f64) {
            self.message.usage.cost = self.message.usage.cost.billed(dollars);
        }
        if !completion.data.is_empty() {
            self.message.extra.insert("providerData".into(), completion.data.into());
        }
        AssistantMessage {
            stop_reason,
            raw_stop_reason: completion.raw_stop_reason,
            response_id: completion.response_id,
            response_model: completion.response_model,
            ..self.timed()
        }
    }

    pub fn stopped(self, stop_reason: StopReason, reason: &str) -> AssistantMessage {
        AssistantMessage { stop_reason, error_message: Some(reason.into()), ..self.timed() }
    }

    fn timed(self) -> AssistantMessage {
        AssistantMessage { duration_ms: Some(self.started.elapsed().as_millis() as u64), ..self.message }
    }
}

fn set_arguments(call: &mut ToolCall, text: &str) {
    (call.arguments, call.malformed_arguments) = match parse::object(text) {
        Some(object) => (object, None),
        None => (Object::new().into(), (!matches!(text.trim(), "" | "null" | r#""""#)).then(|| text.into())),
    };
}

fn size(event: &ReplyEvent) -> usize {
    let length = |signature: &Option<String>| signature.as_ref().map_or(0, String::len);
    let block_size = |block: &Block| match block {
        Block::Text { text, signature } | Block::Thinking { thinking: text, signature, .. } => {
            size_of::<Block>() + text.len() + length(signature)
        }
        Block::ToolCall(call) => size_of::<Block>() + call.id.len() + call.name.len() + length(&call.signature),
        Block::Unknown => 0,
    };
    match event {
        ReplyEvent::Start(block, arguments) | ReplyEvent::Replace(_, block, arguments) => {
            block_size(block) + arguments.len()
        }
        ReplyEvent::Delta(_, text) | ReplyEvent::Signature(_, text) => text.len(),
        ReplyEvent::End(_) | ReplyEvent::Usage(_) => 0,
    }
}
