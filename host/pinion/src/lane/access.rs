//! A lane as the plugins' imports see it.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use pinion_agent::{ModelAccess, Setup, Tool, Transcript, async_trait};
use pinion_runtime::access::{AgentProfile, Assignment, ChildReport, Delivery, ListedTool, Outcome, SessionInfo, Step};
use pinion_runtime::{Group, Plugin, SeenFiles, SessionAccess, ToolEntry};
use pinion_session::{Body, Kind};
use pinion_types::{Content, CustomMessage, Event, Model, ToolCall, ToolDefinition, ToolOutput, UserMessage};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::Lane;
use crate::history::{self, one_line};
use crate::{Command, CommandKind, SessionChoice};

/// With no word from the user between them. Each one costs the user a request.
const MAX_PROMPTS_IN_A_ROW: usize = 100;
const MAX_ADDED_TOOLS: usize = 2000;
/// Each is sent with every request.
const MAX_LOADED_TOOLS: usize = 2000;

fn said(cause: impl ToString) -> String {
    cause.to_string()
}

impl Lane {
    pub fn rename(&self, name: &str) -> crate::Result<()> {
        let mut name = name.to_owned();
        self.secrets().mask_text(&mut name);
        let (name, mut branch) = (one_line(&name), self.history().branch());
        if branch.tree().name()? != name {
            branch.append(Body::SessionInfo { name: name.clone() })?;
            drop(branch);
            self.agent.emit(Event::SessionInfoChanged { name });
        }
        Ok(())
    }

    pub(super) fn count_prompt(&self) -> Outcome<()> {
        if self.plugin_prompts_in_a_row.fetch_add(1, Ordering::Relaxed) >= MAX_PROMPTS_IN_A_ROW {
            return Err(format!(
                "Plugins can send {MAX_PROMPTS_IN_A_ROW} prompts in a row. Then the user has to speak."
            ));
        }
        Ok(())
    }

    pub fn label(&self, id: &str, label: Option<&str>) -> crate::Result<()> {
        let mut branch = self.history().branch();
        history::find(&branch.tree(), id)?;
        branch.append(Body::Label { target_id: id.into(), label: label.and_then(one_line) })?;
        Ok(())
    }
}

#[async_trait]
impl SessionAccess for Lane {
    fn describe(&self) -> SessionInfo {
        let (level, has_queued) = (self.agent.setup().thinking.level, self.agent.has_queued());
        let (context_tokens, branch) = (self.agent.context_tokens(), self.history().branch());
        let mut tree = branch.tree();
        let extra = json!({
            "header": tree.header(),
            "file": (self.shared.options.session != SessionChoice::Unsaved).then(|| tree.location()),
            "thinkingLevel": level,
            "hasQueued": has_queued,
            "isTrusted": self.gear().loadout.config.layers.len() > 1,
        });
        SessionInfo {
            id: tree.header().id.clone(),
            name: tree.name().ok().flatten(),
            lane: branch.name().into(),
            leaf: tree.shown(branch.leaf()).map(|leaf| tree.id(leaf).into()),
            is_running: self.agent.is_busy(),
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
                None => json!(tree.shown_entry(node).map_err(said)?).to_string(),
                Some(_) if tree.kind(node) != Kind::Custom => continue,
                Some(wanted) => match tree.entry(node).map_err(said)?.map(|entry| entry.body) {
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
            let Some(text) = tree.shown_entry(node).map_err(said)?.as_ref().map(Value::to_string) else { continue };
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

    fn system_prompt(&self) -> String {
        self.agent.setup().sections.iter().map(|(_, text)| text.as_str()).collect::<Vec<_>>().join("\n\n")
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
        Lane::commands(self).into_iter().map(listed).collect()
    }

    fn append(&self, custom_type: String, mut data: Value) -> Outcome<()> {
        self.secrets().mask_message(&mut [], Some(&mut data));
        let mut branch = self.history().branch();
        let node = branch.append(Body::Custom { custom_type, data }).map_err(said)?;
        let entry = branch.tree().shown_entry(node).map_err(said)?;
        drop(branch);
        entry.into_iter().for_each(|entry| self.agent.emit(Event::EntryAppended { entry }));
        Ok(())
    }

    fn set_name(&self, name: &str) -> Outcome<()> {
        self.rename(name).map_err(said)
    }

    fn set_label(&self, entry: &str, label: Option<&str>) -> Outcome<()> {
        self.label(entry, label).map_err(said)
    }

    fn send(&self, message: UserMessage, delivery: Delivery) -> Outcome<()> {
        if message.content.0.iter().all(|piece| matches!(piece, Content::Text { text } if text.trim().is_empty())) {
            return Err("The prompt is empty.".into());
        }
        self.count_prompt()?;
        if delivery == Delivery::Steer { self.agent.steer(message) } else { self.agent.follow_up(message) }
            .map_err(said)?;
        self.has_plugin_prompt.store(true, Ordering::Relaxed);
        self.on_plugin_prompt.notify_one();
        Ok(())
    }

    fn post(&self, message: CustomMessage, delivery: Option<Delivery>) -> Outcome<()> {
        self.deliver(message, delivery)
    }

    fn broadcast(&self, from: &Plugin, channel: String, mut data: Value) {
        self.secrets().mask_message(&mut [], Some(&mut data));
        let name = &from.manifest().name;
        let is_other = |plugin: &Arc<Plugin>| plugin.manifest().name != *name;
        self.announce_to("broadcast", is_other, || json!({"channel": channel, "data": data, "from": name}));
    }

    async fn take(&self, plugin: &str, step: Step) -> Outcome<Value> {
        self.take_step(plugin, step).await
    }

    fn abort(&self) {
        self.agent.abort();
    }

    fn tell(&self, text: &str) {
        if let Err(cause) = self.agent.steer(UserMessage::from_host(text)) {
            self.shared.options.warn(cause.to_string());
        }
    }

    fn tools(&self) -> Vec<ListedTool> {
        let (adjustments, gear) = (self.adjustments(), self.gear());
        let deferred = gear.offers.tools.values().filter(|offer| offer.is_deferred).map(|offer| offer.tool());
        let listed = |tool: &Arc<dyn Tool>| {
            let (name, is_hidden) = (&tool.definition().name, adjustments.hides(&**tool));
            let offer = gear.offers.tools.get(name);
            let is_deferred = offer.is_some_and(|offer| offer.is_deferred) && !adjustments.loaded_tools.contains(name);
            ListedTool {
                tool: tool.clone(),
                is_hidden,
                is_deferred,
                offer: offer.map(|it| (it.group.clone(), it.index)),
            }
        };
        adjustments.tools_of(&gear).chain(deferred).map(listed).collect()
    }

    fn built_ins(&self) -> Vec<(ToolEntry, bool)> {
        let gear = self.gear();
        let is_spare =
            |entry: &ToolEntry| gear.spare_tools.iter().any(|it| it.definition().name == entry.definition.name);
        gear.loadout.plugins.builtin_tools().map(|entry| (entry.clone(), is_spare(entry))).collect()
    }

    fn original(&self, plugin: &Plugin, tool: &str) -> Option<Arc<dyn Tool>> {
        let gear = self.gear();
        let mut own = gear.replaced.iter().filter(|it| it.by.manifest().name == plugin.manifest().name);
        own.find(|it| it.original.definition().name == tool).map(|it| it.original.clone())
    }

    fn groups(&self) -> Vec<Arc<Group>> {
        self.gear().offers.groups.clone()
    }

    fn load_tools(&self, mut names: Vec<String>) -> Outcome<()> {
        let (mut adjustments, gear) = (self.adjustments(), self.gear());
        let is_spare = |name: &&String| gear.spare_tools.iter().any(|tool| tool.definition().name == **name);
        adjustments.woken_tools.extend(names.iter().filter(is_spare).cloned());
        names.retain(|name| gear.offers.tools.contains_key(name) && !adjustments.loaded_tools.contains(name));
        if adjustments.loaded_tools.len() + names.len() > MAX_LOADED_TOOLS {
            return Err(format!("A branch can have {MAX_LOADED_TOOLS} tools loaded."));
        }
        adjustments.loaded_tools.extend(names);
        self.offer(adjustments);
        Ok(())
    }

    async fn call_tool(&self, call: ToolCall) -> ToolOutput {
        let gear = self.gear();
        let chosen = || self.adjustments().tools_of(&gear).cloned().collect();
        let tools = gear.offers.tools.get(&call.name).map_or_else(chosen, |it| vec![it.tool().clone()]);
        drop(gear);
        self.agent.call(&call, tools).await
    }

    fn add_tool(&self, plugin: &Plugin, definition: ToolDefinition) -> Outcome<()> {
        let (owner, mut adjustments) = (&plugin.manifest().name, self.adjustments());
        let added = &mut adjustments.added_tools;
        let is_anothers = added.iter().any(|(other, tool)| other != owner && tool.name == definition.name);
        if is_anothers || self.gear().loadout.plugins.is_tool_name_taken(&definition.name) {
            return Err(format!("there already is one named {}", definition.name));
        }
        added.retain(|(_, tool)| tool.name != definition.name);
        if added.len() >= MAX_ADDED_TOOLS {
            return Err(format!("plugins can add {MAX_ADDED_TOOLS} tools"));
        }
        added.push((owner.clone(), definition));
        drop(adjustments);
        self.refit();
        Ok(())
    }

    fn set_hidden(&self, plugin: &Plugin, tool: &str, hidden: bool) {
        let (item, mut adjustments) = ((plugin.manifest().name.clone(), tool.to_owned()), self.adjustments());
        // A plugin gives back only what it has taken itself.
        _ = if hidden { adjustments.hidden_tools.insert(item) } else { adjustments.hidden_tools.remove(&item) };
        self.offer(adjustments);
    }

    fn current_model(&self) -> Arc<Model> {
        self.agent.setup().model.clone()
    }

    fn available_models(&self) -> Vec<Model> {
        self.gear().loadout.registry.usable()
    }

    fn select_model(&self, pattern: &str) -> Outcome<()> {
        self.find_model(pattern).and_then(|(model, thinking)| self.select(model, thinking)).map_err(said)
    }

    fn model_access(&self, plugin: &str, pattern: Option<&str>) -> Outcome<Arc<dyn ModelAccess>> {
        self.check_money()?;
        let mut setup = self.agent.setup();
        if let Some((model, thinking)) = pattern.map(|pattern| self.find_model(pattern)).transpose().map_err(said)? {
            setup = Arc::new(Setup { model, thinking, ..Setup::clone(&setup) });
        }
        Ok(self.agent.model_access(plugin, setup))
    }

    fn agents(&self) -> Vec<AgentProfile> {
        self.gear().loadout.resources.agents.clone()
    }

    fn start_child(&self, assignment: Assignment) -> Outcome<watch::Receiver<ChildReport>> {
        self.me.upgrade().ok_or("The session has ended.")?.assign(assignment)
    }
}
