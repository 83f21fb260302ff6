//! The messages between a session's machine and its helper. Both run one version, so none of this is a stable format.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use pinion_endpoints::Program;
use pinion_machine::ShellLine;
use pinion_runtime::backend::{self, Alteration, Command, Entry, FileKind, Line, Metadata, Pattern};
use pinion_sandbox::{Lifetime, Mode, Permission, SandboxRequest};
use pinion_secrets::Known;
use pinion_snapshot::{Restore, SnapshotId};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use serde_json::Value;

use crate::channel::Event;

/// The first argument of a helper's command line.
pub(crate) const HELPER_FLAG: &str = "--remote-helper";
/// Begins each line with which the other side speaks before the link is up.
pub(crate) const MARK: &str = "pinion-remote";
pub(crate) const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Each stream begins with a token of this length, so that only the helper's own client can take it over.
pub(crate) const TOKEN_BYTES: usize = 32;
/// This much of a file comes with its lookup, and with each request for more. It is what a fingerprint covers.
pub(crate) const PIECE_BYTES: usize = 4 << 20;
pub(crate) const MAX_PROJECT_FILES: usize = 5000;
pub(crate) const MAX_PROJECT_BYTES: usize = 32 << 20;
pub(crate) const MAX_PORTS: usize = 64;

/// A message to the helper.
#[derive(Serialize, Deserialize)]
pub(crate) enum Order {
    /// Each call gets one reply, even if it is cancelled.
    Call(u64, Box<Request>),
    Cancel(u64),
    Channel(u64, Event),
    Answer(u64, Option<Lifetime>),
}

/// A message from the helper.
#[derive(Serialize, Deserialize)]
pub(crate) enum Report {
    Reply(u64, Result<ByteBuf, Fault>),
    Channel(u64, Event),
    Session(u64, News),
    /// The ports that its commands listen on.
    Ports(Vec<u16>),
    ProjectChanged,
}

/// What happens in one session on the other side.
#[derive(Serialize, Deserialize)]
pub(crate) enum News {
    Question(u64, SandboxRequest),
    Withdrawn(u64),
    Note(String),
    Warning(String),
    /// These come before any data that holds them.
    Secrets(Known),
    Branch(Option<String>),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    /// Gives a [`Project`].
    Project {
        path: String,
        settings: Value,
        tries_sandbox: bool,
    },
    /// Gives an [`Opened`].
    Open(u64, Setup),
    Close(u64),
    Connect {
        channel: u64,
        port: u16,
    },
    Shell {
        channel: u64,
        line: ShellLine,
    },
    In(u64, Action),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Action {
    File(FileAction),
    Start { channel: u64, is_attended: bool, start: Start },
    Sandbox(SandboxAction),
    Snapshot(SnapshotAction),
}

macro_rules! action_from {
    ($($variant:ident($kind:ty)),*) => {$(
        impl From<$kind> for Action {
            fn from(action: $kind) -> Self {
                Self::$variant(action)
            }
        }
    )*};
}

action_from!(File(FileAction), Sandbox(SandboxAction), Snapshot(SnapshotAction));

#[derive(Serialize, Deserialize)]
pub(crate) enum Start {
    Confined(Command),
    Unconfined(Command),
    Program(Program),
}

/// Each of these is the method of the same name of a backend or a machine, unless it says otherwise.
#[derive(Serialize, Deserialize)]
pub(crate) enum FileAction {
    /// Gives a [`Lookup`], with the file that this access leads to.
    Lookup(String, #[serde(with = "AccessDef")] backend::Access),
    Resolve(String),
    Stat(PathBuf),
    /// Gives a piece of the file from this offset on.
    Read(PathBuf, u64),
    /// Gives the new [`Stat`]. If it `is_checked`, the file has to have the hash `old`, or be missing if that is `None`.
    Write {
        real: PathBuf,
        is_checked: bool,
        old: Option<[u8; 32]>,
        data: ByteBuf,
    },
    Alter(PathBuf, #[serde(with = "AlterationDef")] Alteration),
    CreateTemp(String),
    AppendToTemp(PathBuf, ByteBuf),
    /// Saves files below a folder in the temp folder. Each has its path there, and says whether it is executable.
    Upload(PathBuf, Vec<(PathBuf, bool, ByteBuf)>),
    ReadDir(PathBuf),
    Walk(Scope),
    Search(Scope, #[serde(with = "PatternDef")] Pattern),
    ReadNamed(PathBuf),
    Paths,
    PathsStartingWith(String),
}

/// Each of these is the method of the same name of a machine or of its permissions.
#[derive(Serialize, Deserialize)]
pub(crate) enum SandboxAction {
    SetMode(Mode),
    Grants,
    AllowWrite(String),
    Allow(Permission),
    Revoke(Permission),
    OpenMentioned(String),
    PrepareForChanges,
    SetAsidePlanted,
    StopCommands,
    ToWrite(String),
    MakeGrantedFolder(Permission),
    /// Keeps the lease under this number.
    Request(u64, SandboxRequest),
    EndLease(u64),
}

/// Each of these is the method of the same name of `SavedFiles`. A time is sent as an age, since the clocks differ.
#[derive(Serialize, Deserialize)]
pub(crate) enum SnapshotAction {
    Take(Option<SnapshotId>),
    IsSavedAlone(PathBuf, bool),
    TakePath(PathBuf),
    IsPartial(SnapshotId),
    Combine(Vec<SnapshotId>),
    Plan(SnapshotId, Option<Restore>),
    Contents(Restore),
    Restore(Restore),
    RemoveDrafts(Restore),
    CommitsSince(u64),
}

impl Request {
    /// Whether later messages have to wait until this is done. Then the client need not.
    pub fn is_barrier(&self) -> bool {
        use SandboxAction::{Request, SetAsidePlanted, StopCommands};
        match self {
            Self::In(_, Action::Sandbox(action)) => !matches!(action, Request(..) | SetAsidePlanted | StopCommands),
            Self::In(_, Action::Snapshot(SnapshotAction::Take(_)) | Action::File(FileAction::AppendToTemp(..))) => true,
            _ => false,
        }
    }
}

/// Turns a time in milliseconds since 1970 into its age, or an age back into a time.
pub(crate) fn flip_age(milliseconds: u64) -> u64 {
    pinion_types::now_ms().saturating_sub(milliseconds)
}

/// A workspace, with the files that configure the agent there.
#[derive(Serialize, Deserialize)]
pub(crate) struct Project {
    pub workspace: PathBuf,
    pub files: Vec<(PathBuf, ByteBuf)>,
    pub warnings: Vec<String>,
    /// This is `false` only if the sandbox was tried, and does not work there.
    pub can_confine: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Setup {
    pub workspace: PathBuf,
    /// The user's settings that concern the tools, and the trusted project's.
    pub settings: [Value; 2],
    pub mode: Mode,
    pub more_folders: Vec<PathBuf>,
    /// A container with no network stands in for the sandbox of commands.
    pub is_sealed: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Opened {
    pub workspace: PathBuf,
    /// The sandbox's temp folder, and the one while the sandbox is off.
    pub temp_dirs: [PathBuf; 2],
    /// The variables that commands get.
    pub variables: BTreeMap<String, String>,
}

/// All that a tool may ask about a path, so that it takes one round trip.
#[derive(Serialize, Deserialize)]
pub(crate) struct Lookup {
    pub read: Verdict,
    pub write: Verdict,
    pub file: Option<File>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Verdict {
    pub admitted: Result<PathBuf, Fault>,
    pub lacking: Option<Permission>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct File {
    pub real: PathBuf,
    pub stat: Result<Stat, Fault>,
    pub first_piece: Result<ByteBuf, Fault>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Scope {
    pub root: PathBuf,
    pub glob: Option<String>,
    pub limit: u32,
    pub is_masked: bool,
}

/// Why a call has failed.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
pub(crate) enum Fault {
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Failed(String),
    /// No reply came, so the call may or may not have had its effect.
    #[error("{0}")]
    Unreachable(String),
    #[error("the snapshot is gone")]
    Pruned,
    #[error("the saved copy of {0} is damaged")]
    Damaged(String),
    /// A restore has stopped part of the way.
    #[error("{0}")]
    Interrupted(String),
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        let text = error.to_string();
        if error.kind() == io::ErrorKind::NotFound { Self::NotFound(text) } else { Self::Failed(text) }
    }
}

impl From<Fault> for io::Error {
    fn from(fault: Fault) -> Self {
        let kind = if let Fault::NotFound(_) = fault { io::ErrorKind::NotFound } else { io::ErrorKind::Other };
        Self::new(kind, fault.to_string())
    }
}

impl From<backend::Error> for Fault {
    fn from(error: backend::Error) -> Self {
        match error {
            backend::Error::Refused(text) => Self::Refused(text),
            backend::Error::Invalid(text) => Self::Invalid(text),
            backend::Error::Io(cause) => cause.into(),
        }
    }
}

impl From<Fault> for backend::Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Refused(text) => Self::Refused(text),
            Fault::Invalid(text) => Self::Invalid(text),
            other => Self::Io(other.into()),
        }
    }
}

impl From<pinion_error::Error> for Fault {
    fn from(error: pinion_error::Error) -> Self {
        Self::Invalid(error.to_string())
    }
}

impl From<Fault> for pinion_error::Error {
    fn from(fault: Fault) -> Self {
        Self::Invalid(format!("{}.", fault.to_string().trim_end_matches('.')))
    }
}

impl From<pinion_snapshot::Error> for Fault {
    fn from(error: pinion_snapshot::Error) -> Self {
        match error {
            pinion_snapshot::Error::Pruned => Self::Pruned,
            pinion_snapshot::Error::Damaged(path) => Self::Damaged(path.to_string_lossy().into()),
            pinion_snapshot::Error::Interrupted { cause, .. } => Self::Interrupted(cause.to_string()),
            other => Self::Failed(other.to_string()),
        }
    }
}

impl From<Fault> for pinion_snapshot::Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Pruned => Self::Pruned,
            Fault::Damaged(path) => Self::Damaged(path.into()),
            other => Self::Remote(other.to_string()),
        }
    }
}

// The types that are generated from the contract have no serde of their own.

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Stat(#[serde(with = "MetadataDef")] pub Metadata);

#[derive(Serialize, Deserialize)]
pub(crate) struct Listed(#[serde(with = "EntryDef")] pub Entry);

#[derive(Serialize, Deserialize)]
pub(crate) struct Matched(#[serde(with = "LineDef")] pub Line);

#[derive(Serialize, Deserialize)]
#[serde(remote = "backend::Access")]
enum AccessDef {
    Read,
    Write,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "FileKind")]
enum FileKindDef {
    File,
    Directory,
    Other,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Alteration")]
enum AlterationDef {
    Append(#[serde(with = "serde_bytes")] Vec<u8>),
    MakeDir,
    Remove,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Metadata")]
struct MetadataDef {
    #[serde(with = "FileKindDef")]
    kind: FileKind,
    size: u64,
    modified_ms: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Entry")]
struct EntryDef {
    path: String,
    #[serde(with = "FileKindDef")]
    kind: FileKind,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Line")]
struct LineDef {
    path: String,
    number: u64,
    text: String,
    is_match: bool,
    is_cut: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Pattern")]
struct PatternDef {
    text: String,
    literal: bool,
    ignore_case: bool,
    context: u32,
    max_line_chars: u32,
}
