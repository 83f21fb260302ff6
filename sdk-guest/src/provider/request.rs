//! What every adapter works out from a request.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{CacheControl, Completion, Failure, Model, Request, StopReason, Thinking, ThinkingLevel, Usage, is_blank};
use crate::messages::{AssistantMessage, Block, Message, SystemMessage};
use crate::{Content, Image, ToolDefinition};

/// The least room that an answer gets, beside its thinking or in a window that looks full.
const ANSWER_TOKENS: u64 = 1024;
const BYTES_PER_TOKEN: usize = 4;
const IMAGE_TOKENS: usize = 1600;

impl Model {
    /// The model's `compat` object. Unknown keys are ignored, and a wrong value is a fatal failure.
    pub fn compat<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        self.setting("compat", &self.compat)
    }

    /// The model's `samplingParams` object. It names another `model` if `compat.deployments` has one for this id.
    pub fn sampling(&self) -> Result<Map<String, Value>, Failure> {
        #[derive(serde::Deserialize)]
        struct Renaming {
            deployments: Option<String>,
        }
        let mut fields: Map<_, _> = self.setting("samplingParams", &self.sampling_params)?;
        let deployments = self.compat::<Renaming>()?.deployments.unwrap_or_default();
        let mut pairs = deployments.split(',').filter_map(|pair| pair.split_once('='));
        if let Some((_, name)) = pairs.find(|(id, _)| id.trim() == self.id) {
            fields.entry("model").or_insert(name.trim().into());
        }
        Ok(fields)
    }

    /// Whether this model wrote `message`, through this API and provider.
    pub fn wrote(&self, message: &AssistantMessage) -> bool {
        message.model == self.id && message.api == self.api && message.provider == self.provider
    }

    /// The model that a response names, if it is not this one.
    pub fn other_than(&self, named: Option<String>) -> Option<String> {
        named.filter(|named| !named.is_empty() && *named != self.id)
    }

    fn setting<T: DeserializeOwned>(&self, name: &str, json: &str) -> Result<T, Failure> {
        let json = if is_blank(json) || json == "null" { "{}" } else { json };
        serde_json::from_str(json).map_err(|cause| {
            // The position is in the host's copy, and would mislead someone who looks in the file.
            let cause = cause.to_string();
            let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
            Failure::fatal(format!("In models.json, {name} of {}/{} is invalid: {cause}.", self.provider, self.id))
        })
    }
}

impl Thinking {
    /// Whether the model is to think.
    pub fn is_on(&self) -> bool {
        self.level != ThinkingLevel::Off
    }

    /// The model's own name for the level, or else the usual one. `off` has no usual one.
    pub fn effort_name(&self) -> Option<&str> {
        self.effort.as_deref().or(match self.level {
            ThinkingLevel::Off => None,
            ThinkingLevel::Minimal => Some("minimal"),
            ThinkingLevel::Low => Some("low"),
            ThinkingLevel::Medium => Some("medium"),
            ThinkingLevel::High => Some("high"),
            ThinkingLevel::Xhigh => Some("xhigh"),
            ThinkingLevel::Max => Some("max"),
        })
    }

    /// The model's own name for the level, or else the nearest of `low`, `medium` and `high`.
    pub fn coarse_effort(&self) -> &str {
        self.effort.as_deref().unwrap_or(match self.level {
            ThinkingLevel::Off | ThinkingLevel::Minimal | ThinkingLevel::Low => "low",
            ThinkingLevel::Medium => "medium",
            _ => "high",
        })
    }

    /// The budget, cut so that an answer still fits in `output_cap`. It is 0 when thinking is off.
    pub fn budget_within(&self, output_cap: u64) -> u64 {
        if self.is_on() { self.budget_tokens.min(output_cap.saturating_sub(ANSWER_TOKENS)) } else { 0 }
    }
}

impl Request {
    /// The session's id, within the 64 characters that OpenAI allows a cache key.
    pub fn cache_key(&self) -> Option<&str> {
        Some(&self.session_id[..self.session_id.floor_char_boundary(64)]).filter(|key| !key.is_empty())
    }

    /// The mark that asks for the prompt to be cached, if it is worth that.
    pub fn cache_mark(&self) -> Option<CacheControl> {
        let is_long = self.model.compat::<Value>().is_ok_and(|compat| compat["cacheRetention"] == "long");
        (!self.one_off).then_some(if is_long { CacheControl::Hour } else { CacheControl::Ephemeral })
    }

    /// The tools that a system message adds. They are among `tools`, and an API that can append tools defines them there.
    pub fn tools_added_by(&self, message: &SystemMessage) -> Vec<&ToolDefinition> {
        let extra: Value = message.extra.as_deref().and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default();
        let names = extra["addedToolNames"].as_array().into_iter().flatten();
        names.filter_map(|name| self.tools.iter().find(|tool| *name == tool.name)).collect()
    }

    pub(super) fn tools_added_in(&self, messages: &[Message]) -> impl Iterator<Item = &ToolDefinition> {
        messages.iter().flat_map(|message| match message {
            Message::System(system) => self.tools_added_by(system),
            _ => Vec::new(),
        })
    }

    /// The tools that no system message adds.
    pub fn first_tools(&self) -> Vec<&ToolDefinition> {
        let mut added = self.earlier().added_tools;
        added.extend(self.tools_added_in(&self.messages).map(|tool| tool.name.clone()));
        self.tools.iter().filter(|tool| !added.contains(&tool.name)).collect()
    }

    /// An id for a call of the reply that came with none. `number` tells the reply's calls apart.
    pub fn call_id(&self, number: usize) -> String {
        format!("call_m{}_{number}", self.earlier().messages + self.messages.len())
    }

    /// The model's output limit, shrunk to what is left of its window. Some servers refuse a
    /// request whose input and limit together pass the window, however short the answer would be.
    pub fn output_cap(&self) -> u64 {
        if self.model.context_window == 0 {
            return self.model.max_tokens;
        }
        let input =
            ((self.instruction_bytes() + self.earlier().weight + weight_of(&self.messages)) / BYTES_PER_TOKEN) as u64;
        let left = self.model.context_window.saturating_sub(input);
        // The estimate can be low, so keep a margin. It can be high too, so never starve the answer.
        let margin = (input / 5 + 256).min(left / 2);
        self.model.max_tokens.min((left - margin).max(ANSWER_TOKENS))
    }

    pub(super) fn likely_body_bytes(&self) -> usize {
        const BYTES_AROUND_A_MESSAGE: usize = 256;
        let text = self.instruction_bytes() + bytes_of(&self.messages, |image| image.data.len());
        text / 8 * 9 + (self.messages.len() + 16) * BYTES_AROUND_A_MESSAGE
    }

    fn instruction_bytes(&self) -> usize {
        let tools = self.tools.iter().map(|tool| tool.name.len() + tool.description.len() + tool.parameters.len());
        self.system_prompt.len() + tools.sum::<usize>()
    }
}

/// As many bytes of text as would have the messages' tokens.
pub(super) fn weight_of(messages: &[Message]) -> usize {
    bytes_of(messages, |_| IMAGE_TOKENS * BYTES_PER_TOKEN)
}

/// The bytes of all text, and what `image` says for each of those.
fn bytes_of(messages: &[Message], image: fn(&Image) -> usize) -> usize {
    let part = |part: &Content| match part {
        Content::Text(text) => text.len(),
        Content::Image(it) => image(it),
    };
    let block = |block: &Block| match block {
        Block::Text(text) => text.text.len(),
        Block::Thinking(thinking) => thinking.text.len(),
        Block::ToolCall(call) => call.name.len() + call.arguments.len(),
    };
    let sizes = messages.iter().map(|message| match message {
        Message::System(system) => system.text.len(),
        Message::User(user) => user.content.iter().map(part).sum(),
        Message::Assistant(assistant) => assistant.content.iter().map(block).sum(),
        Message::ToolResult(result) => result.content.iter().map(part).sum(),
    });
    sizes.sum()
}

impl Completion {
    /// A reply that is not cut off stops for its calls if it has any, whatever the API calls the stop.
    pub fn new(is_cut_off: bool, has_calls: bool) -> Self {
        let stop_reason = match (is_cut_off, has_calls) {
            (true, _) => StopReason::Length,
            (false, true) => StopReason::ToolUse,
            (false, false) => StopReason::Stop,
        };
        Self { stop_reason, raw_stop_reason: None, response_id: None, response_model: None, extra: None }
    }
}

impl Usage {
    /// Takes the counts of an API whose `prompt` includes the cached tokens.
    pub fn from_totals(prompt: u64, output: u64, cache_read: u64, cache_write: u64) -> Self {
        let input = prompt.saturating_sub(cache_read).saturating_sub(cache_write);
        Self { input, output, cache_read, cache_write, reasoning: None }
    }
}
