//! Goes back to before a prompt: the conversation, and the workspace's files with it.
//!
//! A rewind of files is a transaction. It counts as done once its journal is removed. Until then the same
//! command finishes it, and an undo takes it back.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use pinion_config::Context;
use pinion_error::{Error, Result};
use pinion_history::{History, find_entry, prompt_at};
use pinion_session::{Body, Branch, NodeId, Record, Tree};
use pinion_snapshot::{Change, Contents, SnapshotId};
use pinion_types::{Content, UserContent, UserMessage};
use serde::{Deserialize, Serialize};

use crate::authorship::changed_by_user;
use crate::files::{ChangeTimes, STORE_FOLDER, SavedFiles};
use crate::journal::{Journal, Unfinished};
use crate::records::{self, RewindRecord, SnapshotRecord};
use crate::workspace::Workspace;

const MAX_PATHS_LISTED: usize = 50;

/// Plans and makes rewinds of one lane. It needs no model.
pub struct Rewinder {
    /// The lane that is rewound.
    pub history: Arc<History>,
    pub(crate) workspace: Arc<Workspace>,
}

/// A prompt on the way to the leaf.
#[derive(Clone, Debug, PartialEq)]
pub struct RewindPoint {
    /// The id of the prompt's entry.
    pub id: String,
    /// The user's message.
    pub prompt: UserMessage,
    /// Whether the files were saved for it, because a call that can write followed.
    pub has_snapshot: bool,
}

/// The things that a rewind takes back.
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

/// The changes that a rewind would make. Making the plan changes nothing.
#[derive(Debug, Default)]
pub struct RewindPlan {
    /// The changes to files, or `None` if they stay as they are.
    pub files: Option<pinion_snapshot::Plan>,
    /// The paths among those changes that the user has changed, so that the rewind discards their work too.
    pub changed_by_user: BTreeSet<PathBuf>,
    /// The commits since the prompt, which a rewind leaves as they are. Each is its short id and its subject.
    pub commits: Vec<String>,
    /// The entry that the conversation goes on from, if it moves.
    destination: Option<Option<NodeId>>,
    /// The leaf that the plan was made at.
    from: Option<NodeId>,
    /// The conversation's entry before an unfinished rewind moved it. Otherwise it is the leaf.
    origin: Option<NodeId>,
    /// The number of the prompt that it goes back to. An undo has none.
    prompt: Option<usize>,
    /// The unfinished rewind that the journal held.
    follows: Option<Unfinished>,
}

impl RewindPlan {
    /// Whether the conversation goes on from another place.
    pub fn moves_conversation(&self) -> bool {
        self.destination.is_some() || self.origin != self.from
    }
}

impl Rewinder {
    /// Makes a rewinder, and tells the user of a rewind that was cut short. Rewinds of one `project` take turns.
    pub fn new(context: &Context, project: &Path, files: Arc<dyn SavedFiles>, history: Arc<History>) -> Self {
        let journal = Journal::new(&context.agent_dir.join(STORE_FOLDER), project);
        let workspace = Arc::new(Workspace { files, journal });
        match workspace.unfinished() {
            Ok(Some(note)) => context.warn(workspace.journal.explain(&note, is_of(&note, &history.branch()))),
            Ok(None) => {}
            Err(error) => context.warn(error.to_string()),
        }
        Self { history, workspace }
    }

    /// A rewinder for another lane or session in the same workspace.
    pub fn with_history(&self, history: Arc<History>) -> Self {
        Self { history, workspace: self.workspace.clone() }
    }

    /// The prompts, the first one first.
    pub fn points(&self) -> Result<Vec<RewindPoint>> {
        let branch = self.history.branch();
        let origin = self.origin(&branch);
        points_to(&mut branch.tree(), origin)
    }

    /// Plans going back to just before the prompt with this id.
    pub fn plan(&self, id: &str, scope: RewindScope) -> Result<RewindPlan> {
        let branch = self.history.branch();
        let (origin, mut tree) = (self.origin(&branch), branch.tree());
        let node = find_entry(&tree, id)?;
        let index = points_to(&mut tree, origin)?.iter().position(|point| point.id == id);
        let index =
            index.ok_or_else(|| Error::Invalid(format!("The entry {id} is not a prompt on the current branch.")))?;
        let snapshot = match scope {
            RewindScope::Conversation => None,
            _ => records::files_at(&mut tree, node, &*self.workspace.files)?,
        };
        let (destination, from) = ((scope != RewindScope::Files).then(|| tree.parent(node)), branch.leaf());
        drop(tree);
        drop(branch);
        let plan = RewindPlan { destination, from, origin, prompt: Some(index + 1), ..RewindPlan::default() };
        let (mut plan, times) = self.with_files(plan, snapshot)?;
        if plan.files.is_some() {
            let branch = self.history.branch();
            let mut tree = branch.tree();
            plan.changed_by_user = changed_by_user(&mut tree, node, times)?;
            plan.commits = self.workspace.files.commits_since(tree.entry(node)?.map_or(0, |it| it.unix_ms()));
        }
        Ok(plan)
    }

    /// Reads both versions of each file that a plan changes.
    pub fn contents<'a>(&self, plan: &'a RewindPlan) -> Result<impl Iterator<Item = Contents> + use<'a>> {
        Ok(plan.files.as_ref().map(|files| self.workspace.files.contents(files)).transpose()?.into_iter().flatten())
    }

    /// Plans undoing this lane's last rewind. An undo is a rewind too, so a second one redoes it.
    /// An undo that was cut short is finished.
    pub fn plan_undo(&self) -> Result<RewindPlan> {
        let branch = self.history.branch();
        let unfinished = self.workspace.journal.read()?.filter(|unfinished| is_of(unfinished, &branch));
        let (from, origin, mut tree) = (branch.leaf(), self.origin(&branch), branch.tree());
        let (snapshot, destination) = match unfinished {
            Some(Unfinished { files, prompt: Some(_), .. }) => (Some(files.before), None),
            Some(Unfinished { files, moves_conversation, destination, .. }) => {
                let destination = destination.map(|id| find_entry(&tree, &id)).transpose()?;
                (Some(files.target), moves_conversation.then_some(destination))
            }
            None => {
                let (node, RewindRecord { before, moved, .. }) = records::last_rewind(&mut tree, branch.name(), from)?;
                (before, moved.then_some(Some(node)))
            }
        };
        drop(tree);
        drop(branch);
        Ok(self.with_files(RewindPlan { destination, from, origin, ..RewindPlan::default() }, snapshot)?.0)
    }

    fn with_files(&self, plan: RewindPlan, snapshot: Option<SnapshotId>) -> Result<(RewindPlan, ChangeTimes)> {
        let Some(snapshot) = snapshot else { return Ok((plan, Vec::new())) };
        let follows = self.workspace.unfinished()?;
        let (files, times) = self.workspace.files.plan(&snapshot, follows.as_ref().map(|it| &it.files))?;
        Ok((RewindPlan { files: Some(files), follows, ..plan }, times))
    }

    /// A rewind that was cut short just after it moved the conversation is tried again from where it began.
    fn origin(&self, branch: &Branch) -> Option<NodeId> {
        // Planning reports a journal that cannot be read.
        let unfinished = self.workspace.journal.read().ok().flatten();
        let moving = unfinished.filter(|unfinished| unfinished.moves_conversation && is_of(unfinished, branch));
        let tree = branch.tree();
        let find = |id: &Option<String>| tree.find(id.as_ref()?);
        let moved = moving.filter(|unfinished| tree.shown(find(&unfinished.destination)) == tree.shown(branch.leaf()));
        moved.and_then(|unfinished| find(&unfinished.leaf)).or(branch.leaf())
    }

    /// Carries out a plan. It is refused if the conversation, or a file that it would change, has changed since.
    pub fn apply(&self, plan: &RewindPlan) -> Result<()> {
        self.apply_until(plan, &|| false)
    }

    /// Carries out a plan, and asks before each file whether to stop. The rewind is then unfinished.
    pub fn apply_until(&self, plan: &RewindPlan, should_stop: &dyn Fn() -> bool) -> Result<()> {
        let stale = |what| Err(Error::Invalid(format!("{what} since this rewind was planned. Run the rewind again.")));
        let mut branch = self.history.branch();
        if branch.leaf() != plan.from {
            return stale("The conversation has changed");
        }
        if plan.origin != plan.from {
            branch.move_to(plan.origin)?;
        }
        self.history.awaits_snapshot.store(true, Ordering::Relaxed);
        let Some(files) = &plan.files else { return conclude(&mut branch, plan) };
        let (Workspace { files: snapshots, journal }, (_lock, follows)) = (&*self.workspace, self.workspace.begin()?);
        if follows != plan.follows {
            return stale("Another rewind has run");
        }
        journal.write(Some(&note_of(&branch, plan, files)))?;
        match snapshots.restore_until(files, should_stop) {
            Ok(()) => conclude(&mut branch, plan).and_then(|()| journal.write(None)),
            Err(cut_short @ pinion_snapshot::Error::Interrupted { .. }) => Err(cut_short.into()),
            Err(refusal) => journal.write(follows.as_ref()).and(Err(refusal.into())),
        }
    }
}

fn points_to(tree: &mut Tree, leaf: Option<NodeId>) -> Result<Vec<RewindPoint>> {
    let (mut points, mut has_snapshot) = (Vec::new(), false);
    for node in tree.ancestry(leaf).collect::<Vec<_>>() {
        has_snapshot |= tree.record(node) == Some(Record::Snapshot)
            && tree.data(node)?.is_some_and(|record: SnapshotRecord| record.snapshot.is_some());
        if let Some(prompt) = prompt_at(tree, node)? {
            let has_snapshot = std::mem::take(&mut has_snapshot);
            points.push(RewindPoint { id: tree.id(node).into(), prompt, has_snapshot });
        }
    }
    points.reverse();
    Ok(points)
}

fn is_of(unfinished: &Unfinished, branch: &Branch) -> bool {
    unfinished.lane == branch.name() && unfinished.session_id == branch.tree().header().id
}

fn note_of(branch: &Branch, plan: &RewindPlan, files: &pinion_snapshot::Plan) -> Unfinished {
    let tree = branch.tree();
    let id = |node: Option<NodeId>| node.map(|node| tree.id(node).into());
    Unfinished {
        files: files.restore.clone(),
        session_id: tree.header().id.clone(),
        location: tree.location().into(),
        lane: branch.name().into(),
        prompt: plan.prompt,
        leaf: id(branch.leaf()),
        moves_conversation: plan.destination.is_some(),
        destination: id(plan.destination.flatten()),
    }
}

/// Records a rewind whose files are restored, and moves the conversation or tells the model.
fn conclude(branch: &mut Branch, plan: &RewindPlan) -> Result<()> {
    let before = plan.files.as_ref().map(|files| files.before().clone());
    let record = RewindRecord { lane: branch.name().into(), before, moved: plan.destination.is_some() };
    branch.append(Record::Rewind.holding(&record))?;
    match (plan.destination, plan.files.as_ref().filter(|files| !files.all_changes.is_empty())) {
        (Some(destination), _) => branch.move_to(destination)?,
        (None, Some(files)) => _ = branch.append(message_to_model(&files.root, &files.all_changes))?,
        (None, None) => {}
    }
    Ok(branch.settle()?)
}

fn message_to_model(root: &Path, changes: &[Change]) -> Body {
    let paths: String = changes.iter().take(MAX_PATHS_LISTED).map(|change| format!("\n- {:?}", change.path)).collect();
    let text = format!(
        "I restored {} {} to an earlier state. Read each again before you rely on it. In {root:?}:{paths}",
        changes.len(),
        if changes.len() == 1 { "file" } else { "files" }
    );
    let content = UserContent(vec![Content::text(text)]);
    Body::CustomMessage { custom_type: "rewind".into(), content, display: true, details: None }
}
