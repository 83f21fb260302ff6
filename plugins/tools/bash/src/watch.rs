//! Decides when to show a command's output and when to stop waiting for more. Times are in milliseconds.

use pinion_sdk::process::Event;

/// The least time between two updates.
const UPDATE_GAP: u64 = 100;
/// Each update spends some of the call's computing time, so a long command gets fewer.
const LONG_RUN: u64 = 60_000;
const LONG_RUN_UPDATE_GAP: u64 = 500;
/// A child in the background holds the pipe open, so this much silence after the shell's exit ends the call.
const QUIET: u64 = 100;
/// A child that never stops printing is left behind after this long.
const MAX_DRAIN: u64 = 2000;
/// The host gives a command two seconds between SIGTERM and SIGKILL.
const MAX_STOP: u64 = 3000;

/// A running command and the place where its output goes.
pub trait Job {
    fn now(&self) -> u64;
    fn next(&mut self, wait: Option<u64>) -> Event;
    fn keep(&mut self, output: &[u8]);
    /// Sends what was kept so far as an update.
    fn show(&mut self);
    fn kill(&mut self);
}

#[derive(Debug, PartialEq)]
pub enum End {
    Exited { code: i32, still_printing: bool },
    TimedOut,
}

pub fn watch(job: &mut impl Job, timeout: Option<u64>) -> End {
    let start = job.now();
    let deadline = timeout.map(|timeout| start.saturating_add(timeout));
    let mut updates = Updates { start, earliest: start, pending: false };
    loop {
        let now = updates.send_if_due(job);
        if deadline.is_some_and(|deadline| now >= deadline) {
            job.kill();
            await_exit(job, &mut updates);
            drain(job, &mut updates);
            return End::TimedOut;
        }
        let wake = deadline.into_iter().chain(updates.pending.then_some(updates.earliest)).min();
        match job.next(wake.map(|wake| wake.saturating_sub(now))) {
            Event::Stdout(output) | Event::Stderr(output) => updates.keep(job, &output),
            Event::Exited(code) => return End::Exited { code, still_printing: !drain(job, &mut updates) },
            Event::Idle => {}
            Event::Finished => unreachable!("the host sends `exited` before `finished`"),
        }
    }
}

/// Waits until a command that was told to end has cleaned up, so that the next one meets no lock of its.
fn await_exit(job: &mut impl Job, updates: &mut Updates) {
    let deadline = job.now() + MAX_STOP;
    while let Some(left) = deadline.checked_sub(job.now()).filter(|left| *left > 0) {
        match job.next(Some(left)) {
            Event::Stdout(output) | Event::Stderr(output) => updates.keep(job, &output),
            Event::Exited(_) | Event::Idle | Event::Finished => return,
        }
    }
}

/// Takes the output that follows the shell's end. False if it never stopped.
fn drain(job: &mut impl Job, updates: &mut Updates) -> bool {
    let deadline = job.now() + MAX_DRAIN;
    loop {
        match job.next(Some(QUIET)) {
            Event::Stdout(output) | Event::Stderr(output) => updates.keep(job, &output),
            Event::Exited(_) => {}
            Event::Idle | Event::Finished => return true,
        }
        if updates.send_if_due(job) >= deadline {
            return false;
        }
    }
}

struct Updates {
    start: u64,
    earliest: u64,
    /// There is output that no update has shown.
    pending: bool,
}

impl Updates {
    fn keep(&mut self, job: &mut impl Job, output: &[u8]) {
        job.keep(output);
        self.pending = true;
    }

    /// Returns the time.
    fn send_if_due(&mut self, job: &mut impl Job) -> u64 {
        let now = job.now();
        if self.pending && now >= self.earliest {
            job.show();
            self.pending = false;
            self.earliest = now + if now - self.start < LONG_RUN { UPDATE_GAP } else { LONG_RUN_UPDATE_GAP };
        }
        now
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use super::*;

    /// Plays events at set times on a clock of its own.
    #[derive(Default)]
    struct Script {
        events: VecDeque<(u64, Event)>,
        now: u64,
        kept: usize,
        /// When each update was sent, and how many bytes it held.
        shown: Vec<(u64, usize)>,
        killed_at: Option<u64>,
    }

    impl Job for Script {
        fn now(&self) -> u64 {
            self.now
        }

        fn next(&mut self, wait: Option<u64>) -> Event {
            let until = wait.map(|wait| self.now + wait);
            let due = self.events.pop_front_if(|(at, _)| until.is_none_or(|until| *at <= until));
            let (at, event) = due.unwrap_or_else(|| (until.expect("it would wait for ever"), Event::Idle));
            self.now = at;
            event
        }

        fn keep(&mut self, output: &[u8]) {
            self.kept += output.len();
        }

        fn show(&mut self) {
            self.shown.push((self.now, self.kept));
        }

        fn kill(&mut self) {
            self.killed_at = Some(self.now);
        }
    }

    fn byte(at: u64) -> (u64, Event) {
        (at, Event::Stdout(vec![b'x']))
    }

    fn play(events: impl IntoIterator<Item = (u64, Event)>, timeout: Option<u64>) -> (End, Script) {
        let mut script = Script { events: events.into_iter().collect(), ..Script::default() };
        (watch(&mut script, timeout), script)
    }

    #[test]
    fn there_is_no_wait_once_the_pipe_closes() {
        let (end, script) = play([(5, Event::Exited(3)), byte(5), (5, Event::Finished)], None);
        assert_eq!((end, script.now, script.kept), (End::Exited { code: 3, still_printing: false }, 5, 1));
    }

    #[test]
    fn a_burst_is_shown_at_its_start_and_once_more_when_it_stops() {
        let (_, script) = play([byte(10), byte(11), byte(12), (9000, Event::Exited(0))], None);
        assert_eq!(script.shown, [(10, 1), (10 + UPDATE_GAP, 3)]);
    }

    #[test]
    fn late_output_is_kept_until_it_goes_quiet() {
        let (_, script) = play([(0, Event::Exited(0)), byte(90), byte(180), byte(5000)], None);
        assert_eq!((script.now, script.kept), (180 + QUIET, 2));
    }

    #[test]
    fn a_child_that_keeps_printing_is_left_running_and_the_code_is_the_shells() {
        let chatter = (1..1000).map(|step| byte(step * 10));
        let (end, script) = play([(0, Event::Exited(4))].into_iter().chain(chatter), Some(500));
        assert_eq!(
            (end, script.now, script.killed_at),
            (End::Exited { code: 4, still_printing: true }, MAX_DRAIN, None)
        );
    }

    #[test]
    fn a_timeout_kills_and_returns_whatever_survives() {
        let cleans_up = vec![byte(900), (1200, Event::Exited(143)), (1200, Event::Finished)];
        let chatter = (0..9000).map(byte).collect();
        for (events, returned_at) in
            [(cleans_up, 1200), (vec![], 500 + MAX_STOP + QUIET), (chatter, 500 + MAX_STOP + MAX_DRAIN)]
        {
            let (end, script) = play(events, Some(500));
            assert_eq!((end, script.killed_at, script.now), (End::TimedOut, Some(500), returned_at));
        }
    }
}
