//! Opens and runs a subagent, with its parent's plugins and sandbox and some of its tools.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use pinion_agent::{Outcome, Thinking};
use pinion_config::SubagentSettings;
use pinion_error::Result;
use pinion_history::{History, SUBAGENT_KEY, Sessions};
use pinion_runtime::Environment;
use pinion_runtime::access::{self, Assignment, ChildReport, Ending};
use pinion_session::{Branch, Header, Tree};
use pinion_store::{MemoryStore, Store};
use pinion_types::{Limit, Model, StopReason};
use tokio::sync::watch;

use super::{Lane, Parent};
use crate::budget::Budget;
use crate::subagents::{Reports, update_report};
use crate::tools::Role;

const MAX_NAME_CHARS: usize = 100;

impl Lane {
    pub(super) fn start_subagent(
        self: Arc<Self>,
        mut assignment: Assignment,
    ) -> access::Outcome<watch::Receiver<ChildReport>> {
        let (toolset, depth, setup) = (self.tools.current(), self.subagents.depth, self.agent.setup());
        let SubagentSettings { max_depth, max_per_prompt, .. } = toolset.loaded.config.settings.subagents;
        if depth > max_depth {
            return Err(format!(
                "Subagents can be nested at most {max_depth} deep (subagents.maxDepth). Do the task yourself."
            ));
        }
        self.spending.check_cost()?;
        let (model, thinking) = match &assignment.model {
            Some(pattern) => self.models.find(pattern).map_err(|cause| cause.to_string())?,
            None => (setup.model.clone(), setup.thinking),
        };
        if self.subagents.started.fetch_add(1, Ordering::Relaxed) >= max_per_prompt {
            return Err(format!(
                "One prompt can start at most {max_per_prompt} subagents (subagents.maxPerPrompt). Do the task \
                 yourself."
            ));
        }
        for tool in toolset.chosen_tools.iter().filter(|tool| depth == max_depth && tool.delegates()) {
            assignment.tools.retain(|name| *name != tool.definition().name);
        }
        let (reports, mut followed) =
            watch::channel(ChildReport { model: model.reference(), ..ChildReport::default() });
        followed.mark_changed();
        let parent = self.clone();
        self.subagents.spawn(reports.clone(), async move {
            let ending = parent.run_child(assignment, model, thinking, &reports).await;
            ending.unwrap_or_else(|cause| Ending::Failed(cause.to_string()))
        });
        Ok(followed)
    }

    async fn run_child(
        &self,
        assignment: Assignment,
        model: Arc<Model>,
        thinking: Thinking,
        reports: &Reports,
    ) -> Result<Ending> {
        // The money may have gone while it waited.
        if let Err(reason) = self.spending.check_cost() {
            return Ok(Ending::Stopped(reason));
        }
        let task = assignment.task.as_str().into();
        let child = self.open_child(assignment, model, thinking)?;
        let (history, followers) = (child.rewinder.history.clone(), reports.clone());
        reports.send_modify(|report| report.session = Some(child.agent.setup().session_id.clone()));
        child.agent.subscribe(Arc::new(move |events| {
            followers.send_if_modified(|report| update_report(report, events, &history));
        }));
        let mut running = pin!(child.agent.prompt(task));
        let outcome = tokio::select! {
            biased;
            outcome = &mut running => outcome,
            () = reports.closed() => {
                child.agent.abort();
                running.await
            }
        };
        child.subagents.join_abandoned().await;
        Ok(child.ending(&outcome?))
    }

    fn open_child(&self, assignment: Assignment, model: Arc<Model>, thinking: Thinking) -> Result<Arc<Self>> {
        let Assignment { name, instructions, tools, folder, .. } = assignment;
        let toolset = self.tools.current();
        let config = &toolset.loaded.config;
        let sessions = self.options.sessions.clone().map(|options| Sessions::new(&self.host.context, config, options));
        let mut header = Header::new(&config.workspace);
        header.parent_session = sessions.is_some().then(|| self.history().branch().tree().location().into());
        header.extra.insert(SUBAGENT_KEY.into(), true.into());
        let memory = MemoryStore::default();
        let store = sessions.as_ref().map_or(&memory as &dyn Store, Sessions::store_for_new);
        let mut history = History::new(Branch::main(Tree::load(store.create(header)?)?)?);
        history.parent = Some(self.rewinder.history.clone());
        history.record_choice(&model, thinking.level)?;

        let SubagentSettings { max_turns, max_cost, .. } = config.settings.subagents;
        let budget = Budget { turns: Some(max_turns.get()), cost: Some(max_cost), spans_prompts: true };
        let folder = folder.or_else(|| toolset.environment.folder.clone());
        let environment = Environment { folder, jobs: Arc::default(), ..self.host.environment.clone() };
        let parent = Parent { lane: self, role: Role { tools, instructions }, environment, budget };
        let rewinder = self.rewinder.with_history(Arc::new(history));
        let child = Self::new(self.host.clone(), self.options.clone(), rewinder, model, thinking.level, Some(parent))?;
        child.rename(&name.chars().take(MAX_NAME_CHARS).collect::<String>())?;
        Ok(child)
    }

    fn ending(&self, outcome: &Outcome) -> Ending {
        let explained =
            |limit, setting| format!("{} The setting is subagents.{setting}.", self.spending.budget.explain(limit));
        if let Some(limit @ (Limit::Check | Limit::Stuck)) = outcome.limit {
            return Ending::Stopped(self.explain(limit));
        }
        match (outcome.limit.map(|_| self.spending.own_limit()), outcome.reply()) {
            (Some(Some(Limit::Turns)), _) => Ending::Stopped(explained(Limit::Turns, "maxTurns")),
            (Some(Some(Limit::Cost)), _) => Ending::Stopped(explained(Limit::Cost, "maxCost")),
            (Some(_), _) => Ending::Stopped(self.spending.check_cost().err().unwrap_or_default()),
            _ if outcome.aborted => Ending::Failed("It was aborted.".into()),
            (_, reply) if reply.stop_reason == StopReason::Length => {
                Ending::Stopped("Its answer was cut off at the model's output limit.".into())
            }
            (_, reply) => reply.error_message.clone().map_or(Ending::Answered, Ending::Failed),
        }
    }
}
