//! The one decision on what may be read, written and reached.

mod config;
pub(crate) mod extensions;
mod files;
mod layout;
mod paths;
mod permissions;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, RwLock};
use std::time::{Duration, SystemTime};

pub use config::PolicyConfig;
use extensions::Extensions;
pub use layout::Layout;
use paths::Paths;

use crate::activity::Activity;
use crate::error::{Context, TURN_OFF};
use crate::storage::{Layer, Storage};
use crate::{Approver, Grant, Lifetime, Mode, Network, resolve};

/// How long killed commands get to disappear.
const STOP_TIMEOUT: Duration = crate::wire::GRACE_PERIOD.saturating_add(Duration::from_secs(1));
const MAX_NOTES: usize = 10;

/// What file tools and commands may read, write and reach.
pub struct Policy {
    /// What the policy was made from.
    pub config: PolicyConfig,
    workspace: PathBuf,
    pub(crate) project: PathBuf,
    /// The real path of the user's home.
    pub home: Option<PathBuf>,
    pub(crate) system_temp: PathBuf,
    /// `$TMPDIR` as the user has it.
    pub user_temp: PathBuf,
    pub(crate) storage: Storage,
    pub(crate) activity: Arc<Activity>,
    pub(crate) extensions: Extensions,
    /// The paths are resolved at their first use, so that starting costs little.
    paths: OnceLock<Paths>,
    state: Arc<RwLock<State>>,
    approver: OnceLock<Arc<dyn Approver>>,
    pub(crate) warn: RwLock<Arc<dyn Fn(String) + Send + Sync>>,
    notes: Mutex<Vec<String>>,
    /// One question is asked at a time, and its answer may settle those that wait.
    asking: tokio::sync::Mutex<()>,
    /// Tells open connections that a permission was taken back.
    revoked: tokio::sync::Notify,
}

/// What changes while a session runs.
#[derive(Default)]
struct State {
    mode: Mode,
    /// Each grant has a number, by which its lease ends it.
    grants: Vec<(u64, Grant)>,
    grants_made: u64,
    /// Readable paths that are no answer of the user's, such as the folders of skills.
    shown: Vec<PathBuf>,
    links: Vec<PathBuf>,
    /// The paths of nested repositories that are guarded, and the way to them.
    guarded: Vec<PathBuf>,
    pinned: Vec<PathBuf>,
    /// The layout follows from the rest, so it is cleared at each change.
    layout: Option<Arc<Layout>>,
}

impl Policy {
    /// Makes a policy, which creates no file and fails only for want of a workspace. `extend` gets the real paths of
    /// the workspace and of the home.
    pub fn new(
        config: PolicyConfig,
        extend: impl FnOnce(&PolicyConfig, &Path, Option<&Path>) -> Extensions,
    ) -> io::Result<Policy> {
        let workspace = &config.workspace;
        let workspace = workspace.canonicalize().context(format_args!("the workspace {}", workspace.display()))?;
        let real = |path: &Path| resolve::real_path(&workspace.join(path)).unwrap_or_else(|_| path.into());
        let (home, system_temp) = (config.home.as_deref().map(real), real(Path::new("/tmp")));
        let user_temp = config.variable("TMPDIR").map_or_else(|| system_temp.clone(), |path| real(Path::new(path)));
        let extensions = extend(&config, &workspace, home.as_deref());
        let top = extensions.repository_paths.top.clone();
        let project = top.filter(|top| ![&system_temp, &user_temp].contains(&top)).unwrap_or_else(|| workspace.clone());
        // The usual temp folder of macOS is so long that a Unix socket below it would pass the limit of 104 bytes.
        let temp_root = if cfg!(target_os = "macos") { &system_temp } else { &user_temp };
        let policy = Policy {
            storage: Storage::new(&project, &config.label, temp_root, config.cache_dir.clone()),
            state: Arc::new(RwLock::new(State { mode: config.mode, ..State::default() })),
            config,
            workspace,
            project,
            home,
            system_temp,
            user_temp,
            activity: Arc::default(),
            extensions,
            paths: OnceLock::new(),
            approver: OnceLock::new(),
            warn: RwLock::new(Arc::new(drop)),
            notes: Mutex::default(),
            asking: Default::default(),
            revoked: Default::default(),
        };
        // A damaged file allows nothing. The user hears of that when their next answer cannot be saved.
        let saved = policy.config.own_home.is_none().then(|| policy.read_saved().unwrap_or_default());
        for permission in saved.into_iter().flatten() {
            policy.add_grant(Grant { permission, lifetime: Lifetime::Project });
        }
        Ok(policy)
    }

    pub(crate) fn paths(&self) -> &Paths {
        self.paths.get_or_init(|| Paths::resolve(self))
    }

    /// The rules under the mode and the permissions of this moment.
    pub fn layout(&self) -> Arc<Layout> {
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

    /// Makes more real paths read-only, and pins the folders and links on the way to them.
    pub fn add_guards(&self, guarded: Vec<PathBuf>, pinned: Vec<PathBuf>) {
        if !guarded.is_empty() {
            self.change(|state| {
                state.guarded.extend(guarded);
                state.pinned.extend(pinned);
            });
        }
    }

    /// Records what the user's programs would run. It has to be called before the agent changes anything.
    pub async fn prepare_for_changes(self: &Arc<Self>) -> io::Result<()> {
        if self.mode() == Mode::Off || self.extensions.repository.has_baseline(self) {
            return Ok(());
        }
        let policy = self.clone();
        tokio::task::spawn_blocking(move || policy.extensions.repository.take_baseline(&policy)).await?
    }

    /// Whether the agent may have changed something since the last check.
    pub fn has_unchecked_changes(&self) -> bool {
        self.extensions.repository.has_unchecked_changes()
    }

    /// Sets aside the git hooks, git configs and start-up files that the agent has planted, and puts back what they
    /// replaced. Returns a warning if there were any. It lists every writable folder, and blocks meanwhile.
    pub fn set_aside_planted(&self) -> Option<String> {
        self.extensions.repository.set_aside_planted(self)
    }

    /// Whether no command has a process alive, and the periods in which one had since the last call.
    pub fn take_busy_times(&self) -> (bool, Vec<(SystemTime, SystemTime)>) {
        let running = self.activity.running();
        let open: Vec<_> = running.iter().map(|command| (command.started, SystemTime::now())).collect();
        (running.is_empty(), [open, std::mem::take(&mut *self.activity.ended.lock().unwrap())].concat())
    }

    /// Sets who is asked for permissions. Until then, the answer is no.
    pub fn set_approver(&self, approver: Arc<dyn Approver>) {
        let _ = self.approver.set(approver);
    }

    /// Tells the user of a problem.
    pub fn warn(&self, text: String) {
        let warn = self.warn.read().unwrap().clone();
        warn(text);
    }

    /// Tells both the model and the user of something that a command's own output may not show.
    pub fn report(&self, text: String) {
        if self.note(&text) {
            self.warn(text);
        }
    }

    /// Keeps a sentence for the model, which the user need not see. Returns whether it is new.
    pub fn note(&self, text: &str) -> bool {
        let mut notes = self.notes.lock().unwrap();
        let is_new = notes.len() < MAX_NOTES && notes.iter().all(|note| note != text);
        notes.extend(is_new.then(|| text.into()));
        is_new
    }

    /// What the sandbox has refused commands since the last call, in sentences for the model.
    pub fn take_notes(&self) -> Vec<String> {
        std::mem::take(&mut *self.notes.lock().unwrap())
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

    /// Waits until no command has a process alive.
    pub async fn until_idle(&self) {
        self.activity.until_idle().await;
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
            (mode, Network::On) if mode.is_strict() => Network::default(),
            (_, network) => network.clone(),
        }
    }

    /// Says what commands are forbidden, and how the user can allow more. `None` when the sandbox is off.
    pub fn confinement(&self) -> Option<String> {
        let writes = match self.mode() {
            Mode::Off => return None,
            Mode::ReadOnly | Mode::StrictReadOnly => "$TMPDIR",
            Mode::Workspace | Mode::Strict => "the project, $TMPDIR and their own package caches",
        };
        let network = match self.network() {
            Network::On => String::new(),
            Network::Proxied { listed, .. } => {
                let downloads =
                    self.allows_downloads().then(|| "package indexes and git remotes (downloads only)".into());
                let hosts: Vec<_> = downloads.into_iter().chain(listed.iter().map(ToString::to_string)).collect();
                match hosts.is_empty() {
                    true => " They have no network.".into(),
                    false => format!(" Through $HTTPS_PROXY they reach only {}.", hosts.join(", ")),
                }
            }
        };
        Some(format!(
            "Commands can write only to {writes}. Of the home folder they see only toolchains.{network} They have no \
             secrets, root privileges or outside sockets such as Docker's, and cannot change git's hooks. The user \
             can allow more under `sandbox` in settings.json (allowRead, allowWrite, allowSockets, env, network), \
             or {TURN_OFF}."
        ))
    }

    /// Whether package indexes and the repository's remotes are reachable unasked.
    pub fn allows_downloads(&self) -> bool {
        !self.mode().is_strict() && self.network() != Network::off()
    }

    /// The workspace's layer over the user's caches, which is made at the first call.
    pub fn layer(&self) -> io::Result<&Layer> {
        self.storage.layer()
    }

    /// The real path of the sandbox's own temp folder, whatever the mode.
    pub fn private_temp(&self) -> &Path {
        self.storage.temp()
    }

    /// The real paths of `sandbox.allowWrite`.
    pub fn allowed_writes(&self) -> &[PathBuf] {
        &self.paths().allow_write
    }

    /// The workspace's real path.
    pub fn workspace(&self) -> &Path {
        &self.workspace
    }

    /// The top of the repository that the workspace lies in, which the agent can change as a whole.
    /// Without one, it is the workspace.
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
