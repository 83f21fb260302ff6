//! Tells a message that is sent again from one that never came.

use std::cell::RefCell;
use std::collections::VecDeque;

use pinion::types::UserMessage;
use pinion::{AgentSession, Result};
use serde_json::Value;

use crate::Typed;

/// The field of a saved message that holds its key. It is written with the message, so no crash can part them.
pub const KEY_FIELD: &str = "requestKey";
const MAX_REMEMBERED: usize = 1024;

/// The keys of the last messages, since a command, or a prompt that a plugin deals with, leaves none in the session.
#[derive(Default)]
pub(super) struct SeenKeys(RefCell<VecDeque<String>>);

impl SeenKeys {
    pub fn add(&self, key: &Option<String>) {
        let mut keys = self.0.borrow_mut();
        keys.extend(key.clone());
        if keys.len() > MAX_REMEMBERED {
            keys.pop_front();
        }
    }

    pub fn has(&self, session: &AgentSession, typed: &Typed) -> Result<bool> {
        let Some(key) = typed.key.as_ref() else { return Ok(false) };
        let is_recent = self.0.borrow().contains(key);
        if is_recent || typed.resent != Some(true) {
            return Ok(is_recent);
        }
        // A message that was queued is in a line too. Text that only quotes the field has its quotes escaped.
        let field = format!(r#""{KEY_FIELD}":{}"#, Value::from(key.as_str()));
        session.with_tree(|tree, _| {
            for node in tree.nodes().rev() {
                if memchr::memmem::find(&tree.line(node)?, field.as_bytes()).is_some() {
                    return Ok(true);
                }
            }
            Ok(false)
        })
    }
}

pub(super) fn with_key(mut message: UserMessage, key: &Option<String>) -> UserMessage {
    message.extra.extend(key.clone().map(|key| (KEY_FIELD.into(), key.into())));
    message
}
