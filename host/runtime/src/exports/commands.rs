//! Runs a plugin's slash command.

use std::sync::Arc;

use super::output;
use crate::bindings::commands::CommandsPluginPre;
use crate::bindings::commands::exports::pinion::plugin::commands::Invocation;
use crate::instance::Caller;
use crate::{Environment, Plugin};

impl Plugin {
    /// An error is a sentence that names the plugin.
    pub async fn run_command(
        self: &Arc<Self>,
        environment: &Arc<Environment>,
        name: &str,
        arguments: &str,
    ) -> Result<(), String> {
        let invocation = Invocation { name: name.into(), arguments: arguments.into(), extra: None };
        let caller = Caller::new(self, environment);
        let done = caller.call(move |mut store, linked| {
            Box::pin(async move {
                let plugin = CommandsPluginPre::new(linked)?.instantiate_async(&mut store).await?;
                store
                    .run_concurrent(async |store| plugin.pinion_plugin_commands().call_run(store, invocation).await)
                    .await?
            })
        });
        done.await?.map_err(|reason| format!("{}: {}", self.manifest().name, output::reason(reason)))
    }
}
