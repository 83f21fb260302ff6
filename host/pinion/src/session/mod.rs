//! A conversation with everything that it needs.

mod model_choice;

use std::path::Path;
use std::sync::Arc;

use pinion_agent::{Agent, Outcome, Setup, Thinking, Tool};
use pinion_runtime::{PluginTool, Runtime};
use pinion_types::{Content, UserMessage};

use crate::history::History;
use crate::models::Registry;
use crate::plugins::Plugins;
use crate::router::Router;
use crate::settings::Settings;
use crate::{Error, Header, Options, Result, attachment, confinement, instructions, prompt, tool_selection};

/// An agent in a workspace, on a session. Dropping it ends every command that it started.
pub struct AgentSession {
    agent: Agent,
    history: Arc<History>,
    options: Options,
    /// Also those that the model is not offered.
    tools: Vec<Arc<PluginTool>>,
}

impl AgentSession {
    /// Reads the user's files and opens the session. It compiles nothing, starts nothing and writes nothing.
    pub fn open(options: Options) -> Result<Self> {
        let agent_dir = options.agent_dir()?;
        let settings = Settings::load(&agent_dir)?;
        let mut registry = Registry::load(&agent_dir, &options.variables)?;
        let policy = confinement::policy(&options, &settings, &agent_dir)?;
        let history = Arc::new(History::open(&options, &settings, &agent_dir, policy.workspace())?);

        let (model, level) = model_choice::choose(&options, &settings, &registry, &history)?;
        if let Some(key) = &options.api_key {
            registry.override_key(&model, key);
        }
        registry.check_key(&model).map_err(Error::Invalid)?;
        let plugins = Plugins::builtin(&Runtime::new(options.cache_dir().map(|dir| dir.join("components"))))?;
        plugins.adapter(&model.api).map_err(Error::Invalid)?;

        let environment = Arc::new(confinement::environment(&options, &settings, &registry, policy));
        let tools = plugins.tools(&environment);
        let offered = offered_tools(&options, &settings, &tools)?;
        let files = match options.instruction_files {
            true => instructions::find(&agent_dir, &environment.policy, &options.notices),
            false => Vec::new(),
        };
        let budget_tokens = settings.thinking_budgets.get(&level).copied().unwrap_or(level.default_budget());
        let session_id = history.branch().tree().header().id.clone();
        let setup = Setup {
            thinking: Thinking { level, budget_tokens },
            sections: prompt::sections(&options, environment.policy.workspace(), &offered, &files),
            tools: offered.into_iter().map(|tool| tool as Arc<dyn Tool>).collect(),
            retry: settings.retry,
            steering_mode: settings.steering_mode,
            follow_up_mode: settings.follow_up_mode,
            session_id,
            ..Setup::new(Arc::new(model), Arc::new(Router { registry, plugins, environment }))
        };
        Ok(Self { agent: Agent::new(setup, history.clone()), history, options, tools })
    }

    /// The loop, for listening to it, steering it and aborting it.
    pub fn agent(&self) -> &Agent {
        &self.agent
    }

    /// The session's header.
    pub fn header(&self) -> Header {
        self.history.branch().tree().header().clone()
    }

    /// A text file or an image, as content for a prompt.
    pub async fn attachment(&self, path: &Path) -> Result<Vec<Content>> {
        attachment::load(&self.options.workspace.join(self.options.variables.expand_home(path)), &self.tools).await
    }

    /// Sends `message`, and runs until the agent settles.
    pub async fn prompt(&self, message: UserMessage) -> Result<Outcome> {
        let setup = self.agent.setup();
        self.history.record_choice(&setup.model, setup.thinking.level)?;
        Ok(self.agent.prompt(message).await?)
    }
}

fn offered_tools(options: &Options, settings: &Settings, tools: &[Arc<PluginTool>]) -> Result<Vec<Arc<PluginTool>>> {
    let names: Vec<_> = tools.iter().map(|tool| tool.definition().name.as_str()).collect();
    let lists: Vec<_> = [&settings.default_tools, &options.tools].into_iter().flatten().map(Vec::as_slice).collect();
    let chosen = tool_selection::select(&names, &lists, &options.exclude_tools)?;
    Ok(chosen
        .into_iter()
        .filter_map(|name| tools.iter().find(|tool| tool.definition().name == name))
        .cloned()
        .collect())
}
