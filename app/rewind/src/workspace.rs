//! The files that rewinds are of, which all lanes of a session share.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pinion_config::{AUTH_FILE, Config, Context, MODELS_FILE};
use pinion_error::{Error, Result};
use pinion_history::DATABASE_FILE;
use pinion_sandbox::Policy;
use pinion_snapshot::Snapshots;
use pinion_store::{JsonlStore, Store};

use crate::journal::{Journal, Lock, Unfinished};
use crate::project::Folder;

pub(crate) struct Workspace {
    pub snapshots: Snapshots,
    pub journal: Journal,
    pub folder: Folder,
}

impl Workspace {
    pub fn new(context: &Context, config: &Config, policy: &Arc<Policy>, sessions: &Path, session: PathBuf) -> Self {
        let (variables, agent_dir, workspace) = (&context.variables, &context.agent_dir, &config.workspace);
        let (store, project, home) = (agent_dir.join("snapshots"), policy.project(), variables.home());
        let own = [agent_dir.clone(), agent_dir.join(AUTH_FILE), agent_dir.join(MODELS_FILE), store.clone()];
        let own = own.into_iter().chain([sessions.into(), session]).chain(variables.cache_dir());
        let real = |path: PathBuf| policy.resolve(&path.to_string_lossy()).unwrap_or(path);
        let own: Vec<_> = own.map(real).filter(|path| !workspace.starts_with(path)).collect();
        let (policy, sessions) = (policy.clone(), real(sessions.into()));
        let excluded = Arc::new(move |path: &Path| {
            policy.is_secret(path) || own.iter().any(|own| path == own) || holds_sessions(path, &sessions)
        });
        let (journal, limits) = (Journal::new(&store, project), config.settings.rewind.limits);
        let config =
            pinion_snapshot::Config { store, workspace: workspace.clone(), home: home.clone(), excluded, limits };
        let folder = Folder { path: project.into(), home, temp_dir: variables.path("TMPDIR") };
        Self { snapshots: Snapshots::new(config).within(project), journal, folder }
    }

    /// Keeps other rewinds out, and clears up after one that was cut short.
    pub fn begin(&self) -> Result<(Lock, Option<Unfinished>)> {
        let busy = || Error::Invalid("Another pinion process is rewinding these files. Wait for it to finish.".into());
        let (lock, unfinished) = (self.journal.lock()?.ok_or_else(busy)?, self.journal.read()?);
        match unfinished.as_ref().map_or(Ok(()), |unfinished| self.snapshots.remove_drafts(&unfinished.files)) {
            // Without those snapshots, a later undo would lead to the half-restored files.
            Err(pinion_snapshot::Error::Pruned | pinion_snapshot::Error::Damaged(_)) => Err(self.journal.damaged()),
            // A disk that is still full must not keep the user from being told what to run.
            _ => Ok((lock, unfinished)),
        }
    }

    /// The rewind that was cut short, if one was. Otherwise this costs one look at a path.
    pub fn unfinished(&self) -> Result<Option<Unfinished>> {
        if self.journal.path.exists() { Ok(self.begin()?.1) } else { Ok(None) }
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
