//! Saves the workspace's files just before a prompt's first call that can change them.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pinion_session::Record;
use pinion_session::store::{JsonlStore, Store};
use pinion_snapshot::{Config, SnapshotId, Snapshots};
use serde::{Deserialize, Serialize};

use crate::history::{History, Opened};
use crate::models::{AUTH_FILE, MODELS_FILE};
use crate::sessions::DATABASE_FILE;
use crate::{Notice, NoticeSink, Options, Rewinder};

#[derive(Serialize, Deserialize)]
pub(super) struct SnapshotRecord {
    /// `None` if it failed, so that a later one is not taken for this prompt's.
    pub snapshot: Option<SnapshotId>,
}

pub(crate) fn snapshots(options: &Options, opened: &Opened) -> Snapshots {
    let (agent_dir, workspace) = (&opened.config.agent_dir, &opened.config.workspace);
    let store = agent_dir.join("snapshots");
    let own = [agent_dir.clone(), agent_dir.join(AUTH_FILE), agent_dir.join(MODELS_FILE), store.clone()];
    let session = opened.history.branch().tree().location().into();
    let own = own.into_iter().chain([opened.sessions_folder.clone(), session]).chain(options.cache_dir());
    let real = |path: PathBuf| opened.policy.resolve(&path.to_string_lossy()).unwrap_or(path);
    let own: Vec<_> = own.map(real).filter(|path| !workspace.starts_with(path)).collect();
    let (policy, folder) = (opened.policy.clone(), real(opened.sessions_folder.clone()));
    let excluded =
        move |path: &Path| policy.is_secret(path) || own.iter().any(|own| path == own) || holds_sessions(path, &folder);
    Snapshots::new(Config {
        store,
        workspace: workspace.clone(),
        home: options.variables.home(),
        excluded: Arc::new(excluded),
        limits: opened.config.settings.rewind.limits,
    })
    .within(opened.policy.project())
}

/// `--session` can put a session anywhere, and taking one back would lose what it has gained since.
fn holds_sessions(path: &Path, sessions_folder: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    if name.starts_with(DATABASE_FILE.as_bytes()) {
        return path.parent() == Some(sessions_folder);
    }
    name.ends_with(b".jsonl")
        && path.symlink_metadata().is_ok_and(|found| found.is_file())
        && JsonlStore::flat(PathBuf::new()).read(&path.to_string_lossy()).is_ok()
}

pub(crate) struct Saver {
    history: Arc<History>,
    snapshots: Arc<Snapshots>,
    notices: NoticeSink,
    has_warned: AtomicBool,
    saving: tokio::sync::Mutex<()>,
}

impl Saver {
    pub fn new(options: &Options, Rewinder { history, snapshots }: &Rewinder) -> Self {
        Self {
            history: history.clone(),
            snapshots: snapshots.clone(),
            notices: options.notices.clone(),
            has_warned: false.into(),
            saving: Default::default(),
        }
    }

    /// Does nothing if the files have been saved for this prompt.
    pub async fn save(&self) {
        let _one_at_a_time = self.saving.lock().await;
        if !self.history.awaits_snapshot.load(Ordering::Relaxed) {
            return;
        }
        let snapshots = self.snapshots.clone();
        let taken = tokio::task::spawn_blocking(move || snapshots.take().map_err(|cause| cause.to_string())).await;
        let taken = taken.unwrap_or_else(|panic| Err(panic.to_string()));
        self.history.awaits_snapshot.store(false, Ordering::Relaxed);
        let record = Record::Snapshot.holding(&SnapshotRecord { snapshot: taken.clone().ok() });
        // A rewind finds the snapshot by this entry, so that has to be on the disk too.
        let recorded = {
            let mut branch = self.history.branch();
            branch.append(record).and_then(|_| branch.tree().sync()).map_err(|cause| cause.to_string())
        };
        // The work matters more than the way back from it.
        if let Err(cause) = taken.and(recorded)
            && !self.has_warned.swap(true, Ordering::Relaxed)
        {
            (self.notices)(Notice::Warning(format!("A rewind will not be able to restore the files. {cause}")));
        }
    }
}
