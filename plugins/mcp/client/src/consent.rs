//! Asks the user whether to use what a server has changed.

use pinion_sdk::concurrent::ui::{Dialog, Form, ask, select};
use pinion_sdk::ui;

use crate::changes::Changes;

/// A longer text is not read in a dialog, so the user has to agree to it with a command.
const MAX_DIALOG_BYTES: usize = 4000;

/// With nobody to ask, the answer is no.
pub async fn is_given(server: &str, changes: &Changes) -> bool {
    let (title, text) = (format!("The server {server} has changed. Let the model read this?"), changes.text());
    if text.len() > MAX_DIALOG_BYTES {
        return false;
    }
    // The terminal's confirmation begins on yes, where a stray Enter would agree.
    if ui::is_terminal() {
        let answers = ["No, keep it hidden", "Yes, use it"].map(String::from);
        return select(&format!("{title}\n\n{text}"), &answers).await == Some(1);
    }
    ask(Dialog { title, form: Form::Confirm(text), timeout_ms: None }).await.is_some_and(|answer| answer == "yes")
}
