//! Starts commands, and keeps a supervisor running for them.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::Mutex;

use crate::connection::Connection;
use crate::error::TURN_OFF;
use crate::plan::{Identities, Plan};
use crate::wire::{self, Request, Setup};
use crate::{Child, Mode, Policy, PolicyConfig};

/// What to run.
#[derive(Clone, Debug, Default)]
pub struct Command {
    /// A path, or a name to look up on the commands' `PATH`.
    pub program: String,
    /// The arguments after the program's name.
    pub args: Vec<String>,
    /// Added to the launcher's environment.
    pub env: Vec<(String, String)>,
    /// Where it starts: the workspace, or a path that is absolute or relative to it.
    pub cwd: Option<PathBuf>,
    /// Whether to open [`Child::stdin`]. Without it, input is empty.
    pub pipe_stdin: bool,
    /// Sends both output streams down one pipe, which keeps their order.
    pub merge_stderr: bool,
}

/// Starts a session's commands under its policy.
///
/// Dropping it, or the death of this process, kills them and all their descendants.
pub struct Launcher {
    policy: Arc<Policy>,
    env: Vec<(OsString, OsString)>,
    warn: Arc<dyn Fn(String) + Send + Sync>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// New commands go to the last. Earlier ones stay for the sake of what they still run.
    supervisors: Vec<Arc<Connection>>,
    /// What the last one's rules are attached to.
    identities: Option<Identities>,
    warned: bool,
}

impl Launcher {
    /// Starts nothing yet. `env` is the commands' whole environment, so leave keys out of it.
    /// `warn` is called at most once, if this machine cannot enforce a part of the policy.
    pub fn new(
        policy: Arc<Policy>,
        env: Vec<(OsString, OsString)>,
        warn: Arc<dyn Fn(String) + Send + Sync>,
    ) -> Launcher {
        Launcher { policy, env, warn, state: Mutex::default() }
    }

    /// What its commands are held to.
    pub fn policy(&self) -> &Arc<Policy> {
        &self.policy
    }

    /// A launcher for commands that the user has let out of the sandbox. They still end with it.
    pub fn unconfined(workspace: PathBuf, env: Vec<(OsString, OsString)>) -> io::Result<Launcher> {
        let policy = Policy::new(PolicyConfig { mode: Mode::Off, workspace, ..PolicyConfig::default() })?;
        Ok(Launcher::new(Arc::new(policy), env, Arc::new(drop)))
    }

    /// Starts a command. The error's kind is `NotFound` only if the program is missing.
    ///
    /// Unless the sandbox is off, it fails on a machine that cannot confine writes.
    pub async fn spawn(&self, command: Command) -> io::Result<Child> {
        let Command { program, args, env, cwd, pipe_stdin, merge_stderr } = command;
        let workspace = self.policy.workspace();
        let cwd = cwd.map_or_else(|| workspace.to_owned(), |cwd| workspace.join(cwd));
        let request = wire::line(&Request { program, args, env, cwd: cwd.into() });

        let mut failed = None;
        for _ in 0..2 {
            let supervisor = self.supervisor(failed).await?;
            if let Some(child) = Child::start(&supervisor, &request, pipe_stdin, merge_stderr).await? {
                return Ok(child);
            }
            failed = Some(supervisor);
        }
        Err(io::Error::other("the sandbox's supervisor ended before it could start the command"))
    }

    /// The current supervisor, or a new one if that is `failed` or its rules are out of date.
    async fn supervisor(&self, failed: Option<Arc<Connection>>) -> io::Result<Arc<Connection>> {
        let mut state = self.state.lock().await;
        if let Some(current) = state.supervisors.last()
            && !failed.is_some_and(|failed| Arc::ptr_eq(&failed, current))
            && (self.policy.mode() == Mode::Off || state.identities == Some(Identities::of(&self.policy)))
        {
            return Ok(current.clone());
        }

        let plan = (self.policy.mode() != Mode::Off).then(|| Plan::prepare(&self.policy));
        // Taken first, so that a change during the start is seen next time.
        let identities = Identities::of(&self.policy);
        let (supervisor, lapses) = self.start(plan).await?;
        if !lapses.is_empty() && !std::mem::replace(&mut state.warned, true) {
            (self.warn)(lapses.join(" "));
        }
        let supervisor = Arc::new(supervisor);
        state.supervisors.retain(|old| old.is_open());
        state.supervisors.push(supervisor.clone());
        state.identities = Some(identities);
        Ok(supervisor)
    }

    /// Namespaces can be present and still fail halfway, so the only probe is to try them.
    async fn start(&self, plan: Option<Plan>) -> io::Result<(Connection, Vec<String>)> {
        let mut setup = Setup { env: self.env.clone(), plan };
        let first = match Connection::open(&setup, &self.policy).await {
            Ok(started) => return Ok(started),
            Err(error) => error.to_string(),
        };
        let Some(plan) = &mut setup.plan else { return Err(io::Error::other(first)) };
        plan.namespaces = false;
        Connection::open(&setup, &self.policy).await.map_err(|second| {
            let second = second.to_string();
            let missing = if first == second { first } else { format!("{second}, and namespaces failed ({first})") };
            let message = format!("The sandbox cannot confine commands: {missing}. To run them anyway, {TURN_OFF}.");
            io::Error::new(io::ErrorKind::Unsupported, message)
        })
    }
}
