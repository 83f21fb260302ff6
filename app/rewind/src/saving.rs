//! Saves files before they change. In a project that is all of them, just before a prompt's first call that can write.
//! Elsewhere it is each file that a tool is about to change.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use pinion_config::Context;
use pinion_history::History;
use pinion_runtime::{Notice, NoticeSink};
use pinion_session::Record;
use pinion_snapshot::SnapshotId;

use crate::authorship::AgentTimes;
use crate::project::{FolderKind, SMALL_FILES, SMALL_MB};
use crate::records::SnapshotRecord;
use crate::rewinder::Rewinder;
use crate::workspace::Workspace;

const MAX_LISTED_PATHS: usize = 1000;

/// A snapshot of the project, or `None` if files are to be saved one by one.
type Taken = Result<Option<SnapshotId>, String>;

/// Saves the files for the prompts of one lane.
pub struct Saver {
    history: Arc<History>,
    workspace: Arc<Workspace>,
    notices: NoticeSink,
    has_warned: AtomicBool,
    saving: tokio::sync::Mutex<()>,
    /// The files that were saved for this prompt. `None` unless they are saved one by one.
    saved_files: Mutex<Option<HashSet<PathBuf>>>,
}

impl Saver {
    /// A saver for the lane that the rewinder is of.
    pub fn new(context: &Context, Rewinder { history, workspace }: &Rewinder) -> Self {
        Self {
            history: history.clone(),
            workspace: workspace.clone(),
            notices: context.notices.clone(),
            has_warned: false.into(),
            saving: Default::default(),
            saved_files: Default::default(),
        }
    }

    /// Saves all files of the project, once for each prompt. After an error, nothing may be changed.
    pub async fn save_project(&self) -> Result<(), String> {
        let _one_at_a_time = self.saving.lock().await;
        if !self.history.awaits_snapshot.load(Ordering::Relaxed) {
            return Ok(());
        }
        let workspace = self.workspace.clone();
        let take = move || match workspace.folder.kind() {
            FolderKind::Project => workspace.snapshots.take().map(Some),
            FolderKind::Unmarked => workspace.snapshots.take_if_within(SMALL_FILES, SMALL_MB),
            FolderKind::General => Ok(None),
        };
        let taken = tokio::task::spawn_blocking(move || take().map_err(|cause| cause.to_string())).await;
        let taken = taken.unwrap_or_else(|panic| Err(panic.to_string()));
        let mut saved_files = self.saved_files.lock().unwrap();
        self.record(&taken)?;
        *saved_files = (taken == Ok(None)).then(HashSet::new);
        self.history.awaits_snapshot.store(false, Ordering::Relaxed);
        Ok(())
    }

    /// Saves the file at a real path outside a project, once for each prompt. It blocks.
    pub(crate) fn save_file(&self, real: &Path) -> Result<(), String> {
        let (mut saved_files, awaits_snapshot) = (self.saved_files.lock().unwrap(), &self.history.awaits_snapshot);
        // A hook or a command of a plugin can write before any tool does.
        if awaits_snapshot.load(Ordering::Relaxed)
            && real.starts_with(&self.workspace.folder.path)
            && self.history.branch().tree().is_saved()
            && (saved_files.is_some() || self.workspace.folder.kind() == FolderKind::General)
        {
            *saved_files = Some(HashSet::new());
            awaits_snapshot.store(false, Ordering::Relaxed);
        }
        let Some(saved_files) = saved_files.as_mut().filter(|saved| !saved.contains(real)) else { return Ok(()) };
        let taken = self.workspace.snapshots.take_path(real).map_err(|cause| cause.to_string());
        if taken != Ok(None) {
            self.record(&taken)?;
        }
        saved_files.insert(real.into());
        Ok(())
    }

    /// The agent is about to overwrite the times that tell who has changed a file, so the answer is saved now.
    fn changed_by_user(&self, now: &SnapshotId) -> Option<Vec<String>> {
        let branch = self.history.branch();
        let mut tree = branch.tree();
        let last = tree.nodes().rfind(|node| tree.record(*node) == Some(Record::Snapshot))?;
        let earlier = tree.data::<SnapshotRecord>(last).ok()??.snapshot?;
        let (root, changes) = self.workspace.snapshots.changes_between(&earlier, now).filter(|it| !it.1.is_empty())?;
        let times = AgentTimes::since(&mut tree, last).ok()?;
        let paths = times.changed_by_user(&root, &changes).take(MAX_LISTED_PATHS);
        Some(paths.map(|path| path.to_string_lossy().into()).collect())
    }

    /// Without this record, a rewind would take a later snapshot for this prompt's.
    fn record(&self, taken: &Taken) -> Result<(), String> {
        let changed_by_user = taken.iter().flatten().filter_map(|id| self.changed_by_user(id)).flatten().collect();
        let record =
            SnapshotRecord { snapshot: taken.clone().ok().flatten(), partial: *taken == Ok(None), changed_by_user };
        let mut branch = self.history.branch();
        let recorded = branch.append(Record::Snapshot.holding(&record)).and_then(|_| branch.tree().sync());
        drop(branch);
        recorded.map_err(|cause| format!("Nothing was changed. {cause}"))?;
        // The work matters more than the way back from it.
        if let Err(cause) = taken
            && !self.has_warned.swap(true, Ordering::Relaxed)
        {
            (self.notices)(Notice::Warning(format!("A rewind will not be able to restore the files. {cause}")));
        }
        Ok(())
    }
}
