//! The say that hooks have in a compaction.

use std::sync::{Arc, Weak};

use pinion_agent::compaction::{Checkpoint, Compactor, Job, Plan};
use pinion_agent::{ModelAccess, async_trait};
use pinion_runtime::PluginCompactor;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Hooks;

/// A strategy that hooks can keep from starting, or stand in for.
pub(crate) struct GatedCompactor {
    pub strategy: Arc<PluginCompactor>,
    pub hooks: Weak<Hooks>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Cut {
    summary: String,
    first_kept: usize,
    details: Option<Value>,
}

#[derive(Deserialize)]
struct Addition {
    append: String,
}

#[async_trait]
impl Compactor for GatedCompactor {
    async fn plan(&self, job: Job, model: Arc<dyn ModelAccess>) -> Result<Plan, String> {
        let Some(hooks) = self.hooks.upgrade() else { return self.strategy.plan(job, model).await };
        let data = || {
            json!({
                "reason": job.reason,
                "instructions": job.instructions,
                "tokensBefore": hooks.tools.agent.context_tokens(),
                "messages": Vec::from_iter(job.items.iter().map(|item| &item.message)),
                "firstKept": first_kept(&job),
                "previousSummary": job.past.checkpoint.as_ref().map(|checkpoint| &checkpoint.summary),
            })
        };
        let Some(answer) = hooks.decide("session_before_compact", false, data).await? else {
            let mut plan = self.strategy.plan(job, model).await?;
            if let Some((_, checkpoint)) = &mut plan.cut {
                let listeners = hooks.listeners("compaction_summary").await;
                for plugin in &listeners.plugins {
                    let added = listeners.ask_for(plugin, &json!({"summary": checkpoint.summary})).await;
                    checkpoint.summary.extend(added.map(|Addition { append }| format!("\n\n{append}")));
                }
            }
            return Ok(plan);
        };
        let unfit = |cause| format!("A plugin returned an invalid result for session_before_compact: {cause}.");
        let Cut { summary, first_kept, details } = serde_json::from_value(answer).map_err(unfit)?;
        Ok(Plan { cut: Some((first_kept, Checkpoint { summary, details })), edits: Vec::new() })
    }
}

/// The longest end that fits the budget, and leaves something to summarise.
fn first_kept(job: &Job) -> usize {
    let mut tokens = 0;
    let fitting = job.items.iter().enumerate().skip(1).rev().take_while(|(_, item)| {
        tokens += item.tokens;
        tokens <= job.budget.keep_recent
    });
    fitting.filter(|(_, item)| item.can_lead).last().map_or(job.items.len(), |(index, _)| index)
}
