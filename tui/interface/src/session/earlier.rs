//! Brings back what compactions have replaced. It is read only when the user looks for it, so opening stays fast.

use anyhow::Result;
use pinion_rpc::Command;
use pinion_rpc::answer::Answer;

use super::{Session, answer};
use crate::state::{Earlier, Ui};

impl Session {
    /// Loads the messages of one more compaction, or of all.
    pub fn load_earlier(&self, is_all: bool) {
        self.spawn(async move |ui, session| {
            while load_one(ui, session).await? && is_all {}
            Ok(())
        });
    }
}

/// Returns whether it has loaded any.
async fn load_one(ui: &Ui, session: &Session) -> Result<bool> {
    let Earlier::Before(entry_id) = ui.conversation.get().earlier.clone() else { return Ok(false) };
    let ticket = Earlier::Loading(tokio::time::Instant::now());
    ui.conversation.edit().earlier = ticket.clone();
    let loading = session.command(Command::GetCompactedMessages { entry_id });
    let (messages, next) = answer!(loading, Answer::GetCompactedMessages { messages, earlier } => (messages, earlier));
    let shown = &mut *ui.conversation.edit();
    // Another conversation may be on the screen by now.
    if shown.earlier != ticket {
        return Ok(false);
    }
    shown.earlier = next.map_or(Earlier::Shown, |id| Earlier::Before(Some(id)));
    let (place, count) = shown.transcript.insert_earlier(&messages);
    shown.viewport.note_insertion(place, count);
    shown.run_search();
    Ok(true)
}
