//! Where the `fs` and `process` imports do their work.
//!
//! A plugin's grants are checked before a [`Backend`] is asked. What else is forbidden is up to the backend:
//! the local one holds files and commands to the sandbox's policy, and one that works elsewhere is its own sandbox.

mod permissions;
mod process;
mod selection;
pub mod utf16;

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

pub use permissions::Permissions;
use pinion_agent::async_trait;
pub use pinion_sandbox::Command;
pub use process::{Control, Input, Output, Process};
pub use selection::{Selection, is_readable_in_place};

pub use crate::bindings::wit::fs::{Alteration, Entry, FileKind, Line, Listing, Matches, Metadata, Pattern};

/// Why a backend did not do what was asked.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It is forbidden. The model reads this sentence.
    #[error("{0}")]
    Refused(String),
    /// The request itself is wrong. The model reads this sentence.
    #[error("{0}")]
    Invalid(String),
    /// It failed. Tools tell `NotFound` from the other kinds.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl From<pinion_sandbox::Error> for Error {
    fn from(error: pinion_sandbox::Error) -> Self {
        match error {
            pinion_sandbox::Error::Io(cause) => Self::Io(cause),
            refusal => Self::Refused(refusal.to_string()),
        }
    }
}

impl Error {
    /// Whether the error says that a file is missing.
    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Io(cause) if cause.kind() == io::ErrorKind::NotFound)
    }
}

/// The result of a backend's work.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Searches the files of a backend that has no search of its own.
pub type Search = fn(&dyn Backend, &Selection, &Pattern) -> Result<Matches>;

/// What a path is wanted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Reading it, listing it or looking at it.
    Read,
    /// Setting its content.
    Write,
}

/// The files and commands of one session, such as those of a container or of another machine.
///
/// The methods on files may block. Those that take a `real` path get one from [`admit`](Self::admit).
#[async_trait]
pub trait Backend: Send + Sync {
    /// The real path of the folder that the agent works in.
    fn workspace(&self) -> &Path;

    /// The real path of the folder for temporary files.
    fn temp_dir(&self) -> &Path {
        Path::new("/tmp")
    }

    /// Whether the grant `temp` covers this.
    fn is_temporary(&self, real: &Path) -> bool {
        real.starts_with(self.temp_dir())
    }

    /// The real path for one that is absolute, starts with `~`, or is relative to the workspace. It has no link and no
    /// `..` in it, since grants are checked against it. Its end need not exist.
    fn resolve(&self, path: &str) -> io::Result<PathBuf>;

    /// Resolves a path, unless that use of the path is forbidden.
    fn admit(&self, path: &str, _access: Access) -> Result<PathBuf> {
        Ok(self.resolve(path)?)
    }

    /// A name that all paths of one file share, so that calls on it can take turns. It must not block.
    fn identity(&self, path: &str) -> Option<String> {
        Some(self.workspace().join(path).components().collect::<PathBuf>().display().to_string())
    }

    /// What is at a path.
    fn stat(&self, real: &Path) -> Result<Metadata>;

    /// Opens a regular file.
    fn open(&self, real: &Path) -> Result<Box<dyn Read + Send>>;

    /// Sets a file's content, and makes the file and its folders if needed.
    fn write(&self, real: &Path, data: &[u8]) -> Result<()>;

    /// Sets a file's content, but fails unless the file still holds `old`. `None` stands for a missing file.
    ///
    /// The default looks and then writes. A backend that several agents share should let no write come in between.
    fn replace(&self, real: &Path, old: Option<&[u8]>, data: &[u8]) -> Result<()> {
        match self.open(real) {
            Err(cause) if !cause.is_not_found() => return Err(cause),
            opened => require_unchanged(opened.ok(), old)?,
        }
        self.write(real, data)
    }

    /// Appends, makes a folder, or removes. What is to be removed has not been admitted, and can be a link.
    fn alter(&self, _real: &Path, _alteration: &Alteration) -> Result<()> {
        Err(io::Error::from(io::ErrorKind::Unsupported).into())
    }

    /// Makes a new file in [`temp_dir`](Self::temp_dir), whose name ends in `suffix`.
    fn create_temp(&self, suffix: &str) -> Result<(PathBuf, Box<dyn Write + Send>)>;

    /// What is directly in a folder, in any order.
    fn read_dir(&self, real: &Path) -> Result<Vec<Entry>>;

    /// Lists a tree. The default asks for one folder at a time, and reads no ignore file.
    fn walk(&self, selection: &Selection) -> Result<Listing> {
        Ok(selection.list(selection.entries(self)))
    }

    /// Searches a tree's files. The default fails as `Unsupported`, and then each file that the default walk finds is
    /// fetched and searched on this machine.
    fn search(&self, _selection: &Selection, _pattern: &Pattern) -> Result<Matches> {
        Err(io::Error::from(io::ErrorKind::Unsupported).into())
    }

    /// Starts a command. Its `cwd` is real, and its `program` may start with `~/`.
    /// The error's kind is `NotFound` only if the program is missing.
    async fn spawn(&self, command: Command) -> io::Result<Process>;

    /// What commands are forbidden, in words for the model.
    fn confinement(&self) -> Option<String> {
        None
    }

    /// Whether commands can reach only listed hosts, if any.
    fn is_network_closed(&self) -> bool {
        false
    }
}

/// Fails unless `file` holds exactly `old`. For both, `None` stands for a missing file.
pub fn require_unchanged(file: Option<impl Read>, old: Option<&[u8]>) -> io::Result<()> {
    let (length, mut now) = (old.unwrap_or_default().len(), Vec::new());
    now.reserve_exact(length + 1);
    let found = file.map(|file| file.take(length as u64 + 1).read_to_end(&mut now)).transpose()?;
    if found.map(|_| &now[..]) == old {
        return Ok(());
    }
    Err(io::Error::other("another process changed it at the same time, so nothing was written. Read it again"))
}
