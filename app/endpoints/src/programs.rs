//! Starts an entry's program, in a sandbox of its own and with an environment of its own.

use std::path::Path;
use std::sync::{Arc, Mutex, Weak};

use pinion_agent::async_trait;
use pinion_config::{Config, Context, SandboxSettings, Variables};
use pinion_confinement::SandboxOptions;
use pinion_error::{Error, Result};
use pinion_runtime::backend::Process;
use pinion_sandbox::{Command, Launcher, Mode as SandboxMode, Network, Policy, PolicyConfig};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Any program needs these variables, or `npx` and `uvx` need them to reach their registries. None is a secret.
const INHERITED: [&str; 15] = [
    "HOME",
    "LANG",
    "LOGNAME",
    "PATH",
    "SHELL",
    "TERM",
    "TMPDIR",
    "TZ",
    "USER",
    "XDG_CACHE_HOME",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
];
const INHERITED_PREFIXES: [&str; 5] = ["LC_", "SSL_CERT_", "NPM_CONFIG_", "UV_", "PIP_"];

fn is_inherited(name: &str) -> bool {
    INHERITED.contains(&name) || INHERITED_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// The program of an entry.
#[derive(Serialize, Deserialize)]
pub struct Program {
    pub(crate) name: String,
    pub(crate) is_projects: bool,
    /// The entry's `sandbox`, which has been checked.
    pub(crate) sandbox: Value,
    pub(crate) command: Command,
}

/// Starts the programs of a project that is on another machine.
#[async_trait]
pub trait RemotePrograms: Send + Sync {
    /// The variables that commands get there.
    fn variables(&self) -> Variables;

    /// Does there what [`Programs::start`] does.
    async fn start(&self, program: Program) -> Result<Process, String>;
}

/// The programs that one session runs on this machine.
pub struct Programs {
    context: Context,
    /// The session's sandbox, which each program's own is made from.
    sandbox: SandboxOptions,
    /// The session's policy, which asks the user on behalf of each program's own.
    policy: Arc<Policy>,
    running: Mutex<Vec<Weak<Policy>>>,
}

impl Programs {
    /// Starts nothing yet.
    pub fn new(context: Context, sandbox: SandboxOptions, policy: Arc<Policy>) -> Self {
        Self { context, sandbox, policy, running: Mutex::default() }
    }

    /// Ends the programs that have more rights than this mode gives. They start in it when they are next wanted.
    pub fn limit(&self, mode: SandboxMode) {
        for policy in self.running.lock().unwrap().iter().filter_map(Weak::upgrade) {
            policy.set_mode(mode);
        }
    }

    /// Starts a program. `confined` are the variables that commands get. An error is the end of a sentence.
    pub async fn start(&self, mut program: Program, config: &Config, confined: Variables) -> Result<Process, String> {
        let (context, Command { program: name, args, cwd, .. }) = (&self.context, &mut program.command);
        for word in args.iter_mut().chain([name]).filter(|word| word.starts_with("~/")) {
            *word = context.variables.expand_home(Path::new(word)).to_string_lossy().into();
        }
        cwd.iter_mut().for_each(|cwd| *cwd = context.variables.expand_home(cwd));
        let policy = self.policy_for(&program, config).map_err(Error::clause)?;
        policy.set_approver(self.policy.clone());
        // uvx makes this folder even to run a tool that it does not install.
        let tools =
            (policy.mode() != SandboxMode::Off).then(|| ("UV_TOOL_DIR".into(), policy.temp_dir().join("uv").into()));
        let inherited = confined.0.into_iter().filter(|(name, _)| is_inherited(&name.to_string_lossy().to_uppercase()));
        let launcher =
            Launcher::new(policy.clone(), tools.into_iter().chain(inherited).collect(), context.warning_sink());
        let has_blank = program.command.program.contains(' ');
        let process = Process::in_own_sandbox(launcher, program.command).await.map_err(|cause| {
            let advice = if has_blank { ". Put only the program in command, and its arguments in args" } else { "" };
            format!("its command failed to start: {cause}{advice}")
        })?;
        let mut running = self.running.lock().unwrap();
        running.retain(|known| known.strong_count() > 0);
        running.push(Arc::downgrade(&policy));
        Ok(process)
    }

    fn policy_for(&self, program: &Program, config: &Config) -> Result<Arc<Policy>> {
        let (context, session, Program { name, sandbox: given, command, .. }) = (&self.context, &self.policy, program);
        let own = SandboxSettings::deserialize(given).unwrap_or_default();
        let mut sandbox = SandboxSettings { mode: session.mode(), ..config.settings.sandbox.clone() };
        let mut readable = Vec::new();
        if program.is_projects {
            if sandbox.tighten(&own, given) {
                context.warn(format!(
                    "The project loosens the sandbox of {name}, which only your user config can do. That part is \
                     ignored."
                ));
            }
        } else {
            // The user chose this program, and most are there to reach a service.
            if !session.limits_plugins() {
                sandbox.network = Network::On;
            }
            sandbox.extend(own, given);
            let words = command.args.iter().chain([&command.program]).chain(command.env.iter().map(|(_, value)| value));
            let words = words.map(|word| {
                Path::new(word.split_once('=').filter(|_| word.starts_with('-')).map_or(&**word, |(_, value)| value))
            });
            let named: Vec<_> = words.chain(command.cwd.as_deref()).filter(|path| path.is_absolute()).collect();
            let own = named.iter().filter_map(|path| path.strip_prefix(&context.agent_dir).ok()?.iter().next());
            sandbox.allow_read.extend(own.map(|folder| context.agent_dir.join(folder).to_string_lossy().into()));
            readable.extend(named.into_iter().flat_map(|path| [path, package_of(path, context)]).map(Path::to_owned));
        }
        self.sandbox.policy_with(context, config, &sandbox, |mut policy| {
            // The program runs for long, and a secret's file that is made or replaced meanwhile would not be hidden.
            policy.secrets.push(context.agent_dir.clone());
            policy.readable.extend(readable);
            // Its caches are its own, or a command could change the code that `npx` runs with this program's keys.
            PolicyConfig { label: name.clone(), ..policy }
        })
    }
}

/// A program's file needs the rest of its package, or at least the files beside it.
fn package_of<'a>(path: &'a Path, context: &Context) -> &'a Path {
    const MARKER_FILES: [&str; 4] = ["package.json", "pyproject.toml", "pyvenv.cfg", ".git"];
    const SOURCES: [&str; 5] = ["py", "js", "mjs", "cjs", "ts"];
    let home = context.variables.home();
    let is_shared =
        |folder: &&Path| folder.ancestors().count() <= 2 || home.as_ref().is_some_and(|home| home.starts_with(folder));
    let mut folders = path.ancestors().skip(1).take_while(|folder| !is_shared(folder));
    let is_source = path.extension().is_some_and(|ending| SOURCES.iter().any(|known| ending == *known));
    if !is_source && !path.parent().is_some_and(|folder| folder.ends_with("bin")) {
        return path;
    }
    let package = folders.clone().filter(|folder| MARKER_FILES.iter().any(|name| folder.join(name).exists())).last();
    package.or_else(|| folders.next()).unwrap_or(path)
}
