//! A conversation with everything that it needs.

mod input;
mod model_choice;
mod plugins;
mod running;
mod switching;
mod tree;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use input::{Command, CommandKind};
use pinion_agent::{Agent, Transcript};
use pinion_types::{Content, Message, Model, ThinkingLevel};
pub use plugins::LoadedPlugin;
pub use switching::NextSession;
pub use tree::BranchSummary;

use crate::config::Config;
use crate::history::Opened;
use crate::lane::Lane;
use crate::loadout::Draft;
use crate::models::VIRTUAL_API;
use crate::shared::{Loader, NamedFiles, Shared};
use crate::{Error, Header, Options, Result, Rewinder, SandboxMode, attachment, confinement};

/// An agent in a workspace, on one lane of a session. Dropping its last lane ends every command that it started.
pub struct AgentSession {
    lane: Arc<Lane>,
}

impl AgentSession {
    /// Reads the user's files and opens the session. It compiles nothing and starts nothing.
    pub fn open(options: Options) -> Result<Self> {
        let loader = Loader::new(&options);
        let opened = Opened::new(&loader.options)?;
        Self::assemble(options, loader, opened, None)
    }

    /// `before` is the session that this one follows.
    fn assemble(options: Options, loader: Loader, opened: Opened, before: Option<&Shared>) -> Result<Self> {
        let rewinder = Rewinder::of(&options, &opened);
        let Opened { config, policy, history, .. } = opened;
        warn_of_untrusted(&options, &config);
        let named = before.map_or_else(|| NamedFiles::of(&options), Shared::named_files);
        let running = before.map(|before| named.with_versions(&before.loadout().plugins.added));
        let loading = named.applied_to(&loader.options);
        let draft = Draft::new(&loading, config, &loader.runtime, running.as_deref())?;
        let mut loadout = draft.finish(&loading, &policy, &loader.builtins, running.as_deref())?;

        let (model, level) = model_choice::choose(&options, &loadout.config.settings, &loadout.registry, &history)?;
        let keyed_provider = before.map_or(&model.provider, |before| &before.keyed_provider).clone();
        options.api_key.iter().for_each(|key| loadout.registry.override_key(&keyed_provider, key));
        let lacks_key = |problem| Error::NoKey { provider: model.provider.clone(), problem };
        loadout.registry.check_key(&model).map_err(lacks_key)?;
        if model.api != VIRTUAL_API {
            loadout.plugins.adapter(&model.api).map_err(Error::Invalid)?;
        }
        let environment = confinement::environment(&options, &loadout.config, &loadout.registry, policy);
        let shared = Shared::new(options, loader, environment, loadout, keyed_provider, named);
        let session = Self { lane: Lane::new(shared, rewinder, Arc::new(model), level)? };
        session.lane.shared.options.name.iter().try_for_each(|name| session.set_name(name))?;
        Ok(session)
    }

    /// The loop, for listening to it, steering it, compacting and aborting.
    pub fn agent(&self) -> &Agent {
        &self.lane.agent
    }

    /// The session's header.
    pub fn header(&self) -> Header {
        self.with_tree(|tree, _| tree.header().clone())
    }

    /// Where the session is, or will be once the user has spoken.
    pub fn location(&self) -> String {
        self.with_tree(|tree, _| tree.location().into())
    }

    /// The options that it was opened with, and the folder that it really works in.
    pub fn options(&self) -> Options {
        Options { workspace: self.lane.gear().loadout.config.workspace.clone(), ..self.lane.shared.options.clone() }
    }

    /// The conversation as the model is sent it.
    pub fn messages(&self) -> Vec<Arc<Message>> {
        self.lane.history().messages()
    }

    /// How tools and commands are confined.
    pub fn sandbox_mode(&self) -> SandboxMode {
        self.lane.shared.environment.policy.mode()
    }

    /// How many background commands are running.
    pub fn running_jobs(&self) -> usize {
        self.lane.shared.environment.jobs.running()
    }

    /// The instruction files that the model is given.
    pub fn instruction_files(&self) -> Vec<PathBuf> {
        self.lane.gear().loadout.resources.instruction_files.iter().map(|file| file.path.clone()).collect()
    }

    /// Writes the session as one HTML page, or its branch as a session file if `path` ends in `.jsonl`.
    pub fn export(&self, path: Option<&Path>) -> Result<PathBuf> {
        let (options, branch) = (self.options(), self.lane.history().branch());
        match path.filter(|path| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("jsonl"))) {
            Some(path) => crate::export::branch(&mut branch.tree(), branch.leaf(), options.resolve(path)),
            None => crate::export::page(&options, &mut branch.tree(), path),
        }
    }

    /// Goes on with another model, named as `--model` takes it, from the next request on.
    pub fn set_model(&self, pattern: &str) -> Result<Arc<Model>> {
        let (model, thinking) = self.lane.find_model(pattern)?;
        self.lane.select(model.clone(), thinking).map(|()| model)
    }

    /// The models to offer the user: those of `--models` or `enabledModels` with their levels, or else all that can be asked.
    pub fn offered_models(&self) -> Vec<(Model, Option<ThinkingLevel>)> {
        let loadout = &self.lane.gear().loadout;
        match model_choice::scope(&self.lane.shared.options.quiet(), &loadout.config.settings, &loadout.registry) {
            scope if scope.is_empty() => loadout.registry.usable().into_iter().map(|model| (model, None)).collect(),
            scope => scope.into_iter().map(|choice| (choice.model, choice.thinking)).collect(),
        }
    }

    /// Every model that can be asked.
    pub fn available_models(&self) -> Vec<Model> {
        self.lane.gear().loadout.registry.usable()
    }

    /// Goes on at the level nearest to this that the model has.
    pub fn set_thinking_level(&self, level: ThinkingLevel) -> Result<()> {
        let model = self.agent().setup().model.clone();
        self.lane.select(model.clone(), self.lane.thinking(&model, level))
    }

    /// Reads plugins, settings, models and resources again. What is running finishes with the old ones.
    pub async fn reload(&self) -> Result<()> {
        self.lane.shared.reload().await
    }

    /// Changes after each reload, whatever caused it.
    pub fn reloads(&self) -> tokio::sync::watch::Receiver<()> {
        self.lane.shared.reloaded.subscribe()
    }

    /// A text file or an image, as content for a prompt.
    pub async fn attachment(&self, path: &Path) -> Result<Vec<Content>> {
        attachment::load(&self.lane.shared.options.resolve(path), &self.lane.gear().all_tools).await
    }
}

fn warn_of_untrusted(options: &Options, config: &Config) {
    let names =
        config.undecided.iter().map(|path| path.strip_prefix(&config.workspace).unwrap_or(path).to_string_lossy());
    let names = names.collect::<Vec<_>>().join(", ");
    if !names.is_empty() {
        options.warn(format!(
            "This project is not trusted yet, so these are left out: {names}. Use --approve, or run `pinion trust`."
        ));
    }
}
