//! What one session puts behind the imports.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use pinion_agent::async_trait;
use pinion_sandbox::Policy;
use pinion_types::{Masker, NoSecrets};
use serde_json::Value;

use crate::access::Outcome;
use crate::backend::{Backend, Command, Permissions, Process, Search, utf16};
use crate::{Endpoints, HttpClient, Jobs, Limits, Plugin, SeenFiles, Services, SessionAccess, Ui};

/// No model rewrites a larger file, so of the rest only its size counts.
const MAX_HASHED_BYTES: u64 = 4 << 20;

/// The world as one session's plugins find it, each within its own grants.
#[derive(Clone)]
pub struct Environment {
    /// What may be touched on this machine, and reached from it.
    pub policy: Arc<Policy>,
    /// The values that the model, the session and hooks get placeholders for.
    pub secrets: Arc<dyn Masker>,
    /// Holds the files and runs the commands.
    pub backend: Arc<dyn Backend>,
    /// What the user can allow the backend.
    pub permissions: Arc<dyn Permissions>,
    /// Searches the files of a backend that cannot do so itself.
    pub search: Search,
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
    /// Gives scripts their private folders and their own sandboxes.
    pub script_sandbox: Option<Arc<dyn ScriptSandbox>>,
    /// Sends requests.
    pub http: Arc<HttpClient>,
    /// How long a provider may send nothing but keep-alives.
    pub stall_timeout: Option<std::time::Duration>,
    /// All settings. A plugin reads its own, and those that it is granted.
    pub settings: Arc<Value>,
    /// The values of plugins' flags.
    pub flags: Arc<Mutex<BTreeMap<String, String>>>,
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
    /// An environment with no settings, storage, user or session.
    pub fn new(policy: Arc<Policy>, backend: Arc<dyn Backend>, search: Search) -> Self {
        Self {
            permissions: policy.clone(),
            policy,
            secrets: Arc::new(NoSecrets),
            backend,
            search,
            unconfined: None,
            folder: None,
            output_tap: None,
            jobs: Arc::default(),
            services: Weak::new(),
            endpoints: None,
            script_sandbox: None,
            http: Arc::new(HttpClient::new(None)),
            stall_timeout: None,
            settings: Arc::default(),
            flags: Arc::default(),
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

    /// Records a file that the model is shown outside any call, such as one that is attached to a prompt.
    pub fn record_shown(&self, seen: &SeenFiles, path: &Path) {
        let Ok(real) = self.backend.resolve(&path.to_string_lossy()) else { return };
        self.fingerprint_at(&real).into_iter().for_each(|fingerprint| seen.insert(&real, fingerprint));
    }

    /// A fingerprint is saved in the session. So it is taken with secrets masked, or it would let anyone test guesses.
    pub(crate) fn fingerprint(&self, content: impl Read + Send, size: u64) -> io::Result<String> {
        let mut hasher = blake3::Hasher::new();
        hasher.update_reader(self.secrets.reader(Box::new(utf16::decoded(content.take(MAX_HASHED_BYTES)))))?;
        hasher.update(&size.saturating_sub(MAX_HASHED_BYTES).to_le_bytes());
        Ok(hasher.finalize().to_hex()[..16].into())
    }

    pub(crate) fn fingerprint_at(&self, real: &Path) -> Option<String> {
        let (file, found) = (self.backend.open(real).ok()?, self.backend.stat(real).ok()?);
        self.fingerprint(file, found.size).ok()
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
    /// Something that the user should see.
    Info(String),
    /// A problem that the user should see.
    Warning(String),
    /// A detail for a user who asked for those.
    Debug(String),
}

/// Takes notices.
pub type NoticeSink = Arc<dyn Fn(Notice) + Send + Sync>;

/// Takes a plugin's name, and a sentence on what it was refused.
pub type DenialSink = Arc<dyn Fn(&str, &str) + Send + Sync>;

/// Takes a command's output as it comes.
pub type OutputSink = Arc<dyn Fn(&[u8]) + Send + Sync>;

/// Gives scripts their private folders, and sandboxes of their own. `wit/1.1.0/isolation.wit` describes both.
#[async_trait]
pub trait ScriptSandbox: Send + Sync {
    /// Makes the script's private folder, and a backend that has it as its workspace.
    fn private_files(&self, script: &Plugin) -> Outcome<Arc<dyn Backend>>;

    /// Tells the user if the script looks in its private folder for a config file that only their real home has.
    fn note_lookup(&self, script: &Plugin, path: &Path);

    /// Starts a command in a sandbox that is made from the script's grants.
    async fn spawn(&self, script: &Plugin, command: Command) -> Outcome<Process>;
}
