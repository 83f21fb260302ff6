//! A lane as the plugins' imports see it.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use pinion_agent::{ModelAccess, Setup, Tool, async_trait};
use pinion_runtime::access::{Delivery, Outcome, SessionInfo};
use pinion_runtime::{Plugin, PluginTool, SessionAccess};
use pinion_session::{Body, Kind};
use pinion_types::{Content, Event, Model, ToolCall, ToolDefinition, ToolOutput, UserMessage};
use serde_json::Value;

use super::Lane;
use crate::history::{self, one_line};

/// With no word from the user between them. Each one costs the user a request.
const MAX_PROMPTS_IN_A_ROW: usize = 100;
const MAX_ADDED_TOOLS: usize = 2000;

fn said(cause: impl ToString) -> String {
    cause.to_string()
}

impl Lane {
    pub fn rename(&self, name: &str) -> crate::Result<()> {
        let (name, mut branch) = (one_line(name), self.history().branch());
        if branch.tree().name()? != name {
            branch.append(Body::SessionInfo { name: name.clone() })?;
            drop(branch);
            self.agent.emit(Event::SessionInfoChanged { name });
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
        let (context_tokens, branch) = (self.agent.context_tokens(), self.history().branch());
        let mut tree = branch.tree();
        SessionInfo {
            id: tree.header().id.clone(),
            name: tree.name().ok().flatten(),
            lane: branch.name().into(),
            leaf: tree.shown(branch.leaf()).map(|leaf| tree.id(leaf).into()),
            is_running: self.agent.is_busy(),
            context_tokens,
            extra: None,
        }
    }

    fn entries(&self, custom_type: Option<&str>, most: usize, max_bytes: usize) -> Outcome<Vec<String>> {
        let branch = self.history().branch();
        let (mut tree, mut found, mut bytes, mut next) = (branch.tree(), Vec::new(), 0, branch.leaf());
        while let Some(node) = tree.shown(next).filter(|_| found.len() < most) {
            next = tree.parent(node);
            let text = match custom_type {
                None => String::from_utf8_lossy(&tree.line(node).map_err(said)?).into(),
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

    fn append(&self, custom_type: String, data: Value) -> Outcome<()> {
        self.history().branch().append(Body::Custom { custom_type, data }).map(drop).map_err(said)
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
        if self.plugin_prompts_in_a_row.fetch_add(1, Ordering::Relaxed) >= MAX_PROMPTS_IN_A_ROW {
            return Err(format!(
                "Plugins can send {MAX_PROMPTS_IN_A_ROW} prompts in a row. Then the user has to speak."
            ));
        }
        if delivery == Delivery::Steer { self.agent.steer(message) } else { self.agent.follow_up(message) }
            .map_err(said)?;
        self.has_plugin_prompt.store(true, Ordering::Relaxed);
        self.on_plugin_prompt.notify_one();
        Ok(())
    }

    fn abort(&self) {
        self.agent.abort();
    }

    fn tell(&self, text: &str) {
        if let Err(cause) = self.agent.steer(UserMessage::from_host(text)) {
            self.shared.options.warn(cause.to_string());
        }
    }

    fn tools(&self) -> Vec<(Arc<PluginTool>, bool)> {
        let adjustments = self.adjustments();
        self.gear().chosen_tools.iter().map(|tool| (tool.clone(), adjustments.hides(tool))).collect()
    }

    async fn call_tool(&self, call: ToolCall) -> ToolOutput {
        let tools = self.gear().chosen_tools.iter().map(|tool| tool.clone() as Arc<dyn Tool>).collect();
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

    fn model_access(&self, pattern: Option<&str>) -> Outcome<Arc<dyn ModelAccess>> {
        let mut setup = self.agent.setup();
        if let Some((model, thinking)) = pattern.map(|pattern| self.find_model(pattern)).transpose().map_err(said)? {
            setup = Arc::new(Setup { model, thinking, ..Setup::clone(&setup) });
        }
        Ok(self.agent.model_access(setup))
    }
}
