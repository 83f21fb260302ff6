//! What each record from the session changes on the screen.

use std::sync::Arc;

use pinion::runtime::access::HOST_NAME;
use pinion::types::{Event, Message, text_of};
use pinion_rpc::answer::CommandSource;
use pinion_rpc::{CutShort, HistoryChange, Offers, Record, Status, Tone};
use pinion_serve::{Snapshot, Update};
use pinion_text::counted;
use pinion_widgets::keys::actions::NEW_LINE;

use super::{plugin_dialogs, plugin_editor};
use crate::config::actions::{EXIT, UNFOLD};
use crate::config::settings::QUIET_STARTUP;
use crate::format::shortened;
use crate::session::Session;
use crate::state::{Earlier, Settings, Ui, UiEvent, as_prompt};
use crate::transcript::{Call, Item};

impl Session {
    /// Applies all the events that wait.
    pub fn apply_events(&self) {
        for event in self.ui.events.take(|_| true) {
            match event {
                UiEvent::Events(events) => events.into_iter().for_each(|event| apply_event(&self.ui, event)),
                UiEvent::Record(record) => apply_record(&self.ui, self, *record),
                UiEvent::Update(update) => apply_update(&self.ui, self, update),
                UiEvent::Editor(link) => plugin_editor::attach(&self.ui, self, link),
                UiEvent::Item(item) => self.ui.conversation.edit_quietly().transcript.push(item),
            }
        }
    }
}

fn apply_event(ui: &Ui, event: Event) {
    if let Event::AgentSettled { aborted: false, .. } = event {
        ui.call_user("the run has ended");
    }
    ui.activity.progress.edit_quietly().handle(&event);
    ui.conversation.edit_quietly().transcript.handle(event);
}

fn apply_record(ui: &Ui, session: &Session, record: Record) {
    match record {
        Record::Event(event) => apply_event(ui, event),
        Record::ExtensionUiRequest(request) => plugin_dialogs::handle_request(ui, session, request),
        Record::Status(status) => set_status(ui, session, status),
        Record::Offers(offers) => set_offers(ui, session, offers),
        Record::History { change: HistoryChange::Opened, messages } => show_opened(ui, session, &messages),
        Record::History { change: HistoryChange::Moved, messages } => show_history(ui, session, &messages),
        Record::CutShort(why) => {
            let note = |advice: &str| ui.conversation.edit().transcript.note(Tone::Info, advice);
            match why {
                CutShort::Limit { explanation } => note(&format!("{explanation} Run /continue to resume.")),
                CutShort::Failed => note("Run /continue to retry, or /model to switch models."),
                CutShort::Aborted => {}
            }
            session.take_back_own_queue();
        }
        Record::Error { error } => {
            ui.conversation.edit().transcript.note(Tone::Error, error);
            session.take_back_own_queue();
        }
        Record::ShellStart { shell_id, command, exclude_from_context } => {
            let mut call = Call::of_user(&command, exclude_from_context);
            call.id = Call::shell_id(shell_id);
            ui.conversation.edit().transcript.push(Item::Call(call.into()));
            ui.conversation.edit().transcript.users_commands += 1;
        }
        Record::ShellUpdate { shell_id, output } => {
            ui.conversation.edit().transcript.change_call(&Call::shell_id(shell_id), |call| call.output = output);
        }
        Record::ShellEnd { shell_id, execution } => {
            let transcript = &mut ui.conversation.edit().transcript;
            transcript.change_call(&Call::shell_id(shell_id), |call| call.end_as(execution.as_ref()));
            transcript.users_commands = transcript.users_commands.saturating_sub(1);
        }
        // What was compacted stays on the screen.
        Record::History { change: HistoryChange::Compacted, .. } => {}
        Record::Response(_) | Record::BashExecutionUpdate { .. } | Record::Unknown(_) => {}
    }
}

/// Applies an update from a server.
fn apply_update(ui: &Ui, session: &Session, update: Update) {
    match update {
        Update::Snapshot(snapshot) => {
            let Snapshot { status, offers, messages, ongoing, .. } = *snapshot;
            session.open_requests.borrow_mut().clear();
            ui.activity.progress.edit().retry = None;
            ui.activity.progress.edit().is_compacting = false;
            set_status(ui, session, status);
            set_offers(ui, session, offers);
            show_opened(ui, session, &messages);
            ongoing.into_iter().for_each(|record| apply_record(ui, session, record));
        }
        Update::Change { records, .. } => records.into_iter().for_each(|record| apply_record(ui, session, record)),
        Update::Disconnected(reason) => {
            let warning = format!("{reason} The run continues on the server.");
            ui.conversation.edit().transcript.note(Tone::Warning, warning);
            ui.activity.progress.edit().set_offline(true);
        }
        Update::Reconnected => {
            ui.activity.progress.edit().set_offline(false);
            ui.activity.flash("Reconnected.");
        }
        Update::Detached(reason) => {
            ui.activity.progress.edit().set_running(false);
            ui.events.exit(Err(anyhow::anyhow!(reason)));
        }
    }
}

fn set_status(ui: &Ui, session: &Session, status: Arc<Status>) {
    ui.activity.progress.edit().set_running(status.is_busy || status.is_running);
    let before = session.status.send_replace(status.clone());
    if before.workspace != status.workspace && session.is_local() {
        let mut options = ui.settings.options.borrow_mut();
        // The user's decision on trust applied only to the previous folder.
        options.trust_project.take_if(|trusts| *trusts && !before.workspace.is_empty());
        options.workspace = (&status.workspace).into();
    }
}

fn set_offers(ui: &Ui, session: &Session, offers: Arc<Offers>) {
    ui.plugin_content.edit().statuses.retain(|(plugin, _), _| plugin == HOST_NAME || offers.has_plugin(plugin));
    ui.plugin_content.edit().widgets.retain(|(plugin, _), _| offers.has_plugin(plugin));
    session.offers.replace(offers);
    ui.settings.reload();
}

fn show_opened(ui: &Ui, session: &Session, messages: &[Arc<Message>]) {
    *ui.plugin_content.edit() = Default::default();
    for message in messages {
        if let Message::User(user) = &**message
            && !user.is_from_host()
        {
            ui.composer.edit().editor.add_to_history(&as_prompt(&text_of(&user.content.0)));
        }
    }
    show_history(ui, session, messages);
    if session.status().can_continue && !session.status().is_running {
        ui.conversation.edit().transcript.note(Tone::Info, "The last run did not finish. Run /continue to resume it.");
    }
    session.send_size();
}

fn show_history(ui: &Ui, session: &Session, messages: &[Arc<Message>]) {
    let (greeting, mut shown) = (greeting(&ui.settings, session), ui.conversation.edit());
    let since = session.kept_notes.take().unwrap_or(usize::MAX);
    let notes = shown.transcript.clear(since);
    shown.workspace = session.tools_folder();
    greeting.into_iter().for_each(|greeting| shown.transcript.push(greeting));
    messages.iter().for_each(|message| shown.transcript.add_message(message));
    shown.transcript.close_all();
    notes.into_iter().for_each(|note| shown.transcript.push(note));
    (shown.viewport, shown.search) = Default::default();
    let is_compacted = messages.iter().take(2).any(|message| matches!(**message, Message::CompactionSummary(_)));
    shown.earlier = if is_compacted { Earlier::Before(None) } else { Earlier::Shown };
}

fn greeting(settings: &Settings, session: &Session) -> Option<Item> {
    let (config, status, offers) = (settings.config(), session.status(), session.offers());
    let (quiet, key) =
        (Some(config.word(QUIET_STARTUP)).filter(|quiet| quiet != "true")?, |action| config.keymap.label(action));
    let files = offers.instruction_files.iter();
    let mut loaded: Vec<_> =
        files.map(|path| shortened(path.strip_prefix(&status.workspace).unwrap_or(path), 40)).collect();
    let count = |source| offers.commands.iter().filter(|command| command.source == source).count();
    let counts = [
        (count(CommandSource::Skill), "skill"),
        (count(CommandSource::Prompt), "template"),
        (offers.added_plugins.len(), "plugin"),
    ];
    loaded.extend(counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(count, noun)));
    let exits = if session.is_served() { "leaves it running" } else { "quits" };
    let keys = format!("{} new line · {} expands · {} {exits} · /hotkeys", key(NEW_LINE), key(UNFOLD), key(EXIT));
    let mut fields =
        vec![("Type".into(), "/ for commands · @ for files · ! for the shell".into()), ("Keys".into(), keys)];
    fields.extend((quiet == "false" && !loaded.is_empty()).then(|| ("Loaded".into(), loaded.join(" · "))));
    Some(Item::Report { title: "pinion".into(), remark: env!("CARGO_PKG_VERSION").into(), fields })
}
