//! What the host and the supervisor say to each other, as lines of JSON.
//!
//! The control socket carries a [`Setup`] and its [`Greeting`]. After that it carries one byte per
//! command, with descriptors attached: the command's own socket, its stdout, its stderr and
//! perhaps its stdin. That socket carries a [`Request`] and the [`Report`]s on it. Any further byte
//! from the host kills the command's group; closing it does so only while the command runs.

use std::ffi::OsString;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use rustix::net::SendFlags;
use serde::{Deserialize, Serialize};

use crate::plan::Plan;

/// The variable that makes the executable a supervisor.
pub(crate) const MARKER: &str = "PINION_SANDBOX_SUPERVISOR";

pub(crate) const MAX_DESCRIPTORS: usize = 4;

/// The host may not be ignoring SIGPIPE.
#[cfg(target_os = "linux")]
pub(crate) const SEND_FLAGS: SendFlags = SendFlags::NOSIGNAL;
#[cfg(not(target_os = "linux"))]
pub(crate) const SEND_FLAGS: SendFlags = SendFlags::empty();

#[derive(Serialize, Deserialize)]
pub(crate) struct Setup {
    pub env: Vec<(OsString, OsString)>,
    /// None when the sandbox is off.
    pub plan: Option<Plan>,
}

/// What the supervisor could not enforce, or why it could not start.
pub(crate) type Greeting = Result<Vec<String>, String>;

#[derive(Serialize, Deserialize)]
pub(crate) struct Request {
    pub program: String,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: AnyPath,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Report {
    /// Sent before the command starts. Without it, sending the request again cannot run it twice.
    Accepted,
    Started,
    Failed {
        errno: Option<i32>,
        message: String,
    },
    Exited(i32),
}

/// A path that serialises even if it is not UTF-8.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct AnyPath(OsString);

impl From<&Path> for AnyPath {
    fn from(path: &Path) -> AnyPath {
        AnyPath(path.into())
    }
}

impl From<PathBuf> for AnyPath {
    fn from(path: PathBuf) -> AnyPath {
        AnyPath(path.into())
    }
}

impl Deref for AnyPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        Path::new(&self.0)
    }
}

pub(crate) fn line(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).expect("messages hold only strings, numbers and lists");
    line.push(b'\n');
    line
}
