//! Runs jobs side by side, each in a slot of the scratch folder, and shows how far they are.

use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use pinion_console::report;
use pinion_console::signals::{self, Stop};
use tokio::task::JoinSet;

/// A progress bar, or a line for each job if stderr is no terminal.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(total: usize, left: usize) -> Result<Self> {
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len}  {msg}  {elapsed}")?;
        let bar = ProgressBar::new(total as u64).with_style(style).with_position((total - left) as u64);
        bar.enable_steady_tick(Duration::from_millis(500));
        Ok(Self(bar))
    }

    /// Counts one more job. Its line is printed beside a bar only if it `is_problem`.
    pub fn add(&self, line: impl std::fmt::Display, is_problem: bool, tally: String) {
        let Self(bar) = self;
        if bar.is_hidden() || is_problem {
            let line = format!("[{}/{}] {line}", bar.position() + 1, bar.length().unwrap_or_default());
            bar.suspend(|| report(&line));
        }
        bar.set_message(tally);
        bar.inc(1);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

/// Listens for the signals that end a run. One that `is_supervised` also ends with its stdin, and so with its worker.
pub fn listen(is_supervised: bool) -> Result<Stop> {
    let stop = signals::listen()?;
    if is_supervised {
        let stop = stop.clone();
        std::thread::spawn(move || {
            _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
            stop.send_replace(Some(1));
        });
    }
    Ok(stop)
}

/// Starts each job in a free slot, and hands each outcome to `finish`. Returns an exit code if it was stopped first.
pub async fn run<J, F: Future<Output: Send> + Send + 'static>(
    jobs: Vec<J>,
    slots: usize,
    stop: &Stop,
    start: impl Fn(J, usize) -> F,
    mut finish: impl FnMut(F::Output) -> Result<()>,
) -> Result<Option<u8>> {
    let (mut waiting, mut running, mut free) = (jobs.into_iter(), JoinSet::new(), Vec::from_iter(0..slots));
    loop {
        while let Some((slot, job)) = free.last().copied().and_then(|slot| Some((slot, waiting.next()?))) {
            let working = start(job, slot);
            running.spawn(async move { (slot, working.await) });
            free.pop();
        }
        let (slot, outcome) = tokio::select! {
            biased;
            () = signals::stopped(stop) => break,
            next = running.join_next() => match next {
                Some(done) => done?,
                None => break,
            },
        };
        free.push(slot);
        finish(outcome)?;
    }
    running.shutdown().await;
    Ok(*stop.borrow())
}
