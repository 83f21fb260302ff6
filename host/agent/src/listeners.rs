//! Who hears a run's events.

use std::sync::{Arc, Mutex};

use pinion_types::Event;

/// Hears events, in batches and in order. The run waits for it, so no event is lost or piles up.
pub type Listener = Arc<dyn Fn(&[Event]) + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct Listeners(Arc<Mutex<Vec<Listener>>>);

impl Listeners {
    pub fn add(&self, listener: Listener) {
        self.0.lock().unwrap().push(listener);
    }

    pub fn emit(&self, events: &[Event]) {
        if events.is_empty() {
            return;
        }
        // A copy, so that a listener may call back into the agent.
        let listeners = self.0.lock().unwrap().clone();
        listeners.iter().for_each(|listener| listener(events));
    }
}
