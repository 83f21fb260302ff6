//! One lane of a saved session.

mod opening;
mod transcript;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard};

pub(crate) use opening::{Opened, check_name};
use pinion_session::{Body, Branch, Kind, NodeId, Tree};
use pinion_types::{Message, Model, ThinkingLevel, UserMessage};

use crate::budget::Spent;
use crate::{Error, Result};

pub(crate) struct History {
    branch: Mutex<Branch>,
    /// The user has spoken since the workspace's files were last saved.
    pub awaits_snapshot: AtomicBool,
    /// Since the budget was last renewed.
    pub spent: Mutex<Spent>,
    /// Of a child agent. All that is spent is booked there too.
    pub parent: Option<Arc<Self>>,
}

impl History {
    pub fn new(branch: Branch) -> Self {
        Self { branch: Mutex::new(branch), awaits_snapshot: true.into(), spent: Mutex::default(), parent: None }
    }

    pub fn branch(&self) -> MutexGuard<'_, Branch> {
        self.branch.lock().unwrap()
    }

    /// The provider and id of the model that was last chosen.
    pub fn model(&self) -> Result<Option<(String, String)>> {
        let Some(Body::ModelChange { provider, model_id }) = self.branch().last_of(Kind::ModelChange)? else {
            return Ok(None);
        };
        Ok(Some((provider, model_id)))
    }

    pub fn thinking_level(&self) -> Result<Option<ThinkingLevel>> {
        let Some(Body::ThinkingLevelChange { thinking_level }) = self.branch().last_of(Kind::ThinkingLevelChange)?
        else {
            return Ok(None);
        };
        Ok(Some(thinking_level))
    }

    /// Records whichever of the two has changed.
    pub fn record_choice(&self, model: &Model, thinking_level: ThinkingLevel) -> Result<()> {
        let (provider, model_id) = (model.provider.clone(), model.id.clone());
        if self.model()?.is_none_or(|last| last != (provider.clone(), model_id.clone())) {
            self.branch().append(Body::ModelChange { provider, model_id })?;
        }
        if self.thinking_level()? != Some(thinking_level) {
            self.branch().append(Body::ThinkingLevelChange { thinking_level })?;
        }
        Ok(())
    }
}

/// The entry with this id.
pub(crate) fn find(tree: &Tree, id: &str) -> Result<NodeId> {
    tree.find(id).ok_or_else(|| Error::Invalid(format!("The session has no entry with the id {id:?}.")))
}

/// What the user said in this entry, if it is a prompt.
pub(crate) fn prompt_at(tree: &mut Tree, node: NodeId) -> pinion_session::Result<Option<UserMessage>> {
    let entry = if tree.kind(node) == Kind::Message { tree.entry(node)? } else { None };
    let Some(Body::Message { message }) = entry.map(|entry| entry.body) else { return Ok(None) };
    Ok(if let Message::User(user) = &*message { Some(user.clone()) } else { None })
}

/// A name or a label. `None` if it is blank.
pub(crate) fn one_line(text: &str) -> Option<String> {
    Some(text.split_whitespace().collect::<Vec<_>>().join(" ")).filter(|text| !text.is_empty())
}

/// The lines of the entries from the root to `leaf`.
pub(crate) fn lines_to(tree: &mut Tree, leaf: Option<NodeId>) -> impl Iterator<Item = pinion_session::Result<Vec<u8>>> {
    tree.ancestry(leaf).collect::<Vec<_>>().into_iter().rev().map(|node| tree.line(node))
}
