//! Goes back to before a prompt: the conversation, and the workspace's files with it.

pub(crate) mod saving;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use pinion_session::{Body, NodeId, Record};
use pinion_snapshot::{Change, SnapshotId, Snapshots};
use pinion_types::{Content, UserContent, UserMessage};
use saving::SnapshotRecord;
use serde::{Deserialize, Serialize};

use crate::history::{self, History, Opened};
use crate::{Error, Options, Result};

const MAX_PATHS_TOLD: usize = 50;

/// Plans and makes rewinds of one lane. It needs no model.
pub struct Rewinder {
    pub(crate) history: Arc<History>,
    pub(crate) snapshots: Arc<Snapshots>,
}

/// A prompt on the way to the leaf.
#[derive(Clone, Debug, PartialEq)]
pub struct RewindPoint {
    /// Its entry.
    pub id: String,
    /// What the user said.
    pub prompt: UserMessage,
    /// Whether the files were saved for it, because a call that can write followed.
    pub has_snapshot: bool,
}

/// What to take back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RewindScope {
    /// The files and the conversation.
    #[default]
    Both,
    /// Only the files. The model is told of that.
    Files,
    /// Only the conversation.
    Conversation,
}

/// What a rewind would do. Making the plan changes nothing.
#[derive(Debug)]
pub struct RewindPlan {
    /// `None` if the files stay as they are.
    pub files: Option<pinion_snapshot::Plan>,
    /// Where the conversation goes on, if it moves.
    destination: Option<Option<NodeId>>,
    /// The leaf that the plan was made at.
    from: Option<NodeId>,
}

impl RewindPlan {
    /// Whether the conversation goes on from another place.
    pub fn moves_conversation(&self) -> bool {
        self.destination.is_some()
    }
}

/// It stands at the leaf that was left, so it is also the way back there.
#[derive(Serialize, Deserialize)]
struct RewindRecord {
    lane: String,
    /// The files just before the rewind.
    before: Option<SnapshotId>,
    moved: bool,
}

impl Rewinder {
    /// Opens the session that `options` choose, as its writer.
    pub fn open(options: &Options) -> Result<Self> {
        let opened = Opened::new(options)?;
        match options.lane.as_ref().filter(|lane| opened.history.branch().tree().lanes().all(|(name, _)| name != *lane))
        {
            Some(lane) => {
                Err(Error::Invalid(format!("The session has no lane {lane:?}. `pinion sessions` lists them.")))
            }
            None => Ok(Self::of(options, &opened)),
        }
    }

    pub(crate) fn of(options: &Options, opened: &Opened) -> Self {
        Self { history: opened.history.clone(), snapshots: Arc::new(saving::snapshots(options, opened)) }
    }

    /// The prompts, the first one first.
    pub fn points(&self) -> Result<Vec<RewindPoint>> {
        let branch = self.history.branch();
        let (mut tree, mut points, mut has_snapshot) = (branch.tree(), Vec::new(), false);
        for node in tree.ancestry(branch.leaf()).collect::<Vec<_>>() {
            has_snapshot |= tree.record(node) == Some(Record::Snapshot)
                && tree.data(node)?.is_some_and(|record: SnapshotRecord| record.snapshot.is_some());
            if let Some(prompt) = history::prompt_at(&mut tree, node)? {
                let has_snapshot = std::mem::take(&mut has_snapshot);
                points.push(RewindPoint { id: tree.id(node).into(), prompt, has_snapshot });
            }
        }
        points.reverse();
        Ok(points)
    }

    /// Plans going back to just before the prompt with this id.
    pub fn plan(&self, id: &str, scope: RewindScope) -> Result<RewindPlan> {
        let branch = self.history.branch();
        let (from, mut tree) = (branch.leaf(), branch.tree());
        let node = history::find(&tree, id)?;
        if history::prompt_at(&mut tree, node)?.is_none() || !tree.ancestry(from).any(|ancestor| ancestor == node) {
            return Err(Error::Invalid(format!("The entry {id} is no prompt on the current branch.")));
        }
        // Nothing was written between the prompt and the first snapshot after it, whichever branch or lane took that.
        let first = tree.nodes().find(|later| *later > node && tree.record(*later) == Some(Record::Snapshot));
        let snapshot = match first.filter(|_| scope != RewindScope::Conversation) {
            Some(record) => Some(tree.data(record)?.and_then(|record: SnapshotRecord| record.snapshot).ok_or_else(|| {
                Error::Invalid("The files could not be saved at that prompt. Rewind only the conversation, or to a later prompt.".into())
            })?),
            None => None,
        };
        let destination = (scope != RewindScope::Files).then(|| tree.parent(node));
        drop(tree);
        drop(branch);
        self.plan_for(snapshot, destination, from)
    }

    /// Plans undoing this lane's last rewind. An undo is a rewind too, so a second one redoes it.
    pub fn plan_undo(&self) -> Result<RewindPlan> {
        let branch = self.history.branch();
        let (from, mut tree) = (branch.leaf(), branch.tree());
        for node in tree.nodes().rev() {
            if tree.record(node) == Some(Record::Rewind)
                && let Some(RewindRecord { lane, before, moved }) = tree.data(node)?
                && lane == branch.name()
            {
                drop(tree);
                drop(branch);
                return self.plan_for(before, moved.then_some(Some(node)), from);
            }
        }
        Err(Error::Invalid("This session has no rewind to undo.".into()))
    }

    fn plan_for(
        &self,
        snapshot: Option<SnapshotId>,
        destination: Option<Option<NodeId>>,
        from: Option<NodeId>,
    ) -> Result<RewindPlan> {
        Ok(RewindPlan { files: snapshot.map(|id| self.snapshots.plan(&id)).transpose()?, destination, from })
    }

    /// Carries out a plan. It is refused if the conversation, or a file that it would change, has changed since.
    pub fn apply(&self, plan: &RewindPlan) -> Result<()> {
        let mut branch = self.history.branch();
        if branch.leaf() != plan.from {
            return Err(Error::Invalid(
                "The conversation has gone on since this rewind was planned. Plan it again.".into(),
            ));
        }
        plan.files.iter().try_for_each(|files| self.snapshots.check(files))?;
        // The way back is saved first, so that a rewind which is cut short can be undone too.
        let before = plan.files.as_ref().map(|files| files.before().clone());
        let record = RewindRecord { lane: branch.name().into(), before, moved: plan.moves_conversation() };
        branch.append(Record::Rewind.holding(&record))?;
        branch.settle()?;
        plan.files.iter().try_for_each(|files| self.snapshots.restore(files))?;
        self.history.awaits_snapshot.store(true, Ordering::Relaxed);
        match (plan.destination, plan.files.as_ref().filter(|files| !files.changes.is_empty())) {
            (Some(destination), _) => branch.move_to(destination)?,
            (None, Some(files)) => _ = branch.append(word_to_model(&files.root, &files.changes))?,
            (None, None) => {}
        }
        Ok(branch.settle()?)
    }
}

fn word_to_model(root: &Path, changes: &[Change]) -> Body {
    let paths: String = changes.iter().take(MAX_PATHS_TOLD).map(|change| format!("\n- {:?}", change.path)).collect();
    let text = format!(
        "I put {} file(s) back to an earlier state. Read them again before you rely on them. In {root:?}:{paths}",
        changes.len()
    );
    let content = UserContent(vec![Content::text(text)]);
    Body::CustomMessage { custom_type: "rewind".into(), content, display: true, details: None }
}
