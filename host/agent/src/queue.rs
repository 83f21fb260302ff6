//! Messages that wait for a running agent.

use std::collections::VecDeque;

use pinion_types::UserMessage;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How many waiting messages a turn takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum QueueMode {
    /// All of them.
    All,
    /// The oldest.
    #[default]
    OneAtATime,
}

impl QueueMode {
    pub(crate) fn take(self, queue: &mut VecDeque<UserMessage>) -> Vec<UserMessage> {
        let most = if self == Self::All { usize::MAX } else { 1 };
        queue.drain(..most.min(queue.len())).collect()
    }
}
