//! Child agents. Each is a lane on a session of its own, with its parent's plugins and sandbox and some of its tools.

use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use pinion_agent::{Outcome, Thinking};
use pinion_runtime::access::{self, Assignment, ChildReport, Ending};
use pinion_runtime::{Environment, Nesting};
use pinion_session::store::{MemoryStore, Store};
use pinion_session::{Branch, Header, Tree};
use pinion_types::{Event, Limit, Message, Model, StopReason, ToolCall};
use tokio::sync::{Semaphore, watch};
use tokio::task::JoinHandle;

use super::Lane;
use crate::config::SubagentSettings;
use crate::history::History;
use crate::sessions::CHILD_MARK;
use crate::{Budget, Result, SessionChoice, Sessions};

const LAST_CALLS: usize = 5;
const MAX_NAME_CHARS: usize = 100;

type Reports = watch::Sender<ChildReport>;

/// What a child agent has from its parent.
pub(crate) struct Parentage {
    pub(super) parent: Arc<Lane>,
    pub(super) tools: Vec<String>,
    pub(super) instructions: String,
    pub(super) environment: Environment,
    pub(super) budget: Budget,
}

pub(crate) struct Children {
    /// For this prompt, at every depth. Only the topmost lane counts.
    pub(super) started: AtomicUsize,
    /// Each parent has its own, so a child never waits for a place that its parent holds.
    places: Semaphore,
    tasks: Mutex<Vec<(Reports, JoinHandle<()>)>>,
}

impl Children {
    pub(super) fn new(settings: &SubagentSettings) -> Self {
        Self { started: 0.into(), places: Semaphore::new(settings.max_running.get().into()), tasks: Mutex::default() }
    }

    /// Waits until those that nobody follows any more have saved their sessions and booked their cost.
    pub async fn wind_down(&self) {
        let abandoned: Vec<_> = self.tasks.lock().unwrap().extract_if(.., |(reports, _)| reports.is_closed()).collect();
        for (_, task) in abandoned {
            _ = task.await;
        }
    }
}

impl Lane {
    /// This lane, its parent, and so on.
    pub(super) fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |lane| Some(&*lane.parentage.as_ref()?.parent))
    }

    pub(super) fn root(&self) -> &Self {
        self.lineage().last().unwrap_or(self)
    }

    pub(super) fn assign(self: Arc<Self>, mut assignment: Assignment) -> access::Outcome<watch::Receiver<ChildReport>> {
        let (gear, depth, setup) = (self.gear(), self.lineage().count(), self.agent.setup());
        let SubagentSettings { max_depth, max_per_prompt, .. } = gear.loadout.config.settings.subagents;
        if depth > max_depth {
            return Err(format!(
                "Subagents can be nested {max_depth} deep (subagents.maxDepth). Do the task yourself."
            ));
        }
        self.check_money()?;
        let (model, thinking) = match &assignment.model {
            Some(pattern) => self.find_model(pattern).map_err(|cause| cause.to_string())?,
            None => (setup.model.clone(), setup.thinking),
        };
        if self.root().children.started.fetch_add(1, Ordering::Relaxed) >= max_per_prompt {
            return Err(format!(
                "One prompt can lead to {max_per_prompt} subagents (subagents.maxPerPrompt). Do the task yourself."
            ));
        }
        for tool in gear.chosen_tools.iter().filter(|tool| depth == max_depth && tool.delegates()) {
            assignment.tools.retain(|name| *name != tool.definition().name);
        }
        let (reports, mut followed) =
            watch::channel(ChildReport { model: model.reference(), ..ChildReport::default() });
        followed.mark_changed();
        let (parent, to_end) = (self.clone(), reports.clone());
        let task = tokio::spawn(pinion_trace::carried(Nesting::current().afresh(async move {
            let place = tokio::select! {
                biased;
                () = to_end.closed() => return,
                place = parent.children.places.acquire() => place,
            };
            let ending = parent.run_child(assignment, model, thinking, &to_end).await;
            to_end.send_modify(|report| {
                report.ending = Some(ending.unwrap_or_else(|cause| Ending::Failed(cause.to_string())))
            });
            drop(place);
        })));
        let mut tasks = self.children.tasks.lock().unwrap();
        tasks.retain(|(_, task)| !task.is_finished());
        tasks.push((reports, task));
        Ok(followed)
    }

    async fn run_child(
        self: &Arc<Self>,
        assignment: Assignment,
        model: Arc<Model>,
        thinking: Thinking,
        reports: &Reports,
    ) -> Result<Ending> {
        // The money may have gone while it waited.
        if let Err(reason) = self.check_money() {
            return Ok(Ending::Stopped(reason));
        }
        let task = assignment.task.as_str().into();
        let child = self.open_child(assignment, model, thinking)?;
        let (history, followers) = (child.rewinder.history.clone(), reports.clone());
        reports.send_modify(|report| report.session = Some(child.agent.setup().session_id.clone()));
        child.agent.subscribe(Arc::new(move |events| {
            followers.send_if_modified(|report| follow(report, events, &history));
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
        child.children.wind_down().await;
        Ok(child.ending(&outcome?))
    }

    fn open_child(
        self: &Arc<Self>,
        assignment: Assignment,
        model: Arc<Model>,
        thinking: Thinking,
    ) -> Result<Arc<Self>> {
        let Assignment { name, instructions, tools, folder, .. } = assignment;
        let (gear, options) = (self.gear(), &self.shared.options);
        let (config, saves) = (&gear.loadout.config, options.session != SessionChoice::Unsaved);
        let mut header = Header::new(&config.workspace);
        header.parent_session = saves.then(|| self.history().branch().tree().location().into());
        header.extra.insert(CHILD_MARK.into(), true.into());
        let (sessions, memory) = (Sessions::with(options, config), MemoryStore::default());
        let store = if saves { sessions.store_for_new() } else { &memory as &dyn Store };
        let mut history = History::new(Branch::main(Tree::load(store.create(header)?)?)?);
        history.parent = Some(self.rewinder.history.clone());
        history.record_choice(&model, thinking.level)?;

        let SubagentSettings { max_turns, max_cost, .. } = config.settings.subagents;
        let budget = Budget { turns: Some(max_turns.get()), cost: Some(max_cost), spans_prompts: true };
        let folder = folder.or_else(|| gear.environment.folder.clone());
        let environment = Environment { folder, jobs: Arc::default(), ..self.shared.environment.clone() };
        let parentage = Parentage { parent: self.clone(), tools, instructions, environment, budget };
        let rewinder = self.rewinder.with_history(Arc::new(history));
        let child = Self::new(self.shared.clone(), rewinder, model, thinking.level, Some(parentage))?;
        child.rename(&name.chars().take(MAX_NAME_CHARS).collect::<String>())?;
        Ok(child)
    }

    fn ending(&self, outcome: &Outcome) -> Ending {
        let explained =
            |limit, setting| format!("{} The setting is subagents.{setting}.", self.budget().explain(limit));
        match (outcome.limit.map(|_| self.own_limit()), outcome.reply()) {
            (Some(Some(Limit::Turns)), _) => Ending::Stopped(explained(Limit::Turns, "maxTurns")),
            (Some(Some(Limit::Cost)), _) => Ending::Stopped(explained(Limit::Cost, "maxCost")),
            (Some(None), _) => Ending::Stopped(self.check_money().err().unwrap_or_default()),
            _ if outcome.aborted => Ending::Failed("It was aborted.".into()),
            (_, reply) if reply.stop_reason == StopReason::Length => {
                Ending::Stopped("Its answer was cut off at the model's output limit.".into())
            }
            (_, reply) => reply.error_message.clone().map_or(Ending::Answered, Ending::Failed),
        }
    }
}

/// Returns whether the report has changed.
fn follow(report: &mut ChildReport, events: &[Event], history: &History) -> bool {
    let usage = history.spent.lock().unwrap().usage;
    let mut has_changed = std::mem::replace(&mut report.usage, usage) != usage;
    for event in events {
        match event {
            Event::ToolExecutionStart { call, args } => {
                let (id, name) = (call.tool_call_id.clone(), call.tool_name.clone());
                report.last_calls.push(ToolCall { id, name, arguments: args.clone(), ..ToolCall::default() });
                report.last_calls.drain(..report.last_calls.len().saturating_sub(LAST_CALLS));
                report.calls += 1;
            }
            Event::MessageEnd { message }
                if let Message::Assistant(reply) = &**message
                    && reply.is_complete() =>
            {
                report.text = reply.text();
            }
            _ => continue,
        }
        has_changed = true;
    }
    has_changed
}
