//! A conversation with everything that it needs.

mod input;
mod model_choice;
mod models;
mod plugins;
mod running;
mod sandbox;
mod shell;
mod switching;
mod tree;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use input::{Command, CommandKind};
use pinion_agent::{Agent, Transcript};
use pinion_types::{Content, Message, Prices};
pub use plugins::LoadedPlugin;
pub use shell::ShellCommand;
pub use switching::NextSession;
pub use tree::BranchSummary;

use crate::history::Opened;
use crate::lane::Lane;
use crate::loadout::Draft;
use crate::plugins::probe;
use crate::shared::{Loader, NamedFiles, Shared};
use crate::{Error, Header, Options, Overrides, Result, Rewinder, attachment, confinement};

/// An agent in a workspace, on one lane of a session. Dropping its last lane ends every command that it started.
pub struct AgentSession {
    lane: Arc<Lane>,
}

impl AgentSession {
    /// Reads the user's files and opens the session. It compiles nothing and starts nothing.
    pub fn open(options: Options) -> Result<Self> {
        let loader = Loader::new(&options);
        loader.engine.runtime.warm_up();
        let opened = Opened::new(&loader.options)?;
        Self::assemble(options, loader, opened, None)
    }

    /// `before` is the session that this one follows.
    fn assemble(options: Options, loader: Loader, opened: Opened, before: Option<&Shared>) -> Result<Self> {
        let rewinder = Rewinder::of(&options, &opened);
        let Opened { config, policy, history, .. } = opened;
        config.warn_of_untrusted(&options);
        let named = before.map_or_else(|| NamedFiles::of(&options), Shared::named_files);
        let running = before.map(|before| named.with_versions(&before.loadout().plugins.added));
        let loading = named.applied_to(&loader.options);
        let load = |config, running: Option<&[_]>, offered| {
            let mut draft = Draft::new(&loading, config, &loader.engine, running)?;
            draft.offered = offered;
            draft.finish(&loading, &policy, &loader.engine.builtins, running)
        };
        let offered = before.map(|before| before.loadout().offered.clone()).unwrap_or_default();
        let mut loadout = load(config, running.as_deref(), offered)?;
        if loadout.plugins.scripts().next().is_some() && model_choice::is_in_doubt(&options, &loadout, &history) {
            let offered = probe::offers(&options, &loadout, policy.clone());
            loadout = load(loadout.config, Some(&loadout.plugins.added), offered)?;
        }

        let (model, level) = model_choice::choose(&options, &loadout.config.settings, &loadout.registry, &history)?;
        // A model can be a file, which its provider has to read.
        policy.show(options.model.as_ref().map(|_| options.resolve(&model.id)).filter(|path| path.is_file()));
        let keyed_provider = before.map_or(&model.provider, |before| &before.keyed_provider).clone();
        options.api_key.iter().for_each(|key| loadout.registry.override_key(&keyed_provider, key));
        let lacks_key = |problem| Error::NoKey { provider: model.provider.clone(), problem };
        loadout.registry.check_key(&model).map_err(lacks_key)?;
        loadout.check_adapter(&model)?;
        if options.budget.cost.is_some() && model.cost == Prices::default() {
            options.warn(format!(
                "{} has no prices, so no limit on cost can stop it unless its provider reports the cost. \
                 Give it a cost in models.json, or limit the turns.",
                model.reference()
            ));
        }
        let environment = confinement::environment(&options, &loadout.config, &loadout.registry, policy);
        let shared = Shared::new(options, loader, environment, loadout, keyed_provider, named);
        let session = Self { lane: Lane::new(shared, rewinder, Arc::new(model), level, None)? };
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

    /// The options that it was opened with, but with the folder that it really works in and its sandbox mode of now.
    pub fn options(&self) -> Options {
        let Shared { options, environment, .. } = &*self.lane.shared;
        let sandbox = environment.policy.changed_mode().or(options.sandbox);
        Options { workspace: self.workspace(), sandbox, ..options.clone() }
    }

    /// The real path of the folder that it works in.
    pub fn workspace(&self) -> PathBuf {
        self.lane.gear().loadout.config.workspace.clone()
    }

    /// The conversation as the model is sent it.
    pub fn messages(&self) -> Vec<Arc<Message>> {
        self.lane.history().messages()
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

    /// The settings that were changed for this session.
    pub fn overrides(&self) -> Overrides {
        *self.lane.overrides.lock().unwrap()
    }

    /// Changes settings from the next turn on, and in the sessions that follow this one. No file changes.
    pub fn set_overrides(&self, overrides: Overrides) {
        *self.lane.overrides.lock().unwrap() = overrides;
        self.lane.apply_settings();
    }

    /// Reads plugins, settings, models and resources again. What is running finishes with the old ones.
    pub async fn reload(&self) -> Result<()> {
        self.lane.shared.reload().await
    }

    /// Changes after each reload, whatever caused it.
    pub fn reloads(&self) -> tokio::sync::watch::Receiver<()> {
        self.lane.shared.reloaded.subscribe()
    }

    /// A text file or an image, as content for a prompt. The agent can read the file from then on.
    pub async fn attachment(&self, path: &Path) -> Result<Vec<Content>> {
        let path = self.lane.shared.options.resolve(path);
        self.lane.secrets().notice(&path);
        self.lane.shared.environment.policy.show([path.clone()]);
        let gear = self.lane.gear();
        pinion_runtime::SessionAccess::seen_files(&*self.lane).note_shown(&gear.environment, &path);
        attachment::load(&path, &gear.all_tools).await
    }
}
