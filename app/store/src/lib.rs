//! Keeps sessions in files, in a database or in memory, and lists, copies and searches them.
//!
//! A store holds each entry's line as it was given and understands little of it, so nothing is lost that another
//! program wrote.

mod copy;
mod expenses;
mod folder;
mod jsonl;
mod link;
mod lock;
mod memory;
mod migrate;
mod naming;
mod overview;
mod parallel;
mod replaced;
mod search;
mod sqlite;

use std::path::Path;
use std::time::SystemTime;

pub use copy::{begins_with, copy};
pub use expenses::{Expense, Purpose, expenses};
pub use jsonl::JsonlStore;
pub use memory::MemoryStore;
pub use overview::{Overview, prompts};
pub use parallel::in_parallel;
use pinion_session::{Header, Result};
pub use pinion_session::{Log, Position};
pub use search::{Word, search};
pub use sqlite::SqliteStore;

/// A collection of sessions.
pub trait Store: Send + Sync {
    /// The sessions that were held in `workspace`, or in any, the last used first.
    ///
    /// Among them are those that may have been, though their header names another folder or none.
    fn list(&self, workspace: Option<&Path>) -> Result<Vec<Listed>>;

    /// Those of [`list`](Self::list) that have this id. A store may go by the names that it gave them, to read fewer.
    fn with_id(&self, workspace: Option<&Path>, id: &str) -> Result<Vec<Listed>> {
        Ok(self.list(workspace)?.into_iter().filter(|session| session.header.id == id).collect())
    }

    /// Begins a session. Nothing of it is saved until its first entry is.
    fn create(&self, header: Header) -> Result<Box<dyn Log>>;

    /// Opens a session as its only writer.
    fn open(&self, location: &str) -> Result<Box<dyn Log>>;

    /// Opens a session to look at, even while it has a writer. Nothing is changed, and appending is an error.
    fn read(&self, location: &str) -> Result<Box<dyn Log>>;

    /// Deletes a session, unless it has a writer.
    fn remove(&self, location: &str) -> Result<()>;

    /// Sets when a session counts as last used, which is its place in a list.
    fn set_modified(&self, _location: &str, _time: SystemTime) -> Result<()> {
        Ok(())
    }

    /// Saves and syncs a whole session, or nothing of it, and opens it as its only writer. See [`copy`](crate::copy).
    fn import(&self, header: Header, lines: &mut Lines) -> Result<Box<dyn Log>>;
}

/// A session's lines in order, with no line ends. A damaged one need not be UTF-8.
pub type Lines<'a> = dyn Iterator<Item = Result<Vec<u8>>> + 'a;

/// A session in a store's list.
#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    /// What [`Store::open`] takes.
    pub location: String,
    /// The session's header.
    pub header: Header,
    /// When the session was last added to.
    pub modified: SystemTime,
}

fn last_used_first(mut sessions: Vec<Listed>) -> Vec<Listed> {
    sessions.sort_by(|a, b| (b.modified, &b.location).cmp(&(a.modified, &a.location)));
    sessions
}
