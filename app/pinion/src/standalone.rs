//! Looks at plugins and runs them with no session and no model.

use std::path::Path;
use std::sync::Arc;

use pinion_agent::{Agent, Failure, MemoryTranscript, Setup, Tool};
use pinion_config::{Config, Context};
use pinion_confinement::CommandVariables;
use pinion_error::{Error, Result};
use pinion_models::Registry;
use pinion_plugins::Candidate;
use pinion_runtime::{Environment, FlagEntry, Services};
use pinion_sandbox::{Launcher, Policy};
use pinion_types::{ToolCall, ToolOutput};
use serde_json::Value;

use crate::models::Models;
use crate::options::Options;

/// Runs one tool of the plugin in `file`, with the grants that naming it for a run would give.
pub async fn call_tool(options: Options, file: &Path, tool: &str, arguments: Value) -> Result<ToolOutput> {
    let context = &options.context()?;
    let config = Arc::new(Config::load(context, &options.workspace, None)?);
    let registry = Registry::load(context, [], &[], &options.native_providers)?;
    let policy = options.sandbox_options().policy(context, &config)?;
    let (environment, services) = (options.environment(context, &config, &registry, policy).0, Services::new(|| {}));
    let environment = Arc::new(Environment { services: Arc::downgrade(&services), ..environment });
    let candidate = Candidate::named(&options.plugin_options(&options.engine()), &options.resolve(file), None)?;
    let tools = candidate.plugin.tools(&environment).into_iter().map(|tool| Arc::new(tool) as Arc<dyn Tool>);
    let setup = Setup::new(Arc::default(), Arc::new(Failure::fatal("Models are not available in this command.")));
    let agent = Agent::new(setup, Arc::new(MemoryTranscript::default()))?;
    let call = ToolCall { id: "call".into(), name: tool.into(), arguments, ..ToolCall::default() };
    let output = agent.call(&call, tools.collect()).await;
    finish(context, &environment.policy).await;
    Ok(output)
}

/// Does for a single call what the end of a session does.
async fn finish(context: &Context, policy: &Policy) {
    policy.stop_commands().await;
    policy.set_aside_planted().into_iter().for_each(|warning| context.warn(warning));
}

/// Runs a plugin's slash command, which speaks through [`Options::ui`]. No other plugin is started.
pub async fn run_command(options: &Options, name: &str, arguments: &str) -> Result<()> {
    let Models { loaded, environment, .. } = Models::open(options)?;
    let (context, services) = (options.context()?, Services::new(|| {}));
    loaded.config.warn_of_untrusted(&context);
    let endpoints = options.named_endpoints(&context, &environment, None, &loaded);
    let (endpoints, base) = (Some(endpoints as _), Arc::unwrap_or_clone(environment));
    let environment = Arc::new(Environment { services: Arc::downgrade(&services), endpoints, ..base });
    let missing =
        || Error::Invalid(format!("No plugin has the command {name}. If it is disabled, run `pinion enable {name}`."));
    let (plugin, _) =
        loaded.plugins.commands().filter(|(_, command)| command.name == name).last().ok_or_else(missing)?;
    let ran = plugin.run_command(&environment, name, arguments).await;
    services.stop().await;
    finish(&context, &environment.policy).await;
    ran.map(drop).map_err(|error| Error::Command { plugin: plugin.manifest().name.clone(), error })
}

/// Whether a plugin that a session with these options would load has this subcommand.
pub fn has_subcommand(options: &Options, name: &str) -> bool {
    let loaded = options.quiet().load();
    loaded.is_ok_and(|(_, loaded, _)| loaded.plugins.commands().any(|(_, it)| it.subcommand && it.name == name))
}

/// The flags of the plugins that a session with these options would load.
pub fn plugin_flags(options: &Options) -> Result<Vec<FlagEntry>> {
    // The session will give the same warnings.
    let options = options.quiet();
    let (_, loaded, policy) = options.load()?;
    let offered = options.probe_scripts(&loaded, policy)?.into_iter().flat_map(|it| it.additions.flags.clone());
    let (last, first): (Vec<_>, _) = loaded.plugins.all().partition(|plugin| loaded.plugins.is_yielding(plugin));
    let [first, last] = [first, last].map(|plugins| plugins.into_iter().flat_map(|it| it.manifest().flags.clone()));
    let mut flags: Vec<_> = first.chain(offered).chain(last).collect();
    flags.sort_by(|one, other| one.name.cmp(&other.name));
    flags.dedup_by(|one, other| one.name == other.name);
    Ok(flags)
}

/// Starts commands as a session with these options would confine them. It needs no model.
pub fn launcher(options: &Options) -> Result<Launcher> {
    let (Models { loaded, environment, .. }, context) = (Models::open(&options.quiet())?, options.context()?);
    let variables = CommandVariables::new(&context, &loaded.registry, &loaded.config.settings.sandbox.env);
    let launcher = Launcher::new(environment.policy.clone(), variables.confined, context.warning_sink());
    Ok(launcher.with_env_when_off(variables.when_off))
}
