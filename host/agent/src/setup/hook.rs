//! How others get a say in the loop.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use pinion_types::{AssistantMessage, Content, Limit, Message, Model, ToolCall, ToolOutput};
use serde_json::Value;

use super::Setup;
use crate::{Failure, Thinking};

/// Has a say in each request and each tool call. Hooks run in the order they were added.
#[async_trait]
pub trait Hook: Send + Sync {
    /// May send a request to another model than the setup's. An error fails the request.
    /// `one_off` is set for a request that is no part of the conversation.
    async fn route(&self, _setup: &Setup, _one_off: bool) -> Result<Option<(Arc<Model>, Thinking)>, String> {
        Ok(None)
    }

    /// A model still fails after its retries. `down` names each that did so in this run, that one last.
    /// A hook that has given the agent another model returns true, and the request is sent again.
    fn fail_over(&self, _down: &[String], _failure: &Failure) -> bool {
        false
    }

    /// Hears of something that the user should know and that no event tells, such as what a request had to leave out.
    fn warn(&self, _text: &str) {}

    /// May end the run between two turns, in a way that it can be resumed from.
    fn limit(&self) -> Option<Limit> {
        None
    }

    /// Sees each turn that has succeeded, and may end the run or queue a message. With `is_last`, the model is done.
    async fn after_turn(&self, _reply: &AssistantMessage, _results: &[Arc<Message>], _is_last: bool) -> Option<Limit> {
        None
    }

    /// A request has failed for good. A hook that returns a delay has it sent again after that.
    async fn retry_delay(&self, _failure: &Failure) -> Option<Duration> {
        None
    }

    /// May take secrets out of what enters the conversation from outside: prompts, queued messages, results, their
    /// updates, and questions on the side. It comes before any other hook, listener or span sees them.
    fn mask(&self, _content: &mut [Content], _details: Option<&mut Value>) {}

    /// May change the messages that one request is made from. Nothing of that is saved.
    async fn before_request(&self, _messages: &mut Vec<Arc<Message>>) {}

    /// Sees the calls of a reply one by one, before any of them runs.
    async fn before_call(&self, _call: &ToolCall) -> Verdict {
        Verdict::Allow
    }

    /// Runs once every hook has allowed a call that might change the workspace. An error is why the call must not run.
    async fn before_write(&self) -> Result<(), String> {
        Ok(())
    }

    /// May change the output of a call that ran.
    async fn after_call(&self, _call: &ToolCall, _output: &mut ToolOutput) {}
}

/// A hook's answer to a call.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// Go on.
    Allow,
    /// Go on with these arguments, if they fit the schema.
    Rewrite(Value),
    /// Do not run it, and tell the model this.
    Block(String),
}
