//! Marks the time in which a lane's agent can write, so that an extension that it edits loses its rights.

use std::sync::{Arc, Mutex, Weak};

use futures::FutureExt;
use pinion_loader::PluginHost;
use pinion_runtime::AgentWrites;
use pinion_types::Event;

/// Holds the mark from a run's first call that can write, until the run and its last process have ended.
pub(crate) struct WriteTracker {
    host: Weak<PluginHost>,
    mark: Mutex<Option<AgentWrites>>,
}

impl WriteTracker {
    pub fn new(host: &Arc<PluginHost>) -> Arc<Self> {
        Arc::new(Self { host: Arc::downgrade(host), mark: Mutex::default() })
    }

    pub fn begin(&self) {
        let (Some(host), mut mark) = (self.host.upgrade(), self.mark.lock().unwrap()) else { return };
        if mark.is_none() {
            *mark = AgentWrites::begin(&host.context.agent_dir, host.environment.policy.layout().writable()).ok();
        }
    }

    pub fn observe(&self, events: &[Event]) {
        let has_settled = events.iter().any(|event| matches!(event, Event::AgentSettled { .. }));
        let Some(mark) = self.mark.lock().unwrap().take_if(|_| has_settled) else { return };
        let Some(policy) = self.host.upgrade().map(|host| host.environment.policy.clone()) else { return };
        let host = self.host.clone();
        let mut ending = Box::pin(async move {
            policy.until_idle().await;
            drop(mark);
            let Some(loaded) = host.upgrade().map(|host| host.loaded()) else { return };
            loaded.plugins.scripts().filter_map(|plugin| plugin.script()).for_each(|script| script.check_modules());
        });
        // A run in print mode ends the process before a task would get its turn.
        if (&mut ending).now_or_never().is_none() {
            tokio::spawn(ending);
        }
    }
}
