//! Turns the entries on a path into the messages that a model is sent.

use std::collections::HashMap;
use std::sync::Arc;

use pinion_types::{BranchSummary, CompactionSummary, CustomMessage, Message};

use crate::{Body, Entry, Kind, NodeId, Replacement, Result, Tree};

/// A message of the context, and the entry that it comes from.
#[derive(Clone, Debug, PartialEq)]
pub struct Projected {
    /// The entry.
    pub source: NodeId,
    /// The message, with any edit applied.
    pub message: Arc<Message>,
}

/// The context at `leaf`. Only the entries from the last compaction's cut on are read.
pub fn project(tree: &mut Tree, leaf: Option<NodeId>) -> Result<Vec<Projected>> {
    let mut path: Vec<_> = tree.ancestry(leaf).collect();
    path.reverse();
    let mut context = Vec::new();
    let (mut first_kept, mut compacted_at) = (0, 0);
    for (index, &node) in path.iter().enumerate().rev() {
        if tree.kind(node) == Kind::Compaction
            && let Some(entry) = tree.entry(node)?
            && let Body::Compaction(compaction) = &entry.body
        {
            let kept = tree.find(&compaction.first_kept_entry_id);
            first_kept = kept.and_then(|kept| path[..index].binary_search(&kept).ok()).unwrap_or(index);
            compacted_at = index;
            let (summary, tokens_before) = (compaction.summary.clone(), compaction.tokens_before);
            let summary =
                Message::CompactionSummary(CompactionSummary { summary, tokens_before, timestamp: entry.unix_ms() });
            let lead = compaction.system_message.clone().into_iter().chain([Arc::new(summary)]);
            context.extend(lead.map(|message| Projected { source: node, message }));
            break;
        }
    }

    let mut edits = HashMap::new();
    for (index, &node) in path.iter().enumerate().skip(first_kept) {
        if !matches!(tree.kind(node), Kind::Message | Kind::CustomMessage | Kind::BranchSummary | Kind::ContextEdit) {
            continue;
        }
        let Some(entry) = tree.entry(node)? else { continue };
        if let Body::ContextEdit { target_id, replacement } = entry.body {
            edits.extend(tree.find(&target_id).map(|target| (target, replacement)));
        } else if let Some(message) = message_of(entry)
            && (index >= compacted_at || !matches!(*message, Message::System(_)))
        {
            context.push(Projected { source: node, message });
        }
    }
    context.retain_mut(|projected| {
        let edit = edits.get(&projected.source).filter(|_| tree.kind(projected.source) != Kind::Compaction);
        edit.is_none_or(|replacement| apply_edit(projected, replacement.as_ref()))
    });
    Ok(context)
}

/// Returns whether the message stays in the context.
pub(crate) fn apply_edit(projected: &mut Projected, replacement: Option<&Replacement>) -> bool {
    let Some(replacement) = replacement else { return false };
    if let Some(edited) = projected.message.with_content(&replacement.content) {
        projected.message = Arc::new(edited);
    }
    true
}

/// The message that an entry adds to the end of the context, if it adds one.
pub(crate) fn message_of(entry: Entry) -> Option<Arc<Message>> {
    let timestamp = entry.unix_ms();
    Some(Arc::new(match entry.body {
        Body::Message { message } => return Some(message),
        Body::BranchSummary { from_id, summary, .. } => {
            Message::BranchSummary(BranchSummary { summary, from_id, timestamp })
        }
        Body::CustomMessage { custom_type, content, display, details } => {
            Message::Custom(CustomMessage { custom_type, content, display, details, timestamp })
        }
        _ => return None,
    }))
}
