//! Shows ssh's prompts for passwords and second factors as dialogs.

use std::rc::Rc;
use std::sync::Arc;

use pinion_widgets::{Editor, Role};
use tokio::sync::{mpsc, oneshot};

use crate::state::{Panel, Ui};

/// Answers prompts for as long as it runs. An answer goes straight to ssh, and never through the session.
pub async fn answer_prompts(ui: Rc<Ui>) {
    let (asked, mut prompts) = mpsc::unbounded_channel();
    pinion::remote::set_prompter(Some(Arc::new(move |remote, prompt| {
        let (answered, answer) = oneshot::channel();
        _ = asked.send((format!("Sign in to {remote}"), prompt, answered));
        Box::pin(async { answer.await.ok() })
    })));
    while let Some((title, prompt, mut answered)) = prompts.recv().await {
        ui.call_user("a remote asks you to sign in");
        // A draft that is being typed must not go to the other machine as a password.
        ui.dialogs.await_pause().await;
        let panel = Panel::new(title).saying(Role::Text, prompt).typing(Editor::secret(), "");
        let answer = tokio::select! {
            answer = ui.dialogs.ask(panel) => answer,
            () = answered.closed() => None,
        };
        _ = answer.map(|answer| answered.send(answer));
        ui.events.request_frame();
    }
}
