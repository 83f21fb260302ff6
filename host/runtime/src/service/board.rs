//! How each running service stands, for whoever reads that or waits for it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use tokio::sync::watch;

use super::Group;

#[derive(Default)]
pub(crate) struct Standing {
    pub is_script: bool,
    pub is_linked: bool,
    pub is_ready: bool,
    /// Why it ended before it was ready.
    pub failure: Option<String>,
    pub groups: Vec<Arc<Group>>,
}

pub(super) struct Board {
    /// By the order in which the runs began.
    standings: Mutex<BTreeMap<u64, Standing>>,
    next_id: AtomicU64,
    on_change: Box<dyn Fn() + Send + Sync>,
    changed: watch::Sender<()>,
}

impl Board {
    pub fn new(on_change: impl Fn() + Send + Sync + 'static) -> Self {
        let on_change = Box::new(on_change);
        Self { standings: Mutex::default(), next_id: 0.into(), on_change, changed: watch::Sender::default() }
    }

    pub fn add(&self, is_script: bool) -> u64 {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        self.standings.lock().unwrap().insert(id, Standing { is_script, ..Standing::default() });
        id
    }

    /// Returns whether it had got as far as running.
    pub fn remove(&self, id: u64) -> bool {
        self.edit(|standings| standings.remove(&id)).is_some_and(|standing| standing.is_linked)
    }

    /// Nothing happens once it is removed.
    pub fn change(&self, id: u64, change: impl FnOnce(&mut Standing)) {
        self.edit(|standings| standings.get_mut(&id).map(change));
    }

    /// So that only one prompt waits for a service that never says it is ready.
    pub fn give_up_waiting(&self) {
        self.edit(|standings| standings.values_mut().for_each(|standing| standing.is_ready |= !standing.is_script));
    }

    fn edit<T>(&self, edit: impl FnOnce(&mut BTreeMap<u64, Standing>) -> T) -> T {
        let before = self.groups();
        let outcome = edit(&mut self.standings.lock().unwrap());
        if !before.iter().map(Arc::as_ptr).eq(self.groups().iter().map(Arc::as_ptr)) {
            (self.on_change)();
        }
        self.changed.send_replace(());
        outcome
    }

    pub fn groups(&self) -> Vec<Arc<Group>> {
        self.standings.lock().unwrap().values().flat_map(|standing| standing.groups.clone()).collect()
    }

    pub fn failure(&self, id: u64) -> Option<String> {
        self.standings.lock().unwrap().get(&id)?.failure.clone()
    }

    /// Waits until this one is ready, or gone.
    pub async fn ready(&self, id: u64) {
        let mut changes = self.changed.subscribe();
        while self.standings.lock().unwrap().get(&id).is_some_and(|standing| !standing.is_ready) {
            _ = changes.changed().await;
        }
    }

    /// Waits until this holds for every service.
    pub fn until<F: Fn(&Standing) -> bool>(self: &Arc<Self>, holds: F) -> impl Future<Output = ()> + use<F> {
        let (board, mut changes) = (self.clone(), self.changed.subscribe());
        async move {
            while !board.standings.lock().unwrap().values().all(&holds) {
                _ = changes.changed().await;
            }
        }
    }
}
