//! The session's tools.

mod ranking;

pub use ranking::rank;

use crate::Error;
use crate::bindings::pinion::plugin::tools as host;
pub use crate::bindings::pinion::plugin::tools::{
    BuiltIn, ListedGroup, ListedTool, add, available, built_ins, groups, load, set_hidden, settled,
};
use crate::tool::Output;

/// Runs a tool. The call passes the hooks like one of the model's.
pub fn call(name: &str, arguments: &serde_json::Value) -> Result<Output, Error> {
    host::call(name, &arguments.to_string()).map(Output)
}

/// The names of the groups that are still loading.
pub fn loading() -> Result<Vec<String>, Error> {
    Ok(groups()?.into_iter().filter(|group| group.is_loading).map(|group| group.name).collect())
}

/// The first line of a description, of `most` characters at most.
pub fn gist(description: &str, most: usize) -> String {
    let line = description.trim().lines().next().unwrap_or_default();
    line.char_indices().nth(most).map_or_else(|| line.into(), |(end, _)| format!("{}…", &line[..end]))
}
