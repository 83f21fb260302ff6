//! Tells the caller how far a snapshot is.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

const INTERVAL: Duration = Duration::from_millis(50);

/// How far a snapshot is. Folders and links count as files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// The files that are saved.
    pub done: u64,
    /// The files in all. While `done` is zero they are still being counted.
    pub total: u64,
}

pub(crate) type Listener = Arc<dyn Fn(Progress) + Send + Sync>;

pub(crate) struct Meter<'a> {
    listener: Option<&'a Listener>,
    /// The count, and when the listener last heard of it.
    state: Mutex<(Progress, Instant)>,
}

impl Meter<'_> {
    pub(crate) fn new(listener: Option<&Listener>) -> Meter<'_> {
        Meter { listener, state: Mutex::new((Progress::default(), Instant::now())) }
    }

    /// Changes the count, and passes it on if the listener has not heard of it for a while.
    pub(crate) fn update(&self, change: impl FnOnce(&mut Progress)) {
        let Some(listener) = self.listener else { return };
        let (progress, told) = &mut *self.state.lock().unwrap();
        change(progress);
        if told.elapsed() >= INTERVAL && progress.done < progress.total {
            listener(*progress);
            *told = Instant::now();
        }
    }

    pub(crate) fn finish(self) {
        let (Progress { total, .. }, _) = self.state.into_inner().unwrap();
        self.listener.inspect(|listener| listener(Progress { done: total, total }));
    }
}
