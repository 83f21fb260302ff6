//! What a client is sent.
#![expect(missing_docs, reason = "each record's doc covers its fields")]

use std::sync::Arc;

use pinion::types::{BashExecution, Event, Message, ToolOutput};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::answer::Answer;
use crate::{Offers, Status, UiRequest};

/// Takes all that a client is sent, in order. The session waits for it, so nothing is lost or piles up.
pub trait Sink: Send + Sync {
    /// Takes a batch of [`Record::Event`]s.
    fn events(&self, events: &[Event]);
    /// Takes any other record.
    fn record(&self, record: Record);
    /// Whether any client is there to hear it.
    fn has_clients(&self) -> bool {
        true
    }
}

/// One line of `pinion --mode rpc`'s output. Those from `status` to `shell_end` come only from a server.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Record {
    /// Each command gets one.
    Response(Response),
    /// A dialog, or something to show.
    ExtensionUiRequest(UiRequest),
    /// More output of the `bash` command with this id.
    BashExecutionUpdate {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<Value>,
        delta: String,
    },
    /// A run that was accepted could not go on, or could not be saved.
    Error { error: String },
    /// It has changed.
    Status(Arc<Status>),
    /// The session's files were read again.
    Offers(Arc<Offers>),
    /// The conversation is now this, and not what the events so far add up to.
    History { change: HistoryChange, messages: Vec<Arc<Message>> },
    /// A run has ended with more to do. `continue` goes on with it.
    CutShort(CutShort),
    /// Any client's `bash` command begins.
    ShellStart { shell_id: u64, command: String, exclude_from_context: bool },
    /// The end of its output so far.
    ShellUpdate { shell_id: u64, output: ToolOutput },
    /// With no `execution`, it did not run.
    ShellEnd { shell_id: u64, execution: Option<BashExecution> },
    #[serde(untagged)]
    Event(Event),
    /// From a later pinion.
    #[serde(untagged)]
    #[schemars(skip)]
    Unknown(Value),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum HistoryChange {
    /// It is another session's.
    Opened,
    /// The session goes on from another entry.
    Moved,
    Compacted,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "reason", rename_all = "lowercase")]
pub enum CutShort {
    Aborted,
    /// Its last request failed.
    Failed,
    Limit {
        explanation: String,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Response {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Value>,
    pub success: bool,
    #[serde(flatten)]
    verdict: Verdict,
}

/// A refusal is tried first, since it would also read as an answer that has no data.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Verdict {
    Failed(Box<Refusal>),
    Done(Box<Answer>),
}

impl Response {
    pub fn into_result(self) -> Result<Answer, Refusal> {
        match self.verdict {
            Verdict::Done(answer) => Ok(*answer),
            Verdict::Failed(refusal) => Err(*refusal),
        }
    }
}

impl Answer {
    /// As the response to the command with this id.
    pub fn answering(self, id: Option<Value>) -> Response {
        Response { id, success: true, verdict: Verdict::Done(self.into()) }
    }
}

/// Why a command was not carried out.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{error}")]
pub struct Refusal {
    /// It is `parse` for a line that is no command.
    pub command: String,
    pub error: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
}

/// The failures that a client may want to tell from the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    /// The user wanted it so.
    Aborted,
    /// No summary could be made.
    Compaction,
}

impl Refusal {
    pub fn new(command: &str, error: impl Into<String>) -> Self {
        Self { command: command.into(), error: error.into(), cause: None }
    }

    pub fn of(command: &str, error: &pinion::Error) -> Self {
        let cause = match error {
            pinion::Error::Agent(pinion::agent::Error::Aborted) => Some(Cause::Aborted),
            pinion::Error::Agent(pinion::agent::Error::Compaction(_)) => Some(Cause::Compaction),
            _ => None,
        };
        Self { cause, ..Self::new(command, error.to_string()) }
    }

    /// As the response to the command with this id.
    pub fn answering(self, id: Option<Value>) -> Response {
        Response { id, success: false, verdict: Verdict::Failed(self.into()) }
    }
}
