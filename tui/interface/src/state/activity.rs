//! What is going on, as the rule above the editor shows it.

use std::rc::{Rc, Weak};
use std::time::Duration;

use pinion::types::Event;
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::state::Observed;

/// The label of a run, which a plugin can change.
pub const WORKING: &str = "Working";

const FLASH_DURATION: Duration = Duration::from_secs(2);

/// The work that the user is waiting for, which Esc can interrupt.
pub struct Activity {
    pub progress: Observed<Progress>,
    pub interrupted: Notify,
    /// Asks the user's own running command to take the terminal.
    pub attach: Notify,
}

impl Activity {
    /// Shows a few words for a moment.
    pub fn flash(&self, text: impl Into<String>) {
        self.flash_for(FLASH_DURATION, text);
    }

    pub fn flash_for(&self, duration: Duration, text: impl Into<String>) {
        self.progress.edit().flash = Some((text.into(), Instant::now() + duration));
    }

    /// Shows `label` while `work` goes on.
    pub async fn during<T>(&self, label: impl Into<String>, work: impl Future<Output = T>) -> T {
        let _shown = self.progress.edit().begin(label.into());
        work.await
    }

    /// Does the same as [`during`](Self::during), but Esc drops the work.
    pub async fn unless_interrupted<T>(&self, label: impl Into<String>, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.interrupted.notified() => None,
            done = self.during(label, work) => Some(done),
        }
    }
}

pub struct Work {
    pub label: String,
    pub since: Instant,
}

#[derive(Default)]
pub struct Progress {
    /// The work under way. Each entry lasts as long as its task holds it.
    works: Vec<Weak<Work>>,
    /// This work is held while the session is busy, whoever made it so.
    run: Option<Rc<Work>>,
    /// This work is held while the server cannot be reached.
    offline: Option<Rc<Work>>,
    /// The number of the coming retry, the most that there will be, and when it begins.
    pub retry: Option<(u32, u32, Instant)>,
    pub is_compacting: bool,
    /// A short message, and when it disappears.
    pub flash: Option<(String, Instant)>,
}

impl Progress {
    fn begin(&mut self, label: String) -> Rc<Work> {
        let work = Rc::new(Work { label, since: Instant::now() });
        self.works.retain(|work| work.strong_count() > 0);
        self.works.push(Rc::downgrade(&work));
        work
    }

    pub fn set_running(&mut self, is_running: bool) {
        // A run keeps the clock that began while its prompt waited to be taken.
        let waiting = || self.works.iter().filter_map(Weak::upgrade).find(|work| work.label == WORKING);
        let going_on = self.run.clone().or_else(waiting);
        self.run = is_running.then(|| going_on.unwrap_or_else(|| self.begin(WORKING.into())));
    }

    pub fn run_time(&self) -> Option<Duration> {
        self.run.as_ref().map(|run| run.since.elapsed())
    }

    pub fn set_offline(&mut self, is_offline: bool) {
        self.offline = is_offline.then(|| self.begin("Reconnecting".into()));
    }

    /// Returns the work to show, which is the oldest unless the server is lost.
    pub fn current(&self) -> Option<Rc<Work>> {
        self.offline.clone().or_else(|| self.works.iter().find_map(Weak::upgrade))
    }

    pub fn has_work(&self) -> bool {
        self.works.iter().any(|work| work.strong_count() > 0)
    }

    pub fn handle(&mut self, event: &Event) {
        match event {
            Event::AutoRetryStart { attempt, max_attempts, delay_ms, .. }
            | Event::SummarizationRetryScheduled { attempt, max_attempts, delay_ms, .. } => {
                let start = Instant::now().checked_add(Duration::from_millis(*delay_ms));
                self.retry = start.map(|at| (*attempt, *max_attempts, at));
            }
            Event::AutoRetryEnd { .. } | Event::SummarizationRetryFinished | Event::AgentSettled { .. } => {
                self.retry = None
            }
            Event::CompactionStart { .. } => self.is_compacting = true,
            Event::CompactionEnd { .. } => self.is_compacting = false,
            _ => {}
        }
    }
}
