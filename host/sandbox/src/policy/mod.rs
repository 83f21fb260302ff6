//! The one decision on what may be read, written and reached.

mod config;
mod explanation;
mod files;
mod layout;
mod mentions;
mod paths;
mod permissions;
mod saved;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, RwLock};
use std::time::Duration;

pub use config::PolicyConfig;
pub(crate) use layout::Layout;
pub(crate) use paths::Paths;
pub use permissions::Lease;

use crate::activity::Activity;
use crate::error::Context;
use crate::git::{Guards, Repository, Watch};
use crate::storage::Storage;
use crate::{Approver, Grant, Mode, Network, resolve};

/// How long killed commands get to disappear.
const STOP_TIMEOUT: Duration = crate::wire::GRACE.saturating_add(Duration::from_secs(1));

/// What file tools and commands may read, write and reach.
pub struct Policy {
    pub(crate) config: PolicyConfig,
    workspace: PathBuf,
    pub(crate) project: PathBuf,
    pub(crate) home: Option<PathBuf>,
    pub(crate) system_temp: PathBuf,
    /// `$TMPDIR` as the user has it.
    user_temp: PathBuf,
    pub(crate) repository: Option<Repository>,
    pub(crate) storage: Storage,
    pub(crate) activity: Arc<Activity>,
    pub(crate) watch: Watch,
    /// They are resolved at their first use, so that starting costs little.
    paths: OnceLock<Paths>,
    state: Arc<RwLock<State>>,
    approver: OnceLock<Arc<dyn Approver>>,
    warn: RwLock<Arc<dyn Fn(String) + Send + Sync>>,
    /// One question is asked at a time, and its answer may settle those that wait.
    asking: tokio::sync::Mutex<()>,
    /// Tells open connections that a permission was taken back.
    pub(crate) revoked: tokio::sync::Notify,
}

/// What changes while a session runs.
#[derive(Default)]
struct State {
    mode: Mode,
    /// Each has a number, by which its lease ends it.
    grants: Vec<(u64, Grant)>,
    grants_made: u64,
    /// Readable paths that are no answer of the user's, such as the folders of skills.
    shown: Vec<PathBuf>,
    links: Vec<PathBuf>,
    nested: Guards,
    /// What follows from the rest. It is cleared at each change.
    layout: Option<Arc<Layout>>,
}

impl Policy {
    /// It creates nothing, and fails only for want of a workspace.
    pub fn new(config: PolicyConfig) -> io::Result<Policy> {
        let workspace = &config.workspace;
        let workspace = workspace.canonicalize().context(format_args!("the workspace {}", workspace.display()))?;
        let real = |path: &Path| resolve::real(&workspace.join(path)).unwrap_or_else(|_| path.into());
        let (home, system_temp) = (config.home.as_deref().map(real), real(Path::new("/tmp")));
        let user_temp = config.variable("TMPDIR").map_or_else(|| system_temp.clone(), |path| real(Path::new(path)));
        // A workspace in one of pinion's own folders, such as an eval's, is no part of a repository around that.
        let own = config.protected.iter().map(|folder| real(folder)).find(|folder| workspace.starts_with(folder));
        let repository = Repository::around(&workspace, home.as_deref())
            .filter(|it| own.as_ref().zip(it.top.as_ref()).is_none_or(|(own, top)| top.starts_with(own)));
        let top = repository.as_ref().and_then(|repository| repository.top.clone());
        let project = top.filter(|top| ![&system_temp, &user_temp].contains(&top)).unwrap_or_else(|| workspace.clone());
        let policy = Policy {
            storage: Storage::new(&project, &config.label, &user_temp, config.cache_dir.clone()),
            state: Arc::new(RwLock::new(State { mode: config.mode, ..State::default() })),
            config,
            workspace,
            project,
            home,
            system_temp,
            user_temp,
            repository,
            activity: Arc::default(),
            watch: Watch::default(),
            paths: OnceLock::new(),
            approver: OnceLock::new(),
            warn: RwLock::new(Arc::new(drop)),
            asking: Default::default(),
            revoked: Default::default(),
        };
        policy.load_saved();
        Ok(policy)
    }

    pub(crate) fn paths(&self) -> &Paths {
        self.paths.get_or_init(|| Paths::resolve(self))
    }

    pub(crate) fn layout(&self) -> Arc<Layout> {
        if let Some(layout) = &self.state.read().unwrap().layout {
            return layout.clone();
        }
        self.paths();
        let mut state = self.state.write().unwrap();
        let layout = state.layout.clone().unwrap_or_else(|| Arc::new(Layout::new(self, &state)));
        state.layout.insert(layout).clone()
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.write().unwrap();
        state.layout = None;
        change(&mut state)
    }

    /// Guards the hooks and configs of more repositories.
    pub(crate) fn add_guards(&self, Guards { guarded, approaches }: Guards) {
        if !guarded.is_empty() {
            self.change(|state| {
                state.nested.guarded.extend(guarded);
                state.nested.approaches.extend(approaches);
            });
        }
    }

    /// The configs of the repository, its submodules and the nested repositories that are guarded.
    pub(crate) fn git_configs(&self) -> Vec<PathBuf> {
        let own = self.repository.iter().flat_map(|repository| &repository.configs).map(|(path, _)| path);
        let state = self.state.read().unwrap();
        own.chain(state.nested.guarded.iter().filter(|path| path.ends_with("config"))).cloned().collect()
    }

    /// Sets who is asked for permissions. Until then, the answer is no.
    pub fn set_approver(&self, approver: Arc<dyn Approver>) {
        let _ = self.approver.set(approver);
    }

    pub(crate) fn set_warn(&self, warn: Arc<dyn Fn(String) + Send + Sync>) {
        *self.warn.write().unwrap() = warn;
    }

    pub(crate) fn warn(&self, text: String) {
        let warn = self.warn.read().unwrap().clone();
        warn(text);
    }

    /// Tells both the model and the user of something that a command's own output may not show.
    pub(crate) fn report(&self, text: String) {
        if self.activity.note(&text) {
            self.warn(text);
        }
    }

    /// What the sandbox has refused commands since the last call, in sentences for the model.
    pub fn take_notes(&self) -> Vec<String> {
        self.activity.take_notes()
    }

    /// How much is forbidden.
    pub fn mode(&self) -> Mode {
        self.state.read().unwrap().mode
    }

    /// The mode, if it is not the one that the policy began with.
    pub fn changed_mode(&self) -> Option<Mode> {
        Some(self.mode()).filter(|mode| *mode != self.config.mode)
    }

    /// Changes the mode. Commands that would keep more rights than it gives are killed. Returns how many that were.
    pub fn set_mode(&self, mode: Mode) -> usize {
        let before = self.change(|state| std::mem::replace(&mut state.mode, mode));
        if before.is_within(mode) { 0 } else { self.activity.stop() }
    }

    /// Kills every command, and waits until they are gone.
    pub async fn stop_commands(&self) {
        self.activity.stop();
        let _ = tokio::time::timeout(STOP_TIMEOUT, self.activity.until_idle()).await;
    }

    /// What the settings and the mode let commands reach.
    pub fn network(&self) -> Network {
        match (self.mode(), &self.config.network) {
            (Mode::Off, _) => Network::On,
            (Mode::Strict, Network::On) => Network::default(),
            (_, network) => network.clone(),
        }
    }

    /// The workspace's real path.
    pub fn workspace(&self) -> &Path {
        &self.workspace
    }

    /// The top of the repository that the workspace lies in, which the agent can change as a whole. Else the workspace.
    pub fn project(&self) -> &Path {
        &self.project
    }

    /// The real path of the folder for temporary files. In the sandbox, no other program uses it.
    pub fn temp_dir(&self) -> &Path {
        if self.mode() == Mode::Off { &self.user_temp } else { self.storage.temp() }
    }

    /// Whether a real path lies in a folder for temporary files.
    pub fn in_temp(&self, real: &Path) -> bool {
        real.starts_with(self.temp_dir()) || (self.mode() == Mode::Off && real.starts_with(&self.system_temp))
    }
}
