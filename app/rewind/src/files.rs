//! The snapshots of a workspace, which are kept on the machine that has its files.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use futures::future::{BoxFuture, FutureExt};
use pinion_config::{AUTH_FILE, Config, Context, MODELS_FILE};
use pinion_history::DATABASE_FILE;
use pinion_sandbox::Policy;
use pinion_snapshot::{Change, Contents, Error, Plan, Restore, SnapshotId, Snapshots};
use pinion_store::{JsonlStore, Store};
use serde::{Deserialize, Serialize};

use crate::progress::ProgressNotices;
use crate::project::{Folder, FolderKind, SMALL_FILES, SMALL_MB};

/// The folder in the agent directory with the snapshots and the journals.
pub(crate) const STORE_FOLDER: &str = "snapshots";
/// A project with fewer files is saved in no time.
const LARGE_FILES: usize = 2000;

/// Changed paths, each with the time at which it was last touched, in milliseconds since 1970.
pub type ChangeTimes = Vec<(String, u64)>;

type Exclusions = Arc<dyn Fn(&Path) -> bool + Send + Sync>;

/// A snapshot of a whole project.
#[derive(Serialize, Deserialize)]
pub struct Taken {
    /// The snapshot.
    pub id: SnapshotId,
    /// What has changed since the one before. The agent is about to overwrite these times.
    pub changed: ChangeTimes,
}

/// Saves and restores the files of one workspace. The methods may block, and most are those of [`Snapshots`].
pub trait SavedFiles: Send + Sync {
    /// Saves all of the project. Returns `None` for a folder whose files are to be saved one by one.
    fn take(self: Arc<Self>, earlier: Option<SnapshotId>) -> BoxFuture<'static, Result<Option<Taken>, String>>;

    /// Does the bulk of a large project's next snapshot now, so that less is left for when it is needed.
    fn warm_up(&self) {}

    /// Whether what is asked of the backend after a call of [`take`](Self::take) waits for that snapshot by itself.
    fn takes_in_order(&self) -> bool {
        false
    }

    /// Whether a real path is in the workspace, and that is known to be no project or `is_partial` says so.
    fn is_saved_alone(&self, real: &Path, is_partial: bool) -> bool;

    /// Takes a partial snapshot of one real path.
    fn take_path(&self, real: &Path) -> Result<Option<SnapshotId>, Error>;

    /// Whether a snapshot holds only some paths.
    fn is_partial(&self, id: &SnapshotId) -> Result<bool, Error>;

    /// Combines partial snapshots.
    fn combine(&self, ids: &[SnapshotId]) -> Result<SnapshotId, Error>;

    /// Plans a restore, and tells when each of its paths was last touched.
    fn plan(&self, id: &SnapshotId, unfinished: Option<&Restore>) -> Result<(Plan, ChangeTimes), Error>;

    /// Reads both versions of each path that a plan changes.
    fn contents<'a>(&self, plan: &'a Plan) -> Result<Box<dyn Iterator<Item = Contents> + 'a>, Error>;

    /// Carries out a plan.
    fn restore_until(&self, plan: &Plan, should_stop: &dyn Fn() -> bool) -> Result<(), Error>;

    /// Removes the drafts that a restore has left because it was killed.
    fn remove_drafts(&self, killed: &Restore) -> Result<(), Error>;

    /// The commits after a time, each as its short id and its subject.
    fn commits_since(&self, unix_ms: u64) -> Vec<String>;
}

/// The snapshots of a workspace on this machine.
pub struct LocalFiles {
    snapshots: Snapshots,
    folder: Folder,
    progress: Arc<ProgressNotices>,
}

impl LocalFiles {
    /// Touches no file yet. `sessions` is the folder with the sessions, and `session` the open one's location.
    pub fn new(context: &Context, config: &Config, policy: &Arc<Policy>, sessions: &Path, session: &Path) -> Self {
        let (variables, agent_dir, workspace) = (&context.variables, &context.agent_dir, &config.workspace);
        let (store, project, home) = (agent_dir.join(STORE_FOLDER), policy.project(), variables.home());
        let own = [agent_dir.clone(), agent_dir.join(AUTH_FILE), agent_dir.join(MODELS_FILE), store.clone()];
        let own = own.into_iter().chain([sessions.into(), session.into()]).chain(variables.cache_dir());
        let excluded = exclusions(policy.clone(), workspace.clone(), own.collect(), sessions.into());
        let limits = config.settings.rewind.limits;
        let config =
            pinion_snapshot::Config { store, workspace: workspace.clone(), home: home.clone(), excluded, limits };
        let folder = Folder { path: project.into(), home, temp_dir: variables.path("TMPDIR") };
        let progress = Arc::new(ProgressNotices::new(context.notices.clone()));
        let listener = progress.clone();
        let snapshots = Snapshots::new(config).with_progress(move |count| listener.hear(count, Instant::now()));
        Self { snapshots: snapshots.within(project), folder, progress }
    }

    fn take_now(&self, earlier: Option<SnapshotId>) -> Result<Option<Taken>, Error> {
        let id = match self.folder.kind() {
            FolderKind::Project => Some(self.snapshots.take()?),
            FolderKind::Unmarked => self.snapshots.take_if_within(SMALL_FILES, SMALL_MB)?,
            FolderKind::General => None,
        };
        Ok(id.map(|id| {
            let changes = earlier.and_then(|earlier| self.snapshots.changes_between(&earlier, &id));
            Taken { id, changed: changes.map(|(root, changes)| times_of(&root, &changes)).unwrap_or_default() }
        }))
    }
}

impl SavedFiles for LocalFiles {
    fn take(self: Arc<Self>, earlier: Option<SnapshotId>) -> BoxFuture<'static, Result<Option<Taken>, String>> {
        let take = move || self.progress.during(|| self.take_now(earlier)).map_err(|cause| cause.to_string());
        let taking = tokio::task::spawn_blocking(take);
        taking.map(|taken| taken.unwrap_or_else(|panic| Err(panic.to_string()))).boxed()
    }

    fn warm_up(&self) {
        if self.folder.kind() == FolderKind::Project && has_more_entries(&self.folder.path, LARGE_FILES) {
            // The snapshot that counts will meet the same error, and report it.
            _ = self.snapshots.take();
        }
    }

    fn is_saved_alone(&self, real: &Path, is_partial: bool) -> bool {
        real.starts_with(&self.folder.path) && (is_partial || self.folder.kind() == FolderKind::General)
    }

    fn take_path(&self, real: &Path) -> Result<Option<SnapshotId>, Error> {
        self.snapshots.take_path(real)
    }

    fn is_partial(&self, id: &SnapshotId) -> Result<bool, Error> {
        self.snapshots.is_partial(id)
    }

    fn combine(&self, ids: &[SnapshotId]) -> Result<SnapshotId, Error> {
        self.snapshots.combine(ids)
    }

    fn plan(&self, id: &SnapshotId, unfinished: Option<&Restore>) -> Result<(Plan, ChangeTimes), Error> {
        let plan = self.snapshots.plan_after(id, unfinished)?;
        let times = times_of(&plan.root, &plan.changes);
        Ok((plan, times))
    }

    fn contents<'a>(&self, plan: &'a Plan) -> Result<Box<dyn Iterator<Item = Contents> + 'a>, Error> {
        Ok(Box::new(self.snapshots.contents(plan)?))
    }

    fn restore_until(&self, plan: &Plan, should_stop: &dyn Fn() -> bool) -> Result<(), Error> {
        self.snapshots.restore_until(plan, should_stop)
    }

    fn remove_drafts(&self, killed: &Restore) -> Result<(), Error> {
        self.snapshots.remove_drafts(killed)
    }

    fn commits_since(&self, unix_ms: u64) -> Vec<String> {
        pinion_snapshot::commits_since(&self.folder.path, unix_ms)
    }
}

/// Tells which paths no snapshot holds. `own` are pinion's files and folders.
fn exclusions(policy: Arc<Policy>, workspace: PathBuf, own: Vec<PathBuf>, sessions: PathBuf) -> Exclusions {
    let resolver = policy.clone();
    // Resolving needs all of the sandbox's rules, and a start should not wait for those.
    let resolved = LazyLock::new(move || {
        let real = |path: PathBuf| resolver.resolve(&path.to_string_lossy()).unwrap_or(path);
        let own = own.into_iter().map(real).filter(|path| !workspace.starts_with(path));
        // Comparing bytes is much faster than comparing paths, and each file is compared.
        (Vec::from_iter(own.map(|path| PathBuf::from_iter(&path).into_os_string())), real(sessions))
    });
    Arc::new(move |path| {
        let (own, sessions) = &*resolved;
        policy.is_secret(path) || own.iter().any(|own| path.as_os_str() == own) || holds_sessions(path, sessions)
    })
}

fn has_more_entries(root: &Path, count: usize) -> bool {
    let (mut unread, mut seen) = (vec![root.to_owned()], 0);
    while let Some(folder) = unread.pop().filter(|_| seen <= count) {
        for entry in folder.read_dir().into_iter().flatten().flatten().take(count + 1) {
            unread.extend(entry.file_type().is_ok_and(|kind| kind.is_dir()).then(|| entry.path()));
            seen += 1;
        }
    }
    seen > count
}

fn times_of(root: &Path, changes: &[Change]) -> ChangeTimes {
    let timed = |change: &Change| {
        // Of a deleted file, only its folder can tell the time.
        let found = root.join(&change.path).ancestors().find_map(|path| path.symlink_metadata().ok())?;
        let time = found.ctime() as u64 * 1000 + found.ctime_nsec() as u64 / 1_000_000;
        Some((change.path.to_string_lossy().into(), time))
    };
    changes.iter().filter_map(timed).collect()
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
