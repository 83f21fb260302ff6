//! A lane as the plugins' imports see it.

use std::path::Path;
use std::sync::Arc;

use pinion_agent::{ModelAccess, Setup, Tool, Transcript, async_trait};
use pinion_runtime::access::{
    AgentProfile, Assignment, ChildReport, Crew, Delivery, ListedTool, Move, NEEDS_TERMINAL, Outcome, OwnModel,
    SessionInfo, Step,
};
use pinion_runtime::{AuthScheme, Endpoint, Group, Plugin, SeenFiles, SessionAccess, ToolEntry};
use pinion_session::{Body, Kind};
use pinion_types::{CustomMessage, Event, Model, ToolCall, ToolDefinition, ToolOutput, Usage, UserMessage};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::Lane;
use crate::plugin_requests::{self, Booking, OwnProvider};
use crate::steps::Action;
use crate::tools::{Command, CommandKind};

fn message_of(cause: impl ToString) -> String {
    cause.to_string()
}

#[async_trait]
impl SessionAccess for Lane {
    fn describe(&self) -> SessionInfo {
        let (level, has_queued) = (self.agent.setup().thinking.level, self.agent.has_queued());
        let (context_tokens, branch) = (self.agent.context_tokens(), self.history().branch());
        let mut tree = branch.tree();
        let extra = json!({
            "header": tree.header(),
            "file": self.options.sessions.is_some().then(|| tree.location()),
            "thinkingLevel": level,
            "hasQueued": has_queued,
            "isTrusted": self.tools.current().loaded.config.layers.len() > 1,
        });
        SessionInfo {
            id: tree.header().id.clone(),
            name: tree.name().ok().flatten(),
            lane: branch.name().into(),
            leaf: tree.shown(branch.leaf()).map(|leaf| tree.id(leaf).into()),
            is_running: self.inbox.is_pending() || self.agent.is_busy(),
            context_tokens,
            extra: Some(extra.to_string()),
        }
    }

    fn entries(&self, custom_type: Option<&str>, most: usize, max_bytes: usize) -> Outcome<Vec<String>> {
        let branch = self.history().branch();
        let (mut tree, mut found, mut bytes, mut next) = (branch.tree(), Vec::new(), 0, branch.leaf());
        while let Some(node) = tree.shown(next).filter(|_| found.len() < most) {
            next = tree.parent(node);
            let text = match custom_type {
                None => json!(tree.shown_entry(node).map_err(message_of)?).to_string(),
                Some(_) if tree.kind(node) != Kind::Custom => continue,
                Some(wanted) => match tree.entry(node).map_err(message_of)?.map(|entry| entry.body) {
                    Some(Body::Custom { custom_type, data }) if custom_type == wanted => data.to_string(),
                    _ => continue,
                },
            };
            bytes += text.len();
            if bytes > max_bytes {
                return Err(format!("Those entries are over {} MiB. Ask for fewer.", max_bytes >> 20));
            }
            found.push(text);
        }
        found.reverse();
        Ok(found)
    }

    fn all_entries(&self, max_bytes: usize) -> Outcome<Vec<String>> {
        let branch = self.history().branch();
        let (mut tree, mut found, mut bytes) = (branch.tree(), Vec::new(), 0);
        for node in tree.nodes() {
            let Some(entry) = tree.shown_entry(node).map_err(message_of)? else { continue };
            let text = entry.to_string();
            bytes += text.len();
            if bytes > max_bytes {
                return Err(format!("The session's entries are over {} MiB.", max_bytes >> 20));
            }
            found.push(text);
        }
        Ok(found)
    }

    fn seen_files(&self) -> Arc<SeenFiles> {
        self.seen_files.lock().unwrap().get_or_insert_with(|| SeenFiles::of(&self.history().messages()).into()).clone()
    }

    fn commands(&self) -> Vec<Value> {
        let listed = |Command { name, description, kind, path }| {
            let source = match kind {
                CommandKind::Plugin { .. } => "extension",
                CommandKind::Template { .. } => "prompt",
                CommandKind::Skill => "skill",
            };
            json!({"name": name, "description": description, "source": source, "path": path.as_deref().map(Path::to_string_lossy)})
        };
        self.tools.current().commands().into_iter().map(listed).collect()
    }

    fn append(&self, custom_type: String, mut data: Value) -> Outcome<()> {
        self.host.secrets.mask_message(&mut [], Some(&mut data));
        let mut branch = self.history().branch();
        let node = branch.append(Body::Custom { custom_type, data }).map_err(message_of)?;
        let entry = branch.tree().shown_entry(node).map_err(message_of)?;
        drop(branch);
        entry.into_iter().for_each(|entry| self.agent.emit(Event::EntryAppended { entry }));
        Ok(())
    }

    fn set_name(&self, name: &str) -> Outcome<()> {
        self.rename(name).map_err(message_of)
    }

    fn set_label(&self, entry: &str, label: Option<&str>) -> Outcome<()> {
        self.history().label(entry, label).map_err(message_of)
    }

    fn broadcast(&self, from: &Plugin, channel: String, mut data: Value) {
        self.host.secrets.mask_message(&mut [], Some(&mut data));
        let name = &from.manifest().name;
        let is_other = |plugin: &Arc<Plugin>| plugin.manifest().name != *name;
        let data = || json!({"channel": channel, "data": data, "from": name});
        self.hooks.announce_to("broadcast", is_other, data);
    }

    fn send(&self, message: UserMessage, delivery: Delivery) -> Outcome<()> {
        self.inbox.send(message, delivery)
    }

    fn post(&self, message: CustomMessage, delivery: Option<Delivery>) -> Outcome<()> {
        self.inbox.post(message, delivery)
    }

    async fn navigate(&self, plugin: &str, to: Move) -> Outcome<()> {
        match (&self.options.steps, &self.host.environment.ui) {
            (Some(steps), _) => crate::steps::take(steps, Action::Navigate(to)).await,
            (None, ui) => ui.as_ref().ok_or(NEEDS_TERMINAL)?.navigate(plugin, to).await,
        }
    }

    async fn take(&self, plugin: &str, step: Step) -> Outcome<Value> {
        match (step, &self.host.environment.ui) {
            (Step::AwaitIdle, _) => self.inbox.idle().await,
            (Step::Reload, _) => self.host.reload().await.map_err(message_of)?,
            (Step::Compact(instructions), _) => {
                self.agent.idle().await;
                let done = self.agent.compact(instructions).await;
                // What was queued meanwhile has to be run.
                self.inbox.wake();
                return done.map(|done| json!(done)).map_err(message_of);
            }
            (step, _) if let Some(steps) = &self.options.steps => crate::steps::take(steps, Action::Take(step)).await?,
            // A run with nobody there ends by itself.
            (Step::Quit, None) => {}
            (_, None) => return Err(NEEDS_TERMINAL.into()),
            (step, Some(ui)) => ui.take(plugin, step).await?,
        }
        Ok(Value::Null)
    }

    fn abort(&self) {
        self.agent.abort();
    }

    fn set_read_only(&self, plugin: &str, is_on: bool) {
        let mode = self.host.environment.policy.mode();
        if let stopped @ 1.. = self.plugin_state.set_read_only(&*self.host.machine, mode, plugin, is_on) {
            self.host.context.inform(format!("The sandbox is read-only now. Running commands stopped: {stopped}."));
        }
    }

    fn set_result(&self, mut text: String) {
        self.host.secrets.mask_text(&mut text);
        *self.plugin_state.result.lock().unwrap() = Some(text);
    }

    fn scratch_value(&self, plugin: &str, key: &str) -> Option<String> {
        self.plugin_state.scratch_value(plugin, key)
    }

    fn set_scratch_value(&self, plugin: &str, key: String, value: Option<String>) -> Outcome<()> {
        self.plugin_state.set_scratch_value(plugin, key, value)
    }

    fn notify_model(&self, text: &str) {
        if let Err(cause) = self.agent.steer(UserMessage::from_host(text)) {
            self.host.context.warn(cause.to_string());
        }
    }

    fn system_prompt(&self) -> String {
        self.tools.system_prompt()
    }

    fn tools(&self) -> Vec<ListedTool> {
        self.tools.list()
    }

    fn load_tools(&self, names: Vec<String>) -> Outcome<()> {
        self.tools.load(names)
    }

    async fn call_tool(&self, call: ToolCall) -> ToolOutput {
        self.tools.call(call).await
    }

    fn add_tool(&self, plugin: &Plugin, definition: ToolDefinition) -> Outcome<()> {
        self.tools.add(plugin, definition).map(|()| self.rebuild_tools())
    }

    fn set_hidden(&self, plugin: &Plugin, tool: &str, hidden: bool) {
        self.tools.set_hidden(plugin, tool, hidden);
    }

    fn built_ins(&self) -> Vec<(ToolEntry, bool)> {
        let toolset = self.tools.current();
        let is_spare =
            |entry: &ToolEntry| toolset.spare_tools.iter().any(|it| it.definition().name == entry.definition.name);
        toolset.loaded.plugins.builtin_tools().map(|entry| (entry.clone(), is_spare(entry))).collect()
    }

    fn original(&self, plugin: &Plugin, tool: &str) -> Option<Arc<dyn Tool>> {
        let toolset = self.tools.current();
        let mut own = toolset.replaced.iter().filter(|it| it.by.manifest().name == plugin.manifest().name);
        own.find(|it| it.original.definition().name == tool).map(|it| it.original.clone())
    }

    fn groups(&self) -> Vec<Arc<Group>> {
        self.tools.current().offers.groups.clone()
    }

    fn current_model(&self) -> Arc<Model> {
        self.agent.setup().model.clone()
    }

    fn available_models(&self) -> Vec<Model> {
        self.tools.current().loaded.registry.usable()
    }

    fn select_model(&self, pattern: &str) -> Outcome<()> {
        self.models.find(pattern).and_then(|(model, thinking)| self.models.select(model, thinking)).map_err(message_of)
    }

    fn model_access(&self, plugin: &str, pattern: Option<&str>) -> Outcome<Arc<dyn ModelAccess>> {
        self.spending.check_cost()?;
        let mut setup = self.agent.setup();
        if let Some(pattern) = pattern {
            let (model, thinking) = self.models.find(pattern).map_err(message_of)?;
            setup = Arc::new(Setup { model, thinking, ..Setup::clone(&setup) });
        }
        Ok(self.agent.model_access(plugin, setup))
    }

    fn own_model_access(&self, own: OwnModel) -> Arc<dyn ModelAccess> {
        let (thinking, model) = (self.models.thinking(&own.model, own.thinking), Arc::new(own.model.clone()));
        let provider = Arc::new(OwnProvider { toolset: self.tools.current(), own });
        Setup { model, thinking, provider, ..Setup::clone(&self.agent.setup()) }.unbooked_access()
    }

    async fn keyed_endpoint(
        &self,
        plugin: &str,
        provider: &str,
        scheme: &AuthScheme,
        request: &mut pinion_runtime::access::HttpRequest,
    ) -> Outcome<Endpoint> {
        self.spending.check_cost()?;
        let toolset = self.tools.current();
        let (registry, http) = (&toolset.loaded.registry, &toolset.environment.http);
        let model = plugin_requests::model_of(registry, provider, &request.body)?;
        let (endpoint, connected) = registry.connect(&model, scheme, http).await.map_err(|failure| failure.message)?;
        if request.url.starts_with('/') {
            request.url.insert_str(0, connected.base_url.trim_end_matches('/'));
        }
        Ok(endpoint.tapped(Some(Arc::new(Booking::new(self.rewinder.history.clone(), plugin, model)))))
    }

    fn book(&self, plugin: &str, model: &str, usage: Usage) -> Outcome<()> {
        let (model, _) = self.models.find(model).map_err(message_of)?;
        plugin_requests::book(self.history(), plugin, &model, usage).map_err(message_of)
    }

    fn agents(&self) -> Vec<AgentProfile> {
        self.tools.current().loaded.resources.agents.clone()
    }

    fn start_child(&self, assignment: Assignment) -> Outcome<watch::Receiver<ChildReport>> {
        self.start_subagent(assignment)
    }

    fn crew(&self) -> Outcome<Arc<dyn Crew>> {
        self.recall_subagents();
        Ok(self.me.upgrade().ok_or("The session has ended.")?)
    }
}
