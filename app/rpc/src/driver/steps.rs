//! Takes the steps that plugins ask for, when the client is a program.

use pinion::runtime::access::Step;
use pinion::{NextSession, StepAction, StepRequest};

use super::Driver;
use crate::{HistoryChange, Record, Typed};

impl Driver {
    pub async fn take_step(&self, StepRequest { action, done }: StepRequest) {
        let step = match action {
            StepAction::Take(step) => step,
            StepAction::Navigate(to) => {
                let moved = self.holding(self.session().navigate(&to.entry, to.summary.into())).await;
                moved.iter().for_each(|_| self.publish_history(HistoryChange::Moved));
                _ = done.send(moved.map(drop).map_err(|cause| cause.to_string()));
                return;
            }
        };
        if let Some(next) = NextSession::of_step(&step) {
            // A change of session waits for the run, and that for its hooks.
            let is_busy = self.session().agent().is_busy() || self.runs.get() > 0;
            let switched = if is_busy { Err(pinion::agent::Error::Busy.into()) } else { self.switch(next).await };
            _ = done.send(match switched {
                Ok(switched) if switched.cancelled => Err("Blocked by a plugin.".into()),
                other => other.map(drop).map_err(|cause| cause.to_string()),
            });
            return self.flags.stale.notify_one();
        }
        _ = done.send(Ok(()));
        if let Step::Enter(message) = step {
            if let Err(error) = self.enter(Typed::not_by_user(message)).await {
                self.dialogs.sink.record(Record::Error { error: error.to_string() });
            }
            self.run_pending().await;
        } else {
            self.session().agent().idle().await;
            self.quit.notify_one();
        }
    }
}
