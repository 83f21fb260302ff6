//! One session's sandbox on the other machine, behind the traits that a local session uses.

mod backend;
mod cache;
mod inbox;
mod machine;
mod shared;
mod snapshots;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use pinion_agent::async_trait;
use pinion_config::{Config, Context, Variables};
use pinion_endpoints::{Program, RemotePrograms};
use pinion_error::Result;
use pinion_runtime::backend::{Backend, Process};
use pinion_runtime::{Environment, Ui};
use pinion_sandbox::Policy;
use pinion_secrets::Secrets;
use serde::de::DeserializeOwned;

use self::backend::RemoteBackend;
use self::inbox::Inbox;
use self::shared::Shared;
use super::connection::{Connection, Listener, Patience, RUNTIME};
use super::process::{self, Pipes};
use super::remote::{Remote, shared_settings};
use crate::protocol::{Action, Fault, Opened, Request, SandboxAction, Setup, Start};

/// The parts of a remote session that stay on the user's machine.
pub struct Home {
    /// Takes the other side's warnings.
    pub context: Context,
    /// Has the sandbox's mode, and takes the notes for the model.
    pub policy: Arc<Policy>,
    /// Learns the secrets that the other side finds.
    pub secrets: Secrets,
    /// Answers the other side's sandbox.
    pub ui: Option<Arc<dyn Ui>>,
}

/// One session on a remote. Dropping it ends its commands.
pub struct RemoteSession {
    remote: Arc<Remote>,
    setup: Setup,
    opened: Opened,
    inbox: Arc<Inbox>,
    /// The helper, and this session's number there.
    current: Mutex<(Arc<Connection>, u64)>,
    reopening: Mutex<()>,
}

impl RemoteSession {
    /// Sets the sandbox up there. It blocks. `more_folders` are paths of the other machine.
    pub fn open(remote: Arc<Remote>, home: Home, config: &Config, more_folders: Vec<PathBuf>) -> Result<Arc<Self>> {
        let project = config.layers.get(1).and_then(|layer| layer.settings.all.get("sandbox")).cloned();
        let mut own = shared_settings(&home.context, &config.layers[0].settings.all)?;
        config.settings.all.get("rewind").into_iter().for_each(|rewind| own["rewind"] = rewind.clone());
        let settings = [own, project.into_iter().map(|sandbox| ("sandbox", sandbox)).collect()];
        let (workspace, mode, is_sealed) = (remote.path().into(), home.policy.mode(), remote.is_sealed());
        let (setup, inbox) = (Setup { workspace, settings, mode, more_folders, is_sealed }, Arc::new(Inbox::new(home)));
        let failed = |fault| Fault::Failed(format!("Cannot open the remote workspace: {fault}"));
        let (current, opened) = open_there(&remote, setup.clone(), &inbox).map_err(failed)?;
        remote.warnings().into_iter().for_each(|text| inbox.warn(&current.0, &text));
        Ok(Arc::new(Self { remote, setup, opened, inbox, current: current.into(), reopening: Mutex::default() }))
    }

    /// The remote that it is on.
    pub fn remote(&self) -> &Arc<Remote> {
        &self.remote
    }

    /// Puts the other machine's files, commands and permissions in place of this one's.
    pub fn serve(self: &Arc<Self>, local: Environment) -> Environment {
        let shared = Arc::new(Shared::new(&self.inbox.home.policy, local.backend.clone(), &self.opened.workspace));
        let backend =
            |is_confined| Arc::new(RemoteBackend { session: self.clone(), shared: shared.clone(), is_confined });
        let unconfined = local.unconfined.as_ref().map(|_| backend(false) as Arc<dyn Backend>);
        Environment { backend: backend(true), permissions: backend(true), unconfined, ..local }
    }

    fn current(&self) -> (Arc<Connection>, u64) {
        self.current.lock().unwrap().clone()
    }

    /// If the helper is gone, this blocks to set the sandbox up with another.
    fn live(&self) -> Result<(Arc<Connection>, u64), Fault> {
        if self.current().0.is_gone() {
            let _one_at_a_time = self.reopening.lock().unwrap();
            if self.current().0.is_gone() {
                let setup = Setup { mode: self.inbox.home.policy.mode(), ..self.setup.clone() };
                let (current, _) = open_there(&self.remote, setup, &self.inbox)?;
                *self.current.lock().unwrap() = current;
                self.inbox.skill_copies.lock().unwrap().clear();
                self.notify(SandboxAction::OpenMentioned(self.inbox.mentioned.lock().unwrap().join("\n")));
                self.notify(SandboxAction::PrepareForChanges);
                self.inbox.on_state(&super::connection::State::Up);
            }
        }
        Ok(self.current())
    }

    async fn live_async(self: &Arc<Self>) -> Result<(Arc<Connection>, u64), Fault> {
        if !self.current().0.is_gone() {
            return Ok(self.current());
        }
        let session = self.clone();
        RUNTIME.spawn_blocking(move || session.live()).await.map_err(|panic| Fault::Failed(panic.to_string()))?
    }

    fn wait_until<T: DeserializeOwned>(
        &self,
        action: impl Into<Action>,
        patience: Patience,
        should_stop: &dyn Fn() -> bool,
    ) -> Result<T, Fault> {
        let (connection, id) = self.live()?;
        connection.wait(Request::In(id, action.into()), patience, should_stop)
    }

    /// Blocks for the reply, also while the connection is down.
    fn wait<T: DeserializeOwned>(&self, action: impl Into<Action>) -> Result<T, Fault> {
        self.wait_until(action, Patience::ThroughDrops, &|| false)
    }

    /// Blocks for the reply, and fails if the connection is down.
    fn ask<T: DeserializeOwned>(&self, action: impl Into<Action>) -> Result<T, Fault> {
        self.wait_until(action, Patience::WhileConnected, &|| false)
    }

    fn notify(&self, action: impl Into<Action>) {
        let (connection, id) = self.current();
        connection.notify(Request::In(id, action.into()));
    }

    async fn start(self: &Arc<Self>, start: Start, pipes: Pipes) -> Result<Process, Fault> {
        self.current().0.settled().await;
        let ((connection, id), inbox) = (self.live_async().await?, self.inbox.clone());
        let (channel, is_attended) = (connection.open_channel(), inbox.is_attended());
        inbox.note_change();
        connection
            .call::<()>(Request::In(id, Action::Start { channel: channel.sender.id, is_attended, start }))
            .await?;
        Ok(process::follow(connection, channel, pipes, move || inbox.note_change()))
    }

    /// Starts the project's programs there.
    pub fn programs(self: &Arc<Self>) -> Arc<dyn RemotePrograms> {
        Arc::new(Programs(self.clone()))
    }
}

fn open_there(remote: &Remote, setup: Setup, inbox: &Arc<Inbox>) -> Result<((Arc<Connection>, u64), Opened), Fault> {
    let connection = remote.connection()?;
    let id = connection.next_id();
    connection.listeners.lock().unwrap().insert(id, Arc::downgrade(inbox) as _);
    let opened = connection.wait(Request::Open(id, setup), Patience::WhileConnected, &|| false)?;
    Ok(((connection, id), opened))
}

impl Drop for RemoteSession {
    fn drop(&mut self) {
        let (connection, id) = self.current();
        connection.listeners.lock().unwrap().remove(&id);
        connection.notify(Request::Close(id));
    }
}

struct Programs(Arc<RemoteSession>);

#[async_trait]
impl RemotePrograms for Programs {
    fn variables(&self) -> Variables {
        Variables::from_iter(self.0.opened.variables.clone())
    }

    async fn start(&self, program: Program) -> Result<Process, String> {
        let started = self.0.start(Start::Program(program), Pipes { has_stdin: true, has_stderr: true }).await;
        started.map_err(|fault| fault.to_string())
    }
}
