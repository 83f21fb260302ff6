//! What plugins show and ask. All of it bears the plugin's name, and only the host's requests get a double border.

use std::time::Duration;

use pinion::runtime::access::HOST_NAME;
use pinion_rpc::{Command, DialogAnswer, SurfaceInput, UiMethod, UiRequest};
use pinion_text::duration;
use pinion_widgets::keys::actions::NEW_LINE;
use pinion_widgets::text::styled;
use pinion_widgets::{Choice, Editor, Input, List, Role};
use tokio::sync::watch;

use super::plugin_display;
use crate::format::with_diff_roles;
use crate::session::Session;
use crate::state::{Owner, Panel, Ui};

/// A longer list gets a filter.
const MAX_PLAIN_CHOICES: usize = 10;
/// The columns and rows that a surface's border and the footer take at most.
const TAKEN_CELLS: (u16, u16) = (4, 6);

pub fn handle_request(ui: &Ui, session: &Session, UiRequest { id, plugin, method, timeout }: UiRequest) {
    match (method, plugin) {
        (UiMethod::Close, _) => _ = session.open_requests.borrow_mut().remove(&id),
        (UiMethod::DrawSurface { lines }, _) => {
            _ = session.open_requests.borrow_mut().get(&id).map(|open| open.send_replace(lines))
        }
        // Another machine does not get to open pages here. The address is shown either way.
        (UiMethod::Visit { url }, _) if session.is_local() => pinion_console::desktop::open(&url),
        (UiMethod::Take { step }, Some(plugin)) if !session.is_served() => (session.on_step)(session, id, plugin, step),
        (method, Some(plugin)) if method.is_question() => {
            ui.call_user("waiting for your answer");
            let (open, mut lines) = watch::channel(Vec::new());
            session.open_requests.borrow_mut().insert(id.clone(), open);
            session.spawn(async move |ui, session| {
                let asking = match method {
                    UiMethod::OpenSurface { title } => {
                        let panel = Panel { owner: Owner::Plugin(plugin), ..Panel::new(title) };
                        show_surface(ui, session, &id, panel, lines).await;
                        return Ok(());
                    }
                    method => ask(ui, plugin, method, timeout),
                };
                // The channel closes if the plugin stops waiting, or another client answers.
                let answer = tokio::select! {
                    biased;
                    _ = lines.wait_for(|_| false) => return Ok(()),
                    answer = asking => answer,
                };
                let cancelled = || {
                    ui.dialogs.hold_back();
                    DialogAnswer { cancelled: Some(true), ..DialogAnswer::default() }
                };
                session.connection.answer(&id, answer.unwrap_or_else(cancelled));
                Ok(())
            });
        }
        (method, plugin) => plugin_display::apply(ui, plugin, method),
    }
}

async fn ask(ui: &Ui, plugin: String, method: UiMethod, timeout_ms: Option<u64>) -> Option<DialogAnswer> {
    let Ui { settings, dialogs, .. } = ui;
    dialogs.await_pause().await;
    let confirmed = |is_yes| Some(DialogAnswer { confirmed: Some(is_yes), ..DialogAnswer::default() });
    if let (HOST_NAME, UiMethod::Confirm { title, sandbox: Some(request), .. }) = (&*plugin, &method) {
        let lifetimes = request.permission.lifetimes();
        let answers: Vec<_> = ["No"].into_iter().chain(lifetimes.iter().map(|lifetime| lifetime.answer())).collect();
        let lifetime =
            dialogs.consent(title, &request.explanation(), &answers).await.checked_sub(1).map(|it| lifetimes[it]);
        return Some(DialogAnswer { confirmed: Some(lifetime.is_some()), lifetime, ..DialogAnswer::default() });
    }
    if let (HOST_NAME, UiMethod::Confirm { title, message, .. }) = (&*plugin, &method) {
        return confirmed(dialogs.consent_or_cancel(title, message, &["No", "Yes, allow it"]).await? == 1);
    }
    let limit =
        timeout_ms.map(|ms| format!("Closes after {}.", duration(Duration::from_millis(ms)))).unwrap_or_default();
    let panel = |title: String| {
        // A border holds one short line.
        let (heading, rest) = if title.contains('\n') || title.len() > 50 { ("", &*title) } else { (&*title, "") };
        Panel { owner: Owner::Plugin(plugin), body: with_diff_roles(rest), ..Panel::new(heading) }
            .saying(Role::Muted, limit)
    };

    let value = match method {
        UiMethod::Select { title, options } => {
            let choices = options.iter().map(|label| Choice::new(label, "")).collect();
            let panel = match options.len() > MAX_PLAIN_CHOICES {
                true => panel(title).searching(List::new(choices), ""),
                false => panel(title).choosing(choices),
            };
            options.into_iter().nth(dialogs.choose(panel).await?)?
        }
        UiMethod::Confirm { title, message, .. } => {
            let panel = panel(title).saying(Role::Text, message).listing(&["Yes", "No"]);
            return confirmed(dialogs.choose(panel).await? == 0);
        }
        UiMethod::Input { title, placeholder } => dialogs.ask(panel(title).editing("", placeholder)).await?,
        UiMethod::Editor { title, prefill } => {
            let mut editor = Editor::default();
            editor.set_text(&prefill);
            let new_line = format!("{} inserts a new line", settings.config().keymap.label(NEW_LINE));
            dialogs.ask(panel(title).typing(editor, new_line)).await?
        }
        _ => return None,
    };
    Some(DialogAnswer { value: Some(value), ..DialogAnswer::default() })
}

/// Shows a plugin's lines in a dialog, and hands it the keys.
async fn show_surface(ui: &Ui, session: &Session, id: &str, panel: Panel, mut lines: watch::Receiver<Vec<String>>) {
    ui.dialogs.await_pause().await;
    let panel = Panel { drawing: Some(Vec::new()), ..panel.waiting() };
    let (mut dialog, mut size) = (ui.dialogs.show(panel), ui.screen.size.subscribe());
    let send = |input| session.notify(Command::SendToSurface { surface_id: id.into(), input });
    size.mark_changed();
    loop {
        tokio::select! {
            biased;
            Ok(()) = size.changed() => {
                let (columns, rows) = *size.borrow();
                let [columns, rows] = [columns.saturating_sub(TAKEN_CELLS.0), rows.saturating_sub(TAKEN_CELLS.1)].map(Into::into);
                send(SurfaceInput::Resized { columns, rows });
            }
            input = dialog.input() => match input {
                Input::Key(key) if key.name == "ctrl+c" => {
                    send(SurfaceInput::Closed);
                    return ui.dialogs.hold_back();
                }
                Input::Key(key) => send(SurfaceInput::Key { name: key.name, text: key.text.map(Into::into) }),
                Input::Paste(text) => send(SurfaceInput::Paste { text }),
                _ => {}
            },
            drawn = lines.changed() => {
                let Ok(()) = drawn else { return };
                let rows = lines.borrow().iter().take(size.borrow().1.into()).map(|line| styled(line).into()).collect();
                dialog.panel().drawing = Some(rows);
            }
        }
    }
}
