//! The status of each running service, for whoever reads it or waits for it to change.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use tokio::sync::watch;

use super::Group;

#[derive(Default)]
pub(crate) struct Status {
    pub is_script: bool,
    pub is_linked: bool,
    pub is_ready: bool,
    /// Why the service ended before it was ready.
    pub failure: Option<String>,
    pub groups: Vec<Arc<Group>>,
}

pub(super) struct Registry {
    /// Ids grow, so this is the order in which the services started.
    statuses: Mutex<BTreeMap<u64, Status>>,
    next_id: AtomicU64,
    on_change: Box<dyn Fn() + Send + Sync>,
    changed: watch::Sender<()>,
}

impl Registry {
    pub fn new(on_change: Box<dyn Fn() + Send + Sync>) -> Self {
        Self { statuses: Mutex::default(), next_id: 0.into(), on_change, changed: watch::Sender::default() }
    }

    pub fn add(&self, is_script: bool) -> u64 {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        self.statuses.lock().unwrap().insert(id, Status { is_script, ..Status::default() });
        id
    }

    /// Changes statuses, and then tells the session and those who wait.
    pub fn edit<T>(&self, edit: impl FnOnce(&mut BTreeMap<u64, Status>) -> T) -> T {
        let before = self.groups();
        let outcome = edit(&mut self.statuses.lock().unwrap());
        if !before.iter().map(Arc::as_ptr).eq(self.groups().iter().map(Arc::as_ptr)) {
            (self.on_change)();
        }
        self.changed.send_replace(());
        outcome
    }

    pub fn groups(&self) -> Vec<Arc<Group>> {
        self.statuses.lock().unwrap().values().flat_map(|status| status.groups.clone()).collect()
    }

    pub fn is_starting(&self, id: u64) -> bool {
        self.statuses.lock().unwrap().get(&id).is_some_and(|status| status.is_script && !status.is_ready)
    }

    pub fn failure(&self, id: u64) -> Option<String> {
        self.statuses.lock().unwrap().get(&id)?.failure.clone()
    }

    /// Waits until `holds` is true for the id and the status of every service.
    pub fn until<F: Fn(u64, &Status) -> bool>(self: &Arc<Self>, holds: F) -> impl Future<Output = ()> + use<F> {
        let (registry, mut changes) = (self.clone(), self.changed.subscribe());
        async move {
            while !registry.statuses.lock().unwrap().iter().all(|(id, status)| holds(*id, status)) {
                _ = changes.changed().await;
            }
        }
    }
}
