//! How a session is to be opened.

mod parts;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pinion_agent::{Hook, Tool};
use pinion_config::{Config, SERVER_FOLDER, Variables, real_workspace, users_folder};
use pinion_error::{Error, Result, UnknownFolder};
use pinion_history::{SessionChoice, Sessions};
use pinion_lane::{Budget, StepSender};
use pinion_loader::FileWatcher;
use pinion_models::NativeProvider;
use pinion_packages::Places;
use pinion_plugins::package_places;
use pinion_resources::{ResourceChoice, SuppliedResource};
use pinion_runtime::backend::Backend;
use pinion_runtime::{HttpClient, NoticeSink, Plugin, Runtime, Ui};
use pinion_sandbox::Mode as SandboxMode;
use pinion_store::Store;
use pinion_trace::Tracer;
use pinion_types::{Object, ThinkingLevel};

/// How a session is to be opened. What is left unset comes from the session, then from the settings.
#[derive(Clone)]
pub struct Options {
    /// The folder that the agent works in. For one on another machine, see [`connect`](Self::connect).
    pub workspace: PathBuf,
    /// The folder with the user's settings, models and sessions. By default `PINION_AGENT_DIR`, or `~/.pinion`.
    pub agent_dir: Option<PathBuf>,
    /// The environment that keys and folders are read from, and that commands get.
    pub variables: Variables,
    /// Settings that are laid over the user's `settings.json`, in the same form.
    pub settings: Object,
    /// An engine to share with other sessions. By default the session has one of its own.
    pub engine: Option<Engine>,
    /// The session to open.
    pub session: SessionChoice,
    /// The lane to go on in, if not the main one. A new lane begins where the main one is.
    pub lane: Option<String>,
    /// A name for the session.
    pub name: Option<String>,
    /// One folder for all sessions. By default `PINION_SESSION_DIR`, or the `sessionDir` setting.
    pub session_dir: Option<PathBuf>,
    /// Holds the sessions, in place of the stores that the settings choose from.
    pub store: Option<Arc<dyn Store>>,
    /// Whether the project's own settings and resources count. By default, `trust.json` decides.
    pub trust_project: Option<bool>,
    /// Limits `model` to this provider.
    pub provider: Option<String>,
    /// `provider/id`, an id or part of one, with `:level` after it if wanted.
    pub model: Option<String>,
    /// Patterns for the models to choose among, in place of the `enabledModels` setting.
    pub models: Option<Vec<String>>,
    /// A key for the chosen model's provider, in place of the configured one.
    pub api_key: Option<String>,
    /// More providers.
    pub native_providers: Vec<NativeProvider>,
    /// The limits at which a run has to stop.
    pub budget: Budget,
    /// How hard the model thinks.
    pub thinking: Option<ThinkingLevel>,
    /// The tools: names and `*` patterns, or only `+name` and `-name` to change the default set.
    pub tools: Option<Vec<String>>,
    /// Names and patterns to take out of that.
    pub exclude_tools: Vec<String>,
    /// More tools, which no sandbox confines. One takes the place of a plugin's of the same name.
    pub native_tools: Vec<Arc<dyn Tool>>,
    /// Hooks that run after the plugins, also in the calls and requests of subagents.
    pub hooks: Vec<Arc<dyn Hook>>,
    /// Holds plugins' files and runs their commands, in place of this machine. No files are then saved for a rewind.
    pub backend: Option<Arc<dyn Backend>>,
    /// Takes the place of pinion's own prompt.
    pub system_prompt: Option<String>,
    /// Texts that are added to the end of the prompt.
    pub append_system_prompt: Vec<String>,
    /// Whether to read `AGENTS.md` and `CLAUDE.md`.
    pub instruction_files: bool,
    /// The sources of skills.
    pub skills: ResourceChoice,
    /// The sources of prompt templates.
    pub templates: ResourceChoice,
    /// The sources of named agents.
    pub agents: ResourceChoice,
    /// More skills, templates, named agents and instruction files, as text.
    pub resources: Vec<SuppliedResource>,
    /// How tools and commands are confined.
    pub sandbox: Option<SandboxMode>,
    /// More folders that tools and commands can use as they use the workspace.
    pub more_folders: Vec<PathBuf>,
    /// Full paths that tools and commands cannot read, besides those of the settings.
    pub hidden: Vec<PathBuf>,
    /// The sources of plugins besides the built-ins: the installed ones, and these files.
    pub plugins: ResourceChoice,
    /// The built-in plugins to leave out, by name.
    pub disabled_builtins: Vec<String>,
    /// More endpoints, by the name of their list. Those for `mcp` are entries as `mcpServers` has them, and their
    /// values stand as they are. An entry of the same name in the user's file wins.
    pub endpoints: BTreeMap<String, Object>,
    /// The rights of the named files beyond what naming one grants, as `--grant` takes them.
    pub grants: Vec<String>,
    /// The values of plugins' flags. A switch that is given is `true`.
    pub plugin_flags: BTreeMap<String, String>,
    /// A folder with `extensions.md`, which the model is told to read before it extends pinion. The sandbox lets it
    /// read the folder above too.
    pub manual: Option<PathBuf>,
    /// Whether to reload plugins, resources and settings when their files change.
    pub watch: bool,
    /// Shows what plugins show, and asks what they ask.
    pub ui: Option<Arc<dyn Ui>>,
    /// Takes plugins' requests to leave the session or to enter text. By default they go to `ui`.
    pub steps: Option<StepSender>,
    /// Takes the spans of its runs, in place of the exporter that the `OTEL_*` variables set up.
    pub tracer: Option<Tracer>,
    /// Takes warnings.
    pub notices: NoticeSink,
}

impl Options {
    /// A new session in `workspace`, with this process's environment.
    pub fn new(workspace: impl Into<PathBuf>) -> Self {
        Self {
            workspace: workspace.into(),
            agent_dir: None,
            variables: std::env::vars_os().collect(),
            settings: Object::new(),
            engine: None,
            session: SessionChoice::New,
            lane: None,
            name: None,
            session_dir: None,
            store: None,
            trust_project: None,
            provider: None,
            model: None,
            models: None,
            api_key: None,
            native_providers: Vec::new(),
            budget: Budget::default(),
            thinking: None,
            tools: None,
            exclude_tools: Vec::new(),
            native_tools: Vec::new(),
            hooks: Vec::new(),
            backend: None,
            system_prompt: None,
            append_system_prompt: Vec::new(),
            instruction_files: true,
            skills: ResourceChoice::default(),
            templates: ResourceChoice::default(),
            agents: ResourceChoice::default(),
            resources: Vec::new(),
            sandbox: None,
            more_folders: Vec::new(),
            hidden: Vec::new(),
            plugins: ResourceChoice::default(),
            disabled_builtins: Vec::new(),
            endpoints: BTreeMap::new(),
            grants: Vec::new(),
            plugin_flags: BTreeMap::new(),
            manual: None,
            watch: false,
            ui: None,
            steps: None,
            tracer: None,
            notices: Arc::new(|_| {}),
        }
    }

    /// The agent directory's absolute path.
    pub fn agent_dir(&self) -> Result<PathBuf> {
        let named = self.agent_dir.clone().or_else(|| self.variables.path("PINION_AGENT_DIR"));
        let dir =
            named.map(|dir| self.variables.expand_home(&dir)).or_else(|| Some(self.variables.home()?.join(".pinion")));
        dir.and_then(|dir| std::path::absolute(dir).ok())
            .ok_or_else(|| Error::Invalid("Cannot find the home folder. Set HOME, or pass --agent-dir DIR.".into()))
    }

    /// The folder with a server's socket and token. The sandbox hides it.
    pub fn server_dir(&self) -> Result<PathBuf> {
        Ok(self.agent_dir()?.join(SERVER_FOLDER))
    }

    /// The places where packages are installed, for the user and for the workspace.
    pub fn places(&self) -> Result<Places> {
        Ok(package_places(&self.context()?, real_workspace(&self.workspace)?))
    }

    /// The full path for one that the user gave.
    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        self.variables.resolve(users_folder(&self.workspace), path.as_ref())
    }

    /// The folder that compiled code is kept in.
    pub fn cache_dir(&self) -> Option<PathBuf> {
        self.variables.cache_dir()
    }

    /// The saved sessions that these options choose from.
    pub fn sessions(&self) -> Result<Sessions> {
        let context = self.context()?;
        Ok(Sessions::new(&context, &Config::load(&context, &self.workspace, None)?, self.session_options()))
    }

    /// Lets a session go on from now on in the folder that its file names.
    pub fn allow_folder(&self, unknown: &UnknownFolder) -> Result<()> {
        self.quiet().sessions()?.remember_folder(&unknown.location, &unknown.folder)
    }
}

/// Compiled plugins, connections to providers, and the exporter of traces.
/// Give a clone to each session as [`Options::engine`].
///
/// It holds nothing of any session: no key, setting, file or message.
#[derive(Clone)]
pub struct Engine {
    pub(crate) runtime: Arc<Runtime>,
    builtins: Arc<[Arc<Plugin>]>,
    http: Arc<HttpClient>,
    tracer: Tracer,
    pub(crate) watcher: Arc<FileWatcher>,
    /// Code is run from there, so every session's sandbox protects it.
    cache_dir: Option<PathBuf>,
}

impl Engine {
    /// An engine that keeps compiled code where `options` would. It can run 4,096 calls into plugins at once.
    pub fn new(options: &Options) -> Self {
        Self::on(options, |cache| Runtime::for_many(cache).warmed_up())
    }

    /// An engine with room for one session, with its lanes and its children. It starts sooner.
    pub fn for_one(options: &Options) -> Self {
        Self::on(options, |cache| Runtime::new(cache).warmed_up())
    }

    pub(crate) fn on(options: &Options, runtime: fn(Option<PathBuf>) -> Arc<Runtime>) -> Self {
        let cache_dir = options.cache_dir();
        let runtime = runtime(cache_dir.as_ref().map(|dir| dir.join("components")));
        let (builtins, http) = (pinion_builtins::plugins(&runtime).into(), HttpClient::new(None).into());
        let tracer = pinion_otlp::tracer(&options.variables, &options.notices);
        Self { runtime, builtins, http, tracer, watcher: Arc::default(), cache_dir }
    }
}
