//! Derives a request's context from a transcript.
//!
//! What is sent for a message depends only on it and on what came before, so each request extends
//! the one before and the provider's cache keeps hitting.

mod as_user;
mod instructions;
pub(crate) mod left_out;
mod unfinished;

use std::collections::VecDeque;
use std::sync::Arc;

pub(crate) use as_user::as_user;
pub(crate) use instructions::pending_change;
use pinion_types::{AssistantMessage, Block, Content, InputKind, Message, Model, ToolCall, ToolDefinition};
pub(crate) use unfinished::{awaits_reply, ends_run, interrupted, open_calls};

const MAX_NAME_BYTES: usize = 128;
const IMAGE_PLACEHOLDER: &str = "[Image omitted: this model only supports text.]";

/// A conversation that one model's API will accept.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Context {
    /// The leading instructions.
    pub system_prompt: String,
    /// The tools as they are now.
    pub tools: Vec<ToolDefinition>,
    /// Only user, assistant, tool-result and system messages; the last hold their text in `content`.
    /// Each reply is complete, and is followed directly by one result for each of its calls, in order.
    pub messages: Vec<Arc<Message>>,
}

impl Context {
    /// The context that `model` is sent for `history`.
    pub fn new(history: &[Arc<Message>], model: &Model) -> Self {
        let plan = instructions::Plan::new(history, model);
        let mut messages = Vec::with_capacity(history.len());
        for (index, message) in history.iter().enumerate() {
            match &**message {
                Message::System(change) => messages.extend(plan.notice(index, change)),
                Message::Assistant(reply) if reply.is_complete() => {
                    messages.extend(fit_reply(message, reply, model));
                    let later = &history[index + 1..];
                    // Nearly always the results follow in order, and this is done for every reply at every request.
                    let is_next = |(at, call): (usize, _)| later.get(at).is_some_and(|message| answers(message, call));
                    if reply.calls().enumerate().all(is_next) {
                        messages.extend(later[..reply.calls().count()].iter().map(|it| fit_content(it, model)));
                    } else {
                        messages.extend(results_of(reply, later).iter().map(|it| fit_content(it, model)));
                    }
                }
                Message::Assistant(_) | Message::ToolResult(_) => {}
                Message::User(_) => messages.push(fit_content(message, model)),
                other => messages.extend(as_user(other).map(|user| fit_content(&user, model))),
            }
        }
        left_out::LeftOut::apply_saved(&mut messages, model);
        Self { system_prompt: plan.system_prompt, tools: plan.tools, messages }
    }
}

fn answers(message: &Message, call: &ToolCall) -> bool {
    matches!(message, Message::ToolResult(result) if result.tool_call_id == call.id)
}

/// One result for each call, taken from the messages up to the next reply.
fn results_of(reply: &AssistantMessage, later: &[Arc<Message>]) -> Vec<Arc<Message>> {
    let later = later.iter().take_while(|message| !matches!(***message, Message::Assistant(_)));
    let mut unclaimed: VecDeque<_> = later.filter(|message| matches!(***message, Message::ToolResult(_))).collect();
    let result_of = |call: &ToolCall| {
        let found =
            unclaimed.iter().position(|message| answers(message, call)).and_then(|index| unclaimed.remove(index));
        found.cloned().unwrap_or_else(|| Arc::new(Message::ToolResult(interrupted(call, 0))))
    };
    reply.calls().map(result_of).collect()
}

/// Thinking and signatures work only for the model that made them.
fn fit_reply(message: &Arc<Message>, reply: &AssistantMessage, model: &Model) -> Option<Arc<Message>> {
    let says_something = reply.content.iter().any(|block| match block {
        Block::Text { text, .. } => !text.trim().is_empty(),
        Block::ToolCall(_) => true,
        Block::Thinking { .. } | Block::Unknown => false,
    });
    if !says_something {
        return None;
    }
    let mut fitted =
        if is_from(reply, model) { message.clone() } else { Arc::new(Message::Assistant(without_thinking(reply))) };
    if reply.calls().any(|call| valid_name(&call.name).ne(call.name.chars()))
        && let Message::Assistant(reply) = Arc::make_mut(&mut fitted)
    {
        for block in &mut reply.content {
            if let Block::ToolCall(call) = block {
                call.name = valid_name(&call.name).collect();
            }
        }
    }
    Some(fitted)
}

fn is_from(reply: &AssistantMessage, model: &Model) -> bool {
    (&reply.api, &reply.provider, &reply.model) == (&model.api, &model.provider, &model.id)
}

/// A model can make up any name, and the APIs then refuse to be sent it.
fn valid_name(name: &str) -> impl Iterator<Item = char> {
    let fit = |it: char| if it.is_ascii_alphanumeric() || it == '-' { it } else { '_' };
    if name.is_empty() { "unnamed" } else { name }.chars().take(MAX_NAME_BYTES).map(fit)
}

fn without_thinking(reply: &AssistantMessage) -> AssistantMessage {
    let mut reply = reply.clone();
    reply.content.retain_mut(|block| match block {
        Block::Text { signature, .. } | Block::ToolCall(ToolCall { signature, .. }) => {
            *signature = None;
            true
        }
        Block::Thinking { .. } | Block::Unknown => false,
    });
    reply
}

fn fit_content(message: &Arc<Message>, model: &Model) -> Arc<Message> {
    let mut fitted = message.clone();
    if !model.input.contains(&InputKind::Image) && pieces_of(message).iter().any(is_image) {
        let images = pieces_mut(&mut fitted).iter_mut().filter(|piece| is_image(piece));
        images.for_each(|image| *image = Content::text(IMAGE_PLACEHOLDER));
    }
    fitted
}

pub(crate) fn is_image(piece: &Content) -> bool {
    matches!(piece, Content::Image(_))
}

/// The content of a user's message or a tool's result. Any other message has none.
pub(crate) fn pieces_of(message: &Message) -> &[Content] {
    match message {
        Message::User(user) => &user.content.0,
        Message::ToolResult(result) => &result.content.0,
        _ => &[],
    }
}

pub(crate) fn pieces_mut(message: &mut Arc<Message>) -> &mut [Content] {
    match Arc::make_mut(message) {
        Message::User(user) => &mut user.content.0,
        Message::ToolResult(result) => &mut result.content.0,
        _ => &mut [],
    }
}
