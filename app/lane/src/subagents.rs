//! Keeps a lane's subagents and their reports, and limits how many run at once.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use pinion_config::SubagentSettings;
use pinion_history::History;
use pinion_runtime::access::{ChildReport, Ending, Member, MemberState, Membership};
use pinion_types::{Event, Message, ToolCall};
use tokio::sync::{Notify, Semaphore, watch};
use tokio_util::sync::CancellationToken;

const LAST_CALLS: usize = 5;

/// One subagent. `L` is its lane.
pub(crate) struct Subagent<L> {
    pub name: String,
    pub title: String,
    /// It is `None` for one that is not to go on after a crash.
    pub membership: Option<Membership>,
    pub lane: Arc<L>,
    pub reports: watch::Sender<ChildReport>,
    /// Whether its run ends once nobody follows its reports.
    pub is_followed: AtomicBool,
    /// Whether the parent's model knows of its last end.
    pub is_heard: AtomicBool,
    /// Stops its current run.
    pub stop: Mutex<CancellationToken>,
}

impl<L> Subagent<L> {
    pub fn is_running(&self) -> bool {
        self.reports.borrow().ending.is_none()
    }

    pub fn is_unheard(&self) -> bool {
        !self.is_heard.load(Ordering::Relaxed) && !self.is_followed.load(Ordering::Relaxed)
    }

    pub fn describe(&self, prefix: &str) -> Member {
        let ChildReport { session, model, calls, text, usage, ending, .. } = self.reports.borrow().clone();
        let (state, reason) = match ending {
            None => (if session.is_some() { MemberState::Working } else { MemberState::Waiting }, String::new()),
            Some(Ending::Answered) => (MemberState::Answered, String::new()),
            Some(Ending::Stopped(reason)) => (MemberState::Stopped, reason),
            Some(Ending::Failed(reason)) => (MemberState::Failed, reason),
        };
        let (name, title) = (format!("{prefix}{}", self.name), self.title.clone());
        let note = self.membership.as_ref().and_then(|it| it.note.as_ref()).map(ToString::to_string);
        Member { name, title, model, state, reason, text, calls, cost: usage.cost.total, note }
    }
}

/// The subagents of one lane.
pub(crate) struct Subagents<L> {
    /// How deep they are nested. Those of a lane that is no subagent have depth 1.
    pub depth: usize,
    /// How many were started for this prompt, at every depth.
    pub started: Arc<AtomicUsize>,
    /// Each parent has its own slots, so a child never waits for one that its parent holds.
    pub slots: Arc<Semaphore>,
    /// Is notified when one ends.
    pub ended: Arc<Notify>,
    /// Whether those that the session's records name have been opened again.
    pub are_recalled: AtomicBool,
    pub all: Mutex<Vec<Arc<Subagent<L>>>>,
}

impl<L> Subagents<L> {
    pub fn new(settings: &SubagentSettings, parent: Option<&Self>) -> Self {
        let (depth, started) = parent.map(|parent| (parent.depth, parent.started.clone())).unwrap_or_default();
        let slots = Arc::new(Semaphore::new(settings.max_running.get().into()));
        let (ended, are_recalled, all) = Default::default();
        Self { depth: depth + 1, started, slots, ended, are_recalled, all }
    }

    pub fn list(&self) -> Vec<Arc<Subagent<L>>> {
        self.all.lock().unwrap().clone()
    }

    /// Waits until `look` finds something. It looks again whenever a subagent ends.
    pub async fn until<T>(&self, look: impl Fn() -> Option<T>) -> T {
        loop {
            let ended = self.ended.notified();
            match look() {
                Some(found) => return found,
                None => ended.await,
            }
        }
    }

    /// Waits until those that nobody follows any more have saved their sessions and booked their cost.
    pub async fn join_abandoned(&self) {
        let is_ending =
            |it: &Arc<Subagent<L>>| it.is_followed.load(Ordering::Relaxed) && it.reports.is_closed() && it.is_running();
        self.until(|| (!self.list().iter().any(is_ending)).then_some(())).await;
    }

    /// Tells all to stop. Those in the background go on when the session does.
    pub fn interrupt(&self) {
        self.list().iter().for_each(|it| it.stop.lock().unwrap().cancel());
    }

    /// Interrupts all and forgets them, since they belong to a branch that is left.
    pub fn leave(&self) {
        self.interrupt();
        self.all.lock().unwrap().drain(..).for_each(|it| it.is_heard.store(true, Ordering::Relaxed));
        self.are_recalled.store(false, Ordering::Relaxed);
    }

    pub fn any_is_running(&self) -> bool {
        self.list().iter().any(|it| it.is_running())
    }

    /// Interrupts all, and waits for their end.
    pub async fn stop_all(&self) {
        self.interrupt();
        self.until(|| (!self.any_is_running()).then_some(())).await;
    }
}

impl<L> Drop for Subagents<L> {
    fn drop(&mut self) {
        self.interrupt();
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
