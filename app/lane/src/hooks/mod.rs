//! The events in which plugins have a say. They are asked in load order, each with what the one before left.

mod compaction;
mod events;
mod requests;
mod turns;

use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use pinion_agent::{Failure, Hook, Tool, Verdict, async_trait};
use pinion_error::{Error, Result};
use pinion_runtime::{HookAnswer, HookEvent, Plugin, Right};
use pinion_secrets::Secrets;
use pinion_types::{
    AssistantMessage, Content, CustomMessage, Image, Limit, Message, ToolCall, ToolOutput, UserContent, UserMessage,
    text_of,
};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::inbox::Inbox;
use crate::tools::{Tools, Toolset};

pub(crate) use compaction::GatedCompactor;

/// A subagent's events of these kinds count as its topmost parent's. So a guard that keeps its state in the
/// session holds for the child too.
const SUBAGENT_EVENTS: [&str; 4] = ["tool_call", "tool_result", "context", "before_provider_request"];

/// Plugins hear these events of a subagent as its own.
const OWN_EVENTS: [&str; 4] = ["route", "call_repeated", "request_failed", "compaction_summary"];

/// The plugins that hear one event.
pub(crate) struct Listeners<'a> {
    hooks: &'a Hooks,
    name: &'static str,
    pub plugins: Vec<Arc<Plugin>>,
    toolset: Arc<Toolset>,
}

impl Listeners<'_> {
    /// Leaves out the plugins that hear the event only for other tools.
    fn of_tool(mut self, tool: &str) -> Self {
        let own =
            |listed: &'_ String| Some(listed.strip_prefix(self.name)?.strip_prefix(':').is_none_or(|it| it == tool));
        self.plugins.retain(|plugin| plugin.manifest().hooks.iter().filter_map(own).max().unwrap_or(true));
        self
    }

    /// Asks one plugin, and reports a failure before it returns that.
    pub async fn ask(&self, plugin: &Arc<Plugin>, event: HookEvent<'_>) -> Result<HookAnswer, String> {
        let answer = plugin.handle(&self.toolset.environment, event).await;
        answer.inspect_err(|error| self.hooks.report(plugin, self.name, error.clone()))
    }

    /// Asks one plugin for data. Returns `None` if the plugin passes, or fails.
    pub async fn ask_for<T: DeserializeOwned>(&self, plugin: &Arc<Plugin>, data: &Value) -> Option<T> {
        let Ok(HookAnswer::Data(answer)) = self.ask(plugin, HookEvent::Named(self.name, data)).await else {
            return None;
        };
        let unfit = |cause| {
            format!("The plugin {} returned an invalid result for {}: {cause}.", plugin.manifest().name, self.name)
        };
        serde_json::from_value(answer).map_err(|cause| self.hooks.report(plugin, self.name, unfit(cause))).ok()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct StartAnswer {
    system_prompt: Option<String>,
    append: Option<String>,
    message: Option<String>,
    #[serde(default)]
    messages: Vec<CustomMessage>,
    fail: Option<String>,
}

#[derive(Deserialize)]
struct ContextAnswer {
    messages: Vec<Arc<Message>>,
}

fn blocked_by(plugin: &Plugin, reason: &str) -> String {
    format!("Blocked by the plugin {}: {reason}", plugin.manifest().name)
}

/// Asks a lane's plugins about what is going to happen, and tells them what has happened.
pub struct Hooks {
    pub(crate) tools: Arc<Tools>,
    secrets: Secrets,
    /// The hooks of a subagent's topmost parent. Plugins get no events of the subagent itself.
    root: Option<Arc<Self>>,
    queue: OnceLock<events::Queue>,
    pub(crate) turns: Mutex<turns::TurnLog>,
}

impl Hooks {
    pub(crate) fn new(tools: Arc<Tools>, parent: Option<&Arc<Self>>) -> Arc<Self> {
        let root = parent.map(|parent| parent.topmost().clone());
        Arc::new(Self {
            secrets: tools.host.secrets.clone(),
            tools,
            root,
            queue: OnceLock::new(),
            turns: Mutex::default(),
        })
    }

    /// The hooks whose plugins hear events, which a subagent's do not.
    pub(crate) fn topmost(self: &Arc<Self>) -> &Arc<Self> {
        self.root.as_ref().unwrap_or(self)
    }

    /// A server's tool or a native one writes files by itself, so nothing would put a value back for it.
    fn refuse_placeholder(&self, call: &ToolCall) -> Option<String> {
        let toolset = self.tools.current();
        let is_native = |tool: &Arc<dyn Tool>| tool.definition().name == call.name && tool.can_write();
        let is_served = toolset.offers.tools.get(&call.name).is_some_and(|offer| offer.group.plugin.script().is_none());
        if !is_served && !self.tools.options.native_tools.iter().any(is_native) {
            return None;
        }
        self.secrets.placeholder_in(&call.arguments.to_string()).map(|placeholder| {
            format!(
                "This call did not run. {placeholder} is a placeholder for a secret, and {} would get it as plain \
                 text. Remove it, or use edit or write, which keep the value.",
                call.name
            )
        })
    }

    /// The plugins that listen to an event. They have heard all earlier events by the time this returns.
    pub(crate) async fn listeners(&self, name: &'static str) -> Listeners<'_> {
        let hooks = self.root.as_deref().filter(|_| SUBAGENT_EVENTS.contains(&name)).unwrap_or(self);
        let (toolset, is_heard) = (hooks.tools.current(), hooks.root.is_none() || OWN_EVENTS.contains(&name));
        let mut plugins: Vec<_> = toolset.listening_to(name).filter(|_| is_heard).cloned().collect();
        // A built-in guard has to see a call as it will run, after all rewrites.
        if name == "tool_call" {
            plugins
                .sort_by_key(|plugin| !toolset.loaded.plugins.added.iter().any(|it| Arc::ptr_eq(&it.plugin, plugin)));
        }
        if !plugins.is_empty() {
            hooks.flush().await;
        }
        Listeners { hooks, name, plugins, toolset }
    }

    /// Returns the answer of the first plugin that does the work itself, or says why not if a plugin blocks it.
    /// One that fails blocks it only if it is a guard.
    pub async fn decide(
        &self,
        name: &'static str,
        is_guard: bool,
        data: impl Fn() -> Value,
    ) -> Result<Option<Value>, String> {
        let (listeners, mut answer) = (self.listeners(name).await, None);
        for plugin in &listeners.plugins {
            let mut data = data();
            self.secrets.mask_message(&mut [], Some(&mut data));
            match listeners.ask(plugin, HookEvent::Named(name, &data)).await {
                Ok(HookAnswer::Block(reason)) => return Err(blocked_by(plugin, &reason)),
                Err(failure) if is_guard => return Err(format!("Blocked, because its guard failed. {failure}")),
                Ok(HookAnswer::Data(data)) => _ = answer.get_or_insert(data),
                _ => {}
            }
        }
        Ok(answer)
    }

    /// Passes typed input through the `input` hooks. Returns `None` if a plugin has dealt with it.
    pub async fn filter_input(&self, mut text: String, mut images: Vec<Image>) -> Option<(String, Vec<Image>)> {
        let listeners = self.listeners("input").await;
        for plugin in &listeners.plugins {
            self.secrets.mask_text(&mut text);
            match listeners.ask(plugin, HookEvent::Input(&text, &images)).await {
                Ok(HookAnswer::Block(_)) => return None,
                Ok(HookAnswer::Input(new_text, new_images)) => (text, images) = (new_text, new_images),
                _ => {}
            }
        }
        Some((text, images))
    }

    /// Lets plugins add messages and change the system prompt. That change holds until the next prompt.
    pub async fn before_agent_start(&self, prompt: &UserMessage, inbox: &Inbox) -> Result<()> {
        self.tools.restore_system_prompt();
        let listeners = self.listeners("before_agent_start").await;
        for plugin in &listeners.plugins {
            let mut text = text_of(&prompt.content.0);
            self.secrets.mask_text(&mut text);
            let data = json!({"prompt": text, "systemPrompt": self.tools.system_prompt()});
            let Some(StartAnswer { system_prompt, append, message, messages, fail }) =
                listeners.ask_for(plugin, &data).await
            else {
                continue;
            };
            fail.map_or(Ok(()), |reason| Err(Error::Invalid(reason)))?;
            let name = &plugin.manifest().name;
            self.tools.change_system_prompt(name, system_prompt, append);
            let plain = message.filter(|text| !text.trim().is_empty()).map(|text| CustomMessage {
                custom_type: name.clone(),
                content: UserContent(vec![Content::text(text)]),
                display: true,
                ..CustomMessage::default()
            });
            plain.into_iter().chain(messages).try_for_each(|message| inbox.add_message(message))?;
        }
        Ok(())
    }
}

/// The plugins of a lane, as its agent's provider and as one of its hooks.
pub(crate) struct PluginHooks(pub Weak<Hooks>);

#[async_trait]
impl Hook for PluginHooks {
    fn warn(&self, text: &str) {
        self.0.upgrade().iter().for_each(|hooks| hooks.tools.host.context.warn(text.to_owned()));
    }

    fn mask(&self, content: &mut [Content], details: Option<&mut Value>) {
        if let Some(hooks) = self.0.upgrade() {
            hooks.secrets.mask_message(content, details);
        }
    }

    async fn after_turn(&self, reply: &AssistantMessage, results: &[Arc<Message>], is_last: bool) -> Option<Limit> {
        self.0.upgrade()?.after_turn(reply, results, is_last).await
    }

    async fn retry_delay(&self, failure: &Failure) -> Option<Duration> {
        self.0.upgrade()?.retry_delay(failure).await
    }

    async fn before_request(&self, messages: &mut Vec<Arc<Message>>) {
        let Some(hooks) = self.0.upgrade() else { return };
        let (listeners, is_system) =
            (hooks.listeners("context").await, |message: &Arc<Message>| matches!(**message, Message::System(_)));
        for plugin in &listeners.plugins {
            let conversation: Vec<_> = messages.iter().filter(|message| !is_system(message)).collect();
            if let Some(ContextAnswer { messages: changed }) =
                listeners.ask_for(plugin, &json!({"messages": conversation})).await
            {
                messages.retain(is_system);
                hooks.secrets.refresh();
                for mut message in changed.into_iter().filter(|message| !is_system(message)) {
                    hooks.secrets.mask_unless_reply(Arc::make_mut(&mut message));
                    messages.push(message);
                }
            }
        }
    }

    async fn before_call(&self, call: &ToolCall) -> Verdict {
        let Some(hooks) = self.0.upgrade() else { return Verdict::Block("The session has ended.".into()) };
        // A reload can lose a guard between a request and its calls.
        if hooks.tools.host.check_guards().await.is_err() {
            return Verdict::Block("This call did not run, because a plugin that may guard it is not loaded.".into());
        }
        if let Some(refusal) = hooks.refuse_placeholder(call) {
            return Verdict::Block(refusal);
        }
        let (listeners, mut rewritten) = (hooks.listeners("tool_call").await.of_tool(&call.name), None);
        for plugin in &listeners.plugins {
            match listeners.ask(plugin, HookEvent::ToolCall(rewritten.as_ref().unwrap_or(call))).await {
                Ok(HookAnswer::Block(reason)) => return Verdict::Block(blocked_by(plugin, &reason)),
                Ok(HookAnswer::Data(arguments)) => rewritten = Some(ToolCall { arguments, ..call.clone() }),
                Ok(_) => {}
                Err(failure) => {
                    return Verdict::Block(format!("This call did not run, because its guard failed. {failure}"));
                }
            }
        }
        rewritten.map_or(Verdict::Allow, |call| Verdict::Rewrite(call.arguments))
    }

    async fn after_call(&self, call: &ToolCall, output: &mut ToolOutput) {
        let Some(hooks) = self.0.upgrade() else { return };
        let listeners = hooks.listeners("tool_result").await.of_tool(&call.name);
        for plugin in &listeners.plugins {
            let withheld =
                |reason: String| ToolOutput::error(format!("The call ran, but its result is withheld. {reason}"));
            match listeners.ask(plugin, HookEvent::ToolResult(call, output)).await {
                Ok(HookAnswer::Output(changed)) => *output = changed,
                Ok(HookAnswer::Block(reason)) => *output = withheld(blocked_by(plugin, &reason)),
                // The plugin may be there to take secrets out.
                Err(failure) if plugin.may(Right::Context, "") => *output = withheld(failure),
                _ => continue,
            }
            self.mask(&mut output.content, output.details.as_mut());
        }
    }
}
