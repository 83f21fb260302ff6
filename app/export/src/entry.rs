//! The types of entry.

use std::collections::HashMap;

use maud::{Markup, html};
use pinion_session::{Body, Compaction, Kind, NodeId, Result, Tree};
use pinion_types::{Message, Usage};
use serde_json::Value;

use crate::branches::Branches;
use crate::content::{json, verbatim};
use crate::message::{self, EntryMeta};
use crate::overview::model_name;
use crate::text::excerpt;
use crate::{figures, tool};

const SYSTEM: &str = "System prompt and tools";

/// Renders the entries of one branch, in order.
pub struct Renderer<'a> {
    tree: &'a mut Tree,
    branches: &'a Branches,
    /// What each call of the last reply was about, by its id. Some providers use the same ids in every reply.
    subjects: HashMap<String, String>,
}

impl<'a> Renderer<'a> {
    pub fn new(tree: &'a mut Tree, branches: &'a Branches) -> Self {
        Self { tree, branches, subjects: HashMap::new() }
    }

    pub fn entry(&mut self, node: NodeId) -> Result<Markup> {
        let entry = self.tree.entry(node)?;
        let time = entry.as_ref().and_then(|entry| entry.timestamp.parse().ok());
        let meta = EntryMeta { tags: self.branches.place(node).tags(), time };
        let Some(entry) = entry else { return self.as_saved(node, "Unreadable entry", &meta) };
        Ok(match &entry.body {
            Body::Message { message } => return self.message(node, message, meta),
            Body::ModelChange { provider, model_id } => {
                meta.note(html! { "Model: " b { (model_name(provider, model_id)) } })
            }
            Body::ThinkingLevelChange { thinking_level } => {
                meta.note(html! { "Thinking level: " b { (thinking_level.name()) } })
            }
            Body::Usage { kind, provider, model, usage } => meta.note(html! {
                b { (excerpt(kind)) } " with " (model_name(provider, model)) ": " (figures::spent(usage))
            }),
            Body::Compaction(compaction) => self.compaction(compaction, &meta),
            Body::ContextEdit { target_id, replacement } => {
                let target = self.link(target_id, "an earlier entry");
                match replacement {
                    Some(replacement) => meta.fold(
                        html! { "The model now sees different content for " (target) },
                        json(&replacement.content),
                    ),
                    None => meta.note(html! { "The model no longer sees " (target) }),
                }
            }
            Body::BranchSummary { from_id, summary, usage, .. } => {
                self.branch_summary(from_id.as_deref(), summary, usage.as_ref(), &meta)
            }
            Body::Custom { custom_type, data } => {
                meta.fold(html! { "Data saved by " b { (excerpt(custom_type)) } }, json(data))
            }
            Body::CustomMessage { custom_type, content, display, .. } => {
                message::custom(custom_type, &content.0, *display, &meta)
            }
            Body::Label { target_id, label } => {
                let target = self.link(target_id, "an entry");
                meta.note(match label.as_deref().filter(|label| !label.is_empty()) {
                    Some(label) => html! { "Label " b { (excerpt(label)) } " set on " (target) },
                    None => html! { "Label removed from " (target) },
                })
            }
            Body::SessionInfo { name } => meta.note(match name.as_deref().filter(|name| !name.trim().is_empty()) {
                Some(name) => html! { "Session named " b { (excerpt(name)) } },
                None => html! { "Session name removed" },
            }),
            Body::Unknown => return self.as_saved(node, "Unknown entry type", &meta),
        })
    }

    fn message(&mut self, node: NodeId, message: &Message, meta: EntryMeta) -> Result<Markup> {
        Ok(match message {
            Message::System(system) => meta.fold(html! { (SYSTEM) }, message::system(system)),
            Message::User(user) => message::user(&user.content.0, &meta),
            Message::Assistant(reply) => {
                self.subjects = reply.calls().map(|call| (call.id.clone(), tool::subject(call))).collect();
                message::reply(reply, &meta)
            }
            Message::ToolResult(result) => {
                tool::result(result, self.subjects.get(&result.tool_call_id).map(String::as_str), meta.tags)
            }
            Message::BashExecution(run) => message::command(run, &meta),
            Message::Custom(custom) => message::custom(&custom.custom_type, &custom.content.0, custom.display, &meta),
            Message::BranchSummary(left) => self.branch_summary(left.from_id.as_deref(), &left.summary, None, &meta),
            Message::CompactionSummary(cut) => {
                message::summary(&message::compaction_title(cut.tokens_before), &cut.summary, html! {}, &meta)
            }
            Message::Unknown => return self.as_saved(node, "Unknown message role", &meta),
        })
    }

    fn compaction(&self, compaction: &Compaction, meta: &EntryMeta) -> Markup {
        let kept = self.tree.find(&compaction.first_kept_entry_id);
        let kept_some = kept.is_some_and(|kept| self.tree.kind(kept) != Kind::Compaction);
        let after = html! {
            @if let Some(Message::System(system)) = compaction.system_message.as_deref() {
                details.note { summary { (SYSTEM) } (message::system(system)) }
            }
            footer {
                "From here on, the model sees this summary in place of "
                @if kept_some {
                    "everything before " (self.link(&compaction.first_kept_entry_id, "the first entry kept"))
                } @else {
                    "all of the above"
                }
            }
            @if let Some(usage) = &compaction.usage { footer { (figures::spent(usage)) } }
        };
        message::summary(&message::compaction_title(compaction.tokens_before), &compaction.summary, after, meta)
    }

    fn branch_summary(&self, from_id: Option<&str>, text: &str, usage: Option<&Usage>, meta: &EntryMeta) -> Markup {
        let after = html! {
            footer {
                "From " (self.link(from_id.unwrap_or_default(), "another branch"))
                @if let Some(usage) = usage { " · " (figures::spent(usage)) }
            }
        };
        message::summary("Summary of an abandoned branch", text, after, meta)
    }

    fn as_saved(&mut self, node: NodeId, title: &str, meta: &EntryMeta) -> Result<Markup> {
        let line = self.tree.line(node)?;
        let inside = match serde_json::from_slice::<Value>(&line) {
            Ok(value) => json(&value),
            Err(_) => verbatim(&String::from_utf8_lossy(&line)),
        };
        Ok(meta.fold(html! { (title) }, inside))
    }

    /// Shows `words`, as a link if the page has the entry `id`.
    fn link(&self, id: &str, words: &str) -> Markup {
        match self.tree.find(id).and_then(|node| self.branches.anchor(node)) {
            Some(anchor) => html! { a href={ "#" (anchor) } { (words) } },
            None => html! { (words) },
        }
    }
}
