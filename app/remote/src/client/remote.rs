//! One workspace on another machine, whose connection all sessions of this process share.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use pinion_config::{Config, Context, Mirror};
use pinion_error::{Error, Result};
use pinion_machine::{Shell, ShellLine};
use pinion_sandbox::Mode;
use serde_json::Value;
use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;

use super::bootstrap::Progress;
use super::connection::{Connection, Patience, RUNTIME, State, block_on};
use super::mirror;
use super::shell::RemoteShell;
use super::transport::{Dialer, quiet_registry};
use crate::address::Address;
use crate::protocol::{Fault, Project, Request};

/// The helper waits a minute longer.
const RECONNECT_TIMEOUT: Duration = Duration::from_secs(11 * 60);
/// Commands get two seconds to end, and a container takes a moment to remove.
const GOODBYE_TIMEOUT: Duration = Duration::from_secs(8);
const REFRESH_PAUSE: Duration = Duration::from_secs(1);
const MAX_WARNINGS: usize = 10;
/// The other machine gets no other setting, since any may hold a key.
const SHARED_SETTINGS: [&str; 4] = ["sandbox", "rewind", "shellPath", "shellCommandPrefix"];

/// A second login may need a second factor, so a later session uses the connection of an earlier one.
static REMOTES: Mutex<Vec<Weak<Remote>>> = Mutex::new(Vec::new());
static CONNECTIONS: Mutex<Vec<Weak<Connection>>> = Mutex::new(Vec::new());

/// A connected workspace on another machine. Dropping it ends all that runs there.
pub struct Remote {
    mirror: Mirror,
    caller: Caller,
    connection: Mutex<Arc<Connection>>,
    /// Is locked while a new helper is being started.
    replacing: Mutex<()>,
    warnings: Mutex<Vec<String>>,
    _refreshing: AbortOnDropHandle<()>,
}

/// What it takes to start a helper and to read its project.
struct Caller {
    dialer: Dialer,
    settings: Value,
    timeout: Duration,
    project_changed: Arc<Notify>,
}

impl Caller {
    fn connect(
        &self,
        earlier: Option<Arc<Connection>>,
        tries_sandbox: bool,
    ) -> Result<(Arc<Connection>, Project), Fault> {
        let (name, changed) = (&self.dialer.address.name, self.project_changed.clone());
        let failed = |cause: String| Fault::Unreachable(format!("cannot connect to {name}: {}", cause.trim_end()));
        let connection =
            block_on(Connection::open(self.dialer.clone(), earlier, self.timeout, changed)).map_err(failed)?;
        let mut all = CONNECTIONS.lock().unwrap();
        all.retain(|known| known.strong_count() > 0);
        all.push(Arc::downgrade(&connection));
        drop(all);
        let project = self.project(&connection, tries_sandbox).inspect_err(|_| connection.close());
        Ok((connection, project.map_err(|fault| failed(fault.to_string()))?))
    }

    fn project(&self, connection: &Connection, tries_sandbox: bool) -> Result<Project, Fault> {
        let (path, settings) = (self.dialer.address.path.clone(), self.settings.clone());
        connection.wait(Request::Project { path, settings, tries_sandbox }, Patience::WhileConnected, &|| false)
    }
}

/// The part of the user's settings that the other machine gets.
pub(super) fn shared_settings(context: &Context, all: &Value) -> Result<Value> {
    let mut shared: Value = SHARED_SETTINGS.iter().filter_map(|key| Some((*key, all.get(key)?.clone()))).collect();
    // A model's key stays here even if the user has written it out for commands.
    if let Some(Value::Object(values)) = shared.pointer_mut("/sandbox/env") {
        let mut context = context.clone();
        let given = values.iter().filter_map(|(name, value)| Some((name.into(), value.as_str()?.into())));
        context.variables.0.extend(given);
        let harmless = quiet_registry(&context)?.variables_without_keys();
        values.retain(|name, _| harmless.iter().any(|(known, _)| known == name.as_str()));
    }
    Ok(shared)
}

impl Remote {
    /// Connects, and copies the project's files to its mirror. It blocks, and ssh may ask on the terminal meanwhile.
    ///
    /// `mode` is the sandbox mode, if it is not that of the user's settings.
    pub fn connect(
        context: &Context,
        address: Address,
        mode: Option<Mode>,
        progress: Option<Progress>,
    ) -> Result<Arc<Self>> {
        let own = Config::own_settings(context)?;
        let timeout = own.reconnect_timeout_ms.map_or(RECONNECT_TIMEOUT, Duration::from_millis).min(RECONNECT_TIMEOUT);
        let (dialer, mut settings) = (Dialer::new(context, address, progress)?, shared_settings(context, &own.all)?);
        // Only a session runs commands.
        settings.get_mut("sandbox").and_then(Value::as_object_mut).and_then(|sandbox| sandbox.remove("env"));
        let mut caller = Caller { dialer, settings, timeout, project_changed: Arc::default() };
        let sentence = |fault: Fault| Error::from(Fault::Failed(fault.to_string().replacen('c', "C", 1)));
        let tries_sandbox = !caller.dialer.can_resume() && mode.unwrap_or(own.sandbox.mode) != Mode::Off;
        let (mut connection, mut project) = caller.connect(None, tries_sandbox).map_err(sentence)?;
        if tries_sandbox && !project.can_confine {
            connection.close();
            caller.dialer.is_sealed = true;
            (connection, project) = caller.connect(None, false).map_err(sentence)?;
            context.warn("The sandbox does not work in this container, so the container has no network.".into());
        }
        caller.dialer.progress = None;
        let remote =
            Self::new(context, caller, connection.clone(), &project.workspace).inspect_err(|_| connection.close())?;
        remote.adopt(project)?;
        let mut all = REMOTES.lock().unwrap();
        all.retain(|known| known.strong_count() > 0);
        all.push(Arc::downgrade(&remote));
        Ok(remote)
    }

    fn new(context: &Context, mut caller: Caller, connection: Arc<Connection>, real: &Path) -> Result<Arc<Self>> {
        if !mirror::is_plain(real) {
            return Err(Error::Invalid(format!(
                "Cannot work in {real:?} on {}. Choose another folder.",
                connection.name
            )));
        }
        // The folder that a container mounts is the user's choice alone.
        if caller.dialer.can_resume() {
            caller.dialer.address.path = real.to_string_lossy().into();
        }
        let (mirror, changed) =
            (mirror::create(&context.agent_dir, &caller.dialer.address)?, caller.project_changed.clone());
        Ok(Arc::new_cyclic(|me| Self {
            _refreshing: AbortOnDropHandle::new(RUNTIME.spawn(keep_fresh(me.clone(), changed))),
            mirror,
            caller,
            connection: connection.into(),
            replacing: Mutex::default(),
            warnings: Mutex::default(),
        }))
    }

    /// The remote that a workspace stands for, if it is in a mirror. It blocks to connect, unless this process is.
    pub fn of(context: &Context, workspace: &Path, mode: Option<Mode>) -> Result<Option<Arc<Self>>> {
        let Some(mirror) = Mirror::of(&context.agent_dir, workspace) else { return Ok(None) };
        let all: Vec<_> = REMOTES.lock().unwrap().iter().filter_map(Weak::upgrade).collect();
        let remote = match all.into_iter().find(|remote| remote.mirror == mirror) {
            Some(known) => known.connection().map(|_| known.clone())?,
            None => Self::connect(context, mirror::address_of(&mirror)?, mode, None)?,
        };
        if remote.workspace() != workspace {
            let (old, new) = (Mirror::shown(workspace), Mirror::shown(remote.workspace()));
            return Err(Error::Invalid(format!("{old} now leads to {new}. To go on there, use --remote with --fork.")));
        }
        Ok(Some(remote))
    }

    /// The folder at home that stands for the workspace. A session that is opened in it has its tools on the remote.
    pub fn workspace(&self) -> PathBuf {
        self.mirror.copy_of(self.path())
    }

    /// The workspace's real path on the other machine.
    pub fn path(&self) -> &Path {
        self.caller.dialer.address.path.as_ref()
    }

    pub(super) fn is_sealed(&self) -> bool {
        self.caller.dialer.is_sealed
    }

    /// What is wrong with the project's files, in sentences.
    pub(super) fn warnings(&self) -> Vec<String> {
        self.warnings.lock().unwrap().clone()
    }

    fn adopt(&self, Project { files, mut warnings, .. }: Project) -> Result<()> {
        warnings.truncate(MAX_WARNINGS);
        *self.warnings.lock().unwrap() = warnings;
        mirror::update(&self.mirror, &self.workspace(), files)
    }

    /// Copies the project's files again. It blocks.
    pub fn refresh(&self) -> Result<()> {
        self.adopt(self.caller.project(&*self.connection()?, false)?)
    }

    /// The connection. If its helper is gone, this blocks to start another.
    pub(super) fn connection(&self) -> Result<Arc<Connection>, Fault> {
        let _one_at_a_time = self.replacing.lock().unwrap();
        let earlier = self.connection.lock().unwrap().clone();
        if earlier.is_gone() {
            let (connection, project) = self.caller.connect(Some(earlier), false)?;
            *self.connection.lock().unwrap() = connection;
            self.adopt(project)?;
        }
        Ok(self.connection.lock().unwrap().clone())
    }

    /// Starts the user's own shell there, outside the sandbox.
    pub async fn shell(self: Arc<Self>, line: ShellLine) -> Result<Box<dyn Shell>> {
        let connecting = RUNTIME.spawn_blocking(move || self.connection());
        let connection = connecting.await.map_err(|panic| Error::Invalid(panic.to_string()))?;
        let started = async { RemoteShell::start(connection?, line).await }.await;
        Ok(Box::new(started.map_err(|fault| Fault::Failed(format!("Nothing was run: {fault}")))?))
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        self.connection.lock().unwrap().close();
    }
}

async fn keep_fresh(remote: Weak<Remote>, changed: Arc<Notify>) {
    loop {
        changed.notified().await;
        let Some(remote) = remote.upgrade() else { return };
        // The copies stay as they are if this fails, and `/reload` says why.
        _ = tokio::task::spawn_blocking(move || remote.refresh()).await;
        tokio::time::sleep(REFRESH_PAUSE).await;
    }
}

/// Ends all that this process runs on remotes, and blocks until they have stopped. It is for the end of `main`.
pub fn disconnect() {
    let all: Vec<_> = CONNECTIONS.lock().unwrap().iter().filter_map(Weak::upgrade).collect();
    if all.is_empty() {
        return;
    }
    all.iter().for_each(|connection| connection.close());
    block_on(async move {
        let gone = all.iter().map(async |connection| {
            _ = connection.state.subscribe().wait_for(|state| matches!(state, State::Gone(_))).await;
        });
        _ = tokio::time::timeout(GOODBYE_TIMEOUT, futures::future::join_all(gone)).await;
    });
}
