//! What plugins show and ask. All of it bears the plugin's name, and only the host's requests get a double border.

mod exhibits;
mod overlay;
mod steps;

use std::time::Duration;

pub use exhibits::Exhibits;
use pinion::runtime::access::HOST_NAME;
use pinion_rpc::{DialogAnswer, UiMethod, UiRequest};
use pinion_tui::keys::actions::NEW_LINE;
use pinion_tui::{Choice, Editor, List, Role, Run, Theme};
use tokio::sync::watch;
use tokio::time::Instant;

use super::app::{App, Chat};
use super::dialog::{Owner, Panel};
use crate::output::span;

/// A longer list gets a filter.
const MAX_PLAIN_CHOICES: usize = 10;

pub fn badge(plugin: &str, theme: &Theme) -> Run {
    Run::new(format!("[plugin {plugin}]"), theme.fg(Role::CustomMessageLabel))
}

pub fn serve(chat: &Chat, UiRequest { id, plugin, method, timeout }: UiRequest) {
    match (method, plugin) {
        (UiMethod::Close, _) => _ = chat.state().asked.remove(&id),
        (UiMethod::DrawSurface { lines }, _) => _ = chat.state().asked.get(&id).map(|open| open.send_replace(lines)),
        // Another machine does not get to open pages here. The address is shown either way.
        (UiMethod::Visit { url }, _) if chat.link.is_near() => crate::desktop::open(&url),
        (UiMethod::Take { step }, Some(plugin)) if !chat.link.is_served() => chat.spawn(async move |chat| {
            let value = steps::take(chat, &plugin, step).await.err().map(|error| format!("{error:#}"));
            chat.link.answer(&id, DialogAnswer { value, ..DialogAnswer::default() });
            Ok(())
        }),
        (method, Some(plugin)) if method.is_question() => {
            let (open, lines) = watch::channel(Vec::new());
            chat.state().asked.insert(id.clone(), open);
            chat.spawn(async move |chat| {
                match method {
                    UiMethod::OpenSurface { title } => overlay::serve(chat, &id, plugin, title, lines).await,
                    method => converse(chat, &id, plugin, method, timeout, lines).await,
                }
                Ok(())
            });
        }
        (method, plugin) => exhibits::show(chat, plugin, method),
    }
}

/// `open` closes if the plugin stops waiting, or another client answers.
async fn converse(
    chat: &Chat,
    id: &str,
    plugin: String,
    method: UiMethod,
    timeout: Option<u64>,
    mut open: watch::Receiver<Vec<String>>,
) {
    let answer = tokio::select! {
        biased;
        _ = open.wait_for(|_| false) => return,
        answer = ask(chat, plugin, method, timeout) => answer,
    };
    if answer.is_none() {
        leave_room_to_stop(chat);
    }
    chat.link.answer(id, answer.unwrap_or(DialogAnswer { cancelled: Some(true), ..DialogAnswer::default() }));
}

/// A plugin that asks again at once has to wait, so that a second Esc reaches the editor and stops it.
fn leave_room_to_stop(app: &App) {
    app.state().typed_at = Some(Instant::now());
}

async fn ask(chat: &Chat, plugin: String, method: UiMethod, timeout_ms: Option<u64>) -> Option<DialogAnswer> {
    chat.await_pause().await;
    let confirmed = |is_yes| Some(DialogAnswer { confirmed: Some(is_yes), ..DialogAnswer::default() });
    if let (HOST_NAME, UiMethod::Confirm { title, sandbox: Some(request), .. }) = (&*plugin, &method) {
        let lifetimes = request.permission.lifetimes();
        let answers: Vec<_> = ["No"].into_iter().chain(lifetimes.iter().map(|lifetime| lifetime.answer())).collect();
        let lifetime =
            chat.consent(title, &request.explanation(), &answers).await.checked_sub(1).map(|it| lifetimes[it]);
        return Some(DialogAnswer { confirmed: Some(lifetime.is_some()), lifetime, ..DialogAnswer::default() });
    }
    if let (HOST_NAME, UiMethod::Confirm { title, message, .. }) = (&*plugin, &method) {
        return confirmed(chat.consent(title, message, &["No", "Yes, allow it"]).await == 1);
    }
    let limit =
        timeout_ms.map(|ms| format!("It closes after {}.", span(Duration::from_millis(ms)))).unwrap_or_default();
    let panel = |title: String| {
        // A border holds one short line.
        let (heading, rest) = if title.contains('\n') || title.len() > 50 { ("", &*title) } else { (&*title, "") };
        Panel::new(heading).of(Owner::Plugin(plugin)).saying(Role::Text, rest).saying(Role::Muted, limit)
    };
    let choices = |labels: &[String]| labels.iter().map(|label| Choice::new(label, "")).collect();
    let value = match method {
        UiMethod::Select { title, options } => {
            let panel = match options.len() > MAX_PLAIN_CHOICES {
                true => panel(title).searching(List::new(choices(&options)), ""),
                false => panel(title).choosing(choices(&options)),
            };
            options.into_iter().nth(chat.choose(panel).await?)?
        }
        UiMethod::Confirm { title, message, .. } => {
            let panel = panel(title).saying(Role::Text, message).choosing(choices(&["Yes".into(), "No".into()]));
            return confirmed(chat.choose(panel).await? == 0);
        }
        UiMethod::Input { title, placeholder } => chat.ask(panel(title).editing("", placeholder)).await?,
        UiMethod::Editor { title, prefill } => {
            let mut editor = Editor::default();
            editor.set_text(&prefill);
            let new_line = format!("{} begins a new line", chat.look().keymap.label(NEW_LINE));
            chat.ask(panel(title).typing(editor, new_line)).await?
        }
        _ => return None,
    };
    Some(DialogAnswer { value: Some(value), ..DialogAnswer::default() })
}
