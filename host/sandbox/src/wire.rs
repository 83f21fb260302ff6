//! What the host and the supervisor say to each other, as lines of JSON.
//!
//! A sandbox's control socket carries a [`SandboxSetup`] and its [`Greeting`]. After that it carries one [`Order`] at
//! a time, with a socket attached on which the order is answered.
//!
//! A supervisor's socket carries a [`Setup`] and its [`Greeting`]. After that it carries one byte per
//! command, with descriptors attached: the command's own socket, its stdout, its stderr and
//! perhaps its stdin. That socket carries a [`Request`] and the [`Report`]s on it. A further byte
//! from the host is a signal to send. Closing it kills the command, but only while that runs. The other side closes
//! it when the last process of the command has ended.

use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::ops::Deref;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::io::{FdFlags, fcntl_setfd, retry_on_intr};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
    recvmsg, sendmsg,
};
use serde::{Deserialize, Serialize};

use crate::plan::Plan;

/// How long a command has between SIGTERM and SIGKILL.
pub(crate) const GRACE: std::time::Duration = std::time::Duration::from_secs(2);
/// The order to end a command with all that it started. It gets SIGTERM first, unless it has had that.
pub(crate) const KILL: u8 = 0;
/// The order to send its process group SIGTERM.
pub(crate) const TERMINATE: u8 = 1;

/// The variable that makes the executable a supervisor.
pub(crate) const MARKER: &str = "PINION_SANDBOX_SUPERVISOR";

const MAX_DESCRIPTORS: usize = 4;

/// The host may not be ignoring SIGPIPE.
#[cfg(target_os = "linux")]
pub(crate) const SEND_FLAGS: SendFlags = SendFlags::NOSIGNAL;
#[cfg(not(target_os = "linux"))]
pub(crate) const SEND_FLAGS: SendFlags = SendFlags::empty();

/// What lasts for as long as a sandbox, whatever becomes of its rules for files.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct SandboxSetup {
    /// False when the sandbox is off.
    pub is_confined: bool,
    /// Whether to use namespaces. If so, failing to get them is an error.
    pub namespaces: bool,
    /// Whether the proxy is the only way to the network.
    pub is_proxied: bool,
    pub overlays: Vec<Overlay>,
    /// Where to mount what commands find at `/dev/shm`.
    pub shared_memory: Option<AnyPath>,
}

/// One of the user's caches, and the folders that make a writable view of it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Overlay {
    pub lower: AnyPath,
    pub upper: AnyPath,
    pub work: AnyPath,
    pub merged: AnyPath,
}

/// What the host asks of a sandbox's first process.
#[derive(Clone, Copy)]
pub(crate) enum Order {
    Supervisor,
    /// These three ask for a socket in the sandbox's network.
    Tcp4Socket,
    Tcp6Socket,
    DiagnosticSocket,
}

impl Order {
    pub const ALL: [Self; 4] = [Self::Supervisor, Self::Tcp4Socket, Self::Tcp6Socket, Self::DiagnosticSocket];
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Setup {
    pub env: Vec<(OsString, OsString)>,
    /// None when the sandbox is off.
    pub plan: Option<Plan>,
}

/// A sentence for each part of the plan that does not hold, or else why the process could not start.
/// A sandbox's greeting can have the descriptor attached on which the kernel asks about system calls.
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
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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

/// Sends one byte, with descriptors attached.
pub(crate) fn send(socket: impl AsFd, byte: u8, descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS))];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    attached.push(SendAncillaryMessage::ScmRights(descriptors));
    sendmsg(socket, &[IoSlice::new(&[byte])], &mut attached, SEND_FLAGS)?;
    Ok(())
}

/// What [`send`] sent, or None at the end of the stream.
pub(crate) fn receive(socket: impl AsFd) -> io::Result<Option<(u8, Vec<OwnedFd>)>> {
    #[cfg(target_os = "linux")]
    const FLAGS: RecvFlags = RecvFlags::CMSG_CLOEXEC;
    #[cfg(not(target_os = "linux"))]
    const FLAGS: RecvFlags = RecvFlags::empty();
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS))];
    let (mut attached, mut byte) = (RecvAncillaryBuffer::new(&mut space), [0]);
    let received = retry_on_intr(|| recvmsg(&socket, &mut [IoSliceMut::new(&mut byte)], &mut attached, FLAGS))?;
    let mut descriptors = Vec::new();
    for message in attached.drain() {
        if let RecvAncillaryMessage::ScmRights(rights) = message {
            descriptors.extend(rights);
        }
    }
    for descriptor in &descriptors {
        fcntl_setfd(descriptor, FdFlags::CLOEXEC)?;
    }
    Ok((received.bytes > 0).then_some((byte[0], descriptors)))
}
