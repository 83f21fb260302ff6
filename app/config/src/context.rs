//! The folders, environment and warnings of one session.

use std::collections::{BTreeMap, HashMap};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pinion_runtime::{Notice, NoticeSink};
use pinion_types::Object;

use crate::mirror::{Mirror, users_folder};

/// The state that a program would take from its process. Each session has its own, so that sessions can differ.
#[derive(Clone)]
pub struct Context {
    /// The folder that the user's relative paths start at.
    pub cwd: PathBuf,
    /// The agent directory's absolute path.
    pub agent_dir: PathBuf,
    /// Settings that are laid over the user's `settings.json`.
    pub settings: Object,
    /// Whether the project is trusted. With `None`, `trust.json` decides.
    pub trust_project: Option<bool>,
    /// The environment variables.
    pub variables: Variables,
    /// Receives messages for the user.
    pub notices: NoticeSink,
}

impl Context {
    /// The full path for one that the user gave.
    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        self.variables.resolve(users_folder(&self.cwd), path.as_ref())
    }

    /// pi's agent directory, if there is one and pinion is not using it as its own.
    pub fn pi_directory(&self) -> Option<PathBuf> {
        let named = self.variables.path("PI_CODING_AGENT_DIR").map(|dir| self.resolve(dir));
        let dir = named.or_else(|| Some(self.variables.home()?.join(".pi/agent")))?.canonicalize().ok()?;
        (self.agent_dir.canonicalize().ok().as_ref() != Some(&dir)).then_some(dir)
    }

    /// Sends the user a warning.
    pub fn warn(&self, text: String) {
        (self.notices)(Notice::Warning(Mirror::with_names(&self.agent_dir, text)));
    }

    /// A function that does as [`warn`](Self::warn) does, for whatever outlives this context.
    pub fn warning_sink(&self) -> Arc<dyn Fn(String) + Send + Sync> {
        let notices = self.notices.clone();
        Arc::new(move |text| notices(Notice::Warning(text)))
    }

    /// Sends the user a message that is no warning.
    pub fn inform(&self, text: String) {
        (self.notices)(Notice::Info(text));
    }
}

/// Environment variables. A session has its own, so that several can differ in one process.
#[derive(Clone, Default)]
pub struct Variables(pub BTreeMap<OsString, OsString>);

impl<K: Into<OsString>, V: Into<OsString>> FromIterator<(K, V)> for Variables {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

impl Variables {
    /// A variable's value. An empty one counts as not set.
    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.0.get(OsStr::new(name)).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    /// A variable's value, if it is text.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.to_str()
    }

    /// The variables whose values are text, and not empty.
    pub fn texts(&self) -> HashMap<String, String> {
        let names = self.0.keys().filter_map(|name| name.to_str());
        names.filter_map(|name| Some((name.into(), self.text(name)?.into()))).collect()
    }

    /// A variable's value as a path.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.get(name).map(PathBuf::from)
    }

    /// The home folder, if `HOME` is an absolute path.
    pub fn home(&self) -> Option<PathBuf> {
        self.path("HOME").filter(|home| home.is_absolute())
    }

    /// Puts the home folder in place of a leading `~`.
    pub fn expand_home(&self, path: &Path) -> PathBuf {
        pinion_files::expand_home(path, self.home().as_deref()).unwrap_or_else(|| path.into())
    }

    /// The full path for one that the user gave in `folder`.
    pub fn resolve(&self, folder: &Path, path: &Path) -> PathBuf {
        let path = folder.join(self.expand_home(path));
        std::path::absolute(&path).unwrap_or(path)
    }

    /// The first file of this name on the `PATH`. Relative folders are skipped, since a project could fill them.
    pub fn find_program(&self, name: &str) -> Option<PathBuf> {
        let folders = std::env::split_paths(self.get("PATH")?).filter(|folder| folder.is_absolute());
        folders.map(|folder| folder.join(name)).find(|path| path.is_file())
    }

    /// The folder for compiled code and other caches.
    pub fn cache_dir(&self) -> Option<PathBuf> {
        let base = self.path("XDG_CACHE_HOME").filter(|dir| dir.is_absolute());
        Some(base.or_else(|| Some(self.home()?.join(".cache")))?.join("pinion"))
    }
}
