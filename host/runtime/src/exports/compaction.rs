//! A plugin's compaction strategy, as the agent loop sees it.

use std::sync::Arc;

use pinion_agent::compaction::{Budget, Checkpoint, Compactor, Job, Plan};
use pinion_agent::{ModelAccess, async_trait};
use pinion_types::CompactionReason;

use super::{messages, output};
use crate::bindings::compaction::CompactionPluginPre;
use crate::bindings::compaction::exports::pinion::plugin::compaction as wit;
use crate::instance::Caller;
use crate::{Environment, Plugin, StrategyEntry};

const MAX_DETAILS_BYTES: usize = 1 << 20;

/// One strategy of a plugin, in one session.
pub struct PluginCompactor {
    caller: Caller,
    index: usize,
}

impl Plugin {
    /// The strategies that its manifest lists.
    pub fn compactors(self: &Arc<Self>, environment: &Arc<Environment>) -> Vec<PluginCompactor> {
        let caller = Caller::new(self, environment);
        (0..self.manifest().strategies.len()).map(|index| PluginCompactor { caller: caller.clone(), index }).collect()
    }
}

impl PluginCompactor {
    /// What the manifest says of it.
    pub fn entry(&self) -> &StrategyEntry {
        &self.caller.plugin.manifest().strategies[self.index]
    }
}

#[async_trait]
impl Compactor for PluginCompactor {
    async fn plan(&self, job: Job, model: Arc<dyn ModelAccess>) -> Result<Plan, String> {
        let job = lower(self.entry().name.clone(), job);
        let caller = Caller { model: Some(model), ..self.caller.clone() };
        let plan = call_export!(caller, CompactionPluginPre.pinion_plugin_compaction.call_compact(job));
        let name = caller.plugin.name();
        let plan = plan.await?.map_err(output::reason)?;
        lift(plan).map_err(|fault| format!("The plugin {name} returned {fault}."))
    }
}

fn lower(strategy: String, job: Job) -> wit::Job {
    let items = job.items.iter().map(|item| wit::Item {
        message: messages::lower(&item.message).expect("an item has a role that models know"),
        tokens: item.tokens,
        can_lead: item.can_lead,
        can_edit: item.can_edit,
    });
    let Budget { context_window, room, keep_recent } = job.budget;
    wit::Job {
        strategy,
        reason: match job.reason {
            Some(CompactionReason::Manual) => wit::Reason::Manual,
            Some(CompactionReason::Threshold) => wit::Reason::Threshold,
            Some(CompactionReason::Overflow) => wit::Reason::Overflow,
            None => wit::Reason::BranchLeft,
        },
        items: items.collect(),
        previous: job.past.checkpoint.map(|Checkpoint { summary, details }| wit::Checkpoint {
            summary,
            details: details.map(|details| details.to_string()),
        }),
        first_request: job.past.first_request,
        budget: wit::Budget { context_window, room, keep_recent },
        instructions: job.instructions,
        extra: None,
    }
}

fn lift(plan: wit::Plan) -> Result<Plan, String> {
    let cut = plan.cut.map(|wit::Cut { first_kept, checkpoint: wit::Checkpoint { summary, details } }| {
        let details = details.map(|json| match json.len() {
            ..=MAX_DETAILS_BYTES => {
                pinion_types::parse_storable(&json).map_err(|cause| format!("bad details: {cause}"))
            }
            _ => Err(format!("more than {} MiB of details", MAX_DETAILS_BYTES >> 20)),
        });
        details.transpose().map(|details| (first_kept as usize, Checkpoint { summary, details }))
    });
    let edits = plan.edits.into_iter().map(|wit::Edit { item, content }| {
        content.map(|content| output::checked_content(content, 0)).transpose().map(|content| (item as usize, content))
    });
    Ok(Plan { cut: cut.transpose()?, edits: edits.collect::<Result<_, _>>()? })
}
