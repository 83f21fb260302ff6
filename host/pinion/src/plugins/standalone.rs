//! Looks at plugins and runs them with no session and no model.

use std::path::Path;
use std::sync::Arc;

use pinion_agent::{Agent, Failure, MemoryTranscript, Setup, Tool};
use pinion_runtime::{Environment, FlagEntry, Services};
use pinion_sandbox::Policy;
use pinion_types::{ToolCall, ToolOutput};
use serde_json::Value;

use super::gather::Candidate;
use super::probe;
use crate::config::Config;
use crate::endpoints::NamedEndpoints;
use crate::loadout::Draft;
use crate::models::Registry;
use crate::{Engine, Error, Models, Options, Result, confinement};

/// Runs one tool of the plugin in `file`, with the grants that naming it for a run would give.
pub async fn call_tool(options: Options, file: &Path, tool: &str, arguments: Value) -> Result<ToolOutput> {
    let config = Config::load(&options, &options.workspace)?;
    let registry = Registry::load(&options, &config.agent_dir, &[], &[])?;
    let policy = Arc::new(confinement::policy(&options, &config)?);
    let (environment, services) =
        (confinement::environment(&options, &config, &registry, policy), Services::new(|| {}));
    let environment = Arc::new(Environment { services: Arc::downgrade(&services), ..environment });
    let candidate = Candidate::named(&options, &Engine::of(&options).runtime, &options.resolve(file), None)?;
    let tools = candidate.plugin.tools(&environment).into_iter().map(|tool| Arc::new(tool) as Arc<dyn Tool>);
    let setup = Setup::new(Arc::default(), Arc::new(Failure::fatal("No model is asked here.")));
    let agent = Agent::new(setup, Arc::new(MemoryTranscript::default())).map_err(Error::from)?;
    let call = ToolCall { id: "call".into(), name: tool.into(), arguments, ..ToolCall::default() };
    let output = agent.call(&call, tools.collect()).await;
    finish(&options, &environment.policy).await;
    Ok(output)
}

/// Does for a single call what the end of a session does.
async fn finish(options: &Options, policy: &Policy) {
    policy.stop_commands().await;
    policy.set_aside_planted().into_iter().for_each(|warning| options.warn(warning));
}

/// Runs a plugin's slash command, which speaks through [`Options::ui`]. No other plugin is started.
pub async fn run_command(options: &Options, name: &str, arguments: &str) -> Result<()> {
    let Models { loadout, environment, .. } = Models::open(options)?;
    loadout.config.warn_of_untrusted(options);
    let (loadout, services) = (Arc::new(loadout), Services::new(|| {}));
    let endpoints = NamedEndpoints::new(options, &environment, loadout.clone(), Arc::default());
    let environment =
        Environment { services: Arc::downgrade(&services), endpoints: Some(endpoints), ..(*environment).clone() };
    let missing =
        || Error::Invalid(format!("No plugin has the command {name}. If it is disabled, run `pinion enable {name}`."));
    let (plugin, _) =
        loadout.plugins.commands().filter(|(_, command)| command.name == name).last().ok_or_else(missing)?;
    let environment = Arc::new(environment);
    let ran = plugin.run_command(&environment, name, arguments).await;
    services.stop().await;
    finish(options, &environment.policy).await;
    ran.map(drop).map_err(|error| Error::Command { plugin: plugin.manifest().name.clone(), error })
}

/// The flags of the plugins that a session with these options would load.
pub fn plugin_flags(options: &Options) -> Result<Vec<FlagEntry>> {
    // The session will give the same warnings.
    let options = Options { notices: Arc::new(drop), ..options.clone() };
    let config = Config::load(&options, &options.workspace)?;
    let (policy, engine) = (Arc::new(confinement::policy(&options, &config)?), Engine::of(&options));
    let loadout = Draft::new(&options, config, &engine, None)?.finish(&options, &policy, &engine.builtins, None)?;
    let offered = probe::offers(&options, &loadout, policy).into_iter().flat_map(|it| it.additions.flags.clone());
    let mut flags: Vec<_> = loadout.plugins.all().flat_map(|it| it.manifest().flags.clone()).chain(offered).collect();
    flags.sort_by(|one, other| one.name.cmp(&other.name));
    flags.dedup_by(|one, other| one.name == other.name);
    Ok(flags)
}
