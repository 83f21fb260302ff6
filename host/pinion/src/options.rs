//! How a session is to be opened.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pinion_agent::{Hook, Tool};
use pinion_packages::Places;
use pinion_runtime::Ui;
use pinion_runtime::backend::Backend;
use pinion_session::store::Store;
use pinion_trace::Tracer;
use pinion_types::{Object, ThinkingLevel};

use crate::{
    Budget, Engine, Error, NativeProvider, Notice, NoticeSink, Result, SandboxMode, SuppliedResource, Variables,
};

/// How a session is to be opened. What is left unset comes from the session, then from the settings.
#[derive(Clone)]
pub struct Options {
    /// The folder that the agent works in.
    pub workspace: PathBuf,
    /// The folder with the user's settings, models and sessions. By default `PINION_AGENT_DIR`, or `~/.pinion`.
    pub agent_dir: Option<PathBuf>,
    /// The environment that keys and folders are read from, and that commands get.
    pub variables: Variables,
    /// Laid over the user's `settings.json`, in the same form.
    pub settings: Object,
    /// Shared with other sessions. By default the session has one of its own.
    pub engine: Option<Engine>,
    /// Which session.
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
    /// When a run has to stop.
    pub budget: Budget,
    /// How hard the model thinks.
    pub thinking: Option<ThinkingLevel>,
    /// The tools: names and `*` patterns, or only `+name` and `-name` to change the default set.
    pub tools: Option<Vec<String>>,
    /// Names and patterns to take out of that.
    pub exclude_tools: Vec<String>,
    /// More tools, which no sandbox confines. One takes the place of a plugin's of the same name.
    pub native_tools: Vec<Arc<dyn Tool>>,
    /// These have their say after the plugins, also in the calls and requests of child agents.
    pub hooks: Vec<Arc<dyn Hook>>,
    /// Where plugins' files and commands are, in place of this machine and its sandbox. No files are saved for a rewind.
    pub backend: Option<Arc<dyn Backend>>,
    /// Takes the place of pinion's own prompt.
    pub system_prompt: Option<String>,
    /// Added to the end of the prompt.
    pub append_system_prompt: Vec<String>,
    /// Whether to read `AGENTS.md` and `CLAUDE.md`.
    pub instruction_files: bool,
    /// Which skills there are.
    pub skills: ResourceChoice,
    /// Which prompt templates there are.
    pub templates: ResourceChoice,
    /// Which named agents there are.
    pub agents: ResourceChoice,
    /// More of all those, and more instruction files.
    pub resources: Vec<SuppliedResource>,
    /// How tools and commands are confined.
    pub sandbox: Option<SandboxMode>,
    /// More folders that tools and commands can use as they use the workspace.
    pub more_folders: Vec<PathBuf>,
    /// Full paths that tools and commands cannot read, besides those of the settings.
    pub hidden: Vec<PathBuf>,
    /// Which plugins there are besides the built-ins: the installed ones, and these files.
    pub plugins: ResourceChoice,
    /// The built-in plugins to leave out, by name.
    pub disabled_builtins: Vec<String>,
    /// More endpoints, by the name of their list. Those for `mcp` are entries as `mcpServers` has them, and their
    /// values stand as they are. An entry of the same name in the user's file wins.
    pub endpoints: BTreeMap<String, Object>,
    /// What the named files may do beyond what naming one grants, as `--grant` takes it.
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
    /// Takes the spans of its runs, in place of the exporter that the `OTEL_*` variables set up.
    pub tracer: Option<Tracer>,
    /// Takes warnings.
    pub notices: NoticeSink,
}

/// Which session to open.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum SessionChoice {
    /// A new one.
    #[default]
    New,
    /// The one last used in this workspace, or a new one if there is none.
    Continue,
    /// The one at this path or location, or whose id begins like this. It goes on in its own workspace.
    /// A path with no file is where a new one is saved.
    Open(String),
    /// This workspace's session with this id, which is made if there is none.
    WithId(String),
    /// A copy of another, in this workspace.
    Fork {
        /// As for [`Open`](Self::Open).
        source: String,
        /// The copy's id, if it is not to be a random one.
        id: Option<String>,
    },
    /// A new one that is saved nowhere.
    Unsaved,
}

/// Where one kind of resource comes from.
#[derive(Clone, Debug, PartialEq)]
pub struct ResourceChoice {
    /// Whether to look in the usual folders, and in those that the settings list.
    pub discover: bool,
    /// More files and folders. These win where names clash.
    pub paths: Vec<PathBuf>,
}

impl Default for ResourceChoice {
    fn default() -> Self {
        Self { discover: true, paths: Vec::new() }
    }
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
            tracer: None,
            notices: Arc::new(|_| {}),
        }
    }

    /// The agent directory's absolute path.
    pub fn agent_dir(&self) -> Result<PathBuf> {
        let named = self.agent_dir.clone().or_else(|| self.variables.path("PINION_AGENT_DIR"));
        let dir =
            named.map(|dir| self.variables.expand_home(&dir)).or_else(|| Some(self.variables.home()?.join(".pinion")));
        dir.and_then(|dir| std::path::absolute(dir).ok()).ok_or_else(|| {
            Error::Invalid("There is no home folder. Set HOME, or name a folder with --agent-dir.".into())
        })
    }

    /// Where a server keeps its socket and its token. The sandbox hides it.
    pub fn server_dir(&self) -> Result<PathBuf> {
        Ok(self.agent_dir()?.join(crate::confinement::SERVER_FOLDER))
    }

    /// Where packages are installed, for the user and for the workspace.
    pub fn places(&self) -> Result<Places> {
        Ok(self.places_for(self.agent_dir()?, crate::config::real_workspace(&self.workspace)?))
    }

    pub(crate) fn places_for(&self, agent_dir: PathBuf, workspace: PathBuf) -> Places {
        let project_folder =
            crate::config::project_folder(&workspace, &agent_dir).filter(|_| self.trust_project != Some(false));
        let registry = ["npm_config_registry", "NPM_CONFIG_REGISTRY"].iter().find_map(|name| self.variables.text(name));
        let (npm_registry, npm_config) =
            (registry.map(Into::into), self.variables.home().map(|home| home.join(".npmrc")));
        let (cache_dir, registry_logins) = (self.cache_dir(), self.registry_logins());
        Places { agent_dir, cache_dir, workspace, project_folder, npm_registry, npm_config, registry_logins }
    }

    fn registry_logins(&self) -> Vec<PathBuf> {
        let folder =
            |variable, usual| self.variables.path(variable).or_else(|| Some(self.variables.home()?.join(usual)));
        let docker = folder("DOCKER_CONFIG", ".docker").map(|folder| folder.join("config.json"));
        let podman = [self.variables.path("XDG_RUNTIME_DIR"), folder("XDG_CONFIG_HOME", ".config")];
        let podman = podman.into_iter().flatten().map(|folder| folder.join("containers/auth.json"));
        self.variables.path("REGISTRY_AUTH_FILE").into_iter().chain(docker).chain(podman).collect()
    }

    /// The full path for one that the user gave.
    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = self.workspace.join(self.variables.expand_home(path.as_ref()));
        std::path::absolute(&path).unwrap_or(path)
    }

    /// For reading what has been warned of already.
    pub(crate) fn quiet(&self) -> Self {
        Self { notices: Arc::new(drop), ..self.clone() }
    }

    pub(crate) fn warn(&self, text: String) {
        (self.notices)(Notice::Warning(text));
    }

    /// Where compiled code is kept.
    pub fn cache_dir(&self) -> Option<PathBuf> {
        let base = self.variables.path("XDG_CACHE_HOME").filter(|dir| dir.is_absolute());
        Some(base.or_else(|| Some(self.variables.home()?.join(".cache")))?.join("pinion"))
    }
}
