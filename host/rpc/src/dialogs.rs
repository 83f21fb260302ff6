//! Plugins' dialogs and displays, and requests to widen the sandbox, as `extension_ui_request` records.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pinion::Notice;
use pinion::agent::async_trait;
use pinion::runtime::access::{Dialog, Display, Form, HOST_NAME, Tone, UiNotice};
use pinion::runtime::{SandboxRequest, Ui};
use tokio::sync::oneshot;

use crate::answer::WaitingRequest;
use crate::{DialogAnswer, Record, Sink, UiMethod, UiRequest};

/// A client that was written for pi with no extensions answers no dialog, and must not hang for ever.
const SANDBOX_PATIENCE: Duration = Duration::from_secs(300);

pub(crate) struct Dialogs {
    sink: Arc<dyn Sink>,
    count: AtomicU64,
    /// `None` once nobody can answer any more.
    open: Mutex<Option<BTreeMap<String, Open>>>,
}

struct Open {
    waiting: oneshot::Sender<DialogAnswer>,
    sandbox: Option<SandboxRequest>,
}

impl Dialogs {
    pub fn new(sink: Arc<dyn Sink>) -> Self {
        Self { sink, count: 0.into(), open: Mutex::new(Some(BTreeMap::new())) }
    }

    /// An answer to no open dialog came too late, and is dropped.
    pub fn answer(&self, id: &str, answer: DialogAnswer) {
        let open = self.open.lock().unwrap().as_mut().and_then(|open| open.remove(id));
        if let Some(open) = open {
            _ = open.waiting.send(answer);
        }
    }

    pub fn sandbox_requests(&self) -> Vec<WaitingRequest> {
        let open = self.open.lock().unwrap();
        let waiting = open.iter().flatten().filter(|(_, open)| !open.waiting.is_closed());
        waiting
            .filter_map(|(id, open)| Some(WaitingRequest { request_id: id.clone(), request: open.sandbox.clone()? }))
            .collect()
    }

    pub fn close(&self) {
        *self.open.lock().unwrap() = None;
    }

    /// Shows one of pinion's own notices.
    pub fn pass_on(&self, notice: &Notice) {
        let (text, tone) = match notice {
            Notice::Info(text) => (text.clone(), Tone::Info),
            Notice::Warning(text) => (text.clone(), Tone::Warning),
            Notice::Debug(_) => return,
        };
        if let Some(method) = method_of(Display::Notice(UiNotice { text, tone })) {
            self.send(self.next_id(), None, method, None);
        }
    }

    fn next_id(&self) -> String {
        format!("ui-{}", self.count.fetch_add(1, Ordering::Relaxed) + 1)
    }

    fn send(&self, id: String, plugin: Option<&str>, method: UiMethod, timeout: Option<u64>) {
        self.sink.record(Record::ExtensionUiRequest(UiRequest { id, plugin: plugin.map(Into::into), method, timeout }));
    }

    async fn converse(&self, plugin: &str, dialog: Dialog, sandbox: Option<SandboxRequest>) -> Option<DialogAnswer> {
        let (id, (waiting, answered), title) = (self.next_id(), oneshot::channel(), dialog.title);
        {
            let mut open = self.open.lock().unwrap();
            open.as_mut()?.retain(|_, open| !open.waiting.is_closed());
            open.as_mut()?.insert(id.clone(), Open { waiting, sandbox: sandbox.clone() });
        }
        let method = match dialog.form {
            Form::Select(options) => UiMethod::Select { title, options },
            Form::Confirm(message) => UiMethod::Confirm { title, message, sandbox },
            Form::Input(placeholder) => UiMethod::Input { title, placeholder },
            Form::Editor(prefill) => UiMethod::Editor { title, prefill },
        };
        self.send(id, Some(plugin), method, dialog.timeout_ms);
        answered.await.ok().filter(|answer| answer.cancelled != Some(true))
    }
}

/// `None` for what only a terminal shows.
fn method_of(display: Display) -> Option<UiMethod> {
    Some(match display {
        Display::Notice(UiNotice { text, tone }) => {
            let notify_type = match tone {
                Tone::Info => "info",
                Tone::Warning => "warning",
                Tone::Error => "error",
            };
            UiMethod::Notify { message: text, notify_type }
        }
        Display::Status(status) => UiMethod::SetStatus { status_key: status.key, status_text: status.text },
        Display::Widget(widget) => UiMethod::SetWidget {
            widget_key: widget.key,
            widget_lines: widget.lines,
            widget_placement: if widget.below_editor { "belowEditor" } else { "aboveEditor" },
        },
        Display::Title(title) => UiMethod::SetTitle { title },
        Display::EditorText(text) => UiMethod::SetEditorText { text },
        _ => return None,
    })
}

#[async_trait]
impl Ui for Dialogs {
    fn show(&self, plugin: &str, display: Display) {
        method_of(display).into_iter().for_each(|method| self.send(self.next_id(), Some(plugin), method, None));
    }

    async fn ask(&self, plugin: &str, dialog: Dialog) -> Option<String> {
        let is_confirm = matches!(dialog.form, Form::Confirm(_));
        let answer = self.converse(plugin, dialog, None).await?;
        if is_confirm { answer.confirmed.map(|yes| if yes { "yes" } else { "no" }.into()) } else { answer.value }
    }

    async fn consent(&self, request: &SandboxRequest) -> bool {
        let dialog = Dialog { timeout_ms: Some(SANDBOX_PATIENCE.as_millis() as u64), ..request.dialog() };
        let answer =
            tokio::time::timeout(SANDBOX_PATIENCE, self.converse(HOST_NAME, dialog, Some(request.clone()))).await;
        answer.ok().flatten().is_some_and(|answer| answer.confirmed == Some(true))
    }
}
