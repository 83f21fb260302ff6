//! What a session and its front end do on the machine that the tools run on, besides the tools' own work.
//!
//! That is to steer its sandbox, to list its paths, and to run the user's own shell. Each is a trait here with the code
//! for this machine. A remote implements the traits by asking the same code on the other side.

mod local;
mod shell;
mod workspace;

use std::path::{Path, PathBuf};

pub use local::LocalMachine;
use pinion_agent::async_trait;
use pinion_error::Result;
use pinion_sandbox::{Grant, Mode, Permission};
pub use shell::{LocalShell, Shell, ShellLine, ShellState};
pub use workspace::paths_starting_with;

/// The machine that one session's tools run on. The methods that are not `async` may block.
#[async_trait]
pub trait Machine: Send + Sync {
    /// Changes the sandbox's mode, and returns how many commands were killed for having more rights.
    fn set_mode(&self, mode: Mode) -> usize;

    /// What the user has allowed for the session or for the project.
    fn grants(&self) -> Vec<Grant>;

    /// Lets the agent write at `path` until the session ends. Returns the real path.
    fn allow_write(&self, path: &str) -> Result<PathBuf>;

    /// Gives a permission until the session ends.
    fn allow(&self, permission: Permission) -> Result<()>;

    /// Takes a permission back, and returns how many commands were killed for it.
    fn revoke(&self, permission: &Permission) -> Result<usize>;

    /// Makes the paths in text that the user wrote readable.
    fn open_mentioned(&self, typed: &str);

    /// Reads a file that the user has named, and makes it readable. Returns its full path too.
    fn read_named(&self, path: &Path) -> Result<(PathBuf, Vec<u8>)>;

    /// Records what the user's programs would run, before the agent changes anything.
    async fn prepare_for_changes(&self) -> std::io::Result<()>;

    /// Sets aside what the agent has planted for the user's programs. Returns a warning if there was anything.
    async fn set_aside_planted(&self) -> Option<String>;

    /// Kills every command, and waits until they are gone.
    async fn stop_commands(&self);

    /// Lists all of the workspace that git does not ignore, the shallowest first.
    fn paths(&self) -> Vec<String>;

    /// Lists the paths in one folder that begin with `typed`. A folder's path ends in a slash.
    fn paths_starting_with(&self, typed: &str) -> Vec<String>;

    /// The workspace's git branch.
    fn git_branch(&self) -> Option<String>;

    /// Whether the machine can be reached now.
    fn is_connected(&self) -> bool {
        true
    }

    /// Returns when a remote has told of another branch, or its connection has come or gone.
    async fn changed(&self) {
        std::future::pending().await
    }
}
