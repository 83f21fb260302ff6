//! A session's tree as lines. A chain stays in its column, and only a fork indents.

use std::collections::{HashMap, HashSet};

use pinion::tree::Body;
use pinion::types::{Message, StopReason, one_line, subject, text_of};
use pinion_rpc::answer::{Outline, OutlineEntry};
use pinion_widgets::Role;

const SEARCHED_CHARS: usize = 1000;
/// Deeper forks keep this many columns of their guides.
const MAX_GUIDES: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum NodeKind {
    Prompt,
    Reply,
    Tool,
    Bookkeeping,
}

pub struct Node {
    pub id: String,
    /// The index of an earlier node.
    parent: Option<usize>,
    pub kind: NodeKind,
    pub speaker: (String, Role),
    pub text: String,
    pub label: Option<String>,
    pub unix_ms: u64,
    /// Whether the node leads to where the session is.
    pub is_active: bool,
}

pub struct Line {
    pub node: usize,
    pub guides: String,
    /// Whether the line is the first of a branch.
    pub begins_branch: bool,
    pub has_children: bool,
}

/// Makes a node for each entry, in the same order.
pub fn nodes(Outline { entries, leaf }: Outline) -> Vec<Node> {
    let mut subjects = HashMap::new();
    let node = |(index, OutlineEntry { id, parent, label, timestamp: unix_ms, body })| {
        let (kind, speaker, role, text) = describe(&body, &mut subjects);
        let (text, parent) = (one_line(&text, SEARCHED_CHARS), parent.filter(|parent| *parent < index));
        Node { id, parent, kind, speaker: (speaker, role), text, label, unix_ms, is_active: false }
    };
    let (mut nodes, mut next): (Vec<_>, _) = (entries.into_iter().enumerate().map(node).collect(), leaf);
    while let Some(node) = next.and_then(|index| nodes.get_mut(index)) {
        (node.is_active, next) = (true, node.parent);
    }
    nodes
}

/// `subjects` carries what each call was about to its result.
pub fn describe(body: &Body, subjects: &mut HashMap<String, String>) -> (NodeKind, String, Role, String) {
    let aside = |speaker: &str, text: &str| (NodeKind::Reply, speaker.into(), Role::CustomMessageLabel, text.into());
    let bookkeeping = |speaker: &str, text: String| (NodeKind::Bookkeeping, speaker.into(), Role::Dim, text);
    match body {
        Body::Message { message } => match &**message {
            Message::User(user) if user.is_from_host() => aside("pinion", &text_of(&user.content.0)),
            Message::User(user) => (NodeKind::Prompt, "you".into(), Role::Accent, text_of(&user.content.0)),
            Message::Assistant(reply) => {
                for call in reply.calls() {
                    subjects.insert(call.id.clone(), subject(&call.arguments).unwrap_or_default().1.into());
                }
                match (reply.text(), reply.stop_reason) {
                    (text, _) if !text.trim().is_empty() => (NodeKind::Reply, "agent".into(), Role::Success, text),
                    (_, StopReason::ToolUse) => bookkeeping("agent", "calls tools".into()),
                    _ => {
                        let text = reply.error_message.clone().unwrap_or_else(|| "(nothing)".into());
                        (NodeKind::Reply, "agent".into(), Role::Error, text)
                    }
                }
            }
            Message::ToolResult(result) => {
                let text = subjects.remove(&result.tool_call_id).unwrap_or_default();
                (NodeKind::Tool, result.tool_name.clone(), Role::Muted, text)
            }
            Message::BashExecution(execution) => {
                (NodeKind::Reply, "shell".into(), Role::BashMode, execution.command.clone())
            }
            Message::Custom(custom) => aside(&custom.custom_type, &text_of(&custom.content.0)),
            _ => bookkeeping("system", String::new()),
        },
        Body::Compaction(compaction) => aside("compaction", &compaction.summary),
        Body::BranchSummary { summary, .. } => aside("summary", summary),
        Body::CustomMessage { custom_type, content, .. } => aside(custom_type, &text_of(&content.0)),
        Body::ModelChange { provider, model_id } => bookkeeping("model", format!("{provider}/{model_id}")),
        Body::ThinkingLevelChange { thinking_level } => bookkeeping("thinking", thinking_level.to_string()),
        Body::Label { label, .. } => bookkeeping("label", label.clone().unwrap_or_default()),
        Body::SessionInfo { name } => bookkeeping("name", name.clone().unwrap_or_default()),
        Body::Custom { custom_type, .. } => bookkeeping("data", custom_type.clone()),
        Body::Usage { .. } | Body::ContextEdit { .. } | Body::Unknown => bookkeeping("other", String::new()),
    }
}

/// Returns the nearest node that is shown, going up from `start`.
pub fn nearest(nodes: &[Node], start: Option<usize>, is_shown: impl Fn(&Node) -> bool) -> Option<usize> {
    std::iter::successors(start, |index| nodes[*index].parent).find(|index| is_shown(&nodes[*index]))
}

pub fn lines(nodes: &[Node], is_shown: impl Fn(&Node) -> bool, folded: &HashSet<usize>) -> Vec<Line> {
    // `children` has each node's children among those shown. Its last slot is for the roots.
    let (mut children, mut shown_ancestors) = (vec![Vec::new(); nodes.len() + 1], Vec::new());
    for (index, node) in nodes.iter().enumerate() {
        let above = node.parent.map_or(nodes.len(), |parent| shown_ancestors[parent]);
        shown_ancestors.push(if is_shown(node) { index } else { above });
        children[above].extend(is_shown(node).then_some(index));
    }
    let (mut lines, mut waiting) = (Vec::new(), Vec::<(usize, Vec<&str>, Option<bool>)>::new());
    let mut next = Some((nodes.len(), Vec::new(), None));
    // Each node goes with the guides above it and, if it begins a branch, whether that is the last branch.
    while let Some((node, mut guides, is_last)) = next {
        if node < nodes.len() {
            let own = is_last.map_or("", |is_last| if is_last { "└ " } else { "├ " });
            let (begins_branch, has_children) = (is_last.is_some() || lines.is_empty(), !children[node].is_empty());
            lines.push(Line { node, guides: guides.concat() + own, begins_branch, has_children });
        }
        guides.extend(is_last.map(|is_last| if is_last { "  " } else { "│ " }));
        guides.drain(..guides.len().saturating_sub(MAX_GUIDES));
        let below = if folded.contains(&node) { &[][..] } else { &children[node] };
        let is_last = |place: usize| (below.len() > 1).then_some(place + 1 == below.len());
        waiting.extend(below.iter().enumerate().rev().map(|(place, child)| (*child, guides.clone(), is_last(place))));
        next = waiting.pop();
    }
    lines
}
