//! Bounds the work that one call into a plugin can lead to.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::bindings::error;
use crate::bindings::wit::types::{Error, ErrorKind};

const MAX_DEPTH: usize = 8;
/// This bounds a call and all below it. Depth alone would still allow a tree of any size.
const MAX_NESTED_CALLS: usize = 1000;
const MAX_NESTED_EVENTS: usize = 10_000;

/// Where a task stands in a chain of plugins that call tools, ask models or cause events for each other.
#[derive(Clone, Default)]
pub struct Nesting {
    depth: usize,
    calls: Arc<AtomicUsize>,
    events: Arc<AtomicUsize>,
}

tokio::task_local! {
    static NESTING: Nesting;
}

impl Nesting {
    /// The current task's place in the chain.
    pub fn current() -> Self {
        NESTING.try_with(Clone::clone).unwrap_or_default()
    }

    /// Runs work that a plugin's call waits on, one level deeper.
    pub fn below<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        NESTING.scope(Self { depth: self.depth + 1, ..self.clone() }, work)
    }

    /// Runs a child agent, which has limits of its own on how much it does.
    pub fn for_child_agent<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        NESTING.scope(Self { depth: self.depth + 1, ..Self::default() }, work)
    }

    /// Runs work that moves to another task at this level.
    pub(crate) fn carry<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        NESTING.scope(self.clone(), work)
    }

    /// Runs synchronous work at this level.
    pub(crate) fn within<T>(&self, work: impl FnOnce() -> T) -> T {
        NESTING.sync_scope(self.clone(), work)
    }

    /// Whether a plugin is waiting for the task.
    pub fn is_nested(&self) -> bool {
        self.depth > 0
    }

    /// Whether hooks may hear of one more event that the task caused.
    pub fn admit_event(&self) -> bool {
        self.depth < MAX_DEPTH && self.events.fetch_add(1, Ordering::Relaxed) < MAX_NESTED_EVENTS
    }

    /// Returns the call's number.
    pub(crate) fn admit(&self) -> Result<usize, Error> {
        match self.calls.fetch_add(1, Ordering::Relaxed) + 1 {
            _ if self.depth >= MAX_DEPTH => {
                Err(error(ErrorKind::TooLarge, format!("Plugins' calls can be nested at most {MAX_DEPTH} deep.")))
            }
            number @ ..=MAX_NESTED_CALLS => Ok(number),
            _ => Err(error(ErrorKind::TooLarge, format!("A call can make at most {MAX_NESTED_CALLS} nested calls."))),
        }
    }
}
