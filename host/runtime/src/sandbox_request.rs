//! A request to widen the sandbox or to leave it, and how the user is asked.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::access::{Dialog, Form};

/// A plugin wants more than the sandbox allows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SandboxRequest {
    /// The plugin.
    pub plugin: String,
    /// The call that it is running, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<String>,
    /// What it wants.
    #[serde(flatten)]
    pub wish: Wish,
}

/// What a plugin wants of the sandbox.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[expect(missing_docs, reason = "each variant's doc covers its fields")]
pub enum Wish {
    /// To write at this real path, for the rest of the session.
    Write { path: String },
    /// To reach this `host:port`, for the rest of the session.
    Host { host: String },
    /// To run this program with its arguments once, with all of the user's rights. `env` is added to its environment.
    Unconfined { command: Vec<String>, env: Vec<(String, String)>, cwd: String, has_input: bool },
}

impl SandboxRequest {
    /// The question, which a yes answers.
    pub fn question(&self) -> &'static str {
        match self.wish {
            Wish::Write { .. } => "Let the agent write here for the rest of the session?",
            Wish::Host { .. } => "Let the agent reach this host for the rest of the session?",
            Wish::Unconfined { .. } => "Run this once outside the sandbox, with all of your rights?",
        }
    }

    /// What it is about. That holds only quoted text, so that nothing in it can hide or move another part.
    pub fn subject(&self) -> String {
        match &self.wish {
            Wish::Write { path } => format!("{path:?}"),
            Wish::Host { host } => host.clone(),
            Wish::Unconfined { command, env, cwd, has_input } => {
                let variables = env.iter().map(|(name, value)| format!("{name:?}={value:?}"));
                let words: Vec<_> = variables.chain(command.iter().map(|word| format!("{word:?}"))).collect();
                let input = if *has_input { ", with input that is not shown here" } else { "" };
                format!("{}\nin {cwd:?}{input}", words.join(" "))
            }
        }
    }

    /// That, and who asks.
    pub fn explanation(&self) -> String {
        format!("{}\n\nAsked through the plugin {}.", self.subject(), self.plugin)
    }

    /// For a front end that knows only dialogs.
    pub fn dialog(&self) -> Dialog {
        Dialog { title: self.question().into(), form: Form::Confirm(self.explanation()), timeout_ms: None }
    }
}
