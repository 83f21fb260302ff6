//! The plugins of a session, in load order: the built-ins, the installed ones, and those named for this run.

pub(crate) mod denials;
pub(crate) mod gather;
pub(crate) mod left_out;
pub(crate) mod probe;
pub(crate) mod scripts;
pub(crate) mod standalone;

use std::sync::{Arc, OnceLock};

use gather::Candidate;
use pinion_agent::Tool;
use pinion_runtime::{
    CommandEntry, Embedded, Environment, Form, Manifest, Plugin, PluginCompactor, ProviderEntry, Right, Runtime,
    ToolEntry,
};

#[expect(unsafe_code, reason = "loading compiled code")]
// SAFETY: the build script has packed each entry from that entry's component, with the same compiler.
static BUILTIN: &[Embedded] = unsafe { include!(concat!(env!("OUT_DIR"), "/builtins.rs")) };

/// Nothing is compiled.
pub(crate) fn builtins(runtime: &Arc<Runtime>) -> Vec<Arc<Plugin>> {
    BUILTIN.iter().map(|builtin| builtin.plugin(runtime).expect("every test loads the built-ins")).collect()
}

/// What the built-in plugins say about themselves.
pub fn builtin_manifests() -> Vec<Manifest> {
    builtins(&Runtime::new(None)).iter().map(|plugin| plugin.manifest().clone()).collect()
}

#[derive(Default)]
pub(crate) struct Plugins {
    builtins: Vec<Arc<Plugin>>,
    pub added: Vec<Candidate>,
    /// Each name that is taken, by its kind, with its plugin's file. A built-in has none.
    taken: std::collections::HashMap<(&'static str, String), Option<String>>,
    has_hooks: OnceLock<bool>,
}

impl Plugins {
    /// A built-in that is disabled keeps its names, so that nothing slips into its place.
    pub fn new(builtins: &[Arc<Plugin>], disabled: &[String]) -> Self {
        let taken = builtins
            .iter()
            .flat_map(|plugin| plugin.manifest().claims())
            .map(|(kind, name)| ((kind, name.into()), None));
        let builtins = builtins.iter().filter(|plugin| !disabled.contains(&plugin.manifest().name));
        Self { builtins: builtins.cloned().collect(), taken: taken.collect(), ..Self::default() }
    }

    /// An error is a sentence that names the file.
    pub fn add(&mut self, candidate: &Candidate) -> Result<(), String> {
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

    /// Where two have a name, the later has replaced the earlier.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = &Arc<Plugin>> + Clone {
        self.builtins.iter().chain(self.added.iter().map(|candidate| &candidate.plugin))
    }

    pub fn named(&self, name: &str) -> Option<&Arc<Plugin>> {
        self.all().rfind(|plugin| plugin.manifest().name == name)
    }

    pub fn is_builtin_tool(&self, name: &str) -> bool {
        self.builtins.iter().any(|plugin| plugin.manifest().tools.iter().any(|tool| tool.definition.name == name))
    }

    pub fn builtin_tools(&self) -> impl Iterator<Item = &ToolEntry> {
        self.builtins.iter().flat_map(|plugin| &plugin.manifest().tools)
    }

    pub fn scripts(&self) -> impl Iterator<Item = &Arc<Plugin>> {
        self.added.iter().map(|candidate| &candidate.plugin).filter(|plugin| plugin.script().is_some())
    }

    pub fn is_on_demand(&self, name: &str) -> bool {
        let mut entries = self.all().flat_map(|plugin| &plugin.manifest().tools);
        entries.rfind(|tool| tool.definition.name == name).is_some_and(|tool| tool.on_demand)
    }

    pub fn is_tool_name_taken(&self, name: &str) -> bool {
        self.taken.contains_key(&("tool", name.into()))
    }

    pub fn has_hooks(&self) -> bool {
        *self.has_hooks.get_or_init(|| self.all().any(|plugin| !plugin.manifest().hooks.is_empty()))
    }

    /// A replacement stands where the built-in stood.
    pub fn tools(&self, environment: &Arc<Environment>, native: &[Arc<dyn Tool>]) -> Vec<Arc<dyn Tool>> {
        let tools = self.all().flat_map(|plugin| plugin.tools(environment)).map(|tool| Arc::new(tool) as Arc<dyn Tool>);
        let by_name: indexmap::IndexMap<_, _> =
            tools.chain(native.iter().cloned()).map(|tool| (tool.definition().name.clone(), tool)).collect();
        by_name.into_values().collect()
    }

    pub fn commands(&self) -> impl Iterator<Item = (&Arc<Plugin>, &CommandEntry)> {
        self.all().flat_map(|plugin| plugin.manifest().commands.iter().map(move |command| (plugin, command)))
    }

    /// The strategy called `name`, or a sentence that says which there are.
    pub fn strategy(&self, environment: &Arc<Environment>, name: &str) -> Result<PluginCompactor, String> {
        let mut all = self.all().rev().flat_map(|plugin| plugin.compactors(environment));
        all.find(|strategy| strategy.entry().name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let known: Vec<_> =
                self.all().flat_map(|plugin| &plugin.manifest().strategies).map(|entry| entry.name.as_str()).collect();
            format!("There is no compaction strategy {name:?}. Set compaction.strategy to one of {}.", known.join(", "))
        })
    }

    /// The plugin that speaks `api`, or a sentence that says which can be spoken.
    pub fn adapter(&self, api: &str) -> Result<(&Arc<Plugin>, &ProviderEntry), String> {
        let adapters =
            self.all().flat_map(|plugin| plugin.manifest().providers.iter().map(move |entry| (plugin, entry)));
        let adapters = adapters.filter(|(plugin, entry)| plugin.may(Right::Provider, &entry.api));
        adapters.clone().rfind(|(_, entry)| entry.api == api).ok_or_else(|| {
            let known: Vec<_> = adapters.map(|(_, entry)| entry.api.as_str()).collect();
            format!(
                "No plugin speaks the API {api:?}. If `pinion list` shows its plugin as disabled, run `pinion enable NAME`. \
                 Or else in models.json, set \"api\" to one of {}.",
                known.join(", ")
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use pinion_runtime::Inspection;

    #[test]
    fn each_built_in_passes_the_loader_that_any_plugin_takes() {
        let files = fs::read_dir(env!("OUT_DIR")).unwrap().map(|entry| entry.unwrap().path());
        let components = files.filter(|file| file.extension() == Some("wasm".as_ref()));
        let loaded: Vec<_> = components.map(|file| Inspection::of("it", &fs::read(file).unwrap()).unwrap()).collect();
        for manifest in super::builtin_manifests() {
            let same = loaded.iter().find(|it| it.manifest.name == manifest.name);
            assert_eq!(same.map(|it| it.manifest.asked()), Some(manifest.asked()), "{}", manifest.name);
        }
    }
}
