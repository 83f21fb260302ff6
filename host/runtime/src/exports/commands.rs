//! Runs a plugin's slash command.

use std::sync::Arc;

use pinion_types::{Content, text_of};

use super::output;
use crate::bindings::commands::CommandsPluginPre;
use crate::bindings::commands::exports::pinion::plugin::commands::Invocation;
use crate::bindings::wit::inbox::Task;
use crate::instance::Caller;
use crate::service::Request;
use crate::{Environment, Plugin, Right};

impl Plugin {
    /// Returns the prompt that the command stands for, if any. An error is a sentence that names the plugin.
    pub async fn run_command(
        self: &Arc<Self>,
        environment: &Arc<Environment>,
        name: &str,
        arguments: &str,
    ) -> Result<Vec<Content>, String> {
        let caller = Caller::new(self, environment);
        let failed = |reason| format!("{}: {}", self.manifest().name, output::reason(reason));
        if self.manifest().service {
            let output = caller.ask_service(Request::new(name, Task::Command(arguments.into()))).await?;
            if output.is_error {
                return Err(failed(text_of(&output.content)));
            }
            if !output.content.is_empty() {
                caller.require(Right::Prompt, "", "send a prompt").map_err(|refusal| refusal.message)?;
            }
            return Ok(output.content);
        }
        let invocation = Invocation { name: name.into(), arguments: arguments.into(), extra: None };
        let done = call_export!(caller, CommandsPluginPre.pinion_plugin_commands.call_run(invocation));
        done.await?.map(|()| Vec::new()).map_err(failed)
    }
}
