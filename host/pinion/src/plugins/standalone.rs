//! Looks at plugins and runs them with no session and no model.

use std::path::Path;
use std::sync::Arc;

use pinion_agent::{Agent, Failure, MemoryTranscript, Setup, Tool};
use pinion_runtime::FlagEntry;
use pinion_types::{ToolCall, ToolOutput};
use serde_json::Value;

use super::gather::{Candidate, gather};
use crate::config::Config;
use crate::loadout::installed;
use crate::models::Registry;
use crate::{Error, Options, Result, confinement};

/// Runs one tool of the plugin in `file`, with the grants that naming it for a run would give.
pub async fn call_tool(options: Options, file: &Path, tool: &str, arguments: Value) -> Result<ToolOutput> {
    let config = Config::load(&options, &options.workspace)?;
    let registry = Registry::load(&options, &config.agent_dir, &[])?;
    let policy = Arc::new(confinement::policy(&options, &config)?);
    let environment = Arc::new(confinement::environment(&options, &config, &registry, policy));
    let candidate = Candidate::named(&options, &options.runtime(), &options.resolve(file), None)?;
    let tools = candidate.plugin.tools(&environment).into_iter().map(|tool| Arc::new(tool) as Arc<dyn Tool>);
    let setup = Setup::new(Arc::default(), Arc::new(Failure::fatal("No model is asked here.")));
    let agent = Agent::new(setup, Arc::new(MemoryTranscript::default())).map_err(Error::from)?;
    Ok(agent
        .call(&ToolCall { id: "call".into(), name: tool.into(), arguments, ..ToolCall::default() }, tools.collect())
        .await)
}

/// The flags of the plugins that a session with these options would load.
pub fn plugin_flags(options: &Options) -> Result<Vec<FlagEntry>> {
    // The session will give the same warnings.
    let options = Options { notices: Arc::new(drop), ..options.clone() };
    let candidates = gather(&options, &options.runtime(), &mut installed(&options, &options.places()?), None)?;
    Ok(candidates.iter().flat_map(|candidate| candidate.plugin.manifest().flags.clone()).collect())
}
