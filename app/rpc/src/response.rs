//! The response that each command gets.
#![expect(missing_docs, reason = "the names say it")]

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::answer::Answer;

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
    /// Wraps this as the response to the command with this id.
    pub fn answering(self, id: Option<Value>) -> Response {
        Response { id, success: true, verdict: Verdict::Done(self.into()) }
    }
}

/// Why a command was not carried out.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{error}")]
pub struct Refusal {
    /// The command's name, which is `parse` for a line that is no command.
    pub command: String,
    pub error: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
}

/// The failures that a client may want to tell from the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    /// The user aborted the work.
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

    /// Wraps this as the response to the command with this id.
    pub fn answering(self, id: Option<Value>) -> Response {
        Response { id, success: false, verdict: Verdict::Failed(self.into()) }
    }
}
