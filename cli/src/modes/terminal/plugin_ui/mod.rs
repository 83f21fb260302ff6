//! What plugins show and ask. All of it bears the plugin's name, and only the host's requests get a double border.

mod exhibits;
mod overlay;
mod steps;

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

pub use exhibits::Exhibits;
use pinion::agent::async_trait;
use pinion::runtime::Ui;
use pinion::runtime::access::{Dialog, Display, Form, HOST_NAME, Outcome, Size, Step, Surface};
use pinion_tui::keys::actions::NEW_LINE;
use pinion_tui::{Choice, Editor, List, Role, Run, Theme};
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::activity::span;
use super::app::App;
use super::dialog::{Owner, Panel};
use super::inbox::{Inbox, Mail};

/// A longer list gets a filter.
const MAX_PLAIN_CHOICES: usize = 10;

pub enum Request {
    Show(Display),
    Ask(Dialog, oneshot::Sender<String>),
    Open(overlay::Ends),
    Take(Step, oneshot::Sender<Outcome<()>>),
}

pub fn badge(plugin: &str, theme: &Theme) -> Run {
    Run::new(format!("[plugin {plugin}]"), theme.fg(Role::CustomMessageLabel))
}

#[async_trait]
impl Ui for Inbox {
    fn show(&self, plugin: &str, display: Display) {
        self.post(Mail::Plugin(plugin.into(), Request::Show(display)));
    }

    async fn ask(&self, plugin: &str, dialog: Dialog) -> Option<String> {
        let (reply, answered) = oneshot::channel();
        self.post(Mail::Plugin(plugin.into(), Request::Ask(dialog, reply)));
        answered.await.ok()
    }

    fn is_terminal(&self) -> bool {
        true
    }

    fn terminal_size(&self) -> Option<Size> {
        let (columns, rows) = *self.size.borrow();
        Some(Size { columns: columns.into(), rows: rows.into() })
    }

    async fn take(&self, plugin: &str, step: Step) -> Outcome<()> {
        let (reply, taken) = oneshot::channel();
        self.post(Mail::Plugin(plugin.into(), Request::Take(step, reply)));
        taken.await.unwrap_or_else(|_| Err("The interface has ended.".into()))
    }

    fn visit(&self, url: &str) {
        crate::desktop::open(url);
    }

    fn open_surface(&self, plugin: &str, title: &str) -> Option<Arc<dyn Surface>> {
        let (surface, ends) = overlay::new(title);
        self.post(Mail::Plugin(plugin.into(), Request::Open(ends)));
        Some(Arc::new(surface))
    }
}

pub fn serve(app: &Rc<App>, plugin: String, request: Request) {
    match request {
        Request::Show(display) => exhibits::show(app, plugin, display),
        Request::Open(ends) => app.spawn(async |app| {
            overlay::serve(app, plugin, ends).await;
            Ok(())
        }),
        Request::Take(step, reply) => app.spawn(async move |app| {
            _ = reply.send(steps::take(app, &plugin, step).await.map_err(|error| format!("{error:#}")));
            Ok(())
        }),
        Request::Ask(dialog, mut reply) => app.spawn(async move |app| {
            tokio::select! {
                biased;
                () = reply.closed() => {}
                answer = ask(app, plugin, dialog) => match answer {
                    Some(answer) => _ = reply.send(answer),
                    None => leave_room_to_stop(app),
                },
            }
            Ok(())
        }),
    }
}

/// A plugin that asks again at once has to wait, so that a second Esc reaches the editor and stops it.
fn leave_room_to_stop(app: &App) {
    app.state().typed_at = Some(Instant::now());
}

async fn ask(app: &Rc<App>, plugin: String, Dialog { title, form, timeout_ms }: Dialog) -> Option<String> {
    app.await_pause().await;
    if let (HOST_NAME, Form::Confirm(request)) = (&*plugin, &form) {
        return Some(["no", "yes"][app.consent(&title, request, &["No", "Yes, allow it"]).await].into());
    }
    // A border holds one short line.
    let (heading, rest) = if title.contains('\n') || title.len() > 50 { ("", &*title) } else { (&*title, "") };
    let limit =
        timeout_ms.map(|ms| format!("It closes after {}.", span(Duration::from_millis(ms)))).unwrap_or_default();
    let panel = Panel::new(heading).of(Owner::Plugin(plugin)).saying(Role::Text, rest).saying(Role::Muted, limit);
    let choices = |labels: &[String]| labels.iter().map(|label| Choice::new(label, "")).collect();
    match form {
        Form::Select(options) => {
            let is_long = options.len() > MAX_PLAIN_CHOICES;
            let panel = if is_long {
                panel.searching(List::new(choices(&options)), "")
            } else {
                panel.choosing(choices(&options))
            };
            options.into_iter().nth(app.choose(panel).await?)
        }
        Form::Confirm(message) => {
            let panel = panel.saying(Role::Text, message).choosing(choices(&["Yes".into(), "No".into()]));
            Some(["yes", "no"][app.choose(panel).await?].into())
        }
        Form::Input(placeholder) => app.ask(panel.editing("", placeholder)).await,
        Form::Editor(text) => {
            let mut editor = Editor::default();
            editor.set_text(&text);
            let new_line = format!("{} begins a new line", app.look().keymap.label(NEW_LINE));
            app.ask(panel.typing(editor, new_line)).await
        }
    }
}
