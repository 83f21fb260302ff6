//! Turns a loadout into what the agent works with.

use std::collections::BTreeSet;
use std::sync::{Arc, MutexGuard, Weak};

use pinion_agent::Tool;
use pinion_agent::compaction::Compactor;
use pinion_runtime::{Environment, PluginTool, SessionAccess};
use pinion_types::ToolDefinition;

use super::Lane;
use super::requests::GatedCompactor;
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
    pub all_tools: Vec<Arc<PluginTool>>,
    pub chosen_tools: Vec<Arc<PluginTool>>,
    compactor: Option<Arc<dyn Compactor>>,
    pub branch_summariser: Option<Arc<dyn Compactor>>,
    /// What the options or the settings name, and no plugin has.
    pub problems: Vec<String>,
}

/// What plugins have changed while the session ran. Each item has its plugin's name.
#[derive(Default)]
pub(super) struct Adjustments {
    pub added_tools: Vec<(String, ToolDefinition)>,
    pub hidden_tools: BTreeSet<(String, String)>,
    /// For this prompt: in place of the whole system prompt, and after it.
    pub system_prompt: Option<String>,
    pub appended: Vec<(String, String)>,
    /// The setup's tools that came from here, and not from a program that embeds the session.
    offered: Vec<Arc<dyn Tool>>,
}

impl Adjustments {
    pub fn hides(&self, tool: &PluginTool) -> bool {
        self.hidden_tools.iter().any(|(_, name)| *name == tool.definition().name)
    }
}

impl Gear {
    pub(super) fn new(
        shared: &Shared,
        loadout: Arc<Loadout>,
        lane: &Weak<Lane>,
        added: &[(String, ToolDefinition)],
    ) -> Self {
        let (settings, plugins, options) = (&loadout.config.settings, &loadout.plugins, &shared.options);
        let environment = Arc::new(Environment {
            settings: Arc::new(settings.all.clone()),
            limits: settings.plugin_limits,
            session: Some(lane.clone() as Weak<dyn SessionAccess>),
            ..shared.environment.clone()
        });
        let mut all_tools = plugins.tools(&environment);
        let added = added.iter().filter(|(_, definition)| !plugins.is_tool_name_taken(&definition.name));
        all_tools.extend(added.filter_map(|(plugin, definition)| {
            Some(Arc::new(plugins.named(plugin)?.added_tool(&environment, definition.clone())))
        }));

        let names: Vec<_> = all_tools.iter().map(|tool| tool.definition().name.as_str()).collect();
        let from_plugins: Vec<_> = names.iter().copied().filter(|name| !plugins.is_builtin_tool(name)).collect();
        let mut selection = Selection::new(&names, &from_plugins);
        // The setting chooses among the built-ins. The flag is the whole list.
        let lists = loadout.config.layers.iter().filter_map(|layer| layer.settings.default_tools.as_ref());
        lists.for_each(|list| selection.apply(list, &from_plugins));
        options.tools.iter().for_each(|list| selection.apply(list, &[]));
        selection.exclude(&options.exclude_tools);
        let chosen = selection.chosen.iter().filter_map(|name| names.iter().position(|known| known == name));
        let chosen_tools = chosen.map(|index| all_tools[index].clone()).collect();
        let unknown =
            |name| format!("There is no tool named {name:?}. In --tools and defaultTools, use {}.", names.join(", "));
        let mut problems: Vec<_> = selection.unknown.iter().map(unknown).collect();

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
            compactor,
            branch_summariser: for_branches.map(|strategy| strategy as _),
            problems,
        }
    }
}

impl Lane {
    /// Takes up the loadout as it is now. The next turn works with it.
    pub fn refit(&self) {
        let (mut adjustments, loadout) = (self.adjustments(), self.shared.loadout());
        adjustments.hidden_tools.retain(|(plugin, _)| loadout.plugins.named(plugin).is_some());
        let gear = Arc::new(Gear::new(&self.shared, loadout, &self.me, &adjustments.added_tools));
        let before = std::mem::replace(&mut *self.gear.write().unwrap(), gear.clone());
        let new_problems = gear.problems.iter().filter(|problem| !before.problems.contains(problem));
        new_problems.for_each(|problem| self.shared.options.warn(problem.clone()));
        if !Arc::ptr_eq(&gear.loadout, &before.loadout) {
            self.apply_settings();
        }
        self.offer(adjustments);
    }

    pub(super) fn apply_settings(&self) {
        let (gear, before) = (self.gear(), self.agent.setup());
        let Loadout { config, registry, .. } = &*gear.loadout;
        let model = registry.listed(&before.model.provider, &before.model.id).map_or(before.model.clone(), Arc::new);
        let (thinking, settings) = (self.thinking(&model, before.thinking.level), &config.settings);
        self.agent.configure(|setup| {
            (setup.model, setup.thinking, setup.retry) = (model, thinking, settings.retry);
            (setup.steering_mode, setup.follow_up_mode) = (settings.steering_mode, settings.follow_up_mode);
            (setup.compaction, setup.compactor) = (settings.compaction.clone(), gear.compactor.clone());
        });
    }

    /// Gives the agent its tools and its prompt.
    pub(super) fn offer(&self, mut adjustments: MutexGuard<Adjustments>) {
        let gear = self.gear();
        let shown: Vec<_> = gear.chosen_tools.iter().filter(|tool| !adjustments.hides(tool)).cloned().collect();
        let mut sections = match adjustments.system_prompt.clone() {
            Some(whole) => vec![("preamble".into(), whole)],
            None => prompt::sections(&gear.loadout.resources, &gear.loadout.config.workspace, &shown),
        };
        sections.extend(adjustments.appended.iter().map(|(plugin, text)| (format!("plugin:{plugin}"), text.clone())));
        let shown: Vec<_> = shown.into_iter().map(|tool| tool as Arc<dyn Tool>).collect();
        let before = std::mem::replace(&mut adjustments.offered, shown.clone());
        self.agent.configure(|setup| {
            setup.tools.retain(|tool| !before.iter().any(|own| Arc::ptr_eq(own, tool)));
            setup.tools.splice(0..0, shown);
            setup.sections = sections;
        });
    }
}
