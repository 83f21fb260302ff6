//! What each record from the session changes on the screen.

use std::sync::Arc;

use pinion::types::{Event, Message, text_of};
use pinion_rpc::{Command, CutShort, HistoryChange, Offers, Record, Status, Tone};
use pinion_serve::{Snapshot, Update};

use super::app::{App, Chat};
use super::transcript::{Call, Item};
use super::{greeting, plugin_ui, prompt};

pub fn hear(app: &App, event: Event) {
    let mut state = app.shown.borrow_mut();
    state.activity.hear(&event);
    state.transcript.hear(event);
}

pub fn take_in(chat: &Chat, record: Record) {
    match record {
        Record::Event(event) => hear(chat, event),
        Record::ExtensionUiRequest(request) => plugin_ui::serve(chat, request),
        Record::Status(status) => set_status(chat, status),
        Record::Offers(offers) => set_offers(chat, offers),
        Record::History { change: HistoryChange::Opened, messages } => open(chat, &messages),
        Record::History { change: HistoryChange::Moved, messages } => show_history(chat, &messages),
        Record::CutShort(why) => {
            match why {
                CutShort::Limit { explanation } => tell(chat, Tone::Info, format!("{explanation} /continue goes on.")),
                CutShort::Failed => tell(chat, Tone::Info, "/continue tries again, and /model chooses another model."),
                CutShort::Aborted => {}
            }
            prompt::take_back_own_queue(chat);
        }
        Record::Error { error } => {
            tell(chat, Tone::Error, error);
            prompt::take_back_own_queue(chat);
        }
        Record::ShellStart { shell_id, command, exclude_from_context } => {
            let mut call = Call::of_user(&command, exclude_from_context);
            call.id = Call::shell_id(shell_id);
            chat.state().transcript.push(Item::Call(call.into()));
        }
        Record::ShellUpdate { shell_id, output } => {
            chat.state().transcript.change_call(&Call::shell_id(shell_id), |call| call.output = output);
        }
        Record::ShellEnd { shell_id, execution } => {
            chat.state().transcript.change_call(&Call::shell_id(shell_id), |call| call.end_as(execution.as_ref()));
        }
        // What was compacted stays on the screen.
        Record::History { change: HistoryChange::Compacted, .. } => {}
        Record::Response(_) | Record::BashExecutionUpdate { .. } | Record::Unknown(_) => {}
    }
}

/// Takes in what a server's client has heard.
pub fn follow(chat: &Chat, update: Update) {
    match update {
        Update::Snapshot(snapshot) => {
            let Snapshot { status, offers, messages, ongoing, .. } = *snapshot;
            chat.state().asked.clear();
            chat.state().activity.forget_run();
            set_status(chat, status);
            set_offers(chat, offers);
            open(chat, &messages);
            ongoing.into_iter().for_each(|record| take_in(chat, record));
        }
        Update::Change { records, .. } => records.into_iter().for_each(|record| take_in(chat, record)),
        Update::Disconnected(reason) => {
            tell(chat, Tone::Warning, format!("{reason} The run goes on for as long as the server does."));
            chat.state().activity.set_offline(true);
        }
        Update::Reconnected => {
            chat.state().activity.set_offline(false);
            chat.flash("Connected again.");
        }
        Update::Detached(reason) => {
            chat.state().activity.set_running(false);
            chat.end(Err(anyhow::anyhow!(reason)));
        }
    }
}

fn tell(chat: &Chat, tone: Tone, text: impl Into<String>) {
    chat.state().transcript.push(Item::note(tone, text));
}

fn set_status(chat: &Chat, status: Arc<Status>) {
    chat.state().activity.set_running(status.is_busy || status.is_running);
    let before = chat.status.send_replace(status.clone());
    if before.workspace != status.workspace && chat.link.is_near() {
        let mut options = chat.options.borrow_mut();
        // The user's word on trust was about the folder that is left.
        options.trust_project.take_if(|trusts| *trusts && !before.workspace.is_empty());
        options.workspace = (&status.workspace).into();
    }
}

fn set_offers(chat: &Chat, offers: Arc<Offers>) {
    chat.state().exhibits.keep_only(|name| offers.has_plugin(name));
    chat.offers.replace(offers);
    chat.reload_look();
}

fn open(chat: &Chat, messages: &[Arc<Message>]) {
    chat.state().exhibits = Default::default();
    for message in messages {
        if let Message::User(user) = &**message
            && !user.is_from_host()
        {
            chat.state().editor.add_to_history(&text_of(&user.content.0));
        }
    }
    show_history(chat, messages);
    if chat.status().can_continue && !chat.status().is_running {
        tell(chat, Tone::Info, "The last run did not finish. /continue goes on with it.");
    }
    chat.mention_size();
}

fn show_history(chat: &Chat, messages: &[Arc<Message>]) {
    let (greeting, mut state) = (greeting::of(chat), chat.state());
    let since = state.kept_notes.take().unwrap_or(usize::MAX);
    let notes = state.transcript.clear(since);
    greeting.into_iter().for_each(|greeting| state.transcript.push(greeting));
    messages.iter().for_each(|message| state.transcript.add_message(message));
    state.transcript.close_all();
    notes.into_iter().for_each(|note| state.transcript.push(note));
    (state.viewport, state.search) = Default::default();
}

impl Chat {
    pub fn mention_size(&self) {
        let (columns, rows) = *self.size.borrow();
        self.mention(Command::SetTerminalSize { columns: columns.into(), rows: rows.into() });
    }
}
