//! How much memory and computing one instance gets.

use std::pin::pin;
use std::sync::{Arc, Weak};
use std::task::Poll;
use std::thread::{self, Thread};
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use serde::Deserialize;
use wasmtime::{Engine, ResourceLimiter, bail};

/// How long a guest computes before other tasks get a turn.
const TICK: Duration = Duration::from_millis(10);
/// Open files, commands and responses of one instance.
pub(crate) const MAX_HANDLES: usize = 128;

/// The `pluginLimits` settings. They hold for each call.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Limits {
    /// All of an instance's memories and tables together, in MiB.
    pub memory_mb: u64,
    /// The plugin's own computing. Waiting for a command or a server does not count.
    pub compute_ms: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { memory_mb: 512, compute_ms: 30_000 }
    }
}

/// One cap for the sum, because a component can have many memories.
pub(crate) struct MemoryCap {
    megabytes: u64,
    used: u64,
}

impl MemoryCap {
    pub fn new(limits: Limits) -> Self {
        Self { megabytes: limits.memory_mb, used: 0 }
    }

    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.used = self.used.saturating_add(bytes as u64);
        if self.used > self.megabytes.saturating_mul(1 << 20) {
            bail!("it needed more than {} MiB of memory, the limit set by pluginLimits.memoryMb", self.megabytes);
        }
        Ok(true)
    }
}

impl ResourceLimiter for MemoryCap {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(desired - current)
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.grow((desired - current).saturating_mul(size_of::<usize>()))
    }

    // Each memory reserves gigabytes of address space, however small it is.
    fn memories(&self) -> usize {
        16
    }
}

/// Runs `call` until it has used up its computing time.
///
/// It counts the CPU time spent inside each poll, which leaves out waiting and includes a guest's loops
/// over imports. The [`Ticker`] makes a busy guest return from its poll.
pub(crate) async fn metered<T>(limits: Limits, call: impl Future<Output = wasmtime::Result<T>>) -> wasmtime::Result<T> {
    let cpu_time = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default();
    let (mut call, mut used) = (pin!(call), Duration::ZERO);
    let budget = Duration::from_millis(limits.compute_ms);
    std::future::poll_fn(|context| {
        let before = cpu_time();
        let polled = call.as_mut().poll(context);
        used += cpu_time().saturating_sub(before);
        if polled.is_pending() && used > budget {
            let reason = format!("it computed for more than {budget:?}, the limit set by pluginLimits.computeMs");
            return Poll::Ready(Err(wasmtime::Error::msg(reason)));
        }
        polled
    })
    .await
}

/// Advances the engine's epoch while any call is running, and sleeps otherwise.
pub(crate) struct Ticker {
    /// Each running call holds a clone.
    running: Option<Arc<()>>,
    thread: Thread,
}

impl Ticker {
    pub fn new(engine: &Engine) -> Self {
        let running = Arc::new(());
        let (engine, watched) = (engine.clone(), Arc::downgrade(&running));
        let thread = thread::spawn(move || tick(&engine, &watched)).thread().clone();
        Self { running: Some(running), thread }
    }

    /// Ticks until the returned value is dropped.
    pub fn run(&self) -> impl Send + use<> {
        let running = self.running.clone();
        self.thread.unpark();
        running
    }
}

fn tick(engine: &Engine, running: &Weak<()>) {
    loop {
        match running.strong_count() {
            0 => return,
            1 => thread::park(),
            _ => {
                thread::sleep(TICK);
                engine.increment_epoch();
            }
        }
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.running = None;
        self.thread.unpark();
    }
}
