//! Turns a loadout into what the agent works with.

use std::collections::BTreeSet;
use std::sync::{Arc, MutexGuard, Weak};

use indexmap::IndexSet;
use pinion_agent::compaction::Compactor;
use pinion_agent::{QueueMode, Tool};
use pinion_runtime::{Environment, Group, Plugin, SessionAccess};
use pinion_types::ToolDefinition;

use super::compacting::GatedCompactor;
use super::offers::Offers;
use super::saving_backend::SavingBackend;
use super::script_tools::{self, Replaced};
use super::{Lane, Parentage};
use crate::loadout::Loadout;
use crate::prompt;
use crate::shared::Shared;
use crate::tool_selection::Selection;

const DEFAULT_STRATEGY: &str = "summary";

/// A loadout as one lane uses it. Whatever is running holds on to the gear that it began with.
pub(crate) struct Gear {
    pub loadout: Arc<Loadout>,
    pub environment: Arc<Environment>,
    /// Also those that the user has not chosen.
    pub all_tools: Vec<Arc<dyn Tool>>,
    /// With those offers that are not deferred.
    pub chosen_tools: Vec<Arc<dyn Tool>>,
    /// Those that only read, and are off only by default.
    pub spare_tools: Vec<Arc<dyn Tool>>,
    pub(super) replaced: Vec<Replaced>,
    pub offers: Offers,
    /// The chosen tools that reach deferred ones.
    finders: Vec<String>,
    compactor: Option<Arc<dyn Compactor>>,
    pub branch_summariser: Option<Arc<dyn Compactor>>,
    /// What the options or the settings name, and no plugin has.
    pub problems: Vec<String>,
    /// The same, while a script may yet bring it.
    pub awaited: Vec<String>,
    warnings: Vec<String>,
}

/// What plugins have changed while the session ran. Each item has its plugin's name.
#[derive(Default)]
pub(super) struct Adjustments {
    pub added_tools: Vec<(String, ToolDefinition)>,
    pub hidden_tools: BTreeSet<(String, String)>,
    /// The deferred tools that the model is told of.
    pub loaded_tools: IndexSet<String>,
    /// The spare tools that are on.
    pub woken_tools: BTreeSet<String>,
    /// For this prompt: in place of the whole system prompt, and after it.
    pub system_prompt: Option<String>,
    pub appended: Vec<(String, String)>,
}

impl Adjustments {
    pub fn hides(&self, tool: &dyn Tool) -> bool {
        self.hidden_tools.iter().any(|(_, name)| *name == tool.definition().name)
    }

    /// Those that are on and not deferred, also if they are hidden.
    pub fn tools_of<'a>(&'a self, gear: &'a Gear) -> impl Iterator<Item = &'a Arc<dyn Tool>> {
        let woken = gear.spare_tools.iter().filter(|tool| self.woken_tools.contains(&tool.definition().name));
        gear.chosen_tools.iter().chain(woken)
    }

    /// What a child agent begins with.
    pub fn handed_down(&self) -> Self {
        Self { added_tools: self.added_tools.clone(), ..Self::default() }
    }
}

/// Settings that a front end changes for a session alone. What is `None` comes from the files.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Overrides {
    /// `steeringMode`.
    pub steering_mode: Option<QueueMode>,
    /// `followUpMode`.
    pub follow_up_mode: Option<QueueMode>,
    /// `compaction.enabled`.
    pub auto_compaction: Option<bool>,
    /// `retry.enabled`.
    pub auto_retry: Option<bool>,
}

impl Gear {
    pub(super) fn new(
        shared: &Shared,
        loadout: Arc<Loadout>,
        lane: &Weak<Lane>,
        added: &[(String, ToolDefinition)],
        parentage: Option<&Parentage>,
    ) -> Self {
        let (settings, plugins, options) = (&loadout.config.settings, &loadout.plugins, &shared.options);
        let environment = Arc::new(Environment {
            backend: Arc::new(SavingBackend { inner: shared.environment.backend.clone(), lane: lane.clone() }),
            settings: Arc::new(settings.all.clone()),
            limits: settings.plugin_limits,
            session: Some(lane.clone() as Weak<dyn SessionAccess>),
            ..parentage.map_or(&shared.environment, |parentage| &parentage.environment).clone()
        });
        let mut all_tools = plugins.tools(&environment, &options.native_tools);
        let is_native = |name: &str| options.native_tools.iter().any(|tool| tool.definition().name == name);
        let added = added.iter().filter(|(_, tool)| !plugins.is_tool_name_taken(&tool.name) && !is_native(&tool.name));
        all_tools.extend(added.filter_map(|(plugin, definition)| {
            Some(Arc::new(plugins.named(plugin)?.added_tool(&environment, definition.clone())) as Arc<dyn Tool>)
        }));

        // A new version starts before it takes the old one's place.
        let mut groups = shared.services.groups();
        groups.retain(|group| {
            group.plugin.script().is_none() || plugins.scripts().any(|it| Arc::ptr_eq(it, &group.plugin))
        });
        groups.sort_by_key(|group| plugins.all().position(|it| it.manifest().name == group.plugin.manifest().name));
        let (replaced, mut warnings) = script_tools::add(&mut all_tools, &groups, plugins);

        let names: Vec<_> = all_tools.iter().map(|tool| tool.definition().name.as_str()).collect();
        let offers = Offers::new(groups, options, parentage, |name| names.contains(&name));
        // If the tool that a group names is disabled, any other that finds tools has to do.
        let serves =
            |name: &str, needed: &str| needed == name || plugins.is_on_demand(name) && !names.contains(&needed);
        let is_needed = |name: &str| offers.groups.iter().flat_map(|group| &group.needs).any(|it| serves(name, it));
        let is_opt_in = |tool: &dyn Tool| tool.delegates() || plugins.is_on_demand(&tool.definition().name);
        let stands_in =
            |name: &str| replaced.iter().any(|it| it.original.definition().name == name && is_opt_in(&*it.original));
        let is_added = |name: &&str| match plugins.is_on_demand(name) {
            _ if stands_in(name) => true,
            true => is_needed(name),
            false => !plugins.is_builtin_tool(name) || is_native(name),
        };
        let from_plugins: Vec<_> = names.iter().copied().filter(is_added).collect();
        let mut selection = Selection::new(&names, &from_plugins);
        // The setting chooses among the built-ins. The flag is the whole list.
        let lists = loadout.config.layers.iter().filter_map(|layer| layer.settings.default_tools.as_ref());
        lists.for_each(|list| selection.apply(list, &from_plugins));
        options.tools.iter().for_each(|list| selection.apply(list, &[]));
        selection.exclude(&options.exclude_tools);
        selection
            .chosen
            .retain(|name| parentage.is_none_or(|parentage| parentage.tools.iter().any(|given| given == name)));
        let chosen = selection.chosen.iter().filter_map(|name| names.iter().position(|known| known == name));
        let is_default =
            options.tools.is_none() && options.exclude_tools.is_empty() && settings.default_tools.is_none();
        let is_spare = |tool: &&Arc<dyn Tool>| {
            !selection.chosen.contains(&&*tool.definition().name) && !tool.can_write() && !is_opt_in(&***tool)
        };
        let spare_tools =
            all_tools.iter().filter(|_| is_default && parentage.is_none()).filter(is_spare).cloned().collect();
        let direct = offers.tools.values().filter(|offer| !offer.is_deferred).map(|offer| offer.tool());
        let chosen_tools = chosen.map(|index| &all_tools[index]).chain(direct).cloned().collect();
        let finders = selection.chosen.iter().filter(|name| plugins.is_on_demand(name) || is_needed(name));
        let finders: Vec<_> = finders.map(|name| name.to_string()).collect();
        let is_stranded = |group: &&Arc<Group>| parentage.is_none() && finders.is_empty() && offers.has_deferred(group);
        let stranded = |group: &Arc<Group>| {
            let (name, finders) = (&group.name, group.needs.join(" or "));
            let remedy =
                if finders.is_empty() { finders } else { format!(" Enable {finders}, and leave it in --tools.") };
            format!("The model cannot reach the tools of {name}, because no tool that finds them is turned on.{remedy}")
        };
        warnings.extend(offers.groups.iter().filter(is_stranded).map(stranded));
        // A service's tools come later, and have its name in theirs.
        let components = || plugins.all().filter(|plugin| plugin.script().is_none()).map(|plugin| plugin.manifest());
        let services = || components().filter(|manifest| manifest.service && manifest.runs.is_empty());
        selection.unknown.retain(|name| !services().any(|service| name.contains(&service.name)));
        let unknown =
            |name| format!("There is no tool named {name:?}. In --tools and defaultTools, use {}.", names.join(", "));
        let mut problems: Vec<_> = selection.unknown.iter().map(unknown).collect();
        let awaited = if plugins.scripts().next().is_some() { std::mem::take(&mut problems) } else { Vec::new() };

        let fallback = || plugins.strategy(&environment, DEFAULT_STRATEGY).ok().map(Arc::new);
        let strategy =
            plugins.strategy(&environment, &settings.compaction.strategy).map_err(|problem| problems.push(problem));
        let strategy = strategy.map(Arc::new).ok().or_else(fallback);
        let for_branches =
            strategy.clone().into_iter().chain(fallback()).find(|strategy| strategy.entry().summarises_branches);
        let compactor = strategy.map(|strategy| Arc::new(GatedCompactor { strategy, lane: lane.clone() }) as _);
        Self {
            loadout,
            environment,
            all_tools,
            chosen_tools,
            spare_tools,
            replaced,
            offers,
            finders,
            compactor,
            branch_summariser: for_branches.map(|strategy| strategy as _),
            problems,
            awaited,
            warnings,
        }
    }

    pub fn has_hooks(&self) -> bool {
        self.loadout.plugins.has_hooks() || self.offers.groups.iter().any(|group| !group.hears.is_empty())
    }

    /// In load order.
    pub fn hearing<'a>(&'a self, event: &'a str) -> impl Iterator<Item = &'a Arc<Plugin>> {
        let groups = self.offers.groups.iter().filter(move |group| group.hears.iter().any(|heard| heard == event));
        let hears = move |plugin: &&Arc<Plugin>| {
            plugin.hears(event) || groups.clone().any(|it| Arc::ptr_eq(&it.plugin, plugin))
        };
        self.has_hooks().then(|| self.loadout.plugins.all().filter(hears)).into_iter().flatten()
    }
}

impl Lane {
    /// Takes up the loadout as it is now. The next turn works with it.
    pub fn refit(&self) {
        let (mut adjustments, loadout) = (self.adjustments(), self.shared.loadout());
        adjustments.hidden_tools.retain(|(plugin, _)| loadout.plugins.named(plugin).is_some());
        let gear =
            Arc::new(Gear::new(&self.shared, loadout, &self.me, &adjustments.added_tools, self.parentage.as_ref()));
        let before = std::mem::replace(&mut *self.gear.write().unwrap(), gear.clone());
        let is_new = |problem: &&String| !before.problems.contains(problem) && !before.warnings.contains(problem);
        let new_problems = gear.problems.iter().chain(&gear.warnings).filter(is_new);
        new_problems.for_each(|problem| self.shared.options.warn(problem.clone()));
        if !Arc::ptr_eq(&gear.loadout, &before.loadout) {
            self.apply_settings();
        }
        self.offer(adjustments);
    }

    pub fn apply_settings(&self) {
        let (gear, before) = (self.gear(), self.agent.setup());
        let Loadout { config, registry, .. } = &*gear.loadout;
        let model = registry.listed(&before.model.provider, &before.model.id).map_or(before.model.clone(), Arc::new);
        let (thinking, settings) = (self.thinking(&model, before.thinking.level), &config.settings);
        let overrides = *self.overrides.lock().unwrap();
        self.agent.configure(|setup| {
            (setup.model, setup.thinking, setup.retry) = (model, thinking, settings.retry);
            (setup.compaction, setup.compactor) = (settings.compaction.clone(), gear.compactor.clone());
            setup.steering_mode = overrides.steering_mode.unwrap_or(settings.steering_mode);
            setup.follow_up_mode = overrides.follow_up_mode.unwrap_or(settings.follow_up_mode);
            setup.compaction.enabled = overrides.auto_compaction.unwrap_or(settings.compaction.enabled);
            setup.retry.enabled = overrides.auto_retry.unwrap_or(settings.retry.enabled);
        });
    }

    /// Gives the agent its tools and its prompt.
    pub(super) fn offer(&self, adjustments: MutexGuard<Adjustments>) {
        let gear = self.gear();
        let loaded = adjustments.loaded_tools.iter().filter_map(|name| gear.offers.tools.get(name));
        let loaded = loaded.filter(|offer| offer.is_deferred).map(|offer| offer.tool());
        let shown = adjustments.tools_of(&gear).chain(loaded);
        let shown: Vec<_> = shown.filter(|tool| !adjustments.hides(&***tool)).cloned().collect();
        let mut sections = match adjustments.system_prompt.clone() {
            Some(whole) => vec![("preamble".into(), whole)],
            None => prompt::sections(&gear.loadout.resources, gear.environment.workspace(), &shown),
        };
        let finders: Vec<_> = gear.finders.iter().map(String::as_str).collect();
        sections.extend(prompt::groups(gear.offers.to_find(&finders)));
        sections.extend(adjustments.appended.iter().map(|(plugin, text)| (format!("plugin:{plugin}"), text.clone())));
        let assigned = self.parentage.as_ref().map(|parentage| &parentage.instructions);
        sections
            .extend(assigned.filter(|text| !text.trim().is_empty()).map(|text| ("assignment".into(), text.clone())));
        self.secrets().refresh_known();
        sections.iter_mut().for_each(|(_, text)| self.secrets().mask_known(text));
        self.agent.configure(|setup| (setup.tools, setup.sections) = (shown, sections));
    }
}
