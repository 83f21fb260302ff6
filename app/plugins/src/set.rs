//! The plugins of a session, in load order: the built-ins, the installed ones, and those named for this run.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use pinion_agent::Tool;
use pinion_runtime::{CommandEntry, Environment, Plugin, PluginCompactor, Right, ToolEntry};

use crate::candidate::Candidate;

/// The plugins of one session.
#[derive(Default)]
pub struct Plugins {
    builtins: Vec<Arc<Plugin>>,
    /// The plugins that are no built-ins.
    pub added: Vec<Candidate>,
    /// A sentence for each plugin that may be a guard and is not loaded.
    pub missing_guards: Vec<String>,
    /// Whether a plugin was refused or is disabled. That explains a name which the settings have and no plugin does.
    pub is_incomplete: bool,
    /// The folders of the installed packages, which can hold resources too.
    pub package_folders: Vec<PathBuf>,
    /// The files and folders that the plugins were read from, or would have been.
    pub sources: Vec<PathBuf>,
    /// Each name that is taken, by its kind, with its plugin's file. A built-in has none.
    taken: std::collections::HashMap<(&'static str, String), Option<String>>,
    events: OnceLock<std::collections::HashSet<String>>,
}

impl Plugins {
    /// A built-in that is disabled keeps its names, so that nothing slips into its place. One that yields claims none.
    pub(crate) fn new(builtins: &[Arc<Plugin>], disabled: &[String]) -> Self {
        let claims =
            builtins.iter().filter(|plugin| !plugin.manifest().yields).flat_map(|plugin| plugin.manifest().claims());
        let taken = claims.map(|(kind, name)| ((kind, name.into()), None)).collect();
        let builtins = builtins.iter().filter(|plugin| !disabled.contains(&plugin.manifest().name)).cloned().collect();
        Self { builtins, taken, is_incomplete: !disabled.is_empty(), ..Self::default() }
    }

    /// Adds a plugin unless one of its names is taken. An error is a sentence that names the file.
    pub(crate) fn add(&mut self, candidate: &Candidate) -> Result<(), String> {
        let (plugin, file) = (&candidate.plugin, candidate.path.display().to_string());
        for (kind, name) in plugin.manifest().claims() {
            let clash = match self.taken.get(&(kind, name.into())) {
                Some(Some(other)) => format!("{other} has a {kind} named {name} too; remove or disable one of them"),
                Some(None) if !plugin.may(Right::Replace, name) => {
                    format!(
                        "its {kind} {name} has a built-in's name; to replace that, it needs the grant replace:{name}"
                    )
                }
                _ => continue,
            };
            return Err(format!("{file} cannot be loaded as a plugin: {clash}."));
        }
        self.taken.extend(plugin.manifest().claims().map(|(kind, name)| ((kind, name.into()), Some(file.clone()))));
        self.builtins.retain(|builtin| builtin.manifest().name != plugin.manifest().name);
        self.added.push(candidate.clone());
        Ok(())
    }

    /// The plugins, in load order. Where two claim a name, the later has replaced the earlier.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = &Arc<Plugin>> + Clone {
        self.builtins.iter().chain(self.added.iter().map(|candidate| &candidate.plugin))
    }

    /// The plugin with this name.
    pub fn named(&self, name: &str) -> Option<&Arc<Plugin>> {
        self.all().rfind(|plugin| plugin.manifest().name == name)
    }

    /// The built-ins whose names go to any plugin or template that wants them.
    pub fn yielding(&self) -> impl Iterator<Item = &Arc<Plugin>> {
        self.builtins.iter().filter(|plugin| plugin.manifest().yields)
    }

    /// Whether the plugin is one of those.
    pub fn is_yielding(&self, plugin: &Plugin) -> bool {
        self.yielding().any(|other| std::ptr::eq(&**other, plugin))
    }

    /// The tools of the built-ins that are on, and that do not yield.
    pub fn builtin_tools(&self) -> impl Iterator<Item = &ToolEntry> {
        self.builtins.iter().filter(|plugin| !plugin.manifest().yields).flat_map(|plugin| &plugin.manifest().tools)
    }

    /// The plugins that are scripts.
    pub fn scripts(&self) -> impl Iterator<Item = &Arc<Plugin>> {
        self.added.iter().map(|candidate| &candidate.plugin).filter(|plugin| plugin.script().is_some())
    }

    /// Whether any plugin is a script.
    pub fn has_scripts(&self) -> bool {
        self.scripts().next().is_some()
    }

    /// Whether this very version of a script is loaded.
    pub fn has_script(&self, script: &Arc<Plugin>) -> bool {
        self.scripts().any(|loaded| Arc::ptr_eq(loaded, script))
    }

    /// Whether the tool is turned on only when a group of tools needs it.
    pub fn is_on_demand(&self, name: &str) -> bool {
        let mut entries = self.all().flat_map(|plugin| &plugin.manifest().tools);
        entries.rfind(|tool| tool.definition.name == name).is_some_and(|tool| tool.on_demand)
    }

    /// Whether a plugin, even a disabled built-in, has a tool of this name.
    pub fn is_tool_name_taken(&self, name: &str) -> bool {
        self.taken.contains_key(&("tool", name.into()))
    }

    /// Whether any manifest lists this event.
    pub fn has_hook(&self, event: &str) -> bool {
        let name = |listed: &String| listed.split(':').next().unwrap_or_default().to_owned();
        self.events.get_or_init(|| self.all().flat_map(|it| &it.manifest().hooks).map(name).collect()).contains(event)
    }

    /// A replacement stands where the built-in stood.
    pub fn tools(&self, environment: &Arc<Environment>, native: &[Arc<dyn Tool>]) -> Vec<Arc<dyn Tool>> {
        let tools = self.all().flat_map(|plugin| plugin.tools(environment)).map(|tool| Arc::new(tool) as Arc<dyn Tool>);
        let by_name: indexmap::IndexMap<_, _> =
            tools.chain(native.iter().cloned()).map(|tool| (tool.definition().name.clone(), tool)).collect();
        by_name.into_values().collect()
    }

    /// The commands of the manifests that do not yield, each with its plugin.
    pub fn commands(&self) -> impl Iterator<Item = (&Arc<Plugin>, &CommandEntry)> {
        self.all()
            .filter(|plugin| !self.is_yielding(plugin))
            .flat_map(|plugin| plugin.manifest().commands.iter().map(move |command| (plugin, command)))
    }

    /// The strategy called `name`, or a sentence that says which there are.
    pub fn strategy(&self, environment: &Arc<Environment>, name: &str) -> Result<PluginCompactor, String> {
        let mut all = self.all().rev().flat_map(|plugin| plugin.compactors(environment));
        all.find(|strategy| strategy.entry().name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let known: Vec<_> =
                self.all().flat_map(|plugin| &plugin.manifest().strategies).map(|entry| entry.name.as_str()).collect();
            format!("Unknown compaction strategy {name:?}. Set compaction.strategy to one of {}.", known.join(", "))
        })
    }
}
