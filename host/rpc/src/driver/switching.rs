//! Goes on in another session.

use std::sync::Arc;

use pinion::{Error, NextSession, Notice, Result, Sessions};

use super::{Driver, entries};
use crate::answer::Switched;

impl Driver {
    pub(super) async fn switch(&self, next: NextSession) -> Result<Switched> {
        // A mistake in the command is no reason to stop the run.
        if let (NextSession::Fork(id), Ok(_)) = (&next, self.turns.try_read()) {
            entries::prompt_with_id(&self.session(), id)?;
        }
        self.stop_work();
        let _turn = self.turns.write().await;
        let session = self.session();
        let text = match &next {
            NextSession::Fork(id) => Some(entries::prompt_with_id(&session, id)?),
            NextSession::Open(target) if Sessions::new(&session.options())?.find(target)? == session.location() => {
                return Ok(Switched { cancelled: false, text: None });
            }
            _ => None,
        };
        match self.unless_ending(session.switch(next)).await? {
            Ok(next) => *self.session.borrow_mut() = Arc::new(next),
            Err(Error::Blocked(reason)) => {
                self.dialogs.pass_on(&Notice::Warning(reason));
                return Ok(Switched { cancelled: true, text: None });
            }
            Err(error) => return Err(error),
        }
        self.adopt();
        drop(session);
        self.unless_ending(self.session().start()).await?;
        Ok(Switched { cancelled: false, text })
    }
}
