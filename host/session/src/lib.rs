//! A session: a tree of entries that only grows, in pi's version 3 format.
//!
//! A [`Tree`] holds just the links between entries. Bodies stay in the store until they are needed,
//! so opening a long session costs little memory, and what pinion does not understand is never
//! rewritten. A [`Branch`] is one leaf of a tree, with the messages that lead to it.

mod branch;
mod entry;
mod error;
mod glance;
mod header;
mod lanes;
mod ledger;
mod link;
mod notes;
mod overview;
mod projection;
mod record;
mod search;
pub mod store;
mod tree;

pub use branch::Branch;
pub use entry::{Body, Compaction, Entry, Replacement};
pub use error::Error;
pub use header::Header;
pub use lanes::MAIN_LANE;
pub use ledger::{Expense, Purpose};
pub use link::{Kind, Link};
pub use overview::Overview;
pub use projection::Projected;
pub use record::Record;
pub use search::search;
pub use tree::{NodeId, Tree};

/// The result of work on a session.
pub type Result<T> = std::result::Result<T, Error>;

/// Now, in the form that entries hold: `2026-01-31T09:30:00.000Z`.
fn timestamp() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}
