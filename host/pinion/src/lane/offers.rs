//! The tools that services offer, as one lane has them.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use pinion_agent::{Tool, Transcript};
use pinion_runtime::Group;
use pinion_types::{Instructions, Message};

use super::{Lane, Parentage};
use crate::tool_selection::OfferRules;
use crate::{Notice, Options};

/// How long a prompt waits for tools that its request should have.
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);
const UNEXPLAINED_WAIT: Duration = Duration::from_secs(2);

pub(crate) struct Offers {
    pub groups: Vec<Arc<Group>>,
    /// Those that are not turned off, by name.
    pub tools: IndexMap<String, Offer>,
}

pub(crate) struct Offer {
    pub group: Arc<Group>,
    pub index: usize,
    pub is_deferred: bool,
}

impl Offer {
    pub fn tool(&self) -> &Arc<dyn Tool> {
        &self.group.tools[self.index].tool
    }
}

impl Offers {
    pub(super) fn new(
        groups: Vec<Arc<Group>>,
        options: &Options,
        parentage: Option<&Parentage>,
        is_taken: impl Fn(&str) -> bool,
    ) -> Self {
        let (rules, mut tools) = (std::cell::LazyCell::new(|| OfferRules::new(options)), IndexMap::new());
        for group in &groups {
            // A script's other tools are chosen like a component's.
            let offered = group.tools.iter().enumerate();
            for (index, offered) in offered.filter(|(_, it)| it.is_deferred || group.plugin.script().is_none()) {
                let name = &offered.tool.definition().name;
                let is_deferred = rules.is_deferred(&group.plugin.manifest().name, name, offered.is_deferred);
                let is_deferred = match parentage {
                    Some(parentage) if parentage.tools.contains(name) => is_deferred.map(|_| false),
                    Some(_) => is_deferred.filter(|is_deferred| *is_deferred),
                    None => is_deferred,
                };
                let offer = is_deferred.map(|is_deferred| Offer { group: group.clone(), index, is_deferred });
                tools.extend(offer.filter(|_| !is_taken(name)).map(|offer| (name.clone(), offer)));
            }
        }
        Self { groups, tools }
    }

    pub fn has_deferred(&self, group: &Group) -> bool {
        let mut kept = group.tools.iter().filter_map(|offered| self.tools.get(&offered.tool.definition().name));
        kept.any(|offer| offer.is_deferred)
    }

    /// The groups whose tools the model has to find, each with those of `finders` that it should use.
    pub fn to_find<'a>(&'a self, finders: &[&'a str]) -> impl Iterator<Item = (&'a Group, Vec<&'a str>)> {
        let is_listed = |group: &&Arc<Group>| {
            !group.needs.is_empty() || (!group.description.is_empty() && self.has_deferred(group))
        };
        let groups = self.groups.iter().filter(is_listed);
        groups.map(move |group| {
            let mut wanted = finders.to_vec();
            wanted.retain(|finder| group.needs.iter().any(|needed| needed == finder));
            (&**group, if wanted.is_empty() { finders.to_vec() } else { wanted })
        })
    }
}

impl Lane {
    pub fn keep_services(&self) {
        let gear = self.gear();
        self.shared.services.keep(gear.loadout.plugins.all(), &gear.environment);
    }

    /// What the branch has told the model of stays so. Nothing else records which tools were loaded.
    pub fn recall_loaded_tools(&self) {
        let messages = self.history().messages();
        let system = messages.iter().filter_map(|message| match &**message {
            Message::System(system) => Some(system),
            _ => None,
        });
        let (told, mut adjustments, gear) = (Instructions::replay(system).tools, self.adjustments(), self.gear());
        let names = told.into_iter().map(|tool| tool.name);
        adjustments.loaded_tools = names.filter(|name| !gear.loadout.plugins.is_tool_name_taken(name)).collect();
        self.offer(adjustments);
    }

    /// Waits for the tools that the next request should have.
    pub async fn await_offers(&self) {
        let services = &self.shared.services;
        let explain = async {
            tokio::time::sleep(UNEXPLAINED_WAIT).await;
            let groups = services.groups();
            let late: Vec<_> = groups.iter().filter(|group| group.is_loading).map(|group| &*group.name).collect();
            if !late.is_empty() && self.shared.options.ui.as_ref().is_some_and(|ui| ui.is_terminal()) {
                let text = format!("Your prompt waits for {}, for {PATIENCE:?} at most.", late.join(", "));
                (self.shared.options.notices)(Notice::Info(text));
            }
            std::future::pending().await
        };
        tokio::select! {
            biased;
            () = services.ready(PATIENCE) => {}
            () = explain => {}
        }
        let gear = self.gear();
        if self.adjustments().loaded_tools.iter().any(|name| !gear.offers.tools.contains_key(name)) {
            _ = tokio::time::timeout(PATIENCE, services.settled(None)).await;
            let gear = self.gear();
            self.adjustments().loaded_tools.retain(|name| gear.offers.tools.contains_key(name));
        }
    }
}
