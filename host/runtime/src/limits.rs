//! How much memory and computing one instance gets.

use std::pin::pin;
use std::sync::{Arc, Mutex, Weak};
use std::task::Poll;
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};
use serde::Deserialize;
use tokio::sync::watch;
use wasmtime::{Engine, ResourceLimiter, bail};

/// How long a guest computes before other tasks get a turn.
const TICK: Duration = Duration::from_millis(10);
/// Open files, commands and responses of one instance.
pub(crate) const MAX_HANDLES: usize = 128;
/// A service also has one for each request that it holds.
pub(crate) const MAX_SERVICE_HANDLES: usize = 4096;

/// The `pluginLimits` settings. They hold for each call.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Limits {
    /// The limit on an instance's memories and tables together, in MiB.
    pub memory_mb: u64,
    /// The plugin's own computing. Time spent waiting for a command or a server is taken off.
    pub compute_ms: u64,
    /// The limit on a hook's time, unless it is asking the user something.
    pub hook_ms: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { memory_mb: 512, compute_ms: 30_000, hook_ms: 300_000 }
    }
}

/// One cap for the sum, because a component can have many memories.
pub(crate) struct MemoryCap {
    pub megabytes: u64,
    pub used: u64,
}

impl MemoryCap {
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

/// Counts an instance's computing.
///
/// It adds up the CPU time spent inside each poll, which leaves out waiting and includes a guest's loops
/// over imports. The [`Ticker`] makes a busy guest return from its poll.
#[derive(Clone, Default)]
pub(crate) struct Meter(Arc<Mutex<Reading>>);

#[derive(Default)]
struct Reading {
    used: Duration,
    /// Waits that overlap are credited once.
    credited_until: Option<Instant>,
}

impl Meter {
    /// Runs `call` until it has used up its computing time.
    pub async fn limit<T>(
        &self,
        limits: Limits,
        call: impl Future<Output = wasmtime::Result<T>>,
    ) -> wasmtime::Result<T> {
        let cpu_time = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default();
        let (mut call, budget) = (pin!(call), Duration::from_millis(limits.compute_ms));
        std::future::poll_fn(|context| {
            let before = cpu_time();
            let polled = call.as_mut().poll(context);
            let mut reading = self.0.lock().unwrap();
            reading.used += cpu_time().saturating_sub(before);
            if polled.is_pending() && reading.used > budget {
                let reason = format!("it ran for more than {budget:?}, the limit set by pluginLimits.computeMs");
                return Poll::Ready(Err(wasmtime::Error::msg(reason)));
            }
            polled
        })
        .await
    }

    /// Waits for a command, a server or the clock, and gives that time back. Otherwise the little work
    /// for each line of a command that runs for hours would add up to the limit.
    pub async fn wait<T>(&self, outside: impl Future<Output = T>) -> T {
        let start = Instant::now();
        let outcome = outside.await;
        let (mut reading, now) = (self.0.lock().unwrap(), Instant::now());
        let since = reading.credited_until.replace(now).map_or(start, |credited| credited.max(start));
        reading.used = reading.used.saturating_sub(now - since);
        outcome
    }
}

/// Tells a hook that waits for the user from one that hangs.
#[derive(Clone, Default)]
pub(crate) struct Dialogs(watch::Sender<usize>);

impl Dialogs {
    pub async fn during<T>(&self, dialog: impl Future<Output = T>) -> T {
        struct Open<'a>(&'a watch::Sender<usize>);
        impl Drop for Open<'_> {
            fn drop(&mut self) {
                self.0.send_modify(|open| *open -= 1);
            }
        }
        self.0.send_modify(|open| *open += 1);
        let _open = Open(&self.0);
        dialog.await
    }

    /// Returns once the limit has passed with no dialog.
    pub async fn overdue(&self, limits: Limits) -> wasmtime::Error {
        let (mut open, limit) = (self.0.subscribe(), Duration::from_millis(limits.hook_ms));
        while tokio::time::timeout(limit, open.changed()).await.is_ok() || *open.borrow() > 0 {}
        wasmtime::format_err!("its hook took more than {limit:?}, the limit set by pluginLimits.hookMs")
    }
}

/// Advances the engine's epoch while any guest is computing, and sleeps otherwise.
pub(crate) struct Ticker {
    /// Each call holds a clone while it is polled.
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

    /// Ticks only while `work` is polled, so that waiting for hours costs nothing.
    pub async fn while_polled<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        std::future::poll_fn(|context| {
            let _running = self.running.clone();
            self.thread.unpark();
            work.as_mut().poll(context)
        })
        .await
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
