//! What one session puts behind the imports.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use pinion_sandbox::{Launcher, Policy};
use serde_json::Value;

use crate::{HttpClient, Jobs, Limits, SessionAccess, Ui};

/// The world as one session's plugins find it, each within its own grants.
#[derive(Clone)]
pub struct Environment {
    /// Which files can be read and written.
    pub policy: Arc<Policy>,
    /// Starts commands under the same policy.
    pub launcher: Arc<Launcher>,
    /// Starts those that the user lets out of the sandbox.
    pub unconfined: Option<Arc<Launcher>>,
    /// The commands that outlive a call.
    pub jobs: Arc<Jobs>,
    /// Sends requests.
    pub http: Arc<HttpClient>,
    /// All settings. A plugin reads its own, and those that it is granted.
    pub settings: Arc<Value>,
    /// The values of plugins' flags.
    pub flags: BTreeMap<String, String>,
    /// Where plugins store values. With none, they cannot.
    pub storage: Option<PathBuf>,
    /// What each call may use.
    pub limits: Limits,
    /// Takes what plugins log.
    pub notices: NoticeSink,
    /// Takes each refusal, with the plugin's name.
    pub denials: DenialSink,
    /// The user. With none, dialogs get no answer.
    pub ui: Option<Arc<dyn Ui>>,
    /// The conversation, if there is one.
    pub session: Option<Weak<dyn SessionAccess>>,
}

impl Environment {
    /// Files and commands, with no settings, storage, user or session.
    pub fn new(policy: Arc<Policy>, launcher: Launcher) -> Self {
        Self {
            policy,
            launcher: Arc::new(launcher),
            unconfined: None,
            jobs: Arc::default(),
            http: Arc::new(HttpClient::new(None)),
            settings: Arc::default(),
            flags: BTreeMap::new(),
            storage: None,
            limits: Limits::default(),
            notices: Arc::new(drop),
            denials: Arc::new(|_, _| {}),
            ui: None,
            session: None,
        }
    }
}

/// Something for the user that is no part of the conversation. Its text is not to be trusted.
#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    /// Worth showing.
    Info(String),
    /// Worth showing, and something is wrong.
    Warning(String),
    /// Worth showing to someone who asked for detail.
    Debug(String),
}

/// Takes notices.
pub type NoticeSink = Arc<dyn Fn(Notice) + Send + Sync>;

/// Takes a plugin's name, and a sentence on what it was refused.
pub type DenialSink = Arc<dyn Fn(&str, &str) + Send + Sync>;
