//! A plugin's tool, as the agent loop sees it.

use std::sync::{Arc, Weak};

use pinion_agent::{Progress, Tool, async_trait};
use pinion_types::{Content, ToolCall, ToolDefinition, ToolOutput};
use serde_json::Value;

use super::output;
use crate::bindings::tool::ToolPluginPre;
use crate::bindings::tool::exports::pinion::plugin::tool::Call;
use crate::bindings::wit::inbox::Task;
use crate::instance::Caller;
use crate::seen_files::CallFiles;
use crate::service::Request;
use crate::{Environment, Plugin, Right, ToolEntry};

/// How a paragraph begins that the sandbox adds to a result for the model.
pub const SANDBOX_NOTE: &str = "[Sandbox: ";

/// One tool of a plugin, in one session.
pub struct PluginTool {
    caller: Caller,
    entry: ToolEntry,
}

impl Plugin {
    /// The tools that its manifest lists.
    pub fn tools(self: &Arc<Self>, environment: &Arc<Environment>) -> Vec<PluginTool> {
        self.manifest().tools.iter().map(|entry| self.added_tool(environment, entry.clone())).collect()
    }

    /// A tool that it added while it ran.
    pub fn added_tool(self: &Arc<Self>, environment: &Arc<Environment>, entry: impl Into<ToolEntry>) -> PluginTool {
        PluginTool { caller: Caller::new(self, environment), entry: entry.into() }
    }
}

#[async_trait]
impl Tool for PluginTool {
    fn definition(&self) -> &ToolDefinition {
        &self.entry.definition
    }

    fn queue_key(&self, arguments: &Value) -> Option<String> {
        let path = arguments[self.entry.queue_by.as_ref()?].as_str()?;
        // Models put an `@` before a path. At worst, this queues two files as one.
        let environment = &self.caller.environment;
        environment.backend.identity(&environment.anchored(path.trim_start_matches('@')))
    }

    fn summary(&self) -> Option<&str> {
        self.entry.summary.as_deref()
    }

    fn plugin(&self) -> Option<&str> {
        Some(self.caller.plugin.name())
    }

    fn delegates(&self) -> bool {
        self.entry.delegates
    }

    fn can_write(&self) -> bool {
        let asked = self.caller.plugin.asked();
        let starts_programs = asked.values(Right::Process).chain(asked.values(Right::Endpoints)).next().is_some();
        starts_programs || asked.values(Right::Write).any(|place| place != "temp")
    }

    async fn run(&self, call: &ToolCall, progress: Progress) -> ToolOutput {
        let (id, name, arguments) = (call.id.clone(), call.name.clone(), call.arguments.to_string());
        let call = Call { id, name, arguments, parent: call.parent.as_deref().map(Into::into), extra: None };
        if self.caller.plugin.manifest().service {
            let Call { id, name, arguments, parent, .. } = call;
            let request = Request {
                name,
                task: Task::Call(arguments),
                id: Some(id),
                parent,
                progress: progress.clone(),
                updates: None,
            };
            return self.caller.ask_service(request).await.unwrap_or_else(|reason| progress.cut_short(&reason));
        }
        let held = progress.clone();
        // A call with no id is the user's own, and shows the model nothing for certain.
        let session = self.caller.environment.session.as_ref().filter(|_| !call.id.is_empty());
        let seen = || session.and_then(Weak::upgrade).map(|session| session.seen_files()).unwrap_or_default();
        let files = self.entry.file_use.map(|usage| Arc::new(CallFiles::new(usage, seen())));
        let is_saved = call.parent.is_none() && !call.id.is_empty();
        let (call_id, (notes, moved)) = (Some(call.id.clone()), Default::default());
        let (is_nested, caller) =
            (call.parent.is_some(), Caller { call_id, notes, moved, files, ..self.caller.clone() });
        let output = call_export!(caller, ToolPluginPre.pinion_plugin_tool.call_run(call), holding held);
        let mut output = tokio::select! {
            biased;
            job = caller.moved.wait() => {
                let note = format!("[The user moved this command to the background. It is still running, as job {job}.]");
                // A plugin that made the call would take a result for the command's outcome.
                ToolOutput { is_error: is_nested, ..progress.cut_short(&note) }
            }
            output = output => output.map_or_else(|reason| progress.cut_short(&reason), output::checked),
        };
        caller.files.iter().for_each(|files| files.finish(&mut output, is_saved));
        let mut notes = std::mem::take(&mut *caller.notes.lock().unwrap());
        if caller.plugin.asked().values(Right::Process).next().is_some() {
            notes.extend(caller.environment.policy.take_notes());
        }
        with_notes(output, &notes)
    }
}

/// Adds what the sandbox has to say, since a command may hide that or word it badly.
fn with_notes(mut output: ToolOutput, notes: &[String]) -> ToolOutput {
    if !notes.is_empty() {
        let note = format!("{SANDBOX_NOTE}{}]", notes.join(" "));
        match output.content.last_mut() {
            Some(Content::Text { text }) => *text = format!("{}\n\n{note}", text.trim_end()),
            _ => output.content.push(Content::text(note)),
        }
    }
    output
}
