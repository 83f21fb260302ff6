//! The roles of a conversation.

use jiff::Timestamp;
use maud::{Markup, html};
use pinion_types::{AssistantMessage, BashExecution, Block, Content, StopReason, SystemMessage};

use crate::content::{self, json, output, pieces, prose, verbatim};
use crate::overview::model_name;
use crate::text::{excerpt, plain};
use crate::{figures, markdown, tool};

/// What every entry shows beside its title.
pub struct EntryMeta {
    pub tags: Markup,
    pub time: Option<Timestamp>,
}

impl EntryMeta {
    pub fn header(&self, title: &str) -> Markup {
        html! {
            header {
                b { (title) }
                (self.tags)
                @if let Some(time) = self.time { time.aside datetime=(time.to_string()) { (figures::date(time)) } }
            }
        }
    }

    /// One quiet line, for an entry that is no part of the talk.
    pub fn note(&self, words: Markup) -> Markup {
        html! { p.note { (words) (self.tags) } }
    }

    /// A quiet line that opens.
    pub fn fold(&self, words: Markup, inside: Markup) -> Markup {
        html! { details.note { summary { (words) (self.tags) } (inside) } }
    }
}

pub fn user(content: &[Content], meta: &EntryMeta) -> Markup {
    html! { div.user { (meta.header("User")) (pieces(content, prose)) } }
}

pub fn reply(reply: &AssistantMessage, meta: &EntryMeta) -> Markup {
    let model = model_name(&reply.provider, &reply.model);
    let ending = match reply.stop_reason {
        StopReason::Stop | StopReason::ToolUse => None,
        StopReason::Length => Some("Cut off at the output limit"),
        StopReason::Error => Some("The request failed"),
        StopReason::Aborted => Some("The reply was stopped"),
        StopReason::Pending | StopReason::Deferred => Some("The reply is unfinished"),
    };
    html! {
        div.reply {
            (meta.header(if model.is_empty() { "Model" } else { &model }))
            @for part in &reply.content { (block(part)) }
            @if let Some(ending) = ending {
                p.problem.prose { (ending) @if let Some(reason) = &reply.error_message { ": " (plain(reason)) } }
            }
            footer {
                (figures::spent(&reply.usage))
                @if let Some(ms) = reply.duration_ms { " · " (figures::duration(ms)) }
                @if let Some(model) = &reply.response_model { " · answered by " (excerpt(model)) }
            }
        }
    }
}

fn block(block: &Block) -> Markup {
    html! {
        @match block {
            Block::Text { text, .. } => (markdown::render(text)),
            Block::Thinking { thinking, redacted, .. } => {
                @if *redacted || thinking.trim().is_empty() {
                    p.remark { "The provider withheld the thinking" }
                } @else {
                    details.thinking { summary { "Thinking" } (markdown::render(thinking)) }
                }
            }
            Block::ToolCall(call) => (tool::call(call)),
            Block::Unknown => (content::unknown()),
        }
    }
}

pub fn command(run: &BashExecution, meta: &EntryMeta) -> Markup {
    let exit = run.exit_code.map(|code| format!("exit code {code}"));
    let remarks = [
        exit.as_deref(),
        run.cancelled.then_some("stopped by the user"),
        run.truncated.then_some("output truncated"),
        run.exclude_from_context.then_some("not sent to the model"),
    ];
    let remarks: Vec<_> = remarks.into_iter().flatten().collect();
    html! {
        div.result.failed[run.exit_code.is_some_and(|code| code != 0)] {
            (meta.header("User command"))
            pre.command { "$ " (plain(&run.command)) }
            (output(&run.output))
            @if !remarks.is_empty() { footer { (remarks.join(" · ")) } }
        }
    }
}

/// A plugin's message. One that the user was never shown is not passed on to the page's readers.
pub fn custom(custom_type: &str, content: &[Content], display: bool, meta: &EntryMeta) -> Markup {
    if display {
        html! { div.card { (meta.header(&excerpt(custom_type))) (pieces(content, markdown::render)) } }
    } else {
        meta.note(html! { "A hidden message to the model from " b { (excerpt(custom_type)) } })
    }
}

pub fn summary(title: &str, text: &str, after: Markup, meta: &EntryMeta) -> Markup {
    html! { div.card { (meta.header(title)) (markdown::render(text)) (after) } }
}

pub fn compaction_title(tokens_before: u64) -> String {
    format!("Compacted from {}", figures::counted(tokens_before, "token", "tokens"))
}

/// The prompt and the tools, or a change to them.
pub fn system(system: &SystemMessage) -> Markup {
    html! {
        (pieces(&system.content.0, |text| if text.is_empty() { html! {} } else { verbatim(text) }))
        dl {
            @for (name, text) in &system.sections {
                dt { (excerpt(name)) }
                dd { @if let Some(text) = text { (verbatim(text)) } @else { "Section removed" } }
            }
        }
        @for tool in &system.tools_added {
            details.call {
                summary { b { (excerpt(&tool.name)) } " " span { (excerpt(&tool.description)) } }
                (verbatim(&tool.description))
                (json(&tool.parameters))
            }
        }
        @for tool in &system.tools_removed { p { "Tool removed: " b { (excerpt(&tool.name)) } } }
    }
}
