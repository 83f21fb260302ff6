//! A session's tree of entries, and the stores that keep sessions.

pub use pinion_session::*;
pub use pinion_store as store;
