//! The files that rewinds are of, which all lanes of a session share.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pinion_session::store::{JsonlStore, Store};
use pinion_snapshot::{Config, Snapshots};

use super::journal::{Journal, Lock, Unfinished};
use super::project::Folder;
use crate::history::Opened;
use crate::models::{AUTH_FILE, MODELS_FILE};
use crate::sessions::DATABASE_FILE;
use crate::{Error, Options, Result};

pub(super) struct Workspace {
    pub snapshots: Snapshots,
    pub journal: Journal,
    pub folder: Folder,
}

impl Workspace {
    pub fn new(options: &Options, opened: &Opened) -> Self {
        let (agent_dir, workspace) = (&opened.config.agent_dir, &opened.config.workspace);
        let (store, project, home) = (agent_dir.join("snapshots"), opened.policy.project(), options.variables.home());
        let own = [agent_dir.clone(), agent_dir.join(AUTH_FILE), agent_dir.join(MODELS_FILE), store.clone()];
        let session = opened.history.branch().tree().location().into();
        let own = own.into_iter().chain([opened.sessions_folder.clone(), session]).chain(options.cache_dir());
        let real = |path: PathBuf| opened.policy.resolve(&path.to_string_lossy()).unwrap_or(path);
        let own: Vec<_> = own.map(real).filter(|path| !workspace.starts_with(path)).collect();
        let (policy, sessions) = (opened.policy.clone(), real(opened.sessions_folder.clone()));
        let excluded = Arc::new(move |path: &Path| {
            policy.is_secret(path) || own.iter().any(|own| path == own) || holds_sessions(path, &sessions)
        });
        let (journal, limits) = (Journal::new(&store, project), opened.config.settings.rewind.limits);
        let config = Config { store, workspace: workspace.clone(), home: home.clone(), excluded, limits };
        let folder = Folder { path: project.into(), home, temp_dir: options.variables.path("TMPDIR") };
        Self { snapshots: Snapshots::new(config).within(project), journal, folder }
    }

    /// Keeps other rewinds out, and clears up after one that was cut short.
    pub fn begin(&self) -> Result<(Lock, Option<Unfinished>)> {
        let busy = || Error::Invalid("Another pinion is rewinding these files. Wait for it to end.".into());
        let (lock, unfinished) = (self.journal.lock()?.ok_or_else(busy)?, self.journal.read()?);
        match unfinished.as_ref().map_or(Ok(()), |unfinished| self.snapshots.remove_drafts(&unfinished.files)) {
            // Without them, a later undo would lead to the half-restored files.
            Err(pinion_snapshot::Error::Pruned | pinion_snapshot::Error::Damaged(_)) => Err(self.journal.damaged()),
            // A disk that is still full must not keep the user from being told what to run.
            _ => Ok((lock, unfinished)),
        }
    }

    /// The rewind that was cut short, if one was. Otherwise this costs one look at a path.
    pub fn unfinished(&self) -> Result<Option<Unfinished>> {
        if self.journal.exists() { Ok(self.begin()?.1) } else { Ok(None) }
    }

    /// What to tell the user at a start.
    pub fn check_journal(&self, is_own: impl Fn(&Unfinished) -> bool) -> Option<String> {
        match self.unfinished() {
            Ok(unfinished) => unfinished.map(|unfinished| self.journal.explain(&unfinished, is_own(&unfinished))),
            Err(error) => Some(error.to_string()),
        }
    }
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
