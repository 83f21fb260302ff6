//! Values that last from one call to the next, for as long as the conversation is open.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::bindings::additions::pinion::plugin1_1_0::scratch as host;
use crate::{Error, invalid};

/// Returns a value. One of another type, which an earlier version of the plugin may have left, counts as absent.
pub fn get<T: DeserializeOwned>(key: &str) -> Option<T> {
    serde_json::from_str(&host::get(key).ok()??).ok()
}

/// Keeps a value.
pub fn set(key: &str, value: &impl Serialize) -> Result<(), Error> {
    host::set(key, Some(&serde_json::to_string(value).map_err(|cause| invalid(cause.to_string()))?))
}

/// Removes a value.
pub fn remove(key: &str) {
    _ = host::set(key, None);
}

/// Adds one to a counter that starts at zero, and returns it.
pub fn count(key: &str) -> Result<u32, Error> {
    let count = get(key).unwrap_or(0) + 1;
    set(key, &count).map(|()| count)
}
