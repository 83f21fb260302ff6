//! A session: a tree of entries that only grows, in pi's version 3 format.
//!
//! A [`Tree`] holds just the links between entries. Bodies stay in the store until they are needed,
//! so opening a long session costs little memory, and what pinion does not understand is never
//! rewritten. A [`Branch`] is one leaf of a tree, with the messages that lead to it.

mod branch;
mod entry;
mod error;
mod header;
mod ids;
mod lanes;
mod link;
mod log;
mod partial;
mod projection;
mod record;
mod tree;

pub use branch::Branch;
pub use entry::{Body, Compaction, Entry, Kind, Replacement};
pub use error::{Error, Result};
pub use header::{Header, VERSION};
pub use lanes::MAIN_LANE;
pub use link::{Link, NodeId};
pub use log::{Log, Position};
pub use partial::{EntryUsage, role_of};
pub use projection::{Projected, project};
pub use record::Record;
pub use tree::Tree;
