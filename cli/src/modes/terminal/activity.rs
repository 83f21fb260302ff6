//! What is going on, in the rule above the editor.

use std::rc::{Rc, Weak};
use std::time::Duration;

use pinion::types::Event;
use pinion_tui::{Role, Row, Run};
use tokio::time::Instant;

use super::actions::INTERRUPT;
use super::footer::tokens;
use super::look::Look;
use super::plugin_ui::Exhibits;
use crate::output::span;

/// The label of a run, which a plugin can change.
pub const WORKING: &str = "Working";
const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const STEP: Duration = Duration::from_millis(100);

pub struct Work {
    label: String,
    since: Instant,
}

#[derive(Default)]
pub struct Activity {
    /// Each lasts as long as its flow holds it.
    works: Vec<Weak<Work>>,
    /// Held while the session is busy, whoever made it so.
    run: Option<Rc<Work>>,
    /// Held while the server cannot be reached.
    offline: Option<Rc<Work>>,
    /// Which retry of how many, and when.
    retry: Option<(u32, u32, Instant)>,
    is_compacting: bool,
    /// A few words, and when they go.
    pub flash: Option<(String, Instant)>,
}

impl Activity {
    pub fn begin(&mut self, label: String) -> Rc<Work> {
        let work = Rc::new(Work { label, since: Instant::now() });
        self.works.retain(|work| work.strong_count() > 0);
        self.works.push(Rc::downgrade(&work));
        work
    }

    pub fn set_running(&mut self, is_running: bool) {
        // A run goes on from the wait for its prompt to be taken.
        let waiting = || self.works.iter().filter_map(Weak::upgrade).find(|work| work.label == WORKING);
        let going_on = self.run.clone().or_else(waiting);
        self.run = is_running.then(|| going_on.unwrap_or_else(|| self.begin(WORKING.into())));
    }

    pub fn set_offline(&mut self, is_offline: bool) {
        self.offline = is_offline.then(|| self.begin("Reconnecting".into()));
    }

    pub fn forget_run(&mut self) {
        (self.retry, self.is_compacting) = (None, false);
    }

    pub fn has_work(&self) -> bool {
        self.works.iter().any(|work| work.strong_count() > 0)
    }

    pub fn hear(&mut self, event: &Event) {
        match event {
            Event::AutoRetryStart { attempt, max_attempts, delay_ms, .. }
            | Event::SummarizationRetryScheduled { attempt, max_attempts, delay_ms, .. } => {
                self.retry = Instant::now()
                    .checked_add(Duration::from_millis(*delay_ms))
                    .map(|at| (*attempt, *max_attempts, at));
            }
            Event::AutoRetryEnd { .. } | Event::SummarizationRetryFinished | Event::AgentSettled { .. } => {
                self.retry = None
            }
            Event::CompactionStart { .. } => self.is_compacting = true,
            Event::CompactionEnd { .. } => self.is_compacting = false,
            _ => {}
        }
    }

    /// With when it goes.
    pub fn flash_row(&self, look: &Look) -> Option<(Row, Instant)> {
        let (text, until) = self.flash.as_ref().filter(|(_, until)| *until > Instant::now())?;
        Some((Row::new(text, look.theme.fg(Role::Accent)), *until))
    }

    /// With when it next changes.
    pub fn row(&self, summary_tokens: u64, look: &Look, exhibits: &Exhibits) -> (Row, Option<Instant>) {
        let (now, theme) = (Instant::now(), &look.theme);
        let work = self.offline.clone().or_else(|| self.works.iter().find_map(Weak::upgrade));
        let Some(work) = work else { return (Row::default(), None) };
        let elapsed = now - work.since;
        let (label, role) = match self.retry.filter(|(.., at)| *at > now) {
            Some((attempt, most, at)) => {
                (format!("Retry {attempt} of {most} in {}", span(at - now + Duration::from_millis(999))), Role::Warning)
            }
            None if self.is_compacting => {
                (format!("Compacting, {} tokens of summary", tokens(summary_tokens)), Role::Text)
            }
            None => (work.label.clone(), Role::Text),
        };
        let time = exhibits.spinner.as_ref().map_or(STEP, |(_, time)| *time);
        let step = (elapsed.as_millis() / time.as_millis()) as usize;
        let mark = match &exhibits.spinner {
            Some((frames, _)) => frames.get(step % frames.len().max(1)).map(|it| it.runs.clone()).unwrap_or_default(),
            None => vec![Run::new(SPINNER[step % SPINNER.len()].to_string(), theme.fg(Role::Accent))],
        };
        let message = exhibits.working_message.as_ref().filter(|_| label == WORKING);
        let label = message.map_or_else(|| vec![Run::new(label, theme.fg(role))], |message| message.runs.clone());
        let rest =
            Run::new(format!(" · {} · {} stops", span(elapsed), look.keymap.label(INTERRUPT)), theme.fg(Role::Muted));
        ([mark, vec![Run::raw(" ")], label, vec![rest]].concat().into(), Some(work.since + time * (step as u32 + 1)))
    }
}
