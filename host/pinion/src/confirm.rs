//! Asks the user a question of pinion's own.

use std::time::Duration;

use pinion_runtime::access::{Dialog, Form, HOST_NAME};

use crate::Options;

/// A client that answers no dialog must not hang for ever.
const PATIENCE: Duration = Duration::from_secs(300);

/// With nobody to ask, or no answer in time, the answer is no.
pub(crate) async fn confirm(options: &Options, title: &str, text: String) -> bool {
    let Some(ui) = &options.ui else { return false };
    let dialog =
        Dialog { title: title.into(), form: Form::Confirm(text), timeout_ms: Some(PATIENCE.as_millis() as u64) };
    let answer = tokio::time::timeout(PATIENCE, ui.ask(HOST_NAME, dialog)).await;
    answer.ok().flatten().is_some_and(|answer| answer == "yes")
}
