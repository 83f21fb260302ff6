//! Decides whether a strategy's plan may be carried out.

use std::collections::HashSet;
use std::sync::Arc;

use pinion_types::{Content, Message};

use super::estimate::{message_tokens, tokens};
use super::{Checkpoint, Item, Job, Plan};

/// Returns the size of the summary and the items afterwards, or what is wrong as the end of a sentence.
pub(crate) fn size_after(job: &Job, plan: &Plan) -> Result<u64, String> {
    let items = &job.items;
    let (first_kept, checkpoint) = match &plan.cut {
        Some((first_kept, checkpoint)) => (check_cut(items, *first_kept, checkpoint)?, Some(checkpoint)),
        None if plan.edits.is_empty() => return Err("it found nothing to shorten".into()),
        None => (0, job.past.checkpoint.as_ref()),
    };
    let mut after: Vec<_> = items.iter().map(|item| Some(item.message.clone())).collect();
    let mut edited = HashSet::new();
    for (index, content) in &plan.edits {
        let item = items.get(*index).filter(|_| *index >= first_kept && edited.insert(index));
        let item = item.ok_or_else(|| format!("its edit of item {index} is a duplicate, or targets a dropped item"))?;
        after[*index] = content.as_ref().map(|content| edit(item, *index, content)).transpose()?;
    }
    check_pairs(&items[first_kept..], &after[first_kept..])?;

    let summary_tokens =
        |checkpoint: Option<&Checkpoint>| checkpoint.map_or(0, |checkpoint| tokens(checkpoint.summary.len()));
    let before = summary_tokens(job.past.checkpoint.as_ref()) + items.iter().map(|item| item.tokens).sum::<u64>();
    let kept: u64 = after[first_kept..].iter().flatten().map(|message| message_tokens(message)).sum();
    match summary_tokens(checkpoint) + kept {
        0 => Err("it leaves nothing to send".into()),
        // A summary of a very short conversation can be longer than it, and does no harm.
        size if size >= before && size > job.budget.context_window / 8 => Err("it does not shrink the context".into()),
        size => Ok(size),
    }
}

pub(crate) fn check_summary(checkpoint: &Checkpoint) -> Result<(), String> {
    if checkpoint.summary.trim().is_empty() { Err("its summary is empty".into()) } else { Ok(()) }
}

fn check_cut(items: &[Item], first_kept: usize, checkpoint: &Checkpoint) -> Result<usize, String> {
    check_summary(checkpoint)?;
    match items.get(first_kept) {
        Some(item) if !item.can_lead => Err(format!("its cut before item {first_kept} splits a call from its result")),
        None if first_kept > items.len() => Err(format!("its cut is at item {first_kept}, of {}", items.len())),
        _ => Ok(first_kept),
    }
}

fn edit(item: &Item, index: usize, content: &[Content]) -> Result<Arc<Message>, String> {
    let says_something = content.iter().any(|piece| !matches!(piece, Content::Text { text } if text.trim().is_empty()));
    let is_reply = matches!(*item.message, Message::Assistant(_));
    let fits = content.iter().all(|piece| matches!(piece, Content::Text { .. }) || !is_reply);
    let json = serde_json::to_value(content).ok().filter(|_| item.can_edit && says_something && fits);
    let edited = json.and_then(|json| item.message.with_content(&json));
    edited.map(Arc::new).ok_or_else(|| format!("item {index} does not accept that kind of content"))
}

/// A call and its result stay or go together.
fn check_pairs(before: &[Item], after: &[Option<Arc<Message>>]) -> Result<(), String> {
    fn call_ids(message: &Message) -> HashSet<&str> {
        let Message::Assistant(reply) = message else { return HashSet::new() };
        reply.calls().map(|call| call.id.as_str()).collect()
    }
    let (mut called, mut still_called) = (HashSet::new(), HashSet::new());
    for (item, now) in before.iter().zip(after) {
        match &*item.message {
            Message::Assistant(_) => {
                (called, still_called) = (call_ids(&item.message), now.as_deref().map(call_ids).unwrap_or_default());
            }
            Message::ToolResult(result) => {
                let id = result.tool_call_id.as_str();
                if called.contains(id) && still_called.contains(id) != now.is_some() {
                    return Err(format!("its edits separate the call {id} from its result"));
                }
            }
            _ => {}
        }
    }
    Ok(())
}
