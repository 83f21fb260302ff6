//! What a session's records add up to. It is kept as they come, so a snapshot never has to ask the session.

use std::sync::Arc;

use pinion::types::{CallName, Event, Message, ReplyUpdate};
use pinion_rpc::{CutShort, HistoryChange, Offers, Record, Status, UiMethod, UiRequest};

use crate::protocol::{Position, Snapshot, State};

const MAX_SHOWN_OF_A_PLUGIN: usize = 64;
const MAX_UNSEEN_NOTICES: usize = 50;

#[derive(Default)]
pub struct Replica {
    pub status: Arc<Status>,
    pub messages: Vec<Arc<Message>>,
    pub offers: Arc<Offers>,
    /// The events of the turn that no message holds yet.
    turn: Vec<Event>,
    shells: Vec<(u64, Record)>,
    /// Open dialogs, and the latest state of each thing that plugins leave on the screen.
    shown: Vec<UiRequest>,
    /// The notices that came while nobody was attached.
    unseen_notices: Vec<Record>,
    pub last_run: Option<State>,
}

impl Replica {
    pub fn handle(&mut self, event: &Event) {
        match event {
            Event::MessageUpdate { assistant_message_event: update, .. } if self.extend_last(update) => return,
            Event::MessageStart { message } if matches!(**message, Message::Assistant(_)) => self.turn.clear(),
            Event::MessageEnd { message } => return self.add(message),
            Event::ToolExecutionUpdate { call, .. } | Event::ToolExecutionEnd { call, .. } => {
                let is_over = call.parent_tool_call_id.is_some() && matches!(event, Event::ToolExecutionEnd { .. });
                let is_outdated = |earlier: &Event| is_over || matches!(earlier, Event::ToolExecutionUpdate { .. });
                self.turn.retain(|earlier| call_of(earlier) != Some(call) || !is_outdated(earlier));
                if is_over {
                    return;
                }
            }
            Event::MessageUpdate { .. }
            | Event::ToolExecutionStart { .. }
            | Event::AutoRetryStart { .. }
            | Event::CompactionStart { .. } => {}
            Event::AgentStart => return self.last_run = None,
            Event::TurnEnd { .. } | Event::AgentSettled { .. } | Event::CompactionEnd { .. } => {
                return self.turn.clear();
            }
            _ => return,
        }
        self.turn.push(event.clone());
    }

    fn extend_last(&mut self, update: &ReplyUpdate) -> bool {
        use ReplyUpdate::{TextDelta, ThinkingDelta, ToolcallDelta};
        let Some(Event::MessageUpdate { assistant_message_event: last, .. }) = self.turn.last_mut() else {
            return false;
        };
        match (last, update) {
            (TextDelta { content_index: block, delta: text }, TextDelta { content_index, delta })
            | (ThinkingDelta { content_index: block, delta: text }, ThinkingDelta { content_index, delta })
            | (ToolcallDelta { content_index: block, delta: text }, ToolcallDelta { content_index, delta })
                if block == content_index =>
            {
                text.push_str(delta);
                true
            }
            _ => false,
        }
    }

    fn add(&mut self, message: &Arc<Message>) {
        self.messages.push(message.clone());
        match &**message {
            Message::Assistant(_) => self.turn.clear(),
            Message::ToolResult(result) => {
                self.turn.retain(|event| call_of(event).is_none_or(|call| call.tool_call_id != result.tool_call_id));
            }
            _ => {}
        }
    }

    pub fn apply(&mut self, record: Record, is_watched: bool) {
        match record {
            Record::Status(status) => self.status = status,
            Record::Offers(offers) => {
                let is_loaded =
                    |request: &UiRequest| request.plugin.as_ref().is_some_and(|name| offers.has_plugin(name));
                self.shown.retain(|request| slot_of(request).is_none() || is_loaded(request));
                self.offers = offers;
            }
            Record::History { change, messages } => {
                self.messages = messages;
                self.last_run.take_if(|_| change != HistoryChange::Compacted);
            }
            Record::CutShort(why) => {
                self.last_run = Some(if why == CutShort::Failed { State::Failed } else { State::Stopped })
            }
            Record::ShellStart { shell_id, .. } => self.shells.push((shell_id, record)),
            Record::ShellUpdate { shell_id, .. } => {
                self.shells.retain(|(id, earlier)| *id != shell_id || matches!(earlier, Record::ShellStart { .. }));
                self.shells.push((shell_id, record));
            }
            Record::ShellEnd { shell_id, execution } => {
                self.shells.retain(|(id, _)| *id != shell_id);
                self.messages.extend(execution.map(|execution| Message::BashExecution(execution).into()));
            }
            Record::Error { .. } | Record::ExtensionUiRequest(UiRequest { method: UiMethod::Notify { .. }, .. }) => {
                if let Record::Error { .. } = record {
                    self.last_run = Some(State::Failed);
                }
                self.unseen_notices.extend((!is_watched).then_some(record));
                self.unseen_notices.drain(..self.unseen_notices.len().saturating_sub(MAX_UNSEEN_NOTICES));
            }
            Record::ExtensionUiRequest(request) => self.show(request),
            Record::Event(event) => self.handle(&event),
            Record::Response(_) | Record::BashExecutionUpdate { .. } | Record::Unknown(_) => {}
        }
    }

    fn show(&mut self, request: UiRequest) {
        use UiMethod::{Close, DrawSurface, SetStatus, SetWidget};
        let is_kept = match (&request.method, slot_of(&request)) {
            (Close, _) => return self.shown.retain(|earlier| earlier.id != request.id),
            (DrawSurface { .. }, _) => {
                self.shown.retain(|earlier| earlier.id != request.id || earlier.method.is_question());
                self.shown.iter().any(|opened| opened.id == request.id)
            }
            (method, Some(slot)) => {
                self.shown.retain(|earlier| earlier.plugin != request.plugin || slot_of(earlier) != Some(slot));
                let own = self.shown.iter().filter(|earlier| earlier.plugin == request.plugin).count();
                let is_cleared =
                    matches!(method, SetStatus { status_text: None, .. } | SetWidget { widget_lines: None, .. });
                !is_cleared && own < MAX_SHOWN_OF_A_PLUGIN
            }
            (method, None) => method.is_question(),
        };
        self.shown.extend(is_kept.then_some(request));
    }

    pub fn dialogs(&self) -> impl Iterator<Item = &UiRequest> {
        self.shown.iter().filter(|request| request.method.is_question())
    }

    pub fn state(&self) -> State {
        match () {
            () if self.dialogs().next().is_some() => State::Asking,
            () if self.status.is_busy || self.status.is_running || !self.shells.is_empty() => State::Running,
            // A session that is opened again has forgotten how its last run ended.
            () => self.last_run.unwrap_or(if self.status.can_continue { State::Stopped } else { State::Idle }),
        }
    }

    /// Takes a snapshot. The unseen notices go with it, and then count as seen.
    pub fn snapshot(&mut self, position: Position) -> Snapshot {
        let (turn, shown) = (self.turn.iter().cloned().map(Record::Event), self.shown.iter().cloned());
        let ongoing = self.unseen_notices.drain(..).chain(turn).chain(self.shells.iter().map(|(_, it)| it.clone()));
        Snapshot {
            position,
            status: self.status.clone(),
            offers: self.offers.clone(),
            messages: self.messages.clone(),
            skipped: 0,
            ongoing: ongoing.chain(shown.map(Record::ExtensionUiRequest)).collect(),
        }
    }
}

fn call_of(event: &Event) -> Option<&CallName> {
    match event {
        Event::ToolExecutionStart { call, .. }
        | Event::ToolExecutionUpdate { call, .. }
        | Event::ToolExecutionEnd { call, .. } => Some(call),
        _ => None,
    }
}

/// Returns the place on the screen that a request fills until its plugin puts something else there.
fn slot_of(request: &UiRequest) -> Option<(std::mem::Discriminant<UiMethod>, &str)> {
    use UiMethod::{SetSpinner, SetStatus, SetTheme, SetThinkingLabel, SetTitle, SetWidget, SetWorkingMessage};
    let key = match &request.method {
        SetStatus { status_key: key, .. } | SetWidget { widget_key: key, .. } => key,
        SetTitle { .. } | SetWorkingMessage { .. } | SetSpinner { .. } | SetThinkingLabel { .. } | SetTheme { .. } => {
            ""
        }
        _ => return None,
    };
    Some((std::mem::discriminant(&request.method), key))
}
