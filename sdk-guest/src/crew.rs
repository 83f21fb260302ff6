//! Child agents that have a name, or work in the background.

use crate::Error;
use crate::bindings::additions::pinion::plugin1_1_0::crew as host;
pub use crate::bindings::additions::pinion::plugin1_1_0::crew::{Member, State, members, messages, send};
use crate::concurrent::block_on;

/// Stops a child, and waits for that.
pub fn stop(name: &str) -> Result<(), Error> {
    block_on(host::stop(name.into()))
}

/// Waits for the end of this child, or of any that the model has not heard of. Returns that child.
pub fn wait(name: Option<&str>, timeout_ms: Option<u64>) -> Result<Option<Member>, Error> {
    block_on(host::wait(name.map(Into::into), timeout_ms))
}

impl Member {
    /// Whether it works, or waits to.
    pub fn is_running(&self) -> bool {
        matches!(self.state, State::Waiting | State::Working)
    }
}
