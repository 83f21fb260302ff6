//! Reaches the user of one session: updates, notices, dialogs and permission requests.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock};

use agent_client_protocol::Client;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    self as acp, ClientCapabilities, ContentChunk, NoticeSeverity, PermissionOption, PermissionOptionKind, SessionId,
    SessionUpdate, ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields,
};
use pinion::Notice;
use pinion::agent::async_trait;
use pinion::runtime::access::{Dialog, Display, Form, Tone, UiNotice};
use pinion::runtime::{Lifetime, SandboxRequest, Ui};

const ANSWER_FIELD: &str = "answer";

pub struct Editor {
    client: ConnectionTo<Client>,
    pub session: OnceLock<SessionId>,
    shows_notices: bool,
    shows_forms: bool,
    /// The notices that came before the editor knew of the session.
    early_notices: Mutex<Option<Vec<(NoticeSeverity, String)>>>,
    /// How many questions and warnings were shown as calls.
    own_calls: AtomicU64,
}

impl Editor {
    pub fn new(client: ConnectionTo<Client>, capabilities: &ClientCapabilities) -> Self {
        Self {
            client,
            session: OnceLock::new(),
            shows_notices: capabilities.session.as_ref().is_some_and(|session| session.notices.is_some()),
            shows_forms: capabilities.elicitation.as_ref().is_some_and(|elicitation| elicitation.form.is_some()),
            early_notices: Mutex::new(Some(Vec::new())),
            own_calls: 0.into(),
        }
    }

    /// Sends an update. A failure is dropped: if the editor has gone, the session is about to be closed.
    pub fn update(&self, update: SessionUpdate) {
        if let Some(session) = self.session.get() {
            _ = self.client.send_notification(acp::SessionNotification::new(session.clone(), update));
        }
    }

    /// Puts a paragraph into the conversation.
    pub fn say(&self, text: &str) {
        self.update(SessionUpdate::AgentMessageChunk(ContentChunk::new(format!("\n\n{}\n\n", escaped(text)).into())));
    }

    /// Says why the run takes longer. It is no part of the answer.
    pub fn remark(&self, text: String) {
        if self.shows_notices {
            return self.notify(NoticeSeverity::Info, text);
        }
        self.update(SessionUpdate::AgentThoughtChunk(ContentChunk::new(format!("\n\n{}\n\n", escaped(&text)).into())));
    }

    pub fn notice(&self, notice: &Notice) {
        match notice {
            Notice::Warning(text) => self.notify(NoticeSeverity::Warning, format!("pinion: {text}")),
            Notice::Info(text) if self.shows_notices => self.notify(NoticeSeverity::Info, text.clone()),
            _ => {}
        }
    }

    pub fn release_notices(&self) {
        let early = self.early_notices.lock().unwrap().take();
        early.into_iter().flatten().for_each(|(severity, text)| self.notify(severity, text));
    }

    fn notify(&self, severity: NoticeSeverity, text: String) {
        match &mut *self.early_notices.lock().unwrap() {
            Some(early) => early.push((severity, text)),
            None if self.shows_notices => self.update(SessionUpdate::Notice(acp::Notice::new(severity, text))),
            None if severity == NoticeSeverity::Info => self.say(&text),
            None => self.warn(&text),
        }
    }

    /// Shows a warning as a call of its own. As text, it would pass for a part of the model's answer.
    fn warn(&self, text: &str) {
        let call = acp::ToolCall::new(self.new_id("warning"), escaped(&crate::listing::title(text)));
        self.update(SessionUpdate::ToolCall(
            call.content(vec![escaped(text).into()]).status(ToolCallStatus::Completed),
        ));
    }

    fn new_id(&self, kind: &str) -> String {
        format!("{kind}-{}-{}", pinion::types::now_ms(), self.own_calls.fetch_add(1, Ordering::Relaxed))
    }

    /// Asks, and returns the index of the chosen option. The question is a call of its own, since it replaces its
    /// call's title.
    async fn choose(&self, title: String, body: &str, options: &[(&str, PermissionOptionKind)]) -> Option<usize> {
        let id = self.new_id("question");
        let content = Vec::from_iter((!body.is_empty()).then(|| fenced(body).into()));
        self.update(SessionUpdate::ToolCall(acp::ToolCall::new(id.clone(), &title).content(content.clone())));
        let mut asked = PendingQuestion { editor: self, id: id.clone(), status: ToolCallStatus::Failed };
        let call = ToolCallUpdate::new(id, ToolCallUpdateFields::new().title(title).content(content));
        let numbered = options.iter().enumerate();
        let offered = numbered.map(|(place, (name, kind))| PermissionOption::new(place.to_string(), *name, *kind));
        let request = acp::RequestPermissionRequest::new(self.session.get()?.clone(), call, offered.collect());
        let response = self.client.send_request(request).block_task().await.ok()?;
        let acp::RequestPermissionOutcome::Selected(chosen) = response.outcome else { return None };
        let place: usize = chosen.option_id.0.parse().ok().filter(|place| *place < options.len())?;
        if options[place].1 != PermissionOptionKind::RejectOnce {
            asked.status = ToolCallStatus::Completed;
        }
        Some(place)
    }

    async fn elicit(&self, title: String, field: acp::StringPropertySchema) -> Option<String> {
        let scope = acp::ElicitationSessionScope::new(self.session.get()?.clone());
        let form =
            acp::ElicitationFormMode::new(scope, acp::ElicitationSchema::new().property(ANSWER_FIELD, field, true));
        let response =
            self.client.send_request(acp::CreateElicitationRequest::new(form, title)).block_task().await.ok()?;
        let acp::ElicitationAction::Accept(accepted) = response.action else { return None };
        let value = accepted.content?.remove(ANSWER_FIELD)?;
        if let acp::ElicitationContentValue::String(text) = value { Some(text) } else { None }
    }
}

/// Ends a question's call, also if nobody waits for the answer any more.
struct PendingQuestion<'a> {
    editor: &'a Editor,
    id: String,
    status: ToolCallStatus,
}

impl Drop for PendingQuestion<'_> {
    fn drop(&mut self) {
        let ended = ToolCallUpdateFields::new().status(self.status);
        self.editor.update(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(self.id.clone(), ended)));
    }
}

#[async_trait]
impl Ui for Editor {
    /// Shows only notices, since an editor has no place for a status, a widget or a title.
    fn show(&self, plugin: &str, display: Display) {
        let Display::Notice(UiNotice { text, tone }) = display else { return };
        let severity = match tone {
            Tone::Info => NoticeSeverity::Info,
            Tone::Warning => NoticeSeverity::Warning,
            Tone::Error => NoticeSeverity::Error,
        };
        self.notify(severity, format!("The plugin {plugin}: {text}"));
    }

    async fn ask(&self, plugin: &str, Dialog { title, form, .. }: Dialog) -> Option<String> {
        use PermissionOptionKind::{AllowOnce, RejectOnce};
        // The lines after the first can be a diff or a command, which the user has to see whole.
        let (first_line, body) = title.split_once('\n').unwrap_or((&title, ""));
        let title = format!("The plugin {plugin} asks: {}", crate::listing::title(first_line));
        let field = acp::StringPropertySchema::new();
        match form {
            Form::Confirm(message) => {
                let place = self.choose(escaped(&title), &message, &[("Yes", AllowOnce), ("No", RejectOnce)]).await?;
                Some(["yes", "no"][place].into())
            }
            Form::Select(options) if self.shows_forms && body.is_empty() => {
                self.elicit(title, field.enum_values(options)).await
            }
            Form::Select(options) => {
                let offered: Vec<_> =
                    options.iter().map(|name| (name.as_str(), AllowOnce)).chain([("Cancel", RejectOnce)]).collect();
                options.get(self.choose(escaped(&title), body, &offered).await?).cloned()
            }
            Form::Input(placeholder) if self.shows_forms => self.elicit(title, field.description(placeholder)).await,
            Form::Editor(prefill) if self.shows_forms => self.elicit(title, field.default_value(prefill)).await,
            Form::Input(_) | Form::Editor(_) => {
                let warning = format!("{title} This editor cannot show the dialog, so it was cancelled.");
                self.notify(NoticeSeverity::Warning, warning);
                None
            }
        }
    }

    async fn consent(&self, request: &SandboxRequest) -> Option<Lifetime> {
        use PermissionOptionKind::{AllowAlways, AllowOnce, RejectOnce};
        let lifetimes = request.permission.lifetimes();
        let option = |lifetime: &Lifetime| {
            (lifetime.answer(), if *lifetime == Lifetime::Once { AllowOnce } else { AllowAlways })
        };
        let options: Vec<_> = lifetimes.iter().map(option).chain([("Refuse", RejectOnce)]).collect();
        lifetimes.get(self.choose(request.question().into(), &request.explanation(), &options).await?).copied()
    }
}

/// An editor draws all text as Markdown. This and [`fenced`] keep foreign text from becoming links or images.
pub fn escaped(text: &str) -> String {
    let escape = |c: char| "\\`*_[]<>&#|~!".contains(c).then_some('\\').into_iter().chain([c]);
    text.chars().flat_map(escape).collect()
}

pub fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat((longest + 1).max(3));
    format!("{fence}\n{}\n{fence}", text.trim_end_matches('\n'))
}
