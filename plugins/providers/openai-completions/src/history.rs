//! The conversation, as `messages`.

use std::borrow::Cow;

use pinion_sdk::messages::{AssistantMessage, Block, Message};
use pinion_sdk::provider::{
    CacheControl, CallIds, DataUrl, IdForm, Request, Stretch, gemini, images, is_blank, joined_text, runs,
};
use pinion_sdk::{Content, Image};
use serde::Serialize;
use serde_json::{Value, json};

use crate::calls;
use crate::compat::{Compat, ThinkingFormat};
use crate::reasoning::{Outgoing, part_signature};

const MAX_ID_BYTES: usize = 40;

#[derive(Default, Serialize)]
pub struct Turn<'a> {
    role: &'static str,
    content: Option<Body<'a>>,
    #[serde(flatten)]
    reasoning: Outgoing<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Call<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Body<'a> {
    Text(#[serde(serialize_with = "pinion_sdk::provider::long_text")] Cow<'a, str>),
    Parts(Vec<Part<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    Text {
        text: Cow<'a, str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        cache_control: Option<CacheControl>,
    },
    ImageUrl {
        image_url: ImageUrl<'a>,
    },
    Thinking {
        thinking: Vec<Part<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        signature: Option<&'a str>,
    },
}

#[derive(Serialize)]
struct ImageUrl<'a> {
    url: DataUrl<'a>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Call<'a> {
    id: Cow<'a, str>,
    function: Invocation<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<Value>,
}

#[derive(Serialize)]
struct Invocation<'a> {
    name: &'a str,
    arguments: &'a str,
}

impl<'a> Part<'a> {
    fn text(text: impl Into<Cow<'a, str>>) -> Self {
        Self::Text { text: text.into(), cache_control: None }
    }

    fn image(image: &'a Image) -> Self {
        Self::ImageUrl { image_url: ImageUrl { url: DataUrl(image) } }
    }
}

impl<'a> Turn<'a> {
    fn new(role: &'static str, content: Body<'a>) -> Self {
        Self { role, content: Some(content), ..Self::default() }
    }

    /// Marks the last text part, and says whether there was one.
    fn mark_for_cache(&mut self, control: CacheControl) -> bool {
        let Some(Body::Parts(parts)) = &mut self.content else { return false };
        let mark = parts.iter_mut().rev().find_map(|part| match part {
            Part::Text { cache_control, .. } => Some(cache_control),
            _ => None,
        });
        mark.map(|mark| *mark = Some(control)).is_some()
    }
}

pub fn messages<'a>(
    request: &'a Request,
    compat: &'a Compat,
    stretch: Stretch<'a>,
    ids: &mut CallIds<'a>,
) -> Vec<Turn<'a>> {
    let mut history = History { request, compat, turns: Vec::new(), ids };
    if stretch.items_before == 0 {
        history.system(&request.system_prompt);
    }
    let prompt_turns = history.turns.len();
    for run in runs(stretch.messages) {
        match &run[0] {
            Message::System(system) => history.system(&system.text),
            Message::User(user) => history.user(&user.content),
            Message::Assistant(assistant) => history.assistant(assistant),
            Message::ToolResult(_) => history.results(run),
        }
    }
    if let Some(mark) = compat.cache_control_format.as_ref().and_then(|_| request.cache_mark()) {
        let (prompt, rest) = history.turns.split_at_mut(prompt_turns);
        for turns in [prompt, if stretch.is_last { rest } else { &mut [] }] {
            turns.iter_mut().rev().any(|turn| turn.mark_for_cache(mark));
        }
    }
    history.turns
}

struct History<'a, 'b> {
    request: &'a Request,
    compat: &'a Compat,
    turns: Vec<Turn<'a>>,
    ids: &'b mut CallIds<'a>,
}

impl<'a> History<'a, '_> {
    /// Every server takes a string. Only a part can carry a cache mark, and a message must keep its
    /// shape when the mark moves on.
    fn text(&self, text: Cow<'a, str>) -> Body<'a> {
        if self.compat.cache_control_format.is_some() { Body::Parts(vec![Part::text(text)]) } else { Body::Text(text) }
    }

    fn system(&mut self, text: &'a str) {
        let role =
            if self.compat.supports_developer_role && self.request.model.reasoning { "developer" } else { "system" };
        if !is_blank(text) {
            self.turns.push(Turn::new(role, self.text(text.into())));
        }
    }

    fn user(&mut self, content: &'a [Content]) {
        if images(content).next().is_some() {
            let parts = content.iter().filter_map(|part| match part {
                Content::Text(text) => (!text.is_empty()).then(|| Part::text(text)),
                Content::Image(image) => Some(Part::image(image)),
            });
            self.push_user(Body::Parts(parts.collect()));
        } else if let Some(text) = Some(joined_text(content)).filter(|text| !text.is_empty()) {
            self.push_user(self.text(text));
        }
    }

    fn push_user(&mut self, content: Body<'a>) {
        if self.compat.requires_assistant_after_tool_result && self.turns.last().is_some_and(|last| last.role == "tool")
        {
            self.turns.push(Turn::new("assistant", Body::Text("I have the results.".into())));
        }
        self.turns.push(Turn::new("user", content));
    }

    fn assistant(&mut self, message: &'a AssistantMessage) {
        let compat = self.compat;
        let id_form = match compat.requires_mistral_tool_ids {
            true => IdForm::Alphanumeric(9),
            // Some models lose their way unless ids such as `functions.read:0` come back as they were.
            false if self.request.model.wrote(message) => IdForm::Any(MAX_ID_BYTES),
            false => IdForm::Plain(MAX_ID_BYTES),
        };
        let mut turn = Turn { role: "assistant", ..Turn::default() };
        let mut text = Cow::Borrowed("");
        let (mut thinking, mut signature) = (Vec::new(), None);
        for block in &message.content {
            match block {
                Block::Text(block) if is_blank(&block.text) => {}
                Block::Text(block) => text += block.text.as_str(),
                Block::Thinking(block) if compat.requires_thinking_as_parts && !compat.requires_thinking_as_text => {
                    thinking.extend((!is_blank(&block.text)).then(|| Part::text(&block.text)));
                    signature = part_signature(block).or(signature);
                }
                Block::Thinking(block) => {
                    turn.reasoning.add(block, !compat.requires_thinking_as_text);
                    if compat.requires_thinking_as_text && !is_blank(&block.text) {
                        text.to_mut().extend([&block.text, "\n\n"]);
                    }
                }
                Block::ToolCall(call) => turn.tool_calls.push(Call {
                    id: self.ids.call(&call.id, id_form),
                    function: Invocation { name: &call.name, arguments: &call.arguments },
                    extra_content: calls::extra_content(call),
                }),
            }
        }
        if text.is_empty() && turn.tool_calls.is_empty() {
            return;
        }
        if !thinking.is_empty() || signature.is_some() {
            // Mistral refuses a message with more than one thinking part.
            let answer = (!text.is_empty()).then(|| Part::text(text));
            turn.content =
                Some(Body::Parts([Part::Thinking { thinking, signature }].into_iter().chain(answer).collect()));
        } else if !text.is_empty()
            || compat.requires_non_null_assistant_content
            || compat.requires_assistant_after_tool_result
        {
            turn.content = Some(Body::Text(text));
        }
        if compat.requires_reasoning_content_on_assistant_messages && self.request.model.reasoning {
            turn.reasoning.reasoning_content.get_or_insert_default();
        }
        if let Some(first) = turn.tool_calls.first_mut().filter(|_| self.requires_signature(message)) {
            first.extra_content.get_or_insert_with(|| json!({"google": {"thought_signature": gemini::NO_SIGNATURE}}));
        }
        self.turns.push(turn);
    }

    /// A gateway that hid the signature of Gemini's own call sees to it by itself, and so does OpenRouter.
    fn requires_signature(&self, message: &AssistantMessage) -> bool {
        let (model, is_openrouter) =
            (&self.request.model, matches!(self.compat.thinking_format, ThinkingFormat::Openrouter));
        let is_likely = || gemini::is_recent(&model.id) && !model.wrote(message) && !is_openrouter;
        self.compat.requires_thought_signatures.unwrap_or_else(is_likely)
    }

    /// A `tool` message holds only text, so images follow the last one as a user's message.
    fn results(&mut self, run: &'a [Message]) {
        let mut after = Vec::new();
        for result in run.iter().filter_map(Message::as_result) {
            let id = self.ids.result(&result.call_id);
            if images(&result.content).next().is_some() {
                after.push(Part::text(format!("Images from the call {id}:")));
                after.extend(images(&result.content).map(Part::image));
            }
            let name = self.compat.requires_tool_result_name.then_some(&*result.tool_name);
            self.turns.push(Turn { tool_call_id: Some(id), name, ..Turn::new("tool", self.text(result.text())) });
        }
        if !after.is_empty() {
            self.push_user(Body::Parts(after));
        }
    }
}
