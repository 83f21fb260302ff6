//! Tells plugins of the events that they can only hear. They hear them in order, and the run does not wait for that
//! until a plugin is to have a say.

use std::sync::{Arc, OnceLock};

use pinion_runtime::{HookEvent, Nesting, Plugin};
use pinion_types::Event;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

use super::Lane;
use super::gear::Gear;

/// Past this, a slow plugin misses updates, which the events after them make up for.
const MAX_WAITING_UPDATES: usize = 2000;

#[derive(Default)]
pub(super) struct Observers(OnceLock<Queue>);

struct Queue {
    jobs: mpsc::UnboundedSender<Job>,
    /// Each waiting event holds a clone.
    waiting: Arc<()>,
    _task: AbortOnDropHandle<()>,
}

enum Job {
    Tell {
        name: &'static str,
        data: Value,
        plugins: Vec<Arc<Plugin>>,
        gear: Arc<Gear>,
        cause: Nesting,
        _waiting: Arc<()>,
    },
    Flush(oneshot::Sender<()>),
}

fn name_of(event: &Event) -> Option<&'static str> {
    Some(match event {
        Event::AgentStart => "agent_start",
        Event::AgentEnd { .. } => "agent_end",
        Event::AgentSettled { .. } => "agent_settled",
        Event::TurnStart => "turn_start",
        Event::TurnEnd { .. } => "turn_end",
        Event::MessageStart { .. } => "message_start",
        Event::MessageUpdate { .. } => "message_update",
        Event::MessageEnd { .. } => "message_end",
        Event::ToolExecutionStart { .. } => "tool_execution_start",
        Event::ToolExecutionUpdate { .. } => "tool_execution_update",
        Event::ToolExecutionEnd { .. } => "tool_execution_end",
        Event::CompactionEnd { result: Some(_), .. } => "session_compact",
        Event::CompactionEnd { .. } => "session_compact_failed",
        Event::SessionInfoChanged { .. } => "session_info_changed",
        _ => return None,
    })
}

impl Lane {
    pub(super) fn observe(&self, events: &[Event]) {
        if self.gear().has_hooks() {
            for (name, event) in events.iter().filter_map(|event| Some((name_of(event)?, event))) {
                self.announce(name, || json!(event));
            }
        }
    }

    pub fn announce(&self, name: &'static str, data: impl FnOnce() -> Value) {
        self.announce_to(name, |_| true, data);
    }

    pub fn announce_to(&self, name: &'static str, is_for: impl Fn(&Arc<Plugin>) -> bool, data: impl FnOnce() -> Value) {
        let (gear, cause) = (self.gear(), Nesting::current());
        let plugins: Vec<_> = gear.hearing(name).filter(|plugin| is_for(plugin)).cloned().collect();
        // A hook can cause the event that it hears, so those have to run out.
        if plugins.is_empty() || self.parentage.is_some() || !cause.admit_event() {
            return;
        }
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        let queue = self.observers.0.get_or_init(|| {
            let (jobs, waiting) = mpsc::unbounded_channel();
            Queue {
                jobs,
                waiting: Arc::default(),
                _task: AbortOnDropHandle::new(runtime.spawn(deliver(waiting, self.me.clone()))),
            }
        });
        if !name.ends_with("_update") || Arc::strong_count(&queue.waiting) <= MAX_WAITING_UPDATES {
            _ = queue.jobs.send(Job::Tell {
                name,
                data: data(),
                plugins,
                gear,
                cause,
                _waiting: queue.waiting.clone(),
            });
        }
    }

    /// Returns once every event so far has been heard. Work that a plugin waits for cannot wait for that.
    pub async fn flush_events(&self) {
        if let Some(queue) = self.observers.0.get().filter(|_| !Nesting::current().is_nested()) {
            let (done, flushed) = oneshot::channel();
            _ = queue.jobs.send(Job::Flush(done));
            _ = flushed.await;
        }
    }
}

async fn deliver(mut jobs: mpsc::UnboundedReceiver<Job>, lane: std::sync::Weak<Lane>) {
    while let Some(job) = jobs.recv().await {
        match job {
            Job::Flush(done) => _ = done.send(()),
            Job::Tell { name, data, plugins, gear, cause, .. } => {
                for plugin in plugins {
                    let heard = cause.below(plugin.handle(&gear.environment, HookEvent::Named(name, &data))).await;
                    heard
                        .err()
                        .zip(lane.upgrade())
                        .into_iter()
                        .for_each(|(error, lane)| lane.report(&plugin, name, error));
                }
            }
        }
    }
}
