//! The session's entries, without pinion's own records.

use std::collections::HashMap;

use pinion::tree::{Body, Entry, Kind, NodeId, Tree};
use pinion::types::{Message, text_of};
use pinion::{AgentSession, Error, Result};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::answer::{Answer, ForkMessage, JsonText, Outline, OutlineEntry, TreeNode};

const OUTLINED_BYTES: usize = 1000;

/// Visits the messages of every branch, each with its entry's id.
pub(super) fn each_message(session: &AgentSession, mut visit: impl FnMut(String, &Message)) -> Result<()> {
    session.with_tree(|tree, _| {
        for node in tree.nodes() {
            if tree.kind(node) == Kind::Message
                && let Some(Entry { id, body: Body::Message { message }, .. }) = tree.entry(node)?
            {
                visit(id, &message);
            }
        }
        Ok(())
    })
}

pub(super) fn prompts(session: &AgentSession) -> Result<Vec<ForkMessage>> {
    let mut prompts = Vec::new();
    each_message(session, |entry_id, message| {
        if let Message::User(user) = message
            && !user.is_from_host()
        {
            prompts.push(ForkMessage { entry_id, text: text_of(&user.content.0) });
        }
    })?;
    prompts.retain(|prompt| !prompt.text.is_empty());
    Ok(prompts)
}

/// Returns the text of the prompt with this entry id, which a fork begins before.
pub fn prompt_with_id(session: &AgentSession, id: &str) -> Result<String> {
    let entry = session.with_tree(|tree, _| tree.find(id).map(|node| tree.entry(node)).transpose())?;
    match &entry.flatten().map(|entry| entry.body) {
        Some(Body::Message { message }) if let Message::User(user) = &**message => Ok(text_of(&user.content.0)),
        _ => Err(Error::Invalid(format!(
            "The session has no prompt with the id {id:?}. Use get_fork_messages to list prompts."
        ))),
    }
}

fn unknown(id: &str) -> Error {
    Error::Invalid(format!("The session has no entry with the id {id:?}."))
}

pub(super) fn with_id(session: &AgentSession, id: &str) -> Result<Value> {
    let entry = session.with_tree(|tree, _| tree.find(id).map(|node| tree.shown_entry(node)).transpose())?;
    entry.flatten().ok_or_else(|| unknown(id))
}

pub(super) fn outline(session: &AgentSession) -> Result<Outline> {
    session.with_tree(|tree, leaf| {
        let (mut labels, mut entries, mut places) = (tree.labels()?, Vec::new(), HashMap::<NodeId, usize>::new());
        for node in tree.nodes() {
            let Some(mut fields) = tree.shown_entry(node)? else { continue };
            abridge(&mut fields);
            let Ok(entry) = serde_json::from_value::<Entry>(fields) else { continue };
            let parent = tree.ancestry(tree.parent(node)).find_map(|above| places.get(&above).copied());
            places.insert(node, entries.len());
            let (label, timestamp) = (labels.remove(&node), entry.unix_ms());
            entries.push(OutlineEntry { id: entry.id, parent, label, timestamp, body: entry.body });
        }
        Ok(Outline { entries, leaf: tree.ancestry(leaf).find_map(|node| places.get(&node).copied()) })
    })
}

fn abridge(value: &mut Value) {
    match value {
        Value::String(text) if text.len() > OUTLINED_BYTES => {
            *text = text[..text.floor_char_boundary(OUTLINED_BYTES)].into();
        }
        Value::Array(items) => items.iter_mut().for_each(abridge),
        Value::Object(fields) => fields.values_mut().for_each(abridge),
        _ => {}
    }
}

pub(super) fn list(session: &AgentSession, since: Option<&str>, limit: Option<usize>) -> Result<Answer> {
    session.with_tree(|tree, leaf| {
        let since = since.map(|id| tree.find(id).ok_or_else(|| unknown(id))).transpose()?;
        let mut entries = Vec::new();
        for node in tree.nodes().filter(|node| Some(*node) > since) {
            if Some(entries.len()) == limit {
                break;
            }
            entries.extend(tree.shown_entry(node)?);
        }
        Ok(Answer::GetEntries { entries, leaf_id: leaf.map(|leaf| tree.id(leaf).into()) })
    })
}

pub(super) fn tree(session: &AgentSession) -> Result<Answer> {
    session.with_tree(|tree, leaf| {
        let text = RawValue::from_string(nested(tree)?).expect("it is made of JSON");
        Ok(Answer::GetTree { tree: JsonText(text), leaf_id: leaf.map(|leaf| tree.id(leaf).into()) })
    })
}

/// Writes the tree as JSON with no recursion, since a tree is as deep as its conversation is long.
fn nested(tree: &mut Tree) -> Result<String> {
    const NO_CHILDREN_YET: &str = "]}";
    let (mut children, mut labelled_at) = (HashMap::<_, Vec<NodeId>>::new(), HashMap::new());
    for node in tree.nodes().filter(|node| tree.record(*node).is_none()).collect::<Vec<_>>() {
        children.entry(tree.shown(tree.parent(node))).or_default().push(node);
        if tree.kind(node) == Kind::Label
            && let Some(Entry { timestamp, body: Body::Label { target_id, .. }, .. }) = tree.entry(node)?
        {
            labelled_at.insert(target_id, timestamp);
        }
    }
    let (mut labels, mut text) = (tree.labels()?, String::from("["));
    let mut levels = vec![children.remove(&None).unwrap_or_default().into_iter()];
    while let Some(level) = levels.last_mut() {
        let Some(node) = level.next() else {
            levels.pop();
            text += if levels.is_empty() { "]" } else { NO_CHILDREN_YET };
            continue;
        };
        // A damaged line still holds its children together.
        let entry = match tree.shown_entry(node)? {
            Some(Value::Object(entry)) => entry,
            _ => [("id".into(), tree.id(node).into())].into_iter().collect(),
        };
        let label = labels.remove(&node);
        let label_timestamp = label.as_ref().and_then(|_| labelled_at.remove(tree.id(node)));
        let whole = serde_json::to_string(&TreeNode { entry, label, label_timestamp, children: Vec::new() });
        text += if text.ends_with('[') { "" } else { "," };
        text += whole.expect("it can be written").strip_suffix(NO_CHILDREN_YET).expect("the children come last");
        levels.push(children.remove(&Some(node)).unwrap_or_default().into_iter());
    }
    Ok(text)
}
