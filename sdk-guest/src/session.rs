//! The conversation that the plugin runs in.

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use crate::bindings::additions::pinion::plugin1_1_0::control::{set_read_only, set_result};
use crate::bindings::pinion::plugin::session as host;
pub use crate::bindings::pinion::plugin::session::{
    Delivery, Info, abort, broadcast, commands, describe, post, send, set_label, set_name, system_prompt,
};
use crate::{Error, invalid};

/// The last `limit` entries on the way to the leaf, the oldest first, as the session file holds them.
pub fn branch(limit: u32) -> Result<Vec<serde_json::Value>, Error> {
    parse(host::branch(limit)?)
}

/// Returns the entries of the current branch, or else of all branches, each as JSON text.
pub fn lines(of_branch: bool) -> Result<Vec<String>, Error> {
    if of_branch { host::branch(u32::MAX) } else { host::entries() }
}

/// Whether the conversation is a subagent's.
pub fn is_subagent() -> Result<bool, Error> {
    let about: serde_json::Value = serde_json::from_str(&describe()?.extra.unwrap_or_default()).unwrap_or_default();
    Ok(about["header"]["subagent"] == true)
}

/// Adds a message that the model reads with its next request, and that the user is not shown.
pub fn post_note(kind: &str, text: &str) -> Result<(), Error> {
    post(&serde_json::json!({"customType": kind, "content": text, "display": false}).to_string(), None)
}

/// Saves `data` in the session, where no model sees it.
pub fn append(kind: &str, data: &impl Serialize) -> Result<(), Error> {
    host::append(kind, &serde_json::to_string(data).map_err(|cause| invalid(cause.to_string()))?)
}

/// The last `limit` that [`append`] saved on the way to the leaf, the oldest first.
pub fn own_entries<T: DeserializeOwned>(kind: &str, limit: u32) -> Result<Vec<T>, Error> {
    parse(host::own_entries(kind, limit)?)
}

fn parse<T: DeserializeOwned>(entries: Vec<String>) -> Result<Vec<T>, Error> {
    let parsed = entries.iter().map(|json| serde_json::from_str(json)).collect::<Result<_, _>>();
    parsed.map_err(|cause| invalid(format!("A session entry has an unexpected format: {cause}.")))
}
