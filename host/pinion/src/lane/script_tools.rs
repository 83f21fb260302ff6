//! Sets the tools of scripts among those of components.

use std::sync::Arc;

use pinion_agent::Tool;
use pinion_runtime::{Group, Plugin, Right};

use crate::plugins::Plugins;

/// A built-in tool that a script stands in for.
pub(super) struct Replaced {
    pub by: Arc<Plugin>,
    pub original: Arc<dyn Tool>,
}

/// Returns what they replace, and a sentence for each that is left out.
pub(super) fn add(
    tools: &mut Vec<Arc<dyn Tool>>,
    groups: &[Arc<Group>],
    plugins: &Plugins,
) -> (Vec<Replaced>, Vec<String>) {
    let (mut replaced, mut left_out) = (Vec::new(), Vec::new());
    for Group { plugin, tools: offered, .. } in
        groups.iter().map(|group| &**group).filter(|it| it.plugin.script().is_some())
    {
        for tool in offered.iter().filter(|offered| !offered.is_deferred).map(|offered| offered.tool.clone()) {
            let name = tool.definition().name.clone();
            let is_added = |old: &Arc<dyn Tool>| plugins.added.iter().any(|added| Some(added.name()) == old.plugin());
            match tools.iter_mut().find(|old| old.definition().name == name) {
                None => tools.push(tool),
                Some(old) if old.plugin().is_some() && !is_added(old) && plugin.may(Right::Replace, &name) => {
                    replaced.push(Replaced { by: plugin.clone(), original: std::mem::replace(old, tool) });
                }
                Some(_) => {
                    let owner = &plugin.manifest().name;
                    left_out
                        .push(format!("The tool {name} of {owner} is left out: there already is one of that name."));
                }
            }
        }
    }
    (replaced, left_out)
}
