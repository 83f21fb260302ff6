//! What one session puts behind the imports.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use pinion_sandbox::{Launcher, Policy};
use pinion_secrets::Secrets;
use serde_json::Value;

use crate::backend::{Backend, Local};
use crate::{Endpoints, HttpClient, Jobs, Limits, Services, SessionAccess, Ui};

/// The world as one session's plugins find it, each within its own grants.
#[derive(Clone)]
pub struct Environment {
    /// What may be touched on this machine, and reached from it.
    pub policy: Arc<Policy>,
    /// The values that the model, the session and hooks get placeholders for.
    pub secrets: Secrets,
    /// Holds the files and runs the commands.
    pub backend: Arc<dyn Backend>,
    /// Starts the commands that the user lets out of the sandbox. With none, the user is not asked to widen it either.
    pub unconfined: Option<Arc<dyn Backend>>,
    /// A real path that takes the place of the backend's workspace.
    pub folder: Option<PathBuf>,
    /// Hears all that a plugin reads of its commands' output.
    pub output_tap: Option<OutputSink>,
    /// The commands that outlive a call.
    pub jobs: Arc<Jobs>,
    /// The plugins that stay running.
    pub services: Weak<Services>,
    /// What the user has listed for plugins to open.
    pub endpoints: Option<Arc<dyn Endpoints>>,
    /// Sends requests.
    pub http: Arc<HttpClient>,
    /// How long a provider may send nothing but keep-alives.
    pub stall_timeout: Option<std::time::Duration>,
    /// All settings. A plugin reads its own, and those that it is granted.
    pub settings: Arc<Value>,
    /// The values of plugins' flags.
    pub flags: BTreeMap<String, String>,
    /// The environment variables that a script can be granted.
    pub variables: Arc<BTreeMap<String, String>>,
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
    /// This machine's files and commands, with no settings, storage, user or session.
    pub fn new(launcher: Launcher) -> Self {
        Self {
            policy: launcher.policy().clone(),
            secrets: Secrets::default(),
            backend: Arc::new(Local::new(launcher)),
            unconfined: None,
            folder: None,
            output_tap: None,
            jobs: Arc::default(),
            services: Weak::new(),
            endpoints: None,
            http: Arc::new(HttpClient::new(None)),
            stall_timeout: None,
            settings: Arc::default(),
            flags: BTreeMap::new(),
            variables: Arc::default(),
            storage: None,
            limits: Limits::default(),
            notices: Arc::new(drop),
            denials: Arc::new(|_, _| {}),
            ui: None,
            session: None,
        }
    }

    /// The folder that relative paths and commands start at.
    pub fn workspace(&self) -> &Path {
        self.folder.as_deref().unwrap_or_else(|| self.backend.workspace())
    }

    /// A plugin's path as the backend is to take it.
    pub(crate) fn anchored<'a>(&self, path: &'a str) -> Cow<'a, str> {
        match self.folder.as_ref().filter(|_| !Path::new(path).starts_with("~")) {
            Some(folder) => folder.join(path).to_string_lossy().into_owned().into(),
            None => path.into(),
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

/// Takes a command's output as it comes.
pub type OutputSink = Arc<dyn Fn(&[u8]) + Send + Sync>;
