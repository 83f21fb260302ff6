//! What the frames hold. A client that is attached also sends RPC's commands, each as it is.
#![expect(missing_docs, reason = "each frame's doc covers its fields")]

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use pinion::types::Message;
use pinion_rpc::{Offers, Record, Response, Status};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The protocol's version. It changes only if an older client could no longer work. New fields and types do not change
/// it.
pub const VERSION: u32 = 1;

/// What a client asks of the server itself.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Request {
    /// The first frame.
    Hello { version: u32, token: Option<String> },
    /// The first frame of a terminal that offers its own session. Only pinion itself sends it.
    #[schemars(skip)]
    Share { version: u32, token: Option<String> },
    /// Follows a session, in place of any other. With `resume`, it goes on after that change if it can. With `tail`, a
    /// snapshot has only that many of the last messages.
    Attach {
        id: u64,
        #[serde(flatten)]
        target: Target,
        resume: Option<Position>,
        tail: Option<usize>,
    },
    /// Lists the sessions that are loaded, and the last that were. With `watch`, it is answered again at each change.
    ListSessions { id: u64, watch: Option<bool> },
    /// Lists up to 1,000 of the attached session's messages by their indexes, from `start` and before `end`.
    ListMessages { id: u64, start: usize, end: usize },
    /// Aborts a session's work, and unloads it.
    StopSession { id: u64, session: String },
    /// Serves the page if that is not so yet, and makes a link that signs a browser in.
    #[schemars(skip)]
    OpenWeb { id: u64, web: WebOptions },
    /// Stops serving HTTP.
    #[schemars(skip)]
    CloseWeb { id: u64 },
}

impl Request {
    pub(crate) const TYPES: [&str; 8] =
        ["hello", "share", "attach", "list_sessions", "list_messages", "stop_session", "open_web", "close_web"];
}

/// Where the page and the HTTP API are to be served.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WebOptions {
    /// By default it is where they are served already, or else a port of the loopback that stays the same.
    pub address: Option<SocketAddr>,
    /// The PEM files of a certificate chain and its key.
    pub tls: Option<(PathBuf, PathBuf)>,
    /// The `https` address of a tunnel or a proxy that leads here.
    pub public_url: Option<String>,
    /// Whether a server that would exit when idle is to stay.
    pub keeps_server: bool,
}

/// A link that signs one browser in.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Link {
    pub url: String,
    /// Whether another device can open it.
    pub is_public: bool,
}

/// Names a session. By default it is the workspace's latest, or a new one if there is none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Target {
    /// A location, or an id or its start or end.
    pub session: Option<String>,
    /// Whether to begin a new session, whatever there is.
    pub new: bool,
    /// The session's folder. By default it is the server's own.
    pub workspace: Option<PathBuf>,
    /// Whether the project is trusted. It counts only if the session has to be loaded.
    pub trust_project: Option<bool>,
}

impl Target {
    pub fn latest_in(workspace: impl Into<PathBuf>) -> Self {
        Self { workspace: Some(workspace.into()), ..Self::default() }
    }

    pub fn new_in(workspace: impl Into<PathBuf>) -> Self {
        Self { new: true, ..Self::latest_in(workspace) }
    }
}

/// How far a client has got.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Position {
    /// An id that changes each time that the session is loaded.
    pub epoch: String,
    /// The number of the last change.
    pub seq: u64,
}

/// What a server sends.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Frame {
    /// The answer to `hello`.
    Welcome { version: u32 },
    /// The answer to a request that has no other.
    Done { id: u64 },
    /// The answer to `list_sessions`.
    Sessions { id: u64, sessions: Vec<Summary> },
    /// The answer to `list_messages`.
    Messages { id: u64, messages: Vec<Arc<Message>> },
    /// The answer to `open_web`.
    #[schemars(skip)]
    Link { id: u64, link: Link },
    /// A request was refused. With no id, the connection ends.
    Refused { id: Option<u64>, error: String },
    /// The whole state, which takes the place of all that came before.
    Snapshot(Box<Snapshot>),
    /// The next change, whose number is one more than the last.
    Change { seq: u64, records: Vec<Record> },
    /// A command's response, which comes after the changes that its command made.
    Response(Response),
    /// The session was stopped, or has failed.
    Detached { reason: String },
    /// A frame from a later pinion.
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

/// A session as of one change.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Snapshot {
    #[serde(flatten)]
    pub position: Position,
    pub status: Arc<Status>,
    pub offers: Arc<Offers>,
    /// The conversation since its last compaction.
    pub messages: Vec<Arc<Message>>,
    /// How many messages come before those, if `tail` has left some out.
    #[serde(default)]
    pub skipped: usize,
    /// What is not over: the reply so far, running calls and commands, open dialogs, and plugins' status and widgets.
    pub ongoing: Vec<Record>,
}

/// A session in a list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub id: String,
    pub location: String,
    pub workspace: String,
    /// The session's name, or the start of its first prompt.
    pub title: String,
    pub model: String,
    pub state: State,
    pub is_loaded: bool,
    pub clients: usize,
    /// The cost in US dollars.
    pub cost: f64,
    /// When it was last worked in, in milliseconds since 1970.
    #[serde(default)]
    pub modified: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "SessionState")]
pub enum State {
    Running,
    /// A dialog waits for an answer.
    Asking,
    Idle,
    /// The session's last run was aborted, or reached a limit.
    Stopped,
    /// The session's last request failed, or the session itself did.
    Failed,
}
