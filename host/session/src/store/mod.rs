//! Where sessions are kept. A store holds each entry's line as it was given, and understands little of it.

mod copy;
mod folder;
mod jsonl;
mod lock;
mod memory;
mod migrate;
mod read_only;
mod saved_again;
mod sqlite;

use std::path::Path;
use std::time::SystemTime;

pub use copy::{begins_with, copy};
pub use jsonl::JsonlStore;
pub use memory::MemoryStore;
pub use sqlite::SqliteStore;

use crate::{Header, Link, Result};

/// A collection of sessions.
pub trait Store: Send + Sync {
    /// The sessions that were held in `workspace`, or in any, the last used first.
    ///
    /// Among them are those that may have been, though their header names another folder or none.
    fn list(&self, workspace: Option<&Path>) -> Result<Vec<Listed>>;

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

    /// Saves and syncs a whole session, or nothing of it, and opens it as its only writer. See [`copy`].
    fn import(&self, header: Header, lines: &mut Lines) -> Result<Box<dyn Log>>;
}

/// A session's lines in order, with no line ends. A damaged one need not be UTF-8.
pub type Lines<'a> = dyn Iterator<Item = Result<Vec<u8>>> + 'a;

/// A session in a store's list.
#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    /// What [`Store::open`] takes.
    pub location: String,
    /// Its header.
    pub header: Header,
    /// When it was last added to.
    pub modified: SystemTime,
}

fn last_used_first(mut sessions: Vec<Listed>) -> Vec<Listed> {
    sessions.sort_by(|a, b| (b.modified, &b.location).cmp(&(a.modified, &a.location)));
    sessions
}

/// Where a log keeps one line. Only that log can make sense of it.
pub type Position = u64;

/// The lines of one session, in the order they were added.
pub trait Log: Send {
    /// The session's header.
    fn header(&self) -> &Header;

    /// Where it is, or will be.
    fn location(&self) -> &str;

    /// Calls `visit` for each whole line. The link is `None` for a line that is no entry.
    fn scan(&mut self, visit: &mut dyn FnMut(Position, Option<Link>)) -> Result<()>;

    /// One line, with no line end.
    fn read(&mut self, position: Position) -> Result<Vec<u8>>;

    /// Adds a line, which survives the end of this process. On an error, nothing was added.
    fn append(&mut self, line: &str) -> Result<Position>;

    /// Makes the lines so far survive a loss of power too.
    fn sync(&mut self) -> Result<()>;

    /// What the user should know of the last call, which succeeded. Each warning is given once.
    fn take_warning(&mut self) -> Option<String> {
        None
    }
}
