//! Runs a plugin's slash command.

use std::sync::Arc;

use pinion_agent::Progress;
use pinion_types::{Content, text_of};

use super::output;
use crate::bindings::commands::CommandsPluginPre;
use crate::bindings::commands::exports::pinion::plugin::commands::Invocation;
use crate::bindings::wit::inbox::Task;
use crate::instance::Caller;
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
            let output = caller.ask_service(
                name.into(),
                Task::Command(arguments.into()),
                Default::default(),
                Progress::default(),
            );
            let output = output.await?;
            if output.is_error {
                return Err(failed(text_of(&output.content)));
            }
            if !output.content.is_empty() {
                caller.grants().named(Right::Prompt, "", "send a prompt").map_err(|refusal| refusal.message)?;
            }
            return Ok(output.content);
        }
        let invocation = Invocation { name: name.into(), arguments: arguments.into(), extra: None };
        let done = caller.call(move |mut store, linked| {
            Box::pin(async move {
                let plugin = CommandsPluginPre::new(linked)?.instantiate_async(&mut store).await?;
                store
                    .run_concurrent(async |store| plugin.pinion_plugin_commands().call_run(store, invocation).await)
                    .await?
            })
        });
        done.await?.map(|()| Vec::new()).map_err(failed)
    }
}
