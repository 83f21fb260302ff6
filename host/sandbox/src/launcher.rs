//! Starts commands, and keeps a sandbox with a supervisor running for them.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use pinion_files::nofollow;
use tokio::net::UnixStream;
use tokio::sync::Mutex;

use crate::connection::Sandbox;
use crate::error::TURN_OFF;
#[cfg(target_os = "linux")]
use crate::linux as os;
#[cfg(not(target_os = "linux"))]
use crate::macos as os;
use crate::plan::Isolation;
use crate::planner::{self, Identities, SHARED_MEMORY_FOLDER};
use crate::policy::Layout;
use crate::policy::extensions::{Environment, Proxy};
use crate::rules::Access;
use crate::wire::{self, Overlay, Request, SandboxSetup, Setup};
use crate::{Child, Mode, Network, Policy};

type Variables = Vec<(OsString, OsString)>;

/// What to run.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Command {
    /// A path, or a name to look up on the commands' `PATH`.
    pub program: String,
    /// The arguments after the program's name.
    pub args: Vec<String>,
    /// Variables that are added to the launcher's environment.
    pub env: Vec<(String, String)>,
    /// Where the command starts: the workspace, or a path that is absolute or relative to it.
    pub cwd: Option<PathBuf>,
    /// Whether to open [`Child::stdin`]. Without it, input is empty.
    pub pipe_stdin: bool,
    /// Sends both output streams down one pipe, which keeps their order.
    pub merge_stderr: bool,
}

/// Describes a command to the user: a shell's script, or else the program with its arguments.
pub fn command_line(program: &str, args: &[String]) -> String {
    match args {
        [flag, script] if flag == "-c" => script.clone(),
        _ => format!("{program} {}", args.join(" ")),
    }
}

/// Starts a session's commands under its policy.
///
/// Dropping it, or the death of this process, kills them and all their descendants.
pub struct Launcher {
    policy: Arc<Policy>,
    env: Variables,
    env_when_off: Option<Variables>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// There is one sandbox for each kind that the modes so far have needed.
    sandboxes: Vec<Arc<OpenSandbox>>,
    current: Option<Current>,
    /// The proxy outlasts a sandbox, because its certificate authority has to.
    proxy: Option<Arc<dyn Proxy>>,
    warned: bool,
}

/// Whether a sandbox confines, and whether it has the proxy.
type Kind = (bool, bool);

struct OpenSandbox {
    sandbox: Arc<Sandbox>,
    kind: Kind,
    namespaces: bool,
    network: Isolation,
    /// The proxy, and the port at which commands find it.
    proxy: Option<(Arc<dyn Proxy>, u16)>,
}

/// The supervisor that new commands go to.
struct Current {
    supervisor: Arc<UnixStream>,
    sandbox: Arc<OpenSandbox>,
    /// What its rules are attached to, if it has any.
    identities: Option<Identities>,
}

impl Launcher {
    /// Makes a launcher, and starts nothing yet. Commands get `env`, with what the sandbox adds, so leave keys out of
    /// it. `warn` is told what commands are refused, and what this machine cannot enforce.
    pub fn new(policy: Arc<Policy>, env: Variables, warn: Arc<dyn Fn(String) + Send + Sync>) -> Launcher {
        *policy.warn.write().unwrap() = warn;
        Launcher { policy, env, env_when_off: None, state: Mutex::default() }
    }

    /// Sets the environment that commands get while the mode is `off`.
    pub fn with_env_when_off(self, env: Variables) -> Launcher {
        Launcher { env_when_off: Some(env), ..self }
    }

    /// The policy that the launcher's commands are held to.
    pub fn policy(&self) -> &Arc<Policy> {
        &self.policy
    }

    /// Starts a command. The error's kind is `NotFound` only if the program is missing.
    ///
    /// Unless the sandbox is off, it fails on a machine that cannot confine commands.
    pub async fn spawn(&self, command: Command) -> io::Result<Child> {
        let Command { program, args, env, cwd, pipe_stdin, merge_stderr } = command;
        let workspace = self.policy.workspace();
        let cwd = cwd.map_or_else(|| workspace.to_owned(), |cwd| workspace.join(cwd));
        let running = self.policy.activity.start_command(&command_line(&program, &args));
        let request = wire::line(&Request { program, args, env, cwd: cwd.into() });

        let mut failed = None;
        for _ in 0..2 {
            let supervisor = self.supervisor(failed).await.map_err(|cause| {
                let message = format!("The sandbox cannot confine commands: {cause}. To run them anyway, {TURN_OFF}.");
                io::Error::new(io::ErrorKind::Unsupported, message)
            })?;
            if let Some(child) = Child::start(&supervisor, running.clone(), &request, pipe_stdin, merge_stderr).await? {
                return Ok(child);
            }
            failed = Some(supervisor);
        }
        Err(io::Error::other("the sandbox's supervisor exited before it could start the command"))
    }

    /// The current supervisor, or a new one if that is `failed` or its rules are out of date.
    async fn supervisor(&self, failed: Option<Arc<UnixStream>>) -> io::Result<Arc<UnixStream>> {
        self.policy.prepare_for_changes().await?;
        let state = &mut *self.state.lock().await;
        let kind = (self.policy.mode() != Mode::Off, self.policy.network() != Network::On);
        if let Some(Current { supervisor, sandbox, identities }) = &state.current {
            if failed.is_some_and(|failed| Arc::ptr_eq(&failed, supervisor)) {
                sandbox.sandbox.stop();
            }
            let is_current = identities.as_ref().is_none_or(|identities| identities.are_current(&self.policy));
            if sandbox.kind == kind && sandbox.sandbox.is_open() && is_current {
                return Ok(supervisor.clone());
            }
        }
        state.sandboxes.retain(|open| open.sandbox.is_open());
        let current = match state.sandboxes.iter().find(|open| open.kind == kind).cloned() {
            Some(sandbox) => self.supervise(state, sandbox).await?,
            None => self.start(state, kind).await?,
        };
        Ok(state.current.insert(current).supervisor.clone())
    }

    /// Starts a sandbox. Namespaces can be present and still fail halfway, so the only probe is to try them.
    async fn start(&self, state: &mut State, kind @ (is_confined, _): Kind) -> io::Result<Current> {
        let has_namespaces = is_confined && cfg!(target_os = "linux");
        let first = match self.start_with(state, kind, has_namespaces).await {
            Err(error) if has_namespaces => error.to_string(),
            started => return started,
        };
        self.start_with(state, kind, false).await.map_err(|second| match second.to_string() {
            same if same == first => second,
            second => io::Error::other(format!("{second}, and namespaces failed ({first})")),
        })
    }

    async fn start_with(&self, state: &mut State, kind: Kind, namespaces: bool) -> io::Result<Current> {
        let (is_confined, is_proxied) = kind;
        let mut setup = SandboxSetup { is_confined, namespaces, is_proxied, ..SandboxSetup::default() };
        if namespaces {
            let shared_memory = self.policy.storage.layer()?.scratch(SHARED_MEMORY_FOLDER);
            std::fs::create_dir_all(&shared_memory)?;
            (setup.overlays, setup.shared_memory) = (self.overlays()?, Some(shared_memory.into()));
        }
        let (sandbox, calls) = Sandbox::open(&setup).await?;
        let sandbox = Arc::new(sandbox);
        self.policy.activity.add_sandbox(&sandbox);
        if is_proxied && state.proxy.is_none() {
            state.proxy = Some((self.policy.extensions.proxy)(self.policy.clone())?);
        }
        let proxy = state.proxy.clone().filter(|_| is_proxied);
        let (network, port) = os::serve_sandbox(&sandbox, &self.policy, proxy.clone(), namespaces, calls).await?;
        let open = Arc::new(OpenSandbox { sandbox, kind, namespaces, network, proxy: proxy.zip(port) });
        let current = self.supervise(state, open.clone()).await?;
        state.sandboxes.push(open);
        Ok(current)
    }

    fn overlays(&self) -> io::Result<Vec<Overlay>> {
        let layer = self.policy.storage.layer()?;
        let overlay = |place, lower: &PathBuf| {
            let folders = [layer.home().join(place), layer.overlay(place, "work"), layer.overlay(place, "merged")];
            folders.iter().try_for_each(|folder| nofollow::force_folder(&layer.home(), folder))?;
            let [upper, work, merged] = folders.map(Into::into);
            Ok(Overlay { lower: lower.clone().into(), upper, work, merged })
        };
        let shared = self.policy.paths().programs.caches.iter().filter(|cache| cache.is_shared);
        shared.map(|cache| overlay(cache.place, &cache.path)).collect()
    }

    async fn supervise(&self, state: &mut State, open: Arc<OpenSandbox>) -> io::Result<Current> {
        let (is_confined, _) = open.kind;
        let layout = is_confined.then(|| self.policy.layout());
        let setup = match &layout {
            Some(layout) => self.confined_setup(&open, layout).await?,
            None => Setup { env: self.env_when_off.as_ref().unwrap_or(&self.env).clone(), plan: None },
        };
        // The identities are taken first, so that a change during the start is seen next time.
        let identities = layout.map(|layout| Identities::of(&self.policy, layout));
        let (supervisor, warnings) = open.sandbox.supervise(&setup).await?;
        if is_confined && !open.namespaces && cfg!(target_os = "linux") {
            self.policy.extensions.repository.note_lack_of_mounts(&self.policy)?;
        }
        if !warnings.is_empty() && !std::mem::replace(&mut state.warned, true) {
            self.policy.warn(warnings.join(" "));
        }
        Ok(Current { supervisor: Arc::new(supervisor), sandbox: open, identities })
    }

    async fn confined_setup(&self, open: &OpenSandbox, layout: &Layout) -> io::Result<Setup> {
        let exposed = layout.rules.boundaries_of(Access::Protected).next();
        if let Some(folder) = exposed.filter(|_| !open.namespaces && cfg!(target_os = "linux")) {
            return Err(io::Error::other(format!(
                "without namespaces it cannot protect {} inside a writable folder, so start pinion in a folder that \
                 does not contain it",
                folder.display()
            )));
        }
        let (policy, extensions) = (&self.policy, &self.policy.extensions);
        let variables = self.env.iter().cloned().collect();
        let mut environment = Environment { has_mounts: open.namespaces, variables, ..Environment::default() };
        extensions.toolchains.configure(policy, &mut environment)?;
        environment.set("TMPDIR", policy.storage.temp());
        if let Some(own) = &policy.config.own_home {
            match policy.home.as_ref().filter(|home| open.namespaces && layout.private_root(home) == Some(home)) {
                Some(home) => environment.replaced_folders.push((home.clone(), own.clone())),
                None => environment.set("HOME", own),
            }
        }
        if let Some((proxy, port)) = &open.proxy {
            proxy.configure(*port, &mut environment)?;
        }
        extensions.repository.configure(policy, layout, &mut environment).await?;
        let network = (open.network, open.proxy.as_ref().map(|(_, port)| *port));
        let plan = planner::plan(policy, layout, network, &environment)?;
        Ok(Setup { env: environment.variables.into_iter().collect(), plan: Some(plan) })
    }
}
