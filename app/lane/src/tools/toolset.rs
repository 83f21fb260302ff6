//! Chooses a lane's tools and compaction strategy from what is loaded.

use std::sync::Arc;

use pinion_agent::Tool;
use pinion_agent::compaction::Compactor;
use pinion_loader::{Loaded, PluginHost};
use pinion_plugins::Plugins;
use pinion_runtime::{Environment, FlagEntry, Group, Plugin, PluginCompactor, Right};
use pinion_types::ToolDefinition;

use super::offers::Offers;
use super::selection::Selection;
use crate::options::LaneOptions;

const DEFAULT_STRATEGY: &str = "summary";
/// These settings say how any command runs, and so turn no plugin on.
const SHELL_SETTINGS: [&str; 2] = ["shellPath", "shellCommandPrefix"];

/// The tools and the instructions that a subagent is given.
pub(crate) struct Role {
    pub tools: Vec<String>,
    pub instructions: String,
}

/// A built-in tool that a script stands in for.
pub(crate) struct Replaced {
    pub by: Arc<Plugin>,
    pub original: Arc<dyn Tool>,
}

/// The tools of one lane at one time. Whatever is running holds on to the toolset that it began with.
pub struct Toolset {
    /// The plugins and settings that the tools come from.
    pub loaded: Arc<Loaded>,
    /// The environment that the tools run in.
    pub environment: Arc<Environment>,
    /// All tools, including those that the user has not chosen.
    pub all_tools: Vec<Arc<dyn Tool>>,
    /// The chosen tools, with the offers that are not deferred.
    pub(crate) chosen_tools: Vec<Arc<dyn Tool>>,
    /// The tools that only read, and are off only by default.
    pub(crate) spare_tools: Vec<Arc<dyn Tool>>,
    pub(crate) replaced: Vec<Replaced>,
    pub(crate) offers: Offers,
    /// The chosen tools that reach deferred ones.
    pub(super) finders: Vec<String>,
    pub(crate) strategy: Option<Arc<PluginCompactor>>,
    /// The strategy that summarises a branch that is left.
    pub branch_summariser: Option<Arc<dyn Compactor>>,
    /// A sentence for each name in the options or the settings that no plugin has.
    pub(crate) problems: Vec<String>,
    /// The sentences on names that a script may yet bring.
    pub awaited: Vec<String>,
    pub(super) warnings: Vec<String>,
}

impl Toolset {
    pub(super) fn new(
        host: &PluginHost,
        base: &Environment,
        options: &LaneOptions,
        added: &[(String, ToolDefinition)],
        switched: &[String],
        role: Option<&Role>,
    ) -> Self {
        let (loaded, mut groups) = (host.loaded(), host.services.groups());
        let (settings, plugins) = (&loaded.config.settings, &loaded.plugins);
        let environment = Arc::new(Environment {
            settings: Arc::new(settings.all.clone()),
            limits: settings.plugin_limits,
            ..base.clone()
        });
        let mut all_tools = plugins.tools(&environment, &options.native_tools);
        let is_native = |name: &str| options.native_tools.iter().any(|tool| tool.definition().name == name);
        let is_builtin = |plugin: &String| plugins.added.iter().all(|it| it.name() != plugin);
        let required: Vec<_> =
            added.iter().filter(|it| is_builtin(&it.0)).map(|it| format!("+{}", it.1.name)).collect();
        let added = added.iter().filter(|(_, tool)| !plugins.is_tool_name_taken(&tool.name) && !is_native(&tool.name));
        all_tools.extend(added.filter_map(|(plugin, definition)| {
            Some(Arc::new(plugins.named(plugin)?.added_tool(&environment, definition.clone())) as Arc<dyn Tool>)
        }));

        // A new version starts before it takes the old one's place.
        groups.retain(|group| group.plugin.script().is_none() || plugins.has_script(&group.plugin));
        groups.sort_by_key(|group| plugins.all().position(|it| it.manifest().name == group.plugin.manifest().name));
        let yielding = drop_unfit_tools(&mut all_tools, &groups, plugins, environment.ui.is_some());
        let (replaced, mut warnings) = add_script_tools(&mut all_tools, &groups, plugins);

        let names: Vec<_> = all_tools.iter().map(|tool| tool.definition().name.as_str()).collect();
        let mut offers = Offers::new(groups, options, role.map(|role| &*role.tools), |name| names.contains(&name));
        let is_off = |name: &String| switched.iter().any(|item| item.strip_prefix('-') == Some(name));
        offers.tools.retain(|name, _| !is_off(name));
        // If the tool that a group names is disabled, any other that finds tools has to do.
        let serves =
            |name: &str, needed: &str| needed == name || plugins.is_on_demand(name) && !names.contains(&needed);
        let is_needed = |name: &str| offers.groups.iter().flat_map(|group| &group.needs).any(|it| serves(name, it));
        let is_opt_in = |tool: &dyn Tool| tool.delegates() || plugins.is_on_demand(&tool.definition().name);
        let replaces_opt_in =
            |name: &str| replaced.iter().any(|it| it.original.definition().name == name && is_opt_in(&*it.original));
        let is_added = |name: &&str| match plugins.is_on_demand(name) {
            _ if yielding.iter().any(|it| it == name) => false,
            _ if replaces_opt_in(name) => true,
            true => is_needed(name),
            false => plugins.builtin_tools().all(|tool| tool.definition.name != *name) || is_native(name),
        };
        let from_plugins: Vec<_> = names.iter().copied().filter(is_added).collect();
        let mut selection =
            Selection::new(&names, &from_plugins, environment.ui.as_ref().is_some_and(|ui| ui.is_terminal()));
        // The setting chooses among the built-ins. The flag is the whole list.
        let lists = loaded.config.layers.iter().filter_map(|layer| layer.settings.default_tools.as_ref());
        lists.for_each(|list| selection.apply(list, &from_plugins));
        options.tools.iter().for_each(|list| selection.apply(list, &[]));
        selection.exclude(&options.exclude_tools);
        // These names are not the user's to get wrong, and a tool that was switched may be gone after a reload.
        let unknown = selection.unknown.len();
        [&required, switched].into_iter().filter(|list| !list.is_empty()).for_each(|list| selection.apply(list, &[]));
        selection.unknown.truncate(unknown);
        selection.chosen.retain(|name| role.is_none_or(|role| role.tools.iter().any(|given| given == name)));
        let chosen = selection.chosen.iter().filter_map(|name| names.iter().position(|known| known == name));
        let is_default =
            options.tools.is_none() && options.exclude_tools.is_empty() && settings.default_tools.is_none();
        let is_spare = |tool: &&Arc<dyn Tool>| {
            let name = &tool.definition().name;
            !selection.chosen.contains(&&**name)
                && !yielding.contains(name)
                && !tool.can_write()
                && !is_opt_in(&***tool)
        };
        let spare_tools = all_tools.iter().filter(|_| is_default && role.is_none()).filter(is_spare).cloned().collect();
        let direct = offers.tools.values().filter(|offer| !offer.is_deferred).map(|offer| offer.tool());
        let chosen_tools = chosen.map(|index| &all_tools[index]).chain(direct).cloned().collect();
        let finders = selection.chosen.iter().filter(|name| plugins.is_on_demand(name) || is_needed(name));
        let finders: Vec<_> = finders.map(|name| name.to_string()).collect();
        let is_unreachable = |group: &&Arc<Group>| role.is_none() && finders.is_empty() && offers.has_deferred(group);
        let unreachable = |group: &Arc<Group>| {
            let (name, finders) = (&group.name, group.needs.join(" or "));
            let remedy =
                if finders.is_empty() { finders } else { format!(" Enable {finders}, and include it in --tools.") };
            format!(
                "The model cannot reach the tools of {name}, because no tool that can find them is enabled.{remedy}"
            )
        };
        warnings.extend(offers.groups.iter().filter(is_unreachable).map(unreachable));
        // A tool that needs a user is known, even if nobody is there.
        selection
            .unknown
            .retain(|name| plugins.all().flat_map(|it| &it.manifest().tools).all(|it| it.definition.name != *name));
        // A service's tools come later, and have its name in theirs.
        let components = || plugins.all().filter(|plugin| plugin.script().is_none()).map(|plugin| plugin.manifest());
        let services = || components().filter(|manifest| manifest.service && manifest.runs.is_empty());
        selection.unknown.retain(|name| !services().any(|service| name.contains(&service.name)));
        let unknown =
            |name| format!("There is no tool named {name:?}. In --tools and defaultTools, use {}.", names.join(", "));
        let mut problems: Vec<_> = selection.unknown.iter().map(unknown).collect();
        let awaited = if plugins.has_scripts() { std::mem::take(&mut problems) } else { Vec::new() };

        let fallback = || plugins.strategy(&environment, DEFAULT_STRATEGY).ok().map(Arc::new);
        let strategy =
            plugins.strategy(&environment, &settings.compaction.strategy).map_err(|problem| problems.push(problem));
        let strategy = strategy.map(Arc::new).ok().or_else(fallback);
        let for_branches =
            strategy.clone().into_iter().chain(fallback()).find(|strategy| strategy.entry().summarises_branches);

        Self {
            loaded,
            environment,
            all_tools,
            chosen_tools,
            spare_tools,
            replaced,
            offers,
            finders,
            strategy,
            branch_summariser: for_branches.map(|strategy| strategy as _),
            problems,
            awaited,
            warnings,
        }
    }

    /// A plugin that is on demand costs nothing until the user turns on one of its flags, settings or tools.
    fn is_wanted(&self, plugin: &Plugin) -> bool {
        let (manifest, Environment { settings, flags, .. }) = (plugin.manifest(), &*self.environment);
        let is_set = |key: &String| !key.split('.').fold(&**settings, |value, name| &value[name]).is_null();
        let is_given =
            |flag: &FlagEntry| flags.lock().unwrap().contains_key(&flag.name) && !self.yields_flag(plugin, flag);
        !manifest.on_demand
            || !settings["plugins"][&manifest.name].is_null()
            || manifest.settings.iter().filter(|key| !SHELL_SETTINGS.contains(&key.as_str())).any(is_set)
            || manifest.flags.iter().any(is_given)
            || self.chosen_tools.iter().any(|tool| tool.plugin() == Some(&manifest.name))
    }

    fn yields_flag(&self, plugin: &Plugin, flag: &FlagEntry) -> bool {
        let plugins = &self.loaded.plugins;
        let of_scripts = self.offers.groups.iter().flat_map(|group| &group.additions.flags);
        let mut others = plugins.added.iter().flat_map(|added| &added.plugin.manifest().flags).chain(of_scripts);
        plugins.is_yielding(plugin) && others.any(|other| other.name == flag.name)
    }

    /// The plugins that listen to `event`, in load order.
    pub(crate) fn listening_to<'a>(&'a self, event: &'a str) -> impl Iterator<Item = &'a Arc<Plugin>> {
        let groups = self.offers.groups.iter().filter(move |group| group.hears.iter().any(|heard| heard == event));
        // This is asked for each piece of a streaming reply.
        let is_heard = self.loaded.plugins.has_hook(event) || groups.clone().next().is_some();
        let hears = move |plugin: &&Arc<Plugin>| {
            plugin.subscribes_to(event) && self.is_wanted(plugin)
                || groups.clone().any(|it| Arc::ptr_eq(&it.plugin, plugin))
        };
        is_heard.then(|| self.loaded.plugins.all().filter(hears)).into_iter().flatten()
    }
}

/// Drops the tools of built-ins that yield where another has the name, and those that need a user if there is none.
/// Returns the names of the other yielding tools, which are off by default.
fn drop_unfit_tools(
    tools: &mut Vec<Arc<dyn Tool>>,
    groups: &[Arc<Group>],
    plugins: &Plugins,
    has_user: bool,
) -> Vec<String> {
    let mut yielding = Vec::new();
    for plugin in plugins.all() {
        for entry in plugin.manifest().tools.iter().filter(|entry| entry.needs_user || plugin.manifest().yields) {
            let (name, yields) = (&entry.definition.name, plugins.is_yielding(plugin));
            let is_own = |tool: &Arc<dyn Tool>| {
                tool.definition().name == *name && tool.plugin() == Some(&plugin.manifest().name)
            };
            let others = tools.iter().filter(|tool| !is_own(tool)).map(|tool| tool.definition());
            let mut others = others.chain(groups.iter().flat_map(|it| &it.tools).map(|it| it.tool.definition()));
            if entry.needs_user && !has_user || yields && others.any(|other| other.name == *name) {
                tools.retain(|tool| !is_own(tool));
            } else if yields {
                yielding.push(name.clone());
            }
        }
    }
    yielding
}

/// Sets the scripts' tools among the others. Returns what they replace, and a sentence for each that is left out.
fn add_script_tools(
    tools: &mut Vec<Arc<dyn Tool>>,
    groups: &[Arc<Group>],
    plugins: &Plugins,
) -> (Vec<Replaced>, Vec<String>) {
    let (mut replaced, mut left_out) = (Vec::new(), Vec::new());
    for group in groups.iter().filter(|group| group.plugin.script().is_some()) {
        let (plugin, owner) = (&group.plugin, &group.plugin.manifest().name);
        for tool in group.tools.iter().filter(|offered| !offered.is_deferred).map(|offered| offered.tool.clone()) {
            let name = tool.definition().name.clone();
            let is_added = |old: &Arc<dyn Tool>| plugins.added.iter().any(|added| Some(added.name()) == old.plugin());
            match tools.iter_mut().find(|old| old.definition().name == name) {
                None => tools.push(tool),
                Some(old) if old.plugin().is_some() && !is_added(old) && plugin.may(Right::Replace, &name) => {
                    replaced.push(Replaced { by: plugin.clone(), original: std::mem::replace(old, tool) });
                }
                Some(_) => {
                    left_out.push(format!("Skipped the tool {name} of {owner}: a tool with that name already exists."));
                }
            }
        }
    }
    (replaced, left_out)
}
