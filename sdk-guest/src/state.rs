//! What the user has set for this plugin, and its own storage.

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use crate::bindings::additions::pinion::plugin1_1_0::options::set_flag;
use crate::bindings::pinion::plugin::state as host;
pub use crate::bindings::pinion::plugin::state::flag;
use crate::{Error, invalid};

/// Reads a setting below `plugins.NAME`, or one that the manifest lists. It is an error if it has another type.
pub fn setting<T: DeserializeOwned>(name: &str) -> Result<Option<T>, Error> {
    let value = host::setting(name).map(|json| serde_json::from_str(&json)).transpose();
    value.map_err(|cause| invalid(format!("The setting {name} in settings.json is invalid: {cause}.")))
}

/// A value that was stored. It lasts through reloads, updates and restarts.
pub fn get<T: DeserializeOwned>(key: &str) -> Result<Option<T>, Error> {
    let value = host::get(key)?.map(|json| serde_json::from_str(&json)).transpose();
    value.map_err(|cause| invalid(format!("The value stored as {key} has an unexpected format: {cause}.")))
}

/// Stores a value.
pub fn set(key: &str, value: &impl Serialize) -> Result<(), Error> {
    host::set(key, Some(&serde_json::to_string(value).map_err(|cause| invalid(cause.to_string()))?))
}

/// Removes a stored value.
pub fn remove(key: &str) -> Result<(), Error> {
    host::set(key, None)
}
