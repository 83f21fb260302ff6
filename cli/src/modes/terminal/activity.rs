//! What is going on, in the rule above the editor.

use std::rc::{Rc, Weak};
use std::time::Duration;

use pinion::agent::Agent;
use pinion::types::Event;
use pinion_tui::{Role, Row, Run};
use tokio::time::Instant;

use super::actions::INTERRUPT;
use super::footer::tokens;
use super::look::Look;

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
    pub fn row(&self, agent: &Agent, look: &Look) -> (Row, Option<Instant>) {
        let (now, theme) = (Instant::now(), &look.theme);
        let Some(work) = self.works.iter().find_map(Weak::upgrade) else { return (Row::default(), None) };
        let (elapsed, written) = (now - work.since, agent.summary_tokens());
        let (label, role) = match self.retry.filter(|(.., at)| *at > now) {
            Some((attempt, most, at)) => {
                (format!("Retry {attempt} of {most} in {}", span(at - now + Duration::from_millis(999))), Role::Warning)
            }
            None if self.is_compacting => (format!("Compacting, {} tokens of summary", tokens(written)), Role::Text),
            None => (work.label.clone(), Role::Text),
        };
        let step = (elapsed.as_millis() / STEP.as_millis()) as u32;
        let runs = [
            Run::new(format!("{} ", SPINNER[step as usize % SPINNER.len()]), theme.fg(Role::Accent)),
            Run::new(label, theme.fg(role)),
            Run::new(format!(" · {} · {} stops", span(elapsed), look.keymap.label(INTERRUPT)), theme.fg(Role::Muted)),
        ];
        (runs.into(), Some(work.since + STEP * (step + 1)))
    }
}

/// In whole seconds, or coarser.
pub fn span(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m {}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {}m", seconds / 3600, seconds / 60 % 60),
    }
}
