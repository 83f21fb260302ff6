//! Opens and runs a subagent, with its parent's plugins and sandbox and some of its tools.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use pinion_agent::{Outcome, Thinking};
use pinion_config::{SubagentSettings, check_name};
use pinion_error::Result;
use pinion_history::{History, SUBAGENT_KEY, Sessions};
use pinion_runtime::access::{self, Assignment, ChildReport, Ending, Member};
use pinion_runtime::{Environment, Nesting};
use pinion_session::{Branch, Header, Tree};
use pinion_store::{MemoryStore, Store};
use pinion_types::{Limit, Model, StopReason};
use serde_json::json;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::{Child, Lane, Parent};
use crate::budget::Budget;
use crate::subagents::update_report;
use crate::tools::Role;

const MAX_TITLE_CHARS: usize = 100;
/// Past this many, the oldest that has ended gives way to a new one.
pub(super) const MAX_KEPT: usize = 100;
/// A plugin that hears of the end could be waiting for it too.
const END_EVENT_TIMEOUT: Duration = Duration::from_secs(60);
const ABORTED: &str = "It was aborted.";

impl Lane {
    pub(super) fn start_subagent(&self, assignment: Assignment) -> access::Outcome<watch::Receiver<ChildReport>> {
        self.recall_subagents();
        let max_depth = self.tools.current().loaded.config.settings.subagents.max_depth;
        if self.subagents.depth > max_depth {
            return Err(format!(
                "Subagents can be nested at most {max_depth} deep (subagents.maxDepth). Do the task yourself."
            ));
        }
        let given = assignment.membership.as_ref().and_then(|it| it.name.as_deref());
        let given = given.map(|name| check_name("subagent name", name)).transpose().map_err(|it| it.to_string())?;
        let is_free = |name: &str| self.subagents.list().iter().all(|it| !it.name.eq_ignore_ascii_case(name));
        let name = match given {
            Some(name) if is_free(name) => name.into(),
            Some(name) => {
                return Err(format!("A subagent named {name} exists. Send it a message, or choose another name."));
            }
            None => (1..).map(|number: u32| number.to_string()).find(|name| is_free(name)).unwrap_or_default(),
        };
        self.count_start()?;
        let child = self.open_child(name, assignment.clone(), None).map_err(|cause| cause.to_string())?;
        self.record_start(&child, &assignment).map_err(|cause| cause.to_string())?;
        let mut followed = child.reports.subscribe();
        followed.mark_changed();
        child.is_followed.store(!assignment.membership.is_some_and(|it| it.background), Ordering::Relaxed);
        self.spawn_run(child, Some(assignment.task));
        Ok(followed)
    }

    /// Fails if no more work may be handed out.
    pub(super) fn count_start(&self) -> access::Outcome<()> {
        self.spending.check_cost()?;
        let most = self.tools.current().loaded.config.settings.subagents.max_per_prompt;
        if self.subagents.started.fetch_add(1, Ordering::Relaxed) >= most {
            return Err(format!(
                "One prompt can start at most {most} subagents (subagents.maxPerPrompt). Do the task yourself."
            ));
        }
        Ok(())
    }

    /// Opens a subagent on `saved`, or on a new session.
    pub(super) fn open_child(&self, name: String, assignment: Assignment, saved: Option<Tree>) -> Result<Arc<Child>> {
        let Assignment { name: title, instructions, mut tools, folder, model, membership, .. } = assignment;
        let (toolset, setup) = (self.tools.current(), self.agent.setup());
        let SubagentSettings { max_turns, max_cost, max_depth, .. } = toolset.loaded.config.settings.subagents;
        let (model, thinking) = match &model {
            Some(pattern) => self.models.find(pattern)?,
            None => (setup.model.clone(), setup.thinking),
        };
        let listed = self.tools.list();
        let is_allowed = |name: &String| {
            let offered = listed.iter().find(|it| it.tool.definition().name == *name);
            offered.is_some_and(|it| !it.is_hidden && (self.subagents.depth < max_depth || !it.tool.delegates()))
        };
        tools.retain(is_allowed);
        let history = self.child_history(saved, &model, thinking)?;
        let budget = Budget { turns: Some(max_turns.get()), cost: Some(max_cost), spans_prompts: true };
        let folder = folder.or_else(|| toolset.environment.folder.clone());
        let environment = Environment { folder, jobs: Arc::default(), ..self.host.environment.clone() };
        let parent = Parent { lane: self, role: Role { tools, instructions }, environment, budget };
        let (rewinder, reference) = (self.rewinder.with_history(history.clone()), model.reference());
        let lane = Self::new(self.host.clone(), self.options.clone(), rewinder, model, thinking.level, Some(parent))?;
        let title: String = title.chars().take(MAX_TITLE_CHARS).collect();
        lane.rename(&title)?;

        let reports = watch::Sender::new(ChildReport { model: reference, ..ChildReport::default() });
        let followers = reports.clone();
        lane.agent.subscribe(Arc::new(move |events| {
            followers.send_if_modified(|report| update_report(report, events, &history));
        }));
        let (is_followed, is_heard, stop) = Default::default();
        let child = Arc::new(Child { name, title, membership, lane, reports, is_followed, is_heard, stop });
        let mut all = self.subagents.all.lock().unwrap();
        if let Some(oldest) =
            all.iter().position(|it| !it.is_running() && !it.is_unheard()).filter(|_| all.len() >= MAX_KEPT)
        {
            all.remove(oldest);
        }
        all.push(child.clone());
        Ok(child)
    }

    pub(super) fn sessions(&self) -> Option<Sessions> {
        let toolset = self.tools.current();
        self.options.sessions.clone().map(|options| Sessions::new(&self.host.context, &toolset.loaded.config, options))
    }

    fn child_history(&self, saved: Option<Tree>, model: &Model, thinking: Thinking) -> Result<Arc<History>> {
        let create = || -> Result<_> {
            let (sessions, memory) = (self.sessions(), MemoryStore::default());
            let mut header = Header::new(&self.tools.current().loaded.config.workspace);
            header.parent_session = sessions.is_some().then(|| self.history().branch().tree().location().into());
            header.extra.insert(SUBAGENT_KEY.into(), true.into());
            Ok(Tree::load(sessions.as_ref().map_or(&memory as &dyn Store, Sessions::store_for_new).create(header)?)?)
        };
        let mut history = History::new(Branch::main(saved.map_or_else(create, Ok)?)?);
        history.parent = Some(self.rewinder.history.clone());
        history.record_choice(model, thinking.level)?;
        Ok(history.into())
    }

    /// Runs a subagent once a slot is free. With no task, it goes on with what it has.
    pub(super) fn spawn_run(&self, child: Arc<Child>, mut task: Option<String>) {
        let (parent, slots, ended) = (self.me.clone(), self.subagents.slots.clone(), self.subagents.ended.clone());
        let stop = CancellationToken::new();
        *child.stop.lock().unwrap() = stop.clone();
        let running = async move {
            let is_followed = child.is_followed.load(Ordering::Relaxed);
            let stopped = async || {
                tokio::select! {
                    () = stop.cancelled() => {}
                    () = child.reports.closed(), if is_followed => {}
                }
            };
            let slot = tokio::select! {
                biased;
                () = stopped() => None,
                slot = slots.acquire() => slot.ok(),
            };
            let ending = loop {
                if slot.is_none() {
                    break Ending::Failed(ABORTED.into());
                }
                child.reports.send_modify(|report| report.session = Some(child.lane.agent.setup().session_id.clone()));
                match child.lane.work(task.take(), stopped()).await {
                    Ok(Ending::Answered) if child.lane.agent.has_queued() => {}
                    ending => break ending.unwrap_or_else(|cause| Ending::Failed(cause.to_string())),
                }
            };
            drop(slot);
            if !is_followed {
                let (hooks, Member { name, title, note, .. }) =
                    (child.lane.hooks.topmost().clone(), child.describe(""));
                // Within a plugin's call, which this task counts as, no event is waited for.
                let announcing = tokio::spawn(async move {
                    hooks.announce("subagent_end", || json!({"name": name, "title": title, "note": note}));
                    hooks.flush().await;
                });
                _ = tokio::time::timeout(END_EVENT_TIMEOUT, announcing).await;
            }
            let ending = if stop.is_cancelled() { Ending::Stopped("It was stopped.".into()) } else { ending };
            let Some(parent) = parent.upgrade() else { return };
            parent.finish_run(&child, ending);
            ended.notify_waiters();
            let (agent, me) = (parent.agent.clone(), Arc::downgrade(&parent));
            drop(parent);
            // A parent that is at work hears of it at the end of its turn. A stop starts no run.
            while !stop.is_cancelled() && child.is_unheard() && !child.is_running() {
                agent.idle().await;
                me.upgrade().map_or_else(|| child.is_heard.store(true, Ordering::Relaxed), |it| it.wake_for_news());
            }
        };
        tokio::spawn(pinion_trace::carried(Nesting::current().for_child_agent(running)));
        self.show_subagents();
    }

    /// Does one run as a subagent.
    async fn work(&self, task: Option<String>, stopped: impl Future<Output = ()>) -> Result<Ending> {
        // The money may have gone while it waited.
        if let Err(reason) = self.spending.check_cost().and(self.spending.check().map_err(|it| it.to_string())) {
            return Ok(Ending::Stopped(reason));
        }
        self.prepare_subagents();
        let mut running = pin!(async {
            match task {
                Some(task) => self.agent.prompt(task.as_str().into()).await.map(Some),
                None => self.agent.resume().await,
            }
        });
        let outcome = tokio::select! {
            biased;
            outcome = &mut running => outcome,
            () = stopped => {
                self.agent.abort();
                running.await
            }
        };
        self.subagents.stop_all().await;
        Ok(outcome?.map_or(Ending::Answered, |outcome| self.ending(&outcome)))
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
            _ if outcome.aborted => Ending::Failed(ABORTED.into()),
            (_, reply) if reply.stop_reason == StopReason::Length => {
                Ending::Stopped("Its answer was cut off at the model's output limit.".into())
            }
            (_, reply) => reply.error_message.clone().map_or(Ending::Answered, Ending::Failed),
        }
    }
}
