//! Limits how many subagents a lane runs, and keeps their reports.

use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex};

use pinion_config::SubagentSettings;
use pinion_history::History;
use pinion_runtime::Nesting;
use pinion_runtime::access::{ChildReport, Ending};
use pinion_types::{Event, Message, ToolCall};
use tokio::sync::{Semaphore, watch};
use tokio::task::JoinHandle;

const LAST_CALLS: usize = 5;

pub(crate) type Reports = watch::Sender<ChildReport>;

/// The subagents of one lane.
pub struct Subagents {
    /// How deep they are nested. Those of a lane that is no subagent have depth 1.
    pub(crate) depth: usize,
    /// How many were started for this prompt, at every depth.
    pub(crate) started: Arc<AtomicUsize>,
    /// Each parent has its own slots, so a child never waits for one that its parent holds.
    slots: Arc<Semaphore>,
    tasks: Mutex<Vec<(Reports, JoinHandle<()>)>>,
}

impl Subagents {
    pub(crate) fn new(settings: &SubagentSettings, parent: Option<&Self>) -> Self {
        let (depth, started) = parent.map(|parent| (parent.depth, parent.started.clone())).unwrap_or_default();
        let slots = Arc::new(Semaphore::new(settings.max_running.get().into()));
        Self { depth: depth + 1, started, slots, tasks: Mutex::default() }
    }

    /// Runs a subagent once a slot is free, unless nobody follows its reports by then.
    pub(crate) fn spawn(&self, reports: Reports, run: impl Future<Output = Ending> + Send + 'static) {
        let (slots, to_end) = (self.slots.clone(), reports.clone());
        let task = tokio::spawn(pinion_trace::carried(Nesting::current().for_child_agent(async move {
            let _slot = tokio::select! {
                biased;
                () = to_end.closed() => return,
                slot = slots.acquire() => slot,
            };
            let ending = run.await;
            to_end.send_modify(|report| report.ending = Some(ending));
        })));
        let mut tasks = self.tasks.lock().unwrap();
        tasks.retain(|(_, task)| !task.is_finished());
        tasks.push((reports, task));
    }

    /// Waits until those that nobody follows any more have saved their sessions and booked their cost.
    pub async fn join_abandoned(&self) {
        let abandoned: Vec<_> = self.tasks.lock().unwrap().extract_if(.., |(reports, _)| reports.is_closed()).collect();
        for (_, task) in abandoned {
            _ = task.await;
        }
    }
}

/// Brings a report up to date with a subagent's events. Returns whether it has changed.
pub(crate) fn update_report(report: &mut ChildReport, events: &[Event], history: &History) -> bool {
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
