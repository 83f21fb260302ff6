//! Plugins' dialogs and displays, and requests to widen the sandbox, as `extension_ui_request` records.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pinion::Notice;
use pinion::agent::async_trait;
use pinion::runtime::access::{self, Dialog, Display, EditorLink, Form, HOST_NAME, Outcome, Size, Surface, UiNotice};
use pinion::runtime::{Lifetime, SandboxRequest, Ui};
use tokio::sync::oneshot;

use crate::answer::WaitingRequest;
use crate::surfaces::Surfaces;
use crate::{
    Audience, Command, DialogAnswer, Placement, Record, Sink, Spinner, Step, SurfaceInput, Tone, UiMethod, UiRequest,
};

/// A client that was written for pi with no extensions answers no dialog, and must not hang for ever.
const PERMISSION_TIMEOUT: Duration = Duration::from_secs(300);

pub(crate) struct Dialogs {
    pub sink: Arc<dyn Sink>,
    pub audience: Audience,
    pub terminal_size: Mutex<Option<Size>>,
    surfaces: Surfaces,
    count: AtomicU64,
    /// The open dialogs by id, or `None` once nobody can answer any more.
    open: Mutex<Option<BTreeMap<String, Open>>>,
}

struct Open {
    waiting: oneshot::Sender<DialogAnswer>,
    sandbox: Option<SandboxRequest>,
}

/// Ends a dialog on every screen, whether it was answered or its plugin has stopped waiting.
struct DialogGuard<'a>(&'a Dialogs, String);

impl Drop for DialogGuard<'_> {
    fn drop(&mut self) {
        let Self(dialogs, id) = self;
        dialogs.open.lock().unwrap().iter_mut().for_each(|open| _ = open.remove(id));
        dialogs.send_to_screens(id.clone(), None, UiMethod::Close);
    }
}

impl Dialogs {
    pub fn new(sink: Arc<dyn Sink>, audience: Audience) -> Self {
        let open = Mutex::new(Some(BTreeMap::new()));
        Self { sink, audience, terminal_size: Mutex::default(), surfaces: Surfaces::default(), count: 0.into(), open }
    }

    pub fn has_screens(&self) -> bool {
        self.audience != Audience::Program
    }

    /// An answer to no open dialog came too late, and is dropped.
    pub fn answer(&self, id: &str, answer: DialogAnswer) {
        let open = self.open.lock().unwrap().as_mut().and_then(|open| open.remove(id));
        if let Some(open) = open {
            _ = open.waiting.send(answer);
        }
    }

    pub fn send_to_surface(&self, id: String, input: SurfaceInput) {
        if self.surfaces.forward(&id, input) {
            self.send_to_screens(id, None, UiMethod::Close);
        }
    }

    pub fn sandbox_requests(&self) -> Vec<WaitingRequest> {
        let open = self.open.lock().unwrap();
        let request = |(id, open): (&String, &Open)| {
            Some(WaitingRequest { request_id: id.clone(), request: open.sandbox.clone()? })
        };
        open.iter().flatten().filter_map(request).collect()
    }

    pub fn close(&self) {
        *self.open.lock().unwrap() = None;
        self.surfaces.close_all();
    }

    /// Shows one of pinion's own notices.
    pub fn forward(&self, notice: &Notice) {
        let (message, notify_type) = match notice {
            Notice::Info(text) => (text.clone(), Tone::Info),
            Notice::Warning(text) => (text.clone(), Tone::Warning),
            Notice::Debug(_) => return,
        };
        self.sink.record(request(self.next_id(), None, UiMethod::Notify { message, notify_type }, None));
    }

    fn next_id(&self) -> String {
        format!("ui-{}", self.count.fetch_add(1, Ordering::Relaxed) + 1)
    }

    fn send_to_screens(&self, id: String, plugin: Option<&str>, method: UiMethod) {
        if self.has_screens() {
            self.sink.record(request(id, plugin, method, None));
        }
    }

    async fn have_terminal_take(&self, plugin: &str, step: Step) -> Outcome<()> {
        if self.audience != Audience::Terminal {
            return Err("Plugins cannot do that in a served session, which has no terminal of its own.".into());
        }
        let answer =
            self.ask_clients(plugin, UiMethod::Take { step }, None).await.ok_or("The interface has exited.")?;
        answer.value.map_or(Ok(()), Err)
    }

    async fn ask_clients(&self, plugin: &str, method: UiMethod, timeout: Option<u64>) -> Option<DialogAnswer> {
        let (id, (waiting, answered)) = (self.next_id(), oneshot::channel());
        let sandbox = if let UiMethod::Confirm { sandbox, .. } = &method { sandbox.clone() } else { None };
        self.open.lock().unwrap().as_mut()?.insert(id.clone(), Open { waiting, sandbox });
        let _closing = DialogGuard(self, id.clone());
        self.sink.record(request(id, Some(plugin), method, timeout));
        answered.await.ok().filter(|answer| answer.cancelled != Some(true))
    }
}

fn request(id: String, plugin: Option<&str>, method: UiMethod, timeout: Option<u64>) -> Record {
    Record::ExtensionUiRequest(UiRequest { id, plugin: plugin.map(Into::into), method, timeout })
}

fn method_of(display: Display) -> UiMethod {
    match display {
        Display::Notice(UiNotice { text, tone }) => {
            let notify_type = match tone {
                access::Tone::Info => Tone::Info,
                access::Tone::Warning => Tone::Warning,
                access::Tone::Error => Tone::Error,
            };
            UiMethod::Notify { message: text, notify_type }
        }
        Display::Status(status) => UiMethod::SetStatus { status_key: status.key, status_text: status.text },
        Display::Widget(widget) => UiMethod::SetWidget {
            widget_key: widget.key,
            widget_lines: widget.lines,
            widget_placement: if widget.below_editor { Placement::BelowEditor } else { Placement::AboveEditor },
        },
        Display::Title(title) => UiMethod::SetTitle { title },
        Display::EditorText(text) => UiMethod::SetEditorText { text },
        Display::Lines(view) => UiMethod::AddLines { folded: view.folded, unfolded: view.unfolded },
        Display::WorkingMessage(text) => UiMethod::SetWorkingMessage { text },
        Display::Spinner(spinner) => UiMethod::SetSpinner {
            spinner: spinner.map(|it| Spinner { frames: it.frames, interval_ms: it.interval_ms }),
        },
        Display::ThinkingLabel(text) => UiMethod::SetThinkingLabel { text },
        Display::Theme(name) => UiMethod::SetTheme { name },
        Display::Alert(text) => UiMethod::Alert { text },
    }
}

#[async_trait]
impl Ui for Dialogs {
    fn show(&self, plugin: &str, display: Display) {
        use Display::{EditorText, Notice, Status, Title, Widget};
        if self.has_screens() || matches!(display, Notice(_) | Status(_) | Widget(_) | Title(_) | EditorText(_)) {
            self.sink.record(request(self.next_id(), Some(plugin), method_of(display), None));
        }
    }

    async fn ask(&self, plugin: &str, Dialog { title, form, timeout_ms }: Dialog) -> Option<String> {
        let is_confirm = matches!(form, Form::Confirm(_));
        let method = match form {
            Form::Select(options) => UiMethod::Select { title, options },
            Form::Confirm(message) => UiMethod::Confirm { title, message, sandbox: None },
            Form::Input(placeholder) => UiMethod::Input { title, placeholder },
            Form::Editor(prefill) => UiMethod::Editor { title, prefill },
        };
        let answer = self.ask_clients(plugin, method, timeout_ms).await?;
        if is_confirm { answer.confirmed.map(|yes| if yes { "yes" } else { "no" }.into()) } else { answer.value }
    }

    async fn consent(&self, request: &SandboxRequest) -> Option<Lifetime> {
        let (title, message) = (request.question().into(), request.explanation_of_yes());
        let limit = Some(PERMISSION_TIMEOUT).filter(|_| !self.has_screens());
        let method = UiMethod::Confirm { title, message, sandbox: Some(request.clone()) };
        let asking = self.ask_clients(HOST_NAME, method, limit.map(|time| time.as_millis() as u64));
        let answer = tokio::time::timeout(limit.unwrap_or(Duration::MAX), asking).await;
        let answer = answer.ok().flatten().filter(|answer| answer.confirmed == Some(true))?;
        Some(answer.lifetime.unwrap_or(request.permission.usual_lifetime()))
    }

    fn is_attended(&self) -> bool {
        self.open.lock().unwrap().is_some() && self.sink.has_clients()
    }

    fn is_terminal(&self) -> bool {
        self.has_screens()
    }

    fn terminal_size(&self) -> Option<Size> {
        self.terminal_size.lock().unwrap().filter(|_| self.has_screens())
    }

    async fn take(&self, plugin: &str, step: access::Step) -> Outcome<()> {
        let leave = |command| Step::Leave(Box::new(command));
        let step = match step {
            access::Step::NewSession => leave(Command::NewSession { parent_session: None }),
            access::Step::Fork(entry_id) => leave(Command::Fork { entry_id }),
            access::Step::Open(session_path) => leave(Command::SwitchSession { session_path }),
            access::Step::Quit => Step::Quit,
            access::Step::Enter(text) => Step::Enter(text),
            access::Step::AwaitIdle | access::Step::Reload | access::Step::Compact(_) => {
                return Err("The session does that itself.".into());
            }
        };
        self.have_terminal_take(plugin, step).await
    }

    async fn navigate(&self, plugin: &str, access::Move { entry, summary }: access::Move) -> Outcome<()> {
        let (summarize, custom_instructions) = (Some(summary.is_some()), summary.filter(|text| !text.is_empty()));
        let command = Command::Navigate { entry_id: entry, summarize, custom_instructions };
        self.have_terminal_take(plugin, Step::Leave(Box::new(command))).await
    }

    fn visit(&self, url: &str) {
        self.send_to_screens(self.next_id(), None, UiMethod::Visit { url: url.into() });
    }

    fn open_editor(&self, link: EditorLink) -> bool {
        self.sink.open_editor(link)
    }

    fn open_surface(&self, plugin: &str, title: &str) -> Option<Arc<dyn Surface>> {
        let (id, sink, plugin) = (self.next_id(), self.sink.clone(), plugin.to_owned());
        let is_wanted = self.has_screens() && self.open.lock().unwrap().is_some();
        let own_id = id.clone();
        let send = move |method| sink.record(request(own_id.clone(), Some(&plugin), method, None));
        is_wanted.then(|| self.surfaces.open(id, title, send))
    }
}
