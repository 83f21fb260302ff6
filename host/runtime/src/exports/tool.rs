//! A plugin's tool, as the agent loop sees it.

use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use pinion_agent::{Progress, Tool, async_trait};
use pinion_types::{ToolCall, ToolDefinition, ToolOutput};
use serde_json::Value;

use super::output;
use crate::bindings::tool::ToolPluginPre;
use crate::bindings::tool::exports::pinion::plugin::tool::Call;
use crate::instance::Caller;
use crate::{Environment, Plugin, Right, ToolEntry};

/// One tool of a plugin, in one session.
pub struct PluginTool {
    caller: Caller,
    entry: Entry,
}

enum Entry {
    InManifest(usize),
    Added(Box<ToolEntry>),
}

impl Plugin {
    /// The tools that its manifest lists.
    pub fn tools(self: &Arc<Self>, environment: &Arc<Environment>) -> Vec<PluginTool> {
        let tool = |index| PluginTool { caller: Caller::new(self, environment), entry: Entry::InManifest(index) };
        (0..self.manifest().tools.len()).map(tool).collect()
    }

    /// A tool that it added while it ran.
    pub fn added_tool(self: &Arc<Self>, environment: &Arc<Environment>, definition: ToolDefinition) -> PluginTool {
        let entry = Entry::Added(Box::new(ToolEntry { definition, summary: None, queue_by: None }));
        PluginTool { caller: Caller::new(self, environment), entry }
    }
}

impl PluginTool {
    /// What its plugin says of it.
    pub fn entry(&self) -> &ToolEntry {
        match &self.entry {
            Entry::InManifest(index) => &self.plugin().manifest().tools[*index],
            Entry::Added(entry) => entry,
        }
    }

    /// Its plugin.
    pub fn plugin(&self) -> &Arc<Plugin> {
        &self.caller.plugin
    }
}

#[async_trait]
impl Tool for PluginTool {
    fn definition(&self) -> &ToolDefinition {
        &self.entry().definition
    }

    fn queue_key(&self, arguments: &Value) -> Option<String> {
        let path = arguments[self.entry().queue_by.as_ref()?].as_str()?;
        // Models put an `@` before a path. At worst, this queues two files as one.
        let real = self.caller.environment.policy.resolve(path.trim_start_matches('@')).ok()?;
        // One file can have several real paths, through hard links or letter case.
        Some(
            real.metadata()
                .map_or_else(|_| real.display().to_string(), |file| format!("{}:{}", file.dev(), file.ino())),
        )
    }

    fn can_write(&self) -> bool {
        let asked = self.plugin().asked();
        asked.values(Right::Process).next().is_some() || asked.values(Right::Write).any(|place| place != "temp")
    }

    async fn run(&self, call: &ToolCall, progress: Progress) -> ToolOutput {
        let call =
            Call { id: call.id.clone(), name: call.name.clone(), arguments: call.arguments.to_string(), extra: None };
        let held = progress.clone();
        let caller = Caller { call_id: Some(call.id.clone()), ..self.caller.clone() };
        let output = caller.call(move |mut store, linked| {
            Box::pin(async move {
                let plugin = ToolPluginPre::new(linked)?.instantiate_async(&mut store).await?;
                let progress = store.data_mut().hold(held)?;
                store
                    .run_concurrent(async |store| plugin.pinion_plugin_tool().call_run(store, call, progress).await)
                    .await?
            })
        });
        output.await.map_or_else(|reason| progress.cut_short(&reason), output::checked)
    }
}
