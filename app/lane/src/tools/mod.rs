//! A lane's tools and system prompt: those that are loaded, and what plugins have changed in them since.

mod commands;
mod offers;
mod selection;
mod toolset;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, RwLock};
use std::time::Duration;

use indexmap::IndexSet;
use pinion_agent::{Agent, Tool};
use pinion_loader::PluginHost;
use pinion_resources::prompt;
use pinion_runtime::access::{ListedTool, Outcome};
use pinion_runtime::{Environment, Plugin};
use pinion_types::{Instructions, Message, ToolCall, ToolDefinition, ToolOutput};

use crate::options::LaneOptions;

pub use commands::{Command, CommandKind};
pub(crate) use toolset::Role;
pub use toolset::Toolset;

const MAX_ADDED_TOOLS: usize = 2000;
/// Each loaded tool is sent with every request.
const MAX_LOADED_TOOLS: usize = 2000;
/// How long a prompt waits for tools that its request should have.
const SERVICE_TIMEOUT: Duration = Duration::from_secs(10);
/// The user is told of a wait that is longer than this.
const UNEXPLAINED_WAIT: Duration = Duration::from_secs(2);

/// The changes that plugins have made while the session ran. Each item has its plugin's name.
#[derive(Default)]
struct Adjustments {
    added_tools: Vec<(String, ToolDefinition)>,
    hidden_tools: BTreeSet<(String, String)>,
    /// The tools that the user has switched in this session, as `+NAME` or `-NAME`.
    switched: Vec<String>,
    /// The deferred tools that the model is told of.
    loaded_tools: IndexSet<String>,
    /// The spare tools that are on.
    enabled_spares: BTreeSet<String>,
    /// The texts that replace the system prompt and that follow it, until the next prompt.
    system_prompt: Option<String>,
    appended: Vec<(String, String)>,
}

impl Adjustments {
    fn hides(&self, tool: &dyn Tool) -> bool {
        self.hidden_tools.iter().any(|(_, name)| *name == tool.definition().name)
    }

    /// The tools that are on and not deferred, including the hidden ones.
    fn tools_of<'a>(&'a self, toolset: &'a Toolset) -> impl Iterator<Item = &'a Arc<dyn Tool>> {
        let spares = toolset.spare_tools.iter().filter(|tool| self.enabled_spares.contains(&tool.definition().name));
        toolset.chosen_tools.iter().chain(spares)
    }
}

/// Keeps an agent's tools and system prompt up to date.
pub struct Tools {
    pub(crate) host: Arc<PluginHost>,
    pub(crate) agent: Arc<Agent>,
    pub(crate) options: Arc<LaneOptions>,
    /// The environment of this lane's plugins, before the settings are put in.
    environment: Environment,
    role: Option<Role>,
    current: RwLock<Arc<Toolset>>,
    adjustments: Mutex<Adjustments>,
}

impl Tools {
    /// `parent` is set for a subagent, which begins with the tools that plugins have added there.
    pub(crate) fn new(
        host: Arc<PluginHost>,
        agent: Arc<Agent>,
        options: Arc<LaneOptions>,
        environment: Environment,
        parent: Option<(&Self, Role)>,
    ) -> Self {
        let (parent, role) = parent.unzip();
        let added_tools = parent.map(|parent| parent.adjustments().added_tools.clone()).unwrap_or_default();
        let switched = parent.map(|parent| parent.adjustments().switched.clone()).unwrap_or_default();
        let toolset = Toolset::new(&host, &environment, &options, &added_tools, &switched, role.as_ref());
        let adjustments = Mutex::new(Adjustments { added_tools, switched, ..Adjustments::default() });
        Self { host, agent, options, environment, role, current: RwLock::new(toolset.into()), adjustments }
    }

    /// The toolset that the next turn works with.
    pub fn current(&self) -> Arc<Toolset> {
        self.current.read().unwrap().clone()
    }

    fn adjustments(&self) -> MutexGuard<'_, Adjustments> {
        self.adjustments.lock().unwrap()
    }

    /// Makes the toolset anew from what is loaded and offered now. Calls `on_reload` if other files are loaded.
    pub(crate) fn rebuild(&self, on_reload: impl FnOnce()) {
        let mut adjustments = self.adjustments();
        let (added, role) = (&adjustments.added_tools, self.role.as_ref());
        let toolset =
            Arc::new(Toolset::new(&self.host, &self.environment, &self.options, added, &adjustments.switched, role));
        adjustments.hidden_tools.retain(|(plugin, _)| toolset.loaded.plugins.named(plugin).is_some());
        let before = std::mem::replace(&mut *self.current.write().unwrap(), toolset.clone());
        let is_new = |problem: &&String| !before.problems.contains(problem) && !before.warnings.contains(problem);
        let new_problems = toolset.problems.iter().chain(&toolset.warnings).filter(is_new);
        new_problems.for_each(|problem| self.host.context.warn(problem.clone()));
        if !Arc::ptr_eq(&toolset.loaded, &before.loaded) {
            on_reload();
        }
        self.apply(adjustments);
    }

    /// Gives the agent its tools and its prompt.
    fn apply(&self, adjustments: MutexGuard<Adjustments>) {
        let (toolset, secrets) = (self.current(), &self.host.secrets);
        let loaded = adjustments.loaded_tools.iter().filter_map(|name| toolset.offers.tools.get(name));
        let loaded = loaded.filter(|offer| offer.is_deferred).map(|offer| offer.tool());
        let shown = adjustments.tools_of(&toolset).chain(loaded);
        let shown: Vec<_> = shown.filter(|tool| !adjustments.hides(&***tool)).cloned().collect();
        let mut sections = match adjustments.system_prompt.clone() {
            Some(whole) => vec![("preamble".into(), whole)],
            None => prompt::sections(&toolset.loaded.resources, toolset.environment.workspace(), &shown),
        };
        let finders: Vec<_> = toolset.finders.iter().map(String::as_str).collect();
        sections.extend(prompt::groups(toolset.offers.to_find(&finders)));
        sections.extend(adjustments.appended.iter().map(|(plugin, text)| (format!("plugin:{plugin}"), text.clone())));
        let assigned = self.role.as_ref().map(|role| &role.instructions).filter(|text| !text.trim().is_empty());
        sections.extend(assigned.map(|text| ("assignment".into(), text.clone())));
        secrets.refresh_known();
        sections.iter_mut().for_each(|(_, text)| secrets.mask_known(text));
        self.agent.configure(|setup| (setup.tools, setup.sections) = (shown, sections));
    }

    pub(crate) fn system_prompt(&self) -> String {
        self.agent.setup().sections.iter().map(|(_, text)| text.as_str()).collect::<Vec<_>>().join("\n\n")
    }

    /// Lets a plugin replace the system prompt, or add to it.
    pub(crate) fn change_system_prompt(&self, plugin: &str, whole: Option<String>, append: Option<String>) {
        let mut adjustments = self.adjustments();
        if whole.is_some() {
            (adjustments.system_prompt, adjustments.appended) = (whole, Vec::new());
        }
        adjustments.appended.extend(append.filter(|text| !text.trim().is_empty()).map(|text| (plugin.into(), text)));
        self.apply(adjustments);
    }

    pub(crate) fn restore_system_prompt(&self) {
        let mut adjustments = self.adjustments();
        if adjustments.system_prompt.is_some() || !adjustments.appended.is_empty() {
            (adjustments.system_prompt, adjustments.appended) = (None, Vec::new());
            self.apply(adjustments);
        }
    }

    pub(crate) fn list(&self) -> Vec<ListedTool> {
        let (adjustments, toolset) = (self.adjustments(), self.current());
        let deferred = toolset.offers.tools.values().filter(|offer| offer.is_deferred).map(|offer| offer.tool());
        let listed = |tool: &Arc<dyn Tool>| {
            let (name, is_hidden) = (&tool.definition().name, adjustments.hides(&**tool));
            let offer = toolset.offers.tools.get(name);
            let is_deferred = offer.is_some_and(|offer| offer.is_deferred) && !adjustments.loaded_tools.contains(name);
            let source = offer.map(|it| (it.group.clone(), it.index));
            ListedTool { tool: tool.clone(), is_hidden, is_deferred, source }
        };
        adjustments.tools_of(&toolset).chain(deferred).map(listed).collect()
    }

    pub(crate) fn load(&self, mut names: Vec<String>) -> Outcome<()> {
        let (mut adjustments, toolset) = (self.adjustments(), self.current());
        let is_spare = |name: &&String| toolset.spare_tools.iter().any(|tool| tool.definition().name == **name);
        adjustments.enabled_spares.extend(names.iter().filter(is_spare).cloned());
        names.retain(|name| toolset.offers.tools.contains_key(name) && !adjustments.loaded_tools.contains(name));
        if adjustments.loaded_tools.len() + names.len() > MAX_LOADED_TOOLS {
            return Err(format!("A branch can have at most {MAX_LOADED_TOOLS} tools loaded."));
        }
        adjustments.loaded_tools.extend(names);
        self.apply(adjustments);
        Ok(())
    }

    pub(crate) async fn call(&self, call: ToolCall) -> ToolOutput {
        let toolset = self.current();
        let chosen = || self.adjustments().tools_of(&toolset).cloned().collect();
        let tools = toolset.offers.tools.get(&call.name).map_or_else(chosen, |it| vec![it.tool().clone()]);
        drop(toolset);
        self.agent.call(&call, tools).await
    }

    /// Notes a tool that a plugin adds. The next rebuild includes it.
    pub(crate) fn add(&self, plugin: &Plugin, definition: ToolDefinition) -> Outcome<()> {
        let (owner, mut adjustments) = (&plugin.manifest().name, self.adjustments());
        let added = &mut adjustments.added_tools;
        let is_anothers = added.iter().any(|(other, tool)| other != owner && tool.name == definition.name);
        if is_anothers || self.current().loaded.plugins.is_tool_name_taken(&definition.name) {
            return Err(format!("a tool named {} already exists", definition.name));
        }
        added.retain(|(_, tool)| tool.name != definition.name);
        if added.len() >= MAX_ADDED_TOOLS {
            return Err(format!("plugins can add at most {MAX_ADDED_TOOLS} tools"));
        }
        added.push((owner.clone(), definition));
        Ok(())
    }

    pub(crate) fn set_hidden(&self, plugin: &Plugin, tool: &str, hidden: bool) {
        let (item, mut adjustments) = ((plugin.manifest().name.clone(), tool.to_owned()), self.adjustments());
        // A plugin gives back only what it has taken itself.
        _ = if hidden { adjustments.hidden_tools.insert(item) } else { adjustments.hidden_tools.remove(&item) };
        self.apply(adjustments);
    }

    /// Every tool that the user can switch, with a phrase on it and whether it is on.
    pub fn switchable(&self) -> Vec<(String, String, bool)> {
        let (adjustments, toolset) = (self.adjustments(), self.current());
        let offered =
            toolset.offers.groups.iter().flat_map(|group| &group.tools).map(|it| it.tool.clone() as Arc<dyn Tool>);
        let on: BTreeSet<_> =
            adjustments.tools_of(&toolset).map(|it| &it.definition().name).chain(toolset.offers.tools.keys()).collect();
        let mut seen = BTreeSet::new();
        let tools =
            toolset.all_tools.iter().cloned().chain(offered).filter(|it| seen.insert(it.definition().name.clone()));
        let described = |tool: Arc<dyn Tool>| {
            let ToolDefinition { name, description, .. } = tool.definition();
            (name.clone(), pinion_types::one_line(tool.summary().unwrap_or(description), 100), on.contains(name))
        };
        tools.map(described).collect()
    }

    /// Notes the user's choice. The next rebuild applies it.
    pub(crate) fn switch(&self, name: &str, is_on: bool) {
        let mut adjustments = self.adjustments();
        adjustments.enabled_spares.remove(name);
        adjustments.switched.retain(|item| item[1..] != *name);
        adjustments.switched.push(format!("{}{name}", if is_on { '+' } else { '-' }));
    }

    /// Starts the services that are not running, and stops those that are no longer loaded.
    pub fn keep_services(&self) {
        let toolset = self.current();
        self.host.services.reconcile(toolset.loaded.plugins.all(), &toolset.environment);
    }

    /// Loads the deferred tools that `messages` have told the model of. Nothing else records which those are.
    pub fn recall_loaded(&self, messages: &[Arc<Message>]) {
        let system = messages.iter().filter_map(|message| match &**message {
            Message::System(system) => Some(system),
            _ => None,
        });
        let (told, mut adjustments, toolset) = (Instructions::replay(system).tools, self.adjustments(), self.current());
        let names = told.iter().map(|tool| tool.name.clone());
        adjustments.loaded_tools = names.filter(|name| !toolset.loaded.plugins.is_tool_name_taken(name)).collect();
        self.apply(adjustments);
    }

    /// Waits for the tools that the next request should have.
    pub async fn await_offers(&self) {
        let services = &self.host.services;
        let explain = async {
            tokio::time::sleep(UNEXPLAINED_WAIT).await;
            let groups = services.groups();
            let late: Vec<_> = groups.iter().filter(|group| group.is_loading).map(|group| &*group.name).collect();
            if !late.is_empty() && self.environment.ui.as_ref().is_some_and(|ui| ui.is_terminal()) {
                let late = late.join(", ");
                self.host
                    .context
                    .inform(format!("Waiting up to {SERVICE_TIMEOUT:?} for {late} before sending your prompt."));
            }
            std::future::pending().await
        };
        tokio::select! {
            biased;
            () = services.ready(SERVICE_TIMEOUT) => {}
            () = explain => {}
        }
        let toolset = self.current();
        if self.adjustments().loaded_tools.iter().any(|name| !toolset.offers.tools.contains_key(name)) {
            _ = tokio::time::timeout(SERVICE_TIMEOUT, services.settled(None)).await;
            let toolset = self.current();
            self.adjustments().loaded_tools.retain(|name| toolset.offers.tools.contains_key(name));
        }
    }

    /// The plugin that runs `/name`, if any does. It waits for a service that may yet offer the command.
    pub async fn plugin_for_command(&self, name: &str) -> Option<Arc<Plugin>> {
        let plugins = &self.current().loaded.plugins;
        if let Some((plugin, _)) = plugins.commands().find(|(_, command)| command.name == name) {
            return Some(plugin.clone());
        }
        let kind = || self.current().commands().into_iter().find(|it| it.name == name).map(|command| command.kind);
        let owner = name.split_once(':').and_then(|(owner, _)| plugins.named(owner));
        if owner.is_some_and(|owner| owner.manifest().service) && kind().is_none() {
            self.host.services.ready(SERVICE_TIMEOUT).await;
            _ = tokio::time::timeout(SERVICE_TIMEOUT, self.host.services.settled(None)).await;
        }
        if self.current().commands_that_win().iter().all(|command| command.name != name) {
            return plugins.yielding().find(|it| it.manifest().commands.iter().any(|it| it.name == name)).cloned();
        }
        let groups = &self.current().offers.groups;
        let group = groups.iter().find(|group| group.commands.iter().any(|command| command.name == name))?;
        matches!(kind(), Some(CommandKind::Plugin { .. })).then(|| group.plugin.clone())
    }
}
