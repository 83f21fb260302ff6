//! A session's tree as lines. A chain stays in its column, and only a fork indents.

use std::collections::{HashMap, HashSet};

use pinion::tree::Body;
use pinion::types::{Message, StopReason, subject, text_of};
use pinion_rpc::answer::{Outline, OutlineEntry};
use pinion_tui::Role;

use crate::output::one_line;

const SEARCHED_CHARS: usize = 1000;
/// Deeper forks keep this many columns of their guides.
const MAX_GUIDES: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Prompt,
    Reply,
    Tool,
    Bookkeeping,
}

pub struct Point {
    pub id: String,
    /// An index of an earlier point.
    parent: Option<usize>,
    pub class: Class,
    pub speaker: (String, Role),
    pub text: String,
    pub label: Option<String>,
    pub unix_ms: u64,
    /// It leads to where the session is.
    pub is_active: bool,
}

pub struct Line {
    pub point: usize,
    pub guides: String,
    /// It is the first of a branch.
    pub begins_branch: bool,
    pub has_children: bool,
}

/// One for each entry, in the same order.
pub fn points(Outline { entries, leaf }: Outline) -> Vec<Point> {
    let mut subjects = HashMap::new();
    let point = |(index, OutlineEntry { id, parent, label, timestamp: unix_ms, body })| {
        let (class, speaker, role, text) = describe(&body, &mut subjects);
        let (text, parent) = (one_line(&text, SEARCHED_CHARS), parent.filter(|parent| *parent < index));
        Point { id, parent, class, speaker: (speaker, role), text, label, unix_ms, is_active: false }
    };
    let (mut points, mut next): (Vec<_>, _) = (entries.into_iter().enumerate().map(point).collect(), leaf);
    while let Some(point) = next.and_then(|index| points.get_mut(index)) {
        (point.is_active, next) = (true, point.parent);
    }
    points
}

/// `subjects` carries what each call was about to its result.
pub fn describe(body: &Body, subjects: &mut HashMap<String, String>) -> (Class, String, Role, String) {
    let aside = |speaker: &str, text: &str| (Class::Reply, speaker.into(), Role::CustomMessageLabel, text.into());
    let bookkeeping = |speaker: &str, text: String| (Class::Bookkeeping, speaker.into(), Role::Dim, text);
    match body {
        Body::Message { message } => match &**message {
            Message::User(user) if user.is_from_host() => aside("pinion", &text_of(&user.content.0)),
            Message::User(user) => (Class::Prompt, "you".into(), Role::Accent, text_of(&user.content.0)),
            Message::Assistant(reply) => {
                subjects.extend(
                    reply.calls().map(|call| (call.id.clone(), subject(&call.arguments).unwrap_or_default().1.into())),
                );
                match (reply.text(), reply.stop_reason) {
                    (text, _) if !text.trim().is_empty() => (Class::Reply, "agent".into(), Role::Success, text),
                    (_, StopReason::ToolUse) => bookkeeping("agent", "calls tools".into()),
                    _ => (
                        Class::Reply,
                        "agent".into(),
                        Role::Error,
                        reply.error_message.clone().unwrap_or_else(|| "(nothing)".into()),
                    ),
                }
            }
            Message::ToolResult(result) => (
                Class::Tool,
                result.tool_name.clone(),
                Role::Muted,
                subjects.remove(&result.tool_call_id).unwrap_or_default(),
            ),
            Message::BashExecution(execution) => {
                (Class::Reply, "shell".into(), Role::BashMode, execution.command.clone())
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

/// The nearest point that is shown, going up from `start`.
pub fn nearest(points: &[Point], start: Option<usize>, is_shown: impl Fn(&Point) -> bool) -> Option<usize> {
    std::iter::successors(start, |index| points[*index].parent).find(|index| is_shown(&points[*index]))
}

pub fn lines(points: &[Point], is_shown: impl Fn(&Point) -> bool, folded: &HashSet<usize>) -> Vec<Line> {
    // Each point's children among those shown. The last place is for the roots.
    let (mut children, mut stand_ins) = (vec![Vec::new(); points.len() + 1], Vec::new());
    for (index, point) in points.iter().enumerate() {
        let above = point.parent.map_or(points.len(), |parent| stand_ins[parent]);
        stand_ins.push(if is_shown(point) { index } else { above });
        children[above].extend(is_shown(point).then_some(index));
    }
    let (mut lines, mut waiting) = (Vec::new(), Vec::<(usize, Vec<&str>, Option<bool>)>::new());
    let mut next = Some((points.len(), Vec::new(), None));
    // With each go the guides above it, and for the first of a branch whether that is the last branch.
    while let Some((point, mut guides, is_last)) = next {
        if point < points.len() {
            let own = is_last.map_or("", |is_last| if is_last { "└ " } else { "├ " });
            let (begins_branch, has_children) = (is_last.is_some() || lines.is_empty(), !children[point].is_empty());
            lines.push(Line { point, guides: guides.concat() + own, begins_branch, has_children });
        }
        guides.extend(is_last.map(|is_last| if is_last { "  " } else { "│ " }));
        guides.drain(..guides.len().saturating_sub(MAX_GUIDES));
        let below = if folded.contains(&point) { &[][..] } else { &children[point] };
        let is_last = |place: usize| (below.len() > 1).then_some(place + 1 == below.len());
        waiting.extend(below.iter().enumerate().rev().map(|(place, child)| (*child, guides.clone(), is_last(place))));
        next = waiting.pop();
    }
    lines
}
