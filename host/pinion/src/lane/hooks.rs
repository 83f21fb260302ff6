//! The events in which plugins have a say. They are asked in load order, each with what the one before left.

use std::sync::{Arc, Weak};

use futures::future::OptionFuture;
use pinion_agent::{Hook, Setup, Thinking, Tool, Verdict, async_trait};
use pinion_runtime::{HookAnswer, HookEvent, Plugin, Right, SessionAccess};
use pinion_secrets::Secrets;
use pinion_types::{
    Content, CustomMessage, Event, Image, Limit, Message, Model, ToolCall, ToolOutput, UserContent, UserMessage,
    text_of,
};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Lane;
use crate::Result;
use crate::shared::Shared;

/// What a child agent does passes these, as if its topmost parent had done it. So a guard that keeps its state in the
/// session holds for the child too.
const HEARD_OF_CHILDREN: [&str; 4] = ["tool_call", "tool_result", "context", "before_provider_request"];

/// The plugins that hear one event.
pub(crate) struct Audience<'a> {
    lane: &'a Lane,
    name: &'static str,
    pub plugins: Vec<Arc<Plugin>>,
    gear: Arc<super::Gear>,
}

impl Audience<'_> {
    /// A failure has been reported.
    pub async fn ask(&self, plugin: &Arc<Plugin>, event: HookEvent<'_>) -> std::result::Result<HookAnswer, String> {
        plugin
            .handle(&self.gear.environment, event)
            .await
            .inspect_err(|error| self.lane.report(plugin, self.name, error.clone()))
    }

    /// `None` if the plugin passes, or fails.
    pub async fn ask_for<T: DeserializeOwned>(&self, plugin: &Arc<Plugin>, data: &Value) -> Option<T> {
        let Ok(HookAnswer::Data(answer)) = self.ask(plugin, HookEvent::Named(self.name, data)).await else {
            return None;
        };
        let unfit = |cause| {
            format!("The answer of the plugin {} to {} does not fit: {cause}.", plugin.manifest().name, self.name)
        };
        serde_json::from_value(answer).map_err(|cause| self.lane.report(plugin, self.name, unfit(cause))).ok()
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
}

#[derive(Deserialize)]
struct ContextAnswer {
    messages: Vec<Arc<Message>>,
}

fn blocked_by(plugin: &Plugin, reason: &str) -> String {
    format!("Blocked by the plugin {}: {reason}", plugin.manifest().name)
}

impl Lane {
    pub fn secrets(&self) -> &Secrets {
        &self.shared.environment.secrets
    }

    /// A server's tool or a native one writes files by itself, so nothing would put a value back for it.
    fn refuse_placeholder(&self, call: &ToolCall) -> Option<String> {
        let gear = self.gear();
        let is_native = |tool: &Arc<dyn Tool>| tool.definition().name == call.name && tool.can_write();
        let is_served = gear.offers.tools.get(&call.name).is_some_and(|offer| offer.group.plugin.script().is_none());
        if !is_served && !self.shared.options.native_tools.iter().any(is_native) {
            return None;
        }
        self.secrets().placeholder_in(&call.arguments.to_string()).map(|placeholder| {
            format!(
                "This call did not run. {placeholder} is a placeholder for a secret, and {} would get it as plain \
                 text. Leave it out, or use edit or write, which keep the value.",
                call.name
            )
        })
    }

    /// They have heard all earlier events by the time this returns.
    pub async fn audience(&self, name: &'static str) -> Audience<'_> {
        let lane = if HEARD_OF_CHILDREN.contains(&name) { self.root() } else { self };
        let (gear, is_heard) = (lane.gear(), lane.parentage.is_none() || name == "route");
        let plugins: Vec<_> = gear.hearing(name).filter(|_| is_heard).cloned().collect();
        if !plugins.is_empty() {
            lane.flush_events().await;
        }
        Audience { lane, name, plugins, gear }
    }

    pub fn report(&self, plugin: &Plugin, event: &str, error: String) {
        self.shared.options.warn(error.clone());
        self.agent.emit(Event::ExtensionError {
            extension_path: plugin.manifest().name.clone(),
            event: event.into(),
            error,
        });
    }

    /// Says why not, if a plugin blocks what is about to happen. One that fails does so only if it is a guard.
    pub async fn gate(
        &self,
        name: &'static str,
        is_guard: bool,
        data: impl Fn() -> Value,
    ) -> std::result::Result<(), String> {
        self.decide(name, is_guard, data).await.map(drop)
    }

    /// The same, with the answer of the first plugin that does the work itself.
    pub async fn decide(
        &self,
        name: &'static str,
        is_guard: bool,
        data: impl Fn() -> Value,
    ) -> std::result::Result<Option<Value>, String> {
        let (audience, mut answer) = (self.audience(name).await, None);
        for plugin in &audience.plugins {
            let mut data = data();
            self.secrets().mask_message(&mut [], Some(&mut data));
            match audience.ask(plugin, HookEvent::Named(name, &data)).await {
                Ok(HookAnswer::Block(reason)) => return Err(blocked_by(plugin, &reason)),
                Err(failure) if is_guard => return Err(format!("Blocked, because its guard failed. {failure}")),
                Ok(HookAnswer::Data(data)) => _ = answer.get_or_insert(data),
                _ => {}
            }
        }
        Ok(answer)
    }

    /// `None` if a plugin has dealt with it.
    pub async fn filter_input(&self, mut text: String, mut images: Vec<Image>) -> Option<(String, Vec<Image>)> {
        let audience = self.audience("input").await;
        for plugin in &audience.plugins {
            self.secrets().mask_text(&mut text);
            match audience.ask(plugin, HookEvent::Input(&text, &images)).await {
                Ok(HookAnswer::Block(_)) => return None,
                Ok(HookAnswer::Input(new_text, new_images)) => (text, images) = (new_text, new_images),
                _ => {}
            }
        }
        Some((text, images))
    }

    fn restore_system_prompt(&self) {
        let mut adjustments = self.adjustments();
        if adjustments.system_prompt.is_some() || !adjustments.appended.is_empty() {
            (adjustments.system_prompt, adjustments.appended) = (None, Vec::new());
            self.offer(adjustments);
        }
    }

    /// What plugins do to the system prompt here holds until the next prompt.
    pub async fn before_agent_start(&self, prompt: &UserMessage) -> Result<()> {
        self.restore_system_prompt();
        let audience = self.audience("before_agent_start").await;
        for plugin in &audience.plugins {
            let mut text = text_of(&prompt.content.0);
            self.secrets().mask_text(&mut text);
            let data = json!({"prompt": text, "systemPrompt": self.system_prompt()});
            let Some(StartAnswer { system_prompt, append, message, messages }) = audience.ask_for(plugin, &data).await
            else {
                continue;
            };
            let (name, mut adjustments) = (&plugin.manifest().name, self.adjustments());
            if system_prompt.is_some() {
                (adjustments.system_prompt, adjustments.appended) = (system_prompt, Vec::new());
            }
            adjustments.appended.extend(append.filter(|text| !text.trim().is_empty()).map(|text| (name.clone(), text)));
            self.offer(adjustments);
            let plain = message.filter(|text| !text.trim().is_empty()).map(|text| CustomMessage {
                custom_type: name.clone(),
                content: UserContent(vec![Content::text(text)]),
                display: true,
                ..CustomMessage::default()
            });
            plain.into_iter().chain(messages).try_for_each(|message| self.add_message(message))?;
        }
        Ok(())
    }
}

/// The plugins of a lane, as one hook of its agent.
pub(super) struct PluginHooks(pub Weak<Lane>);

#[async_trait]
impl Hook for PluginHooks {
    async fn route(&self, setup: &Setup, one_off: bool) -> std::result::Result<Option<(Arc<Model>, Thinking)>, String> {
        let Some(lane) = self.0.upgrade() else { return Ok(None) };
        lane.route(setup, one_off).await
    }

    fn fail_over(&self, down: &[String], failure: &pinion_agent::Failure) -> bool {
        self.0.upgrade().is_some_and(|lane| lane.fail_over(down, failure))
    }

    fn warn(&self, text: &str) {
        self.0.upgrade().iter().for_each(|lane| lane.shared.options.warn(text.to_owned()));
    }

    fn limit(&self) -> Option<Limit> {
        self.0.upgrade()?.limit()
    }

    fn mask(&self, content: &mut [Content], details: Option<&mut Value>) {
        if let Some(lane) = self.0.upgrade() {
            lane.secrets().mask_message(content, details);
        }
    }

    async fn before_request(&self, messages: &mut Vec<Arc<Message>>) {
        let Some(lane) = self.0.upgrade() else { return };
        let (audience, is_system) =
            (lane.audience("context").await, |message: &Arc<Message>| matches!(**message, Message::System(_)));
        for plugin in &audience.plugins {
            let conversation: Vec<_> = messages.iter().filter(|message| !is_system(message)).collect();
            if let Some(ContextAnswer { messages: changed }) =
                audience.ask_for(plugin, &json!({"messages": conversation})).await
            {
                messages.retain(is_system);
                lane.secrets().refresh();
                for mut message in changed.into_iter().filter(|message| !is_system(message)) {
                    lane.secrets().mask_said(Arc::make_mut(&mut message));
                    messages.push(message);
                }
            }
        }
    }

    async fn before_call(&self, call: &ToolCall) -> Verdict {
        let Some(lane) = self.0.upgrade() else { return Verdict::Block("The session has ended.".into()) };
        if let Some(refusal) = lane.refuse_placeholder(call) {
            return Verdict::Block(refusal);
        }
        let (audience, mut rewritten) = (lane.audience("tool_call").await, None);
        for plugin in &audience.plugins {
            match audience.ask(plugin, HookEvent::ToolCall(rewritten.as_ref().unwrap_or(call))).await {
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

    async fn before_write(&self) -> std::result::Result<(), String> {
        let Some(lane) = self.0.upgrade() else { return Ok(()) };
        let (root, Shared { options, environment, .. }) = (lane.root(), &*lane.shared);
        let saving = OptionFuture::from(root.saver.as_ref().map(|saver| saver.save_project()));
        let preparing = OptionFuture::from(options.backend.is_none().then(|| environment.policy.prepare_for_changes()));
        let (saved, prepared) = tokio::join!(saving, preparing);
        if let Some(Err(cause)) = prepared {
            options.warn(format!("The sandbox {cause}."));
        }
        saved.unwrap_or(Ok(()))
    }

    async fn after_call(&self, call: &ToolCall, output: &mut ToolOutput) {
        let Some(lane) = self.0.upgrade() else { return };
        let audience = lane.audience("tool_result").await;
        for plugin in &audience.plugins {
            let withheld =
                |reason: String| ToolOutput::error(format!("The call ran, but its result is withheld. {reason}"));
            match audience.ask(plugin, HookEvent::ToolResult(call, output)).await {
                Ok(HookAnswer::Output(changed)) => *output = changed,
                Ok(HookAnswer::Block(reason)) => *output = withheld(blocked_by(plugin, &reason)),
                // It may be there to take secrets out.
                Err(failure) if plugin.may(Right::Context, "") => *output = withheld(failure),
                _ => continue,
            }
            self.mask(&mut output.content, output.details.as_mut());
        }
    }
}
