//! A conversation with everything that it needs.

mod model_choice;
mod tree;

use std::path::Path;
use std::sync::Arc;

use pinion_agent::compaction::Compactor;
use pinion_agent::{Agent, Hook, Outcome, Setup, Thinking, Tool};
use pinion_runtime::{PluginTool, Runtime};
use pinion_sandbox::Policy;
use pinion_types::{Content, UserMessage};
pub use tree::BranchSummary;

use crate::config::Config;
use crate::history::{History, Opened};
use crate::models::Registry;
use crate::plugins::Plugins;
use crate::resources::{Reader, Resources};
use crate::rewind::saving::Saver;
use crate::router::Router;
use crate::{
    Error, Header, Options, Result, Rewinder, SessionChoice, Skill, Template, attachment, confinement, prompt,
    tool_selection,
};

/// An agent in a workspace, on one lane of a session. Dropping its last lane ends every command that it started.
pub struct AgentSession {
    agent: Agent,
    rewinder: Rewinder,
    /// The hook that takes this lane's snapshots.
    saver: Option<Arc<dyn Hook>>,
    shared: Arc<Shared>,
}

/// What the lanes of a session have in common.
struct Shared {
    options: Options,
    policy: Arc<Policy>,
    resources: Resources,
    /// Also those that the model is not offered.
    tools: Vec<Arc<PluginTool>>,
    branch_summariser: Arc<dyn Compactor>,
}

impl AgentSession {
    /// Reads the user's files and opens the session. It compiles nothing and starts nothing.
    pub fn open(options: Options) -> Result<Self> {
        let opened = Opened::new(&options)?;
        let Opened { config, policy, history, .. } = &opened;
        let settings = &config.settings;
        let mut registry = Registry::load(&config.agent_dir, &options.variables)?;
        let (model, level) = model_choice::choose(&options, settings, &registry, history)?;
        if let Some(key) = &options.api_key {
            registry.override_key(&model, key);
        }
        registry.check_key(&model).map_err(Error::Invalid)?;
        let plugins = Plugins::builtin(&Runtime::new(options.cache_dir().map(|dir| dir.join("components"))))?;
        plugins.adapter(&model.api).map_err(Error::Invalid)?;

        let environment = Arc::new(confinement::environment(&options, settings, &registry, policy.clone()));
        let tools = plugins.tools(&environment);
        let offered = offered_tools(&options, config, &tools)?;
        let (compactor, branch_summariser) = plugins.strategies(&environment, &settings.compaction.strategy)?;
        warn_of_untrusted(&options, config);
        let resources = Resources::load(&Reader { options: &options, policy }, config)?;
        let rewinder = Rewinder::of(&options, &opened);
        let takes_snapshots = options.session != SessionChoice::Unsaved && settings.rewind.enabled != Some(false);
        let saver = takes_snapshots.then(|| saver(&options, &rewinder));

        let budget_tokens = settings.thinking_budgets.get(&level).copied().unwrap_or(level.default_budget());
        let session_id = history.branch().tree().header().id.clone();
        let setup = Setup {
            thinking: Thinking { level, budget_tokens },
            sections: prompt::sections(&resources, policy.workspace(), &offered),
            tools: offered.into_iter().map(|tool| tool as Arc<dyn Tool>).collect(),
            hooks: saver.iter().cloned().collect(),
            retry: settings.retry,
            compaction: settings.compaction.clone(),
            compactor: Some(compactor),
            steering_mode: settings.steering_mode,
            follow_up_mode: settings.follow_up_mode,
            session_id,
            ..Setup::new(Arc::new(model), Arc::new(Router { registry, plugins, environment }))
        };
        let shared = Arc::new(Shared { options, policy: policy.clone(), resources, tools, branch_summariser });
        let session = Self { agent: Agent::new(setup, history.clone())?, rewinder, saver, shared };
        session.shared.options.name.iter().try_for_each(|name| session.set_name(name))?;
        Ok(session)
    }

    fn history(&self) -> &History {
        &self.rewinder.history
    }

    /// The loop, for listening to it, steering it, compacting and aborting.
    pub fn agent(&self) -> &Agent {
        &self.agent
    }

    /// The session's header.
    pub fn header(&self) -> Header {
        self.with_tree(|tree, _| tree.header().clone())
    }

    /// Where the session is, or will be once the user has spoken.
    pub fn location(&self) -> String {
        self.with_tree(|tree, _| tree.location().into())
    }

    /// The skills that were found.
    pub fn skills(&self) -> &[Skill] {
        &self.shared.resources.skills
    }

    /// The prompt templates that were found.
    pub fn templates(&self) -> &[Template] {
        &self.shared.resources.templates
    }

    /// What `/skill:name …` or `/template …` stands for. Any other text stays as it is.
    pub fn expand(&self, text: &str) -> Result<String> {
        let Shared { options, policy, resources, .. } = &*self.shared;
        Ok(resources.expand(&Reader { options, policy }, text)?.unwrap_or_else(|| text.into()))
    }

    /// A text file or an image, as content for a prompt.
    pub async fn attachment(&self, path: &Path) -> Result<Vec<Content>> {
        attachment::load(&self.shared.options.resolve(path), &self.shared.tools).await
    }

    /// Sends `message` as it is, and runs until the agent settles. See [`expand`](Self::expand) for typed text.
    pub async fn prompt(&self, message: UserMessage) -> Result<Outcome> {
        self.record_choice()?;
        Ok(self.agent.prompt(message).await?)
    }

    /// Goes on with a run that was cut short. `None` if there is nothing left to do.
    pub async fn resume(&self) -> Result<Option<Outcome>> {
        if self.agent.can_resume() {
            self.record_choice()?;
        }
        Ok(self.agent.resume().await?)
    }

    fn record_choice(&self) -> Result<()> {
        let setup = self.agent.setup();
        self.history().record_choice(&setup.model, setup.thinking.level)
    }
}

fn saver(options: &Options, rewinder: &Rewinder) -> Arc<dyn Hook> {
    let (history, snapshots) = (rewinder.history.clone(), rewinder.snapshots.clone());
    Arc::new(Saver { history, snapshots, notices: options.notices.clone(), has_warned: false.into() })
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

fn offered_tools(options: &Options, config: &Config, tools: &[Arc<PluginTool>]) -> Result<Vec<Arc<PluginTool>>> {
    let names: Vec<_> = tools.iter().map(|tool| tool.definition().name.as_str()).collect();
    let lists = config.layers.iter().map(|layer| &layer.settings.default_tools).chain([&options.tools]);
    let chosen = tool_selection::select(
        &names,
        &lists.flatten().map(Vec::as_slice).collect::<Vec<_>>(),
        &options.exclude_tools,
    )?;
    Ok(chosen
        .into_iter()
        .filter_map(|name| tools.iter().find(|tool| tool.definition().name == name))
        .cloned()
        .collect())
}
