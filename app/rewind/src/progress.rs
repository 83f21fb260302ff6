//! Tells the user why a tool call waits, if saving the files takes long.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use pinion_runtime::{Notice, NoticeSink};
use pinion_snapshot::Progress;

const FIRST_DELAY: Duration = Duration::from_secs(1);
const INTERVAL: Duration = Duration::from_secs(5);

pub(crate) struct ProgressNotices {
    notices: NoticeSink,
    /// When the next notice is due. There is none while no call waits.
    due: Mutex<Option<Instant>>,
}

impl ProgressNotices {
    pub fn new(notices: NoticeSink) -> Self {
        Self { notices, due: Mutex::default() }
    }

    /// Runs work that a call waits for.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        *self.due.lock().unwrap() = Some(Instant::now() + FIRST_DELAY);
        let done = work();
        *self.due.lock().unwrap() = None;
        done
    }

    pub fn hear(&self, Progress { done, total }: Progress, now: Instant) {
        let mut due = self.due.lock().unwrap();
        if due.is_some_and(|due| due <= now) && done < total {
            *due = Some(now + INTERVAL);
            let count = if done == 0 { format!("{total} found so far") } else { format!("{done} of {total}") };
            (self.notices)(Notice::Info(format!("Saving the project's files for a rewind: {count}.")));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_long_wait_is_mentioned_and_not_often() {
        let (sender, heard) = std::sync::mpsc::channel();
        let notices = ProgressNotices::new(std::sync::Arc::new(move |notice| sender.send(notice).unwrap()));
        let hear = |done, now| notices.hear(Progress { done, total: 9 }, now);
        hear(1, Instant::now() + INTERVAL);
        notices.during(|| {
            let due = notices.due.lock().unwrap().unwrap();
            [(2, due - FIRST_DELAY), (3, due), (4, due + FIRST_DELAY), (5, due + INTERVAL)]
                .map(|(done, now)| hear(done, now))
        });
        let texts: Vec<_> = heard.try_iter().map(|notice| format!("{notice:?}")).collect();
        assert!(matches!(&texts[..], [one, other] if one.contains("3 of 9") && other.contains("5 of 9")), "{texts:?}");
    }
}
