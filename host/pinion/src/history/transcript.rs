//! A lane as the agent loop's transcript.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use pinion_agent::compaction::Checkpoint;
use pinion_agent::{Note, Past, Rewrite, Step, Transcript};
use pinion_session::{Body, Branch, Compaction, Kind, Record, Replacement, Result};
use pinion_types::{Message, Model, Usage, text_of};

use super::{History, prompt_at};
use crate::sessions::CHILD_MARK;

impl History {
    fn with<T>(&self, work: impl FnOnce(&mut Branch) -> Result<T>) -> io::Result<T> {
        work(&mut self.branch()).map_err(io::Error::other)
    }

    fn add(&self, body: Body) -> io::Result<()> {
        self.with(|branch| branch.append(body).map(drop))
    }

    fn count(&self, provider: &str, model: &str, usage: Usage) -> io::Result<()> {
        self.spent.lock().unwrap().usage += usage;
        let Some(parent) = self.parent.as_ref().filter(|_| usage.total_tokens > 0) else { return Ok(()) };
        parent.add(Body::Usage { kind: CHILD_MARK.into(), provider: provider.into(), model: model.into(), usage })?;
        parent.count(provider, model, usage)
    }
}

impl Transcript for History {
    fn messages(&self) -> Vec<Arc<Message>> {
        self.branch().context().iter().map(|projected| projected.message.clone()).collect()
    }

    fn append(&self, message: Arc<Message>) -> io::Result<()> {
        self.awaits_snapshot.fetch_or(matches!(*message, Message::User(_)), Ordering::Relaxed);
        self.add(Body::Message { message: message.clone() })?;
        let Message::Assistant(reply) = &*message else { return Ok(()) };
        self.spent.lock().unwrap().turns += u32::from(reply.is_complete());
        self.count(&reply.provider, &reply.model, reply.usage)
    }

    fn note(&self, note: &Note) -> io::Result<()> {
        self.add(Record::Run.holding(note))
    }

    fn unsettled(&self) -> io::Result<Vec<Step>> {
        self.with(unsettled)
    }

    fn sync(&self) -> io::Result<()> {
        self.with(Branch::settle)
    }

    fn rewritten(&self) -> usize {
        self.branch().rewritten()
    }

    fn past(&self) -> io::Result<Past> {
        self.with(|branch| {
            let checkpoint = match branch.last_of(Kind::Compaction)? {
                Some(Body::Compaction(cut)) => Some(Checkpoint { summary: cut.summary, details: cut.details }),
                _ => None,
            };
            Ok(Past { first_request: first_request(branch)?, checkpoint })
        })
    }

    fn rewrite(&self, rewrite: Rewrite) -> io::Result<String> {
        let usage = rewrite.usage.filter(|_| rewrite.cut.is_some()).unwrap_or_default();
        let (provider, model) = self.model().map_err(io::Error::other)?.unwrap_or_default();
        let first_kept = self.with(|branch| save_rewrite(branch, rewrite))?;
        self.count(&provider, &model, usage).map(|()| first_kept)
    }

    fn book(&self, kind: &str, model: &Model, usage: Usage) -> io::Result<()> {
        self.add(Body::Usage { kind: kind.into(), provider: model.provider.clone(), model: model.id.clone(), usage })?;
        self.count(&model.provider, &model.id, usage)
    }
}

/// Reads no message unless there is a note before it.
fn unsettled(branch: &mut Branch) -> Result<Vec<Step>> {
    let (recent, mut tree) = (branch.recent(), branch.tree());
    let mut count = 0;
    for (index, &node) in recent.iter().enumerate() {
        if tree.record(node) != Some(Record::Run) {
            continue;
        }
        let Some(Note::Settled { steering, follow_up }) = tree.data(node)? else {
            count = index + 1;
            continue;
        };
        if !steering.is_empty() || !follow_up.is_empty() {
            count = index + 1;
        }
        break;
    }
    let mut steps = Vec::new();
    for &node in recent[..count].iter().rev() {
        if tree.record(node) == Some(Record::Run) {
            steps.extend(tree.data(node)?.map(Step::Note));
        } else if let Some(Body::Message { message }) = tree.entry(node)?.map(|entry| entry.body) {
            steps.push(Step::Message(message));
        }
    }
    Ok(steps)
}

/// An edit of it counts, since the edit may be there to withhold something.
fn first_request(branch: &Branch) -> Result<Option<String>> {
    let mut tree = branch.tree();
    let path: Vec<_> = tree.ancestry(branch.leaf()).collect();
    let mut prompts = path
        .iter()
        .rev()
        .filter_map(|node| Some(prompt_at(&mut tree, *node).transpose()?.map(|prompt| (*node, prompt))));
    let Some((node, prompt)) = prompts.next().transpose()? else { return Ok(None) };
    let mut first = Some(Message::User(prompt));
    for &later in &path {
        if tree.kind(later) == Kind::ContextEdit
            && let Some(Body::ContextEdit { target_id, replacement }) = tree.entry(later)?.map(|entry| entry.body)
            && target_id == tree.id(node)
        {
            first = first.zip(replacement).and_then(|(first, replacement)| first.with_content(&replacement.content));
            break;
        }
    }
    let Some(Message::User(prompt)) = first else { return Ok(None) };
    Ok(Some(text_of(&prompt.content.0)).filter(|text| !text.trim().is_empty()))
}

fn save_rewrite(branch: &mut Branch, rewrite: Rewrite) -> Result<String> {
    let ids: Vec<_> = branch.context().iter().map(|projected| branch.tree().id(projected.source).to_owned()).collect();
    for (index, content) in rewrite.edits {
        let replacement = content.map(|content| Replacement { content: serde_json::json!(content) });
        branch.append(Body::ContextEdit { target_id: ids[index].clone(), replacement })?;
    }
    let Some((first_kept, Checkpoint { summary, details })) = rewrite.cut else {
        return Ok(ids.into_iter().next().unwrap_or_default());
    };
    let first_kept = ids.get(first_kept);
    let node = branch.append(Body::Compaction(Box::new(Compaction {
        summary,
        first_kept_entry_id: first_kept.cloned().unwrap_or_default(),
        tokens_before: rewrite.tokens_before,
        system_message: Some(rewrite.instructions),
        details,
        usage: rewrite.usage,
    })))?;
    Ok(first_kept.cloned().unwrap_or_else(|| branch.tree().id(node).into()))
}
