//! Tells plugins of the events that they can only hear. They hear them in order, and the run does not wait for that
//! until a plugin is to have a say.

use std::sync::{Arc, Weak};

use pinion_runtime::{HookEvent, Nesting, Plugin};
use pinion_types::Event;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

use super::Hooks;
use crate::tools::Toolset;

/// Past this, a slow plugin misses updates, which the events after them make up for.
const MAX_WAITING_UPDATES: usize = 2000;

pub(super) struct Queue {
    jobs: mpsc::UnboundedSender<Job>,
    /// Each waiting event holds a clone.
    waiting: Arc<()>,
    _task: AbortOnDropHandle<()>,
}

enum Job {
    Deliver {
        name: &'static str,
        data: Value,
        plugins: Vec<Arc<Plugin>>,
        toolset: Arc<Toolset>,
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

impl Hooks {
    /// Tells the user and the agent's listeners that a plugin's hook has failed.
    pub(crate) fn report(&self, plugin: &Plugin, event: &str, error: String) {
        self.tools.host.context.warn(error.clone());
        let extension_path = plugin.manifest().name.clone();
        self.tools.agent.emit(Event::ExtensionError { extension_path, event: event.into(), error });
    }

    pub(crate) fn observe(self: &Arc<Self>, events: &[Event]) {
        let toolset = self.tools.current();
        for (name, event) in events.iter().filter_map(|event| Some((name_of(event)?, event))) {
            if toolset.listening_to(name).next().is_some() {
                self.announce(name, || json!(event));
            }
        }
    }

    /// Queues an event for each plugin that listens to it. `data` is called only if there is one.
    pub fn announce(self: &Arc<Self>, name: &'static str, data: impl FnOnce() -> Value) {
        self.announce_to(name, |_| true, data);
    }

    pub(crate) fn announce_to(
        self: &Arc<Self>,
        name: &'static str,
        is_for: impl Fn(&Arc<Plugin>) -> bool,
        data: impl FnOnce() -> Value,
    ) {
        let (toolset, cause) = (self.tools.current(), Nesting::current());
        let plugins: Vec<_> = toolset.listening_to(name).filter(|plugin| is_for(plugin)).cloned().collect();
        // A hook can cause the event that it hears, so those have to run out.
        if plugins.is_empty() || self.root.is_some() || !cause.admit_event() {
            return;
        }
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        let queue = self.queue.get_or_init(|| {
            let (jobs, waiting) = mpsc::unbounded_channel();
            let task = runtime.spawn(deliver(waiting, Arc::downgrade(self)));
            Queue { jobs, waiting: Arc::default(), _task: AbortOnDropHandle::new(task) }
        });
        if !name.ends_with("_update") || Arc::strong_count(&queue.waiting) <= MAX_WAITING_UPDATES {
            let _waiting = queue.waiting.clone();
            _ = queue.jobs.send(Job::Deliver { name, data: data(), plugins, toolset, cause, _waiting });
        }
    }

    /// Returns once every event so far has been heard. Work that a plugin waits for cannot wait for that.
    pub async fn flush(&self) {
        if let Some(queue) = self.queue.get().filter(|_| !Nesting::current().is_nested()) {
            let (done, flushed) = oneshot::channel();
            _ = queue.jobs.send(Job::Flush(done));
            _ = flushed.await;
        }
    }
}

async fn deliver(mut jobs: mpsc::UnboundedReceiver<Job>, hooks: Weak<Hooks>) {
    while let Some(job) = jobs.recv().await {
        match job {
            Job::Flush(done) => _ = done.send(()),
            Job::Deliver { name, data, plugins, toolset, cause, .. } => {
                for plugin in plugins {
                    let heard = cause.below(plugin.handle(&toolset.environment, HookEvent::Named(name, &data))).await;
                    if let (Err(error), Some(hooks)) = (heard, hooks.upgrade()) {
                        hooks.report(&plugin, name, error);
                    }
                }
            }
        }
    }
}
