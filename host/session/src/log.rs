//! Where a tree keeps its lines.

use crate::{Header, Link, Result};

/// Where a log keeps one line. Only that log can make sense of it.
pub type Position = u64;

/// The lines of one session, in the order they were added.
pub trait Log: Send {
    /// The session's header.
    fn header(&self) -> &Header;

    /// Where the session is, or will be.
    fn location(&self) -> &str;

    /// Calls `visit` for each whole line. The link is `None` for a line that is no entry.
    fn scan(&mut self, visit: &mut dyn FnMut(Position, Option<Link>)) -> Result<()>;

    /// Reads one line, with no line end.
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
