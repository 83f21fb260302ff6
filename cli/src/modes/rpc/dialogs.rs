//! Plugins' dialogs and displays, as pi's `extension_ui_request` records.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use pinion::Notice;
use pinion::agent::async_trait;
use pinion::runtime::Ui;
use pinion::runtime::access::{Dialog, Display, Form, Tone, UiNotice};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::modes::json::Lines;

pub struct Dialogs {
    lines: Lines,
    count: AtomicU64,
    /// `None` once nobody can answer any more.
    open: Mutex<Option<HashMap<String, oneshot::Sender<Value>>>>,
}

impl Dialogs {
    pub fn new(lines: Lines) -> Self {
        Self { lines, count: 0.into(), open: Mutex::new(Some(HashMap::new())) }
    }

    /// An answer to no open dialog came too late, and is dropped.
    pub fn answer(&self, response: &Value) {
        let waiting =
            self.open.lock().unwrap().as_mut().zip(response["id"].as_str()).and_then(|(open, id)| open.remove(id));
        waiting.into_iter().for_each(|waiting| _ = waiting.send(response.clone()));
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
        self.send(&self.next_id(), None, fields_of(Display::Notice(UiNotice { text, tone })));
    }

    fn next_id(&self) -> String {
        format!("ui-{}", self.count.fetch_add(1, Ordering::Relaxed) + 1)
    }

    fn send(&self, id: &str, plugin: Option<&str>, fields: Value) {
        let mut record = json!({"type": "extension_ui_request", "id": id, "plugin": plugin});
        if let (Some(record), Value::Object(fields)) = (record.as_object_mut(), fields) {
            record.extend(fields);
            record.retain(|_, value| !value.is_null());
        }
        self.lines.write(&[record]);
    }
}

fn fields_of(display: Display) -> Value {
    match display {
        Display::Notice(UiNotice { text, tone }) => {
            let tone = match tone {
                Tone::Info => "info",
                Tone::Warning => "warning",
                Tone::Error => "error",
            };
            json!({"method": "notify", "message": text, "notifyType": tone})
        }
        Display::Status(status) => json!({"method": "setStatus", "statusKey": status.key, "statusText": status.text}),
        Display::Widget(widget) => {
            let placement = if widget.below_editor { "belowEditor" } else { "aboveEditor" };
            json!({"method": "setWidget", "widgetKey": widget.key, "widgetLines": widget.lines, "widgetPlacement": placement})
        }
        Display::Title(title) => json!({"method": "setTitle", "title": title}),
        Display::EditorText(text) => json!({"method": "set_editor_text", "text": text}),
    }
}

#[async_trait]
impl Ui for Dialogs {
    fn show(&self, plugin: &str, display: Display) {
        self.send(&self.next_id(), Some(plugin), fields_of(display));
    }

    async fn ask(&self, plugin: &str, Dialog { title, form, timeout_ms }: Dialog) -> Option<String> {
        let (id, (waiting, answered), is_confirm) =
            (self.next_id(), oneshot::channel(), matches!(form, Form::Confirm(_)));
        {
            let mut open = self.open.lock().unwrap();
            open.as_mut()?.retain(|_, waiting| !waiting.is_closed());
            open.as_mut()?.insert(id.clone(), waiting);
        }
        let mut fields = match form {
            Form::Select(options) => json!({"method": "select", "options": options}),
            Form::Confirm(message) => json!({"method": "confirm", "message": message}),
            Form::Input(placeholder) => json!({"method": "input", "placeholder": placeholder}),
            Form::Editor(prefill) => json!({"method": "editor", "prefill": prefill}),
        };
        (fields["title"], fields["timeout"]) = (title.into(), timeout_ms.into());
        self.send(&id, Some(plugin), fields);
        let response = answered.await.ok().filter(|response| response["cancelled"] != true)?;
        let answer = if is_confirm {
            response["confirmed"].as_bool().map(|yes| if yes { "yes" } else { "no" })
        } else {
            response["value"].as_str()
        };
        answer.map(Into::into)
    }
}
