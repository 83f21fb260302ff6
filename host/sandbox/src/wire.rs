//! What the host and the supervisor say to each other, as lines of JSON.
//!
//! A sandbox's control socket carries a [`SandboxSetup`] and its [`StartResult`]. After that it carries one
//! [`InitRequest`] at a time, with a socket attached on which the request is answered.
//!
//! A supervisor's socket carries a [`Setup`] and its [`StartResult`]. After that it carries one byte per
//! command, with descriptors attached: the command's own socket, its stdout, its stderr and
//! perhaps its stdin. That socket carries a [`Request`] and the [`Report`]s on it. A further byte
//! from the host is a signal to send. Closing it kills the command, but only while that runs. The other side closes
//! it when the last process of the command has ended.

use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::io::{FdFlags, fcntl_setfd, retry_on_intr};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
    recvmsg, sendmsg,
};
use serde::{Deserialize, Serialize};

use crate::plan::{AnyPath, Plan};

/// How long a command has between SIGTERM and SIGKILL.
pub(crate) const GRACE_PERIOD: std::time::Duration = std::time::Duration::from_secs(2);
/// The byte that asks to end a command with all that it started. It gets SIGTERM first, unless it has had that.
pub(crate) const KILL: u8 = 0;
/// The byte that asks to send its process group SIGTERM.
pub(crate) const TERMINATE: u8 = 1;

/// The variable that makes the executable a supervisor.
pub(crate) const SUPERVISOR_VARIABLE: &str = "PINION_SANDBOX_SUPERVISOR";

const MAX_DESCRIPTORS: usize = 4;

/// The flags keep a send from raising SIGPIPE, which the host may not be ignoring.
#[cfg(target_os = "linux")]
pub(crate) const SEND_FLAGS: SendFlags = SendFlags::NOSIGNAL;
#[cfg(not(target_os = "linux"))]
pub(crate) const SEND_FLAGS: SendFlags = SendFlags::empty();

/// What lasts for as long as a sandbox, whatever becomes of its rules for files.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct SandboxSetup {
    /// Whether commands are confined at all, which they are not when the sandbox is off.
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

/// What the host asks of a sandbox's init process.
#[derive(Clone, Copy, strum::FromRepr)]
pub(crate) enum InitRequest {
    Supervisor,
    /// These three ask for a socket in the sandbox's network.
    Tcp4Socket,
    Tcp6Socket,
    DiagnosticSocket,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Setup {
    pub env: Vec<(OsString, OsString)>,
    /// The rules to enforce, or `None` when the sandbox is off.
    pub plan: Option<Plan>,
}

/// A sentence for each part of the plan that does not hold, or else why the process could not start.
/// A sandbox's result can have the descriptor attached on which the kernel asks about system calls.
pub(crate) type StartResult = Result<Vec<String>, String>;

#[derive(Serialize, Deserialize)]
pub(crate) struct Request {
    pub program: String,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: AnyPath,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Report {
    /// This report precedes the start of the command. Until it comes, sending the request again cannot run it twice.
    Accepted,
    Started,
    Failed {
        errno: Option<i32>,
        message: String,
    },
    Exited(i32),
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

/// Receives what [`send`] sent. Returns `None` at the end of the stream.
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
