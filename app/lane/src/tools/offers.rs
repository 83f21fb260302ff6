//! The tools that services offer, as one lane has them.

use std::sync::Arc;

use indexmap::IndexMap;
use pinion_agent::Tool;
use pinion_runtime::Group;

use super::selection::OfferRules;
use crate::options::LaneOptions;

pub(crate) struct Offers {
    pub groups: Vec<Arc<Group>>,
    /// The tools that are not turned off, by name.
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
        options: &LaneOptions,
        assigned: Option<&[String]>,
        is_taken: impl Fn(&str) -> bool,
    ) -> Self {
        let (rules, mut tools) = (std::cell::LazyCell::new(|| OfferRules::new(options)), IndexMap::new());
        for group in &groups {
            // A script's other tools are chosen like a component's.
            let offered = group.tools.iter().enumerate();
            for (index, offered) in offered.filter(|(_, it)| it.is_deferred || group.plugin.script().is_none()) {
                let name = &offered.tool.definition().name;
                let is_deferred = rules.is_deferred(&group.plugin.manifest().name, name, offered.is_deferred);
                let is_deferred = match assigned {
                    Some(assigned) if assigned.contains(name) => is_deferred.map(|_| false),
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
