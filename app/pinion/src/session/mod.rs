//! A conversation with everything that it needs.

mod external;
mod input;
mod running;
mod sandbox;
mod shell;
mod switching;
mod tree;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use pinion_agent::{Agent, Transcript};
use pinion_config::Config;
use pinion_error::{Error, Result};
use pinion_history::export;
use pinion_lane::{Lane, Overrides};
use pinion_loader::{Loaded, LoadedPlugin, PluginHost};
use pinion_machine::{LocalMachine, Machine};
use pinion_models::ModelPreferences;
use pinion_remote::Remote;
use pinion_runtime::Environment;
use pinion_session::Header;
use pinion_store::Log;
use pinion_types::{BashExecution, Limit, Message, Model, Prices, ThinkingLevel};

use crate::opening::Opened;
use crate::options::{Engine, Options};

pub use external::{ExternalCommand, ExternalFeed, ExternalStatus};
pub use input::quoted_file;
pub use shell::ShellCommand;
pub use switching::NextSession;
pub use tree::BranchSummary;

/// An agent in a workspace, on one lane of a session. Dropping its last lane ends every command that it started.
pub struct AgentSession {
    lane: Arc<Lane>,
    origin: Arc<Origin>,
    /// The reason that `session_start` gives.
    start_reason: &'static str,
    /// The user's commands that ended during a run. They are saved after it, so that its requests stay in order.
    late_commands: Mutex<Vec<BashExecution>>,
}

/// The values that a session was opened with. Its lanes share them, and the next session begins from them.
struct Origin {
    options: Options,
    engine: Engine,
    /// The provider that `Options::api_key` is for.
    keyed_provider: String,
    remote: Option<Arc<Remote>>,
}

impl AgentSession {
    /// Reads the user's files and opens the session. It compiles nothing and starts nothing.
    pub fn open(options: Options) -> Result<Self> {
        let engine = options.engine.clone().unwrap_or_else(|| Engine::for_one(&options));
        Self::assemble(options, engine, None)
    }

    fn on_lane(lane: Arc<Lane>, origin: Arc<Origin>) -> Self {
        Self { lane, origin, start_reason: "startup", late_commands: Mutex::default() }
    }

    /// `handover` has the session that this one follows, and the settings and the log that it has chosen for this one.
    fn assemble(options: Options, engine: Engine, handover: Option<(&Self, Config, Box<dyn Log>)>) -> Result<Self> {
        let (context, mut loader) = (options.context()?, options.loader(&engine)?);
        let (before, next) = handover.map(|(before, config, log)| (before, (config, log))).unzip();
        let opened = Opened::new(&options, &loader.context, next)?;
        let Opened { config, policy, history, .. } = &opened;
        config.warn_of_untrusted(&context);
        let earlier = before.map(|before| &before.lane.host);
        let running = earlier.map(|host| loader.follow(&host.loader, &host.loaded().plugins.added));
        let offered = earlier.map(|host| host.loaded().offered.clone()).unwrap_or_default();
        let mut loaded = loader.load(config.clone(), policy, running.as_deref(), offered)?;

        // A session's last model counts only if the options name none.
        let last_model = if options.model.is_none() && options.provider.is_none() { history.model()? } else { None };
        let preferences = ModelPreferences {
            provider: options.provider.as_deref(),
            model: options.model.as_deref(),
            thinking: options.thinking,
            scope: options.models.as_ref().unwrap_or(&config.settings.enabled_models),
            has_api_key: options.api_key.is_some(),
            last_model: last_model.as_ref(),
            last_thinking: history.thinking_level()?,
            settings: &config.settings,
        };
        if loaded.plugins.has_scripts() && preferences.are_unmet(&loaded.registry) {
            let offered = options.probe_scripts(&loaded, policy.clone())?;
            loaded = loader.load(config.clone(), policy, Some(&loaded.plugins.added), offered)?;
        }
        let (model, level) = preferences.choose(&loaded.registry, &|text| context.warn(text))?;
        // A model can be a file, which its provider has to read.
        policy.show(options.model.as_ref().map(|_| options.resolve(&model.id)).filter(|path| path.is_file()));
        let keyed_provider = before.map_or(&model.provider, |before| &before.origin.keyed_provider).clone();
        loader.api_key = options.api_key.clone().map(|key| (keyed_provider.clone(), key));
        loader.api_key.iter().for_each(|(provider, key)| loaded.registry.override_key(provider, key));
        let lacks_key = |problem| Error::NoKey { provider: model.provider.clone(), problem };
        loaded.registry.check_key(&model).map_err(lacks_key)?;
        loaded.client().check_adapter(&model)?;
        loaded.client().warm_up(&model);
        if options.budget.cost.is_some() && model.cost == Prices::default() {
            context.warn(format!(
                "{} has no prices, so the cost limit has no effect unless its provider reports the cost. Set its cost \
                 in models.json, or use --max-turns.",
                model.reference()
            ));
        }

        let (environment, secrets) = options.environment(&context, config, &loaded.registry, policy.clone());
        let remote = opened.open_remote(&options, &context, secrets.clone())?;
        let (environment, machine): (_, Arc<dyn Machine>) = match &remote {
            Some(remote) => (remote.serve(environment), remote.clone()),
            None => (environment, Arc::new(LocalMachine { context: context.clone(), policy: policy.clone() })),
        };
        let endpoints =
            options.named_endpoints(&context, &environment, remote.as_ref().map(|it| it.programs()), &loaded);
        let (rewinder, remote) = (opened.rewinder(&context, remote.clone()), remote.map(|it| it.remote().clone()));
        let host = PluginHost::new(context, loader, loaded, environment, machine, secrets, endpoints);
        let lane_options = Arc::new(options.lane_options(&engine, &config.settings));
        let lane = Lane::new(host, lane_options, rewinder, model.into(), level, None)?;
        let session = Self::on_lane(lane, Arc::new(Origin { options, engine, keyed_provider, remote }));
        session.origin.options.name.iter().try_for_each(|name| session.set_name(name))?;
        Ok(session)
    }

    /// The settings, plugins, models and resources that the lane works with now.
    fn loaded(&self) -> Arc<Loaded> {
        self.lane.tools.current().loaded.clone()
    }

    /// The loop, for listening to it, steering it, compacting and aborting.
    pub fn agent(&self) -> &Agent {
        &self.lane.agent
    }

    /// The session's header.
    pub fn header(&self) -> Header {
        self.with_tree(|tree, _| tree.header().clone())
    }

    /// The session's location. The file is there once the user has spoken.
    pub fn location(&self) -> String {
        self.with_tree(|tree, _| tree.location().into())
    }

    /// The options that it was opened with, but with the folder that it really works in, and its current sandbox mode
    /// and plugin flags.
    pub fn options(&self) -> Options {
        let options = &self.origin.options;
        let sandbox = self.lane.plugin_state.users_sandbox_mode().or(self.policy().changed_mode()).or(options.sandbox);
        let plugin_flags = self.environment().flags.lock().unwrap().clone();
        Options { workspace: self.workspace(), sandbox, plugin_flags, ..options.clone() }
    }

    /// The real path of the folder that it works in, or of the mirror that stands for one on another machine.
    pub fn workspace(&self) -> PathBuf {
        self.loaded().config.workspace.clone()
    }

    /// The conversation as the model is sent it.
    pub fn messages(&self) -> Vec<Arc<Message>> {
        self.lane.history().messages()
    }

    /// The environment that its plugins run in, with the sandbox's policy, the backend and the background commands.
    pub fn environment(&self) -> &Environment {
        &self.lane.host.environment
    }

    /// The machine that its tools run on.
    pub fn machine(&self) -> &Arc<dyn Machine> {
        &self.lane.host.machine
    }

    /// The instruction files that the model is given.
    pub fn instruction_files(&self) -> Vec<PathBuf> {
        self.loaded().resources.instruction_files.iter().map(|file| file.path.clone()).collect()
    }

    /// Writes the session as one HTML page, or its branch as a session file if `path` ends in `.jsonl`.
    pub fn export(&self, path: Option<&Path>) -> Result<PathBuf> {
        let (options, branch) = (self.options(), self.lane.history().branch());
        match path.filter(|path| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("jsonl"))) {
            Some(path) => export::branch(&mut branch.tree(), branch.leaf(), options.resolve(path)),
            None => export::page(&options.context()?, &mut branch.tree(), path),
        }
    }

    /// Goes on with another model, named as `--model` takes it, from the next request on.
    pub fn set_model(&self, pattern: &str) -> Result<Arc<Model>> {
        let (model, thinking) = self.lane.models.find(pattern)?;
        self.lane.models.select(model.clone(), thinking).map(|()| model)
    }

    /// The models of `--models` or `enabledModels`, with their levels. Empty if there is no such list.
    pub fn scoped_models(&self) -> Vec<(Model, Option<ThinkingLevel>)> {
        let loaded = &self.loaded();
        let patterns = self.origin.options.models.as_ref().unwrap_or(&loaded.config.settings.enabled_models);
        loaded.registry.scope(patterns, |_| {}).into_iter().map(|choice| (choice.model, choice.thinking)).collect()
    }

    /// The models to offer the user: the scoped ones, or else all that can be asked.
    pub fn offered_models(&self) -> Vec<(Model, Option<ThinkingLevel>)> {
        let scope = self.scoped_models();
        if scope.is_empty() { self.available_models().into_iter().map(|model| (model, None)).collect() } else { scope }
    }

    /// Every model that can be asked.
    pub fn available_models(&self) -> Vec<Model> {
        self.loaded().registry.usable()
    }

    /// Goes on at the level nearest to this that the model has.
    pub fn set_thinking_level(&self, level: ThinkingLevel) -> Result<()> {
        let model = self.agent().setup().model.clone();
        self.lane.models.select(model.clone(), self.lane.models.thinking(&model, level))
    }

    /// A sentence on why the last run has stopped at `limit`.
    pub fn explain(&self, limit: Limit) -> String {
        self.lane.explain(limit)
    }

    /// What a plugin has set in place of the last reply, such as the JSON value of `--output-schema`.
    pub fn result(&self) -> Option<String> {
        self.lane.plugin_state.result.lock().unwrap().clone()
    }

    /// Whether a loaded plugin's manifest has this flag.
    pub fn has_plugin_flag(&self, name: &str) -> bool {
        self.loaded().plugins.all().any(|plugin| plugin.manifest().flags.iter().any(|flag| flag.name == name))
    }

    /// Sets or clears a plugin's flag, and returns its previous value.
    pub fn set_plugin_flag(&self, name: &str, value: Option<String>) -> Option<String> {
        let mut flags = self.environment().flags.lock().unwrap();
        let previous = flags.remove(name);
        flags.extend(value.map(|value| (name.into(), value)));
        previous
    }

    /// Every tool's name, with a phrase on it and whether it is on.
    pub fn tools(&self) -> Vec<(String, String, bool)> {
        self.lane.tools.switchable()
    }

    /// Turns a tool on or off for this session, from the next request on.
    pub fn switch_tool(&self, name: &str, is_on: bool) -> Result<()> {
        self.lane.switch_tool(name, is_on)
    }

    /// The settings that were changed for this session.
    pub fn overrides(&self) -> Overrides {
        self.lane.overrides()
    }

    /// Changes settings from the next turn on, and in the sessions that follow this one. No file changes.
    pub fn set_overrides(&self, overrides: Overrides) {
        self.lane.set_overrides(overrides);
    }

    /// Reads plugins, settings, models and resources again. What is running finishes with the old ones.
    pub async fn reload(&self) -> Result<()> {
        if let Some(remote) = self.origin.remote.clone() {
            tokio::task::spawn_blocking(move || remote.refresh()).await.map_err(std::io::Error::from)??;
        }
        self.lane.host.reload().await
    }

    /// Changes after each reload, whatever caused it.
    pub fn reloads(&self) -> tokio::sync::watch::Receiver<()> {
        self.lane.host.reloads()
    }

    /// The plugins, in load order.
    pub fn plugins(&self) -> Vec<LoadedPlugin> {
        self.lane.host.plugins()
    }

    /// Loads a file as [`Options::plugins`] would, with `grants` as [`Options::grants`] takes them.
    pub async fn load_plugin(&self, path: &Path, grants: Vec<String>) -> Result<()> {
        self.lane.host.load_plugin(self.options().resolve(path), grants).await
    }

    /// Unloads a [`named_file`](LoadedPlugin::named_file).
    pub async fn unload_plugin(&self, path: &Path) -> Result<()> {
        self.lane.host.unload_plugin(path).await
    }
}
