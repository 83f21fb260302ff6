//! A plugin's tool, as the agent loop sees it.

use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use pinion_agent::{Progress, Tool, async_trait};
use pinion_types::{Content, ToolCall, ToolDefinition, ToolOutput};
use serde_json::Value;

use super::messages;
use crate::bindings::tool::ToolPluginPre;
use crate::bindings::tool::exports::pinion::plugin::tool::Call;
use crate::bindings::wit::types as wit;
use crate::instance::Caller;
use crate::{Environment, Plugin, ToolEntry};

/// A result stays in the history, so one that no model can take would fail every later request.
const MAX_TEXT_BYTES: usize = 1 << 20;
const MAX_OUTPUT_BYTES: usize = 32 << 20;
pub(super) const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// One tool of a plugin, in one session.
pub struct PluginTool {
    caller: Caller,
    index: usize,
}

impl Plugin {
    /// The tools that its manifest lists.
    pub fn tools(self: &Arc<Self>, environment: &Arc<Environment>) -> Vec<PluginTool> {
        let caller = Caller::new(self, environment);
        (0..self.manifest().tools.len()).map(|index| PluginTool { caller: caller.clone(), index }).collect()
    }
}

impl PluginTool {
    /// What the manifest says of it.
    pub fn entry(&self) -> &ToolEntry {
        &self.caller.plugin.manifest().tools[self.index]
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
        self.caller.plugin.manifest().capabilities.can_write()
    }

    async fn run(&self, call: &ToolCall, progress: Progress) -> ToolOutput {
        let call =
            Call { id: call.id.clone(), name: call.name.clone(), arguments: call.arguments.to_string(), extra: None };
        let held = progress.clone();
        let output = self.caller.call(move |mut store, linked| {
            Box::pin(async move {
                let plugin = ToolPluginPre::new(linked)?.instantiate_async(&mut store).await?;
                let progress = store.data_mut().hold(held)?;
                store
                    .run_concurrent(async |store| plugin.pinion_plugin_tool().call_run(store, call, progress).await)
                    .await?
            })
        });
        output.await.map_or_else(|reason| progress.cut_short(&reason), checked_output)
    }
}

pub(crate) fn checked_output(output: wit::ToolOutput) -> ToolOutput {
    let (mut text_bytes, mut other_bytes) = (0, output.details.as_ref().map_or(0, String::len));
    for piece in &output.content {
        match piece {
            wit::Content::Text(text) => text_bytes += size_of::<Content>() + text.len(),
            wit::Content::Image(image) if IMAGE_TYPES.contains(&image.mime_type.as_str()) => {
                other_bytes += size_of::<Content>() + image.data.len();
            }
            wit::Content::Image(_) => return withheld(&format!("an image that is none of {}", IMAGE_TYPES.join(", "))),
        }
    }
    if text_bytes > MAX_TEXT_BYTES {
        return withheld(&format!("more than {} MiB of text. Ask it for less", MAX_TEXT_BYTES >> 20));
    }
    if other_bytes > MAX_OUTPUT_BYTES {
        return withheld(&format!("more than {} MiB of images and details. Ask it for less", MAX_OUTPUT_BYTES >> 20));
    }
    // Details are only for display, so bad ones are kept as text and the result still counts.
    let details = output.details.map(|json| pinion_types::parse_storable(&json).unwrap_or(Value::String(json)));
    ToolOutput { content: messages::lift_content(output.content), details, is_error: output.is_error }
}

fn withheld(what: &str) -> ToolOutput {
    ToolOutput::error(format!("The tool ran, but its result is withheld: it held {what}."))
}
