//! The first reading of a session, for what the page says before its entries.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use pinion_session::{Body, Kind, NodeId, Result, Tree};
use pinion_types::{AssistantMessage, Message, Usage, text_of};

use crate::text::excerpt;
use crate::tool;

/// What tokens were spent on. The format names no model for the last two.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Spender {
    Model(String),
    Summaries,
    Tools,
}

/// A line that stands for an entry.
pub struct Preview {
    pub row_kind: RowKind,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum RowKind {
    User,
    Reply,
    Summary,
    /// Tool results and bookkeeping, which would crowd the sidebar.
    Minor,
}

#[derive(Default)]
pub struct Overview {
    pub spent: BTreeMap<Spender, Usage>,
    pub previews: HashMap<NodeId, Preview>,
    pub first_prompt: Option<String>,
    pub last_time: Option<Timestamp>,
    pub prompts: u64,
    pub replies: u64,
    pub calls: u64,
}

impl Overview {
    pub fn of(tree: &mut Tree) -> Result<Self> {
        let mut overview = Self::default();
        for node in tree.nodes() {
            if tree.record(node).is_some() {
                continue;
            }
            let Some(entry) = tree.entry(node)? else {
                overview.previews.insert(node, Preview { row_kind: RowKind::Minor, text: "Unreadable entry".into() });
                continue;
            };
            overview.last_time = overview.last_time.max(entry.timestamp.parse().ok());
            overview.count(&entry.body);
            overview.previews.insert(node, preview(tree.kind(node), &entry.body));
            if let Some((spender, usage)) = spending(&entry.body) {
                *overview.spent.entry(spender).or_default() += usage;
            }
        }
        Ok(overview)
    }

    fn count(&mut self, body: &Body) {
        let Body::Message { message } = body else { return };
        match &**message {
            Message::User(user) => {
                self.prompts += 1;
                self.first_prompt.get_or_insert_with(|| excerpt(&text_of(&user.content.0)));
            }
            Message::Assistant(reply) => {
                self.replies += 1;
                self.calls += reply.calls().count() as u64;
            }
            _ => {}
        }
    }
}

pub fn model_name(provider: &str, model: &str) -> String {
    excerpt(format!("{provider}/{model}").trim_matches('/'))
}

fn spending(body: &Body) -> Option<(Spender, Usage)> {
    match body {
        Body::Message { message } => match &**message {
            Message::Assistant(reply) => Some((Spender::Model(model_name(&reply.provider, &reply.model)), reply.usage)),
            Message::ToolResult(result) => Some((Spender::Tools, tool::usage(result)?)),
            _ => None,
        },
        Body::Usage { provider, model, usage, .. } => Some((Spender::Model(model_name(provider, model)), *usage)),
        Body::Compaction(compaction) => Some((Spender::Summaries, compaction.usage?)),
        Body::BranchSummary { usage, .. } => Some((Spender::Summaries, (*usage)?)),
        _ => None,
    }
}

fn preview(kind: Kind, body: &Body) -> Preview {
    let (row_kind, text) = match body {
        Body::Message { message } => match &**message {
            Message::User(user) => (RowKind::User, text_of(&user.content.0)),
            Message::Assistant(reply) => (RowKind::Reply, reply_preview(reply)),
            Message::BashExecution(run) => (RowKind::User, format!("$ {}", run.command)),
            Message::ToolResult(result) => (RowKind::Minor, format!("Result of {}", result.tool_name)),
            Message::CompactionSummary(_) => (RowKind::Summary, "Compaction".into()),
            Message::BranchSummary(_) => (RowKind::Summary, "Branch summary".into()),
            Message::Custom(custom) => (RowKind::Minor, custom.custom_type.clone()),
            Message::System(_) => (RowKind::Minor, "System prompt and tools".into()),
            Message::Unknown => (RowKind::Minor, "Unknown message".into()),
        },
        Body::Compaction(_) | Body::BranchSummary { .. } => (RowKind::Summary, kind_name(kind).into()),
        _ => (RowKind::Minor, kind_name(kind).into()),
    };
    let text = Some(excerpt(&text)).filter(|text| !text.is_empty());
    Preview { row_kind, text: text.unwrap_or_else(|| "(no text)".into()) }
}

fn reply_preview(reply: &AssistantMessage) -> String {
    let text = reply.text();
    match reply.calls().next() {
        _ if !text.trim().is_empty() => crate::markdown::opening_words(&text),
        Some(call) => format!("{} {}", call.name, tool::subject(call)),
        None => reply.error_message.clone().unwrap_or_default(),
    }
}

fn kind_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Message => "Message",
        Kind::ModelChange => "Model change",
        Kind::ThinkingLevelChange => "Thinking level change",
        Kind::Usage => "Usage",
        Kind::Compaction => "Compaction",
        Kind::ContextEdit => "Context edit",
        Kind::BranchSummary => "Branch summary",
        Kind::Custom => "Plugin data",
        Kind::CustomMessage => "Plugin message",
        Kind::Label => "Label",
        Kind::SessionInfo => "Session name",
        Kind::Unknown => "Unknown entry",
    }
}
