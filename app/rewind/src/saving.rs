//! Saves files before they change. In a project that is all of them, just before a prompt's first call that can write.
//! Elsewhere it is each file that a tool is about to change.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pinion_config::Context;
use pinion_history::History;
use pinion_runtime::{Notice, NoticeSink};
use pinion_session::{NodeId, Record};
use pinion_snapshot::SnapshotId;

use crate::authorship::AgentTimes;
use crate::files::{ChangeTimes, Taken};
use crate::records::SnapshotRecord;
use crate::rewinder::Rewinder;
use crate::workspace::Workspace;

const MAX_LISTED_PATHS: usize = 1000;
/// A model that answers sooner leaves too little time to be worth a second look at every file.
const WARM_UP_DELAY: Duration = Duration::from_millis(500);

/// Saves the files for the prompts of one lane.
pub struct Saver {
    history: Arc<History>,
    workspace: Arc<Workspace>,
    notices: NoticeSink,
    has_warned: AtomicBool,
    has_warmed_up: AtomicBool,
    /// Is locked while the project is being saved, and holds how recording that has ended.
    saving: Arc<tokio::sync::Mutex<Result<(), String>>>,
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
            has_warmed_up: false.into(),
            saving: Arc::new(Ok(()).into()),
            saved_files: Default::default(),
        }
    }

    /// Begins the session's first snapshot while the model thinks. Only the first call counts.
    pub fn warm_up(self: &Arc<Self>) {
        if self.has_warmed_up.swap(true, Ordering::Relaxed) {
            return;
        }
        let saver = Arc::downgrade(self);
        tokio::spawn(async move {
            tokio::time::sleep(WARM_UP_DELAY).await;
            let is_wanted =
                |it: &Arc<Self>| it.history.awaits_snapshot.load(Ordering::Relaxed) && it.saving.try_lock().is_ok();
            let files = saver.upgrade().filter(is_wanted)?.workspace.files.clone();
            // The runtime would wait for a blocking task at its end, and a snapshot can be cut short at any point.
            std::thread::Builder::new().spawn(move || files.warm_up()).ok()
        });
    }

    /// Saves all files of the project, once for each prompt. After an error, nothing may be changed.
    pub async fn save_project(self: &Arc<Self>) -> Result<(), String> {
        let mut outcome = self.saving.clone().lock_owned().await;
        if !self.history.awaits_snapshot.load(Ordering::Relaxed) {
            return Ok(());
        }
        let (saver, (last, earlier)) = (self.clone(), self.last_snapshot().unzip());
        let taking = self.workspace.files.clone().take(earlier);
        let recording = async move {
            *outcome = saver.record_project(taking.await, last);
            outcome.clone()
        };
        if !self.workspace.files.takes_in_order() {
            return recording.await;
        }
        // A tool's first read then shares its round trip with the snapshot.
        tokio::spawn(recording);
        Ok(())
    }

    /// Waits for the record of a snapshot that [`save_project`](Self::save_project) has not waited for.
    pub(crate) async fn recorded(&self) -> Result<(), String> {
        if self.workspace.files.takes_in_order() { self.saving.lock().await.clone() } else { Ok(()) }
    }

    fn record_project(&self, taken: Result<Option<Taken>, String>, last: Option<NodeId>) -> Result<(), String> {
        let (mut saved_files, mut changed) = (self.saved_files.lock().unwrap(), Vec::new());
        let id = taken.map(|taken| {
            changed =
                taken.as_ref().zip(last).and_then(|(it, last)| self.by_user(&it.changed, last)).unwrap_or_default();
            taken.map(|taken| taken.id)
        });
        self.record(&id, changed)?;
        *saved_files = (id == Ok(None)).then(HashSet::new);
        self.history.awaits_snapshot.store(false, Ordering::Relaxed);
        Ok(())
    }

    /// Saves the file at a real path outside a project, once for each prompt. It blocks.
    pub(crate) fn save_file(&self, real: &Path) -> Result<(), String> {
        if self.workspace.files.takes_in_order() {
            self.saving.blocking_lock().clone()?;
        }
        let (mut saved_files, awaits_snapshot) = (self.saved_files.lock().unwrap(), &self.history.awaits_snapshot);
        // A hook or a command of a plugin can write before any tool does.
        if awaits_snapshot.load(Ordering::Relaxed)
            && self.workspace.files.is_saved_alone(real, saved_files.is_some())
            && self.history.branch().tree().is_saved()
        {
            *saved_files = Some(HashSet::new());
            awaits_snapshot.store(false, Ordering::Relaxed);
        }
        let Some(saved_files) = saved_files.as_mut().filter(|saved| !saved.contains(real)) else { return Ok(()) };
        let taken = self.workspace.files.take_path(real).map_err(|cause| cause.to_string());
        if taken != Ok(None) {
            self.record(&taken, Vec::new())?;
        }
        saved_files.insert(real.into());
        Ok(())
    }

    fn last_snapshot(&self) -> Option<(NodeId, SnapshotId)> {
        let branch = self.history.branch();
        let mut tree = branch.tree();
        let last = tree.nodes().rfind(|node| tree.record(*node) == Some(Record::Snapshot))?;
        Some((last, tree.data::<SnapshotRecord>(last).ok()??.snapshot?))
    }

    fn by_user(&self, changes: &ChangeTimes, last: NodeId) -> Option<Vec<String>> {
        let times = (!changes.is_empty()).then(|| AgentTimes::since(&mut self.history.branch().tree(), last))?.ok()?;
        Some(times.changed_by_user(changes.clone()).take(MAX_LISTED_PATHS).collect())
    }

    /// Without this record, a rewind would take a later snapshot for this prompt's. `None` stands for a folder whose
    /// files are saved one by one.
    fn record(&self, taken: &Result<Option<SnapshotId>, String>, changed_by_user: Vec<String>) -> Result<(), String> {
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
