//! A conversation with everything that it needs.

mod input;
mod model_choice;
mod running;
mod tree;

use std::path::Path;
use std::sync::Arc;

pub use input::{Command, CommandKind};
use pinion_agent::Agent;
use pinion_types::{Content, Model, ThinkingLevel};
pub use tree::BranchSummary;

use crate::config::Config;
use crate::history::Opened;
use crate::lane::Lane;
use crate::loadout::Draft;
use crate::models::VIRTUAL_API;
use crate::shared::{Loader, Shared};
use crate::{Error, Header, Options, Result, Rewinder, attachment, confinement};

/// An agent in a workspace, on one lane of a session. Dropping its last lane ends every command that it started.
pub struct AgentSession {
    lane: Arc<Lane>,
}

impl AgentSession {
    /// Reads the user's files and opens the session. It compiles nothing and starts nothing.
    pub fn open(options: Options) -> Result<Self> {
        let loader = Loader::new(&options);
        let opened = Opened::new(&loader.options)?;
        let rewinder = Rewinder::of(&options, &opened);
        let Opened { config, policy, history, .. } = opened;
        warn_of_untrusted(&options, &config);
        let draft = Draft::new(&loader.options, config, &loader.runtime, None)?;
        let mut loadout = draft.finish(&loader.options, &policy, &loader.builtins, None)?;

        let (model, level) = model_choice::choose(&options, &loadout.config.settings, &loadout.registry, &history)?;
        options.api_key.iter().for_each(|key| loadout.registry.override_key(&model.provider, key));
        loadout.registry.check_key(&model).map_err(Error::Invalid)?;
        if model.api != VIRTUAL_API {
            loadout.plugins.adapter(&model.api).map_err(Error::Invalid)?;
        }
        let environment = confinement::environment(&options, &loadout.config, &loadout.registry, policy);
        let shared = Shared::new(options, loader, environment, loadout, model.provider.clone());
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

    /// Goes on with another model, named as `--model` takes it, from the next request on.
    pub fn set_model(&self, pattern: &str) -> Result<Arc<Model>> {
        let (model, thinking) = self.lane.find_model(pattern)?;
        self.lane.select(model.clone(), thinking).map(|()| model)
    }

    /// The models to offer the user: those of `--models` or `enabledModels` with their levels, or else all that can be asked.
    pub fn offered_models(&self) -> Vec<(Model, Option<ThinkingLevel>)> {
        let loadout = &self.lane.gear().loadout;
        let quiet = Options { notices: Arc::new(drop), ..self.lane.shared.options.clone() };
        match model_choice::scope(&quiet, &loadout.config.settings, &loadout.registry) {
            scope if scope.is_empty() => loadout.registry.usable().into_iter().map(|model| (model, None)).collect(),
            scope => scope.into_iter().map(|choice| (choice.model, choice.thinking)).collect(),
        }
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
