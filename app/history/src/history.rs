//! One lane of a saved session, which is the agent loop's transcript.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use pinion_agent::compaction::Checkpoint;
use pinion_agent::{Note, Past, Rewrite, Step, Transcript};
use pinion_error::{Error, Result};
use pinion_session::{Body, Branch, Compaction, Kind, NodeId, Record, Replacement, Tree};
use pinion_types::{Message, Model, ThinkingLevel, Usage, UserMessage, one_line, text_of};

/// The field that marks the header of a subagent's session, and the kind of the usage that it books to its parent.
pub const SUBAGENT_KEY: &str = "subagent";

/// The turns and the usage that count against a budget.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spent {
    /// The number of complete replies.
    pub turns: u32,
    /// The tokens and their cost.
    pub usage: Usage,
}

/// One lane of a session, with what it has spent.
pub struct History {
    branch: Mutex<Branch>,
    /// The user has spoken since the workspace's files were last saved.
    pub awaits_snapshot: AtomicBool,
    /// The amount spent since the budget was last renewed.
    pub spent: Mutex<Spent>,
    /// A subagent's parent. All that is spent is booked there too.
    pub parent: Option<Arc<Self>>,
}

impl History {
    /// A history with no parent that has spent nothing.
    pub fn new(branch: Branch) -> Self {
        Self { branch: Mutex::new(branch), awaits_snapshot: true.into(), spent: Mutex::default(), parent: None }
    }

    /// Locks the lane's branch.
    pub fn branch(&self) -> MutexGuard<'_, Branch> {
        self.branch.lock().unwrap()
    }

    /// The provider and id of the model that was last chosen.
    pub fn model(&self) -> Result<Option<(String, String)>> {
        let Some(Body::ModelChange { provider, model_id }) = self.branch().last_of(Kind::ModelChange)? else {
            return Ok(None);
        };
        Ok(Some((provider, model_id)))
    }

    /// The thinking level that was last chosen.
    pub fn thinking_level(&self) -> Result<Option<ThinkingLevel>> {
        let Some(Body::ThinkingLevelChange { thinking_level }) = self.branch().last_of(Kind::ThinkingLevelChange)?
        else {
            return Ok(None);
        };
        Ok(Some(thinking_level))
    }

    /// Names the session. A blank name clears it. Returns the new name if it differs from the old one.
    pub fn rename(&self, name: &str) -> Result<Option<Option<String>>> {
        let (name, mut branch) = (label_text(name), self.branch());
        if branch.tree().name()? == name {
            return Ok(None);
        }
        branch.append(Body::SessionInfo { name: name.clone() })?;
        Ok(Some(name))
    }

    /// Sets or clears the bookmark on an entry.
    pub fn label(&self, id: &str, label: Option<&str>) -> Result<()> {
        let mut branch = self.branch();
        find_entry(&branch.tree(), id)?;
        branch.append(Body::Label { target_id: id.into(), label: label.and_then(label_text) })?;
        Ok(())
    }

    /// Records whichever of the two has changed.
    pub fn record_choice(&self, model: &Model, thinking_level: ThinkingLevel) -> Result<()> {
        let (provider, model_id) = (model.provider.clone(), model.id.clone());
        if self.model()?.is_none_or(|last| last != (provider.clone(), model_id.clone())) {
            self.branch().append(Body::ModelChange { provider, model_id })?;
        }
        if self.thinking_level()? != Some(thinking_level) {
            self.branch().append(Body::ThinkingLevelChange { thinking_level })?;
        }
        Ok(())
    }

    fn with<T>(&self, work: impl FnOnce(&mut Branch) -> pinion_session::Result<T>) -> io::Result<T> {
        work(&mut self.branch()).map_err(io::Error::other)
    }

    fn add(&self, body: Body) -> io::Result<()> {
        self.with(|branch| branch.append(body).map(drop))
    }

    fn count(&self, provider: &str, model: &str, usage: Usage) -> io::Result<()> {
        self.spent.lock().unwrap().usage += usage;
        let Some(parent) = self.parent.as_ref().filter(|_| usage.total_tokens > 0) else { return Ok(()) };
        parent.add(Body::Usage { kind: SUBAGENT_KEY.into(), provider: provider.into(), model: model.into(), usage })?;
        parent.count(provider, model, usage)
    }
}

/// A name or a label as it is saved, or `None` if it is blank.
pub(crate) fn label_text(text: &str) -> Option<String> {
    Some(one_line(text, usize::MAX)).filter(|text| !text.is_empty())
}

/// The entry with this id.
pub fn find_entry(tree: &Tree, id: &str) -> Result<NodeId> {
    tree.find(id).ok_or_else(|| Error::Invalid(format!("The session has no entry with the id {id:?}.")))
}

/// The user's message in this entry, if it is a prompt.
pub fn prompt_at(tree: &mut Tree, node: NodeId) -> pinion_session::Result<Option<UserMessage>> {
    let entry = if tree.kind(node) == Kind::Message { tree.entry(node)? } else { None };
    let Some(Body::Message { message }) = entry.map(|entry| entry.body) else { return Ok(None) };
    Ok(if let Message::User(user) = &*message { Some(user.clone()) } else { None })
}

/// The lines of the entries from the root to `leaf`.
pub fn lines_to(tree: &mut Tree, leaf: Option<NodeId>) -> impl Iterator<Item = pinion_session::Result<Vec<u8>>> {
    tree.ancestry(leaf).collect::<Vec<_>>().into_iter().rev().map(|node| tree.line(node))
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

    fn record_usage(&self, kind: &str, model: &Model, usage: Usage) -> io::Result<()> {
        self.add(Body::Usage { kind: kind.into(), provider: model.provider.clone(), model: model.id.clone(), usage })?;
        self.count(&model.provider, &model.id, usage)
    }
}

/// Reads no message unless there is a note before it.
fn unsettled(branch: &mut Branch) -> pinion_session::Result<Vec<Step>> {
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

/// The first prompt's text. An edit of it counts, since the edit may be there to withhold something.
fn first_request(branch: &Branch) -> pinion_session::Result<Option<String>> {
    let mut tree = branch.tree();
    let path: Vec<_> = tree.ancestry(branch.leaf()).collect();
    let prompt_of = |node: &NodeId| Some(prompt_at(&mut tree, *node).transpose()?.map(|prompt| (*node, prompt)));
    let Some((node, prompt)) = path.iter().rev().find_map(prompt_of).transpose()? else { return Ok(None) };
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

fn save_rewrite(branch: &mut Branch, rewrite: Rewrite) -> pinion_session::Result<String> {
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
