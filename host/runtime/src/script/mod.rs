//! A source file that a plugin runs: where it lies, which modules it has loaded, and what the user has told it.

mod agent_writes;
mod cache;
mod consent;

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

pub use agent_writes::AgentWrites;
pub(crate) use cache::Cache;
pub(crate) use consent::Consent;

use crate::Capabilities;
use crate::backend::Backend;

const MAX_MODULE_BYTES: u64 = 32 << 20;
const MAX_FOLLOWED_FILES: usize = 20_000;

/// Where a script and its records are, and what the user has refused it.
#[derive(Clone, Debug, PartialEq)]
pub struct ScriptPlaces {
    /// The real path of its first module.
    pub path: PathBuf,
    /// The real path of the folder, or the one file, that is its own.
    pub root: PathBuf,
    /// The real path of the folder for its own files, which need not exist yet.
    pub private: PathBuf,
    /// The rights that the user refused when they installed it.
    pub withheld: Capabilities,
    /// Holds the user's answers.
    pub agent_dir: PathBuf,
    /// Code is run from there, so no plugin or confined command may be able to write it.
    pub cache_dir: Option<PathBuf>,
}

/// One version of a script.
pub struct Script {
    /// Where the script is.
    pub places: ScriptPlaces,
    pub(crate) consent: Consent,
    pub(crate) cache: Cache,
    pub(crate) private_files: OnceLock<Result<Arc<dyn Backend>, String>>,
    pub(crate) has_process: OnceLock<()>,
    /// The files that it has asked for, with what was there.
    followed: Mutex<BTreeMap<PathBuf, Option<blake3::Hash>>>,
}

impl Script {
    pub(crate) fn new(places: ScriptPlaces, identity: &str) -> Self {
        let consent = Consent::read(&places, identity);
        let folder = places.cache_dir.as_ref().map(|dir| dir.join("scripts").join(identity));
        let (private_files, has_process, followed) = Default::default();
        Self { places, consent, cache: Cache { folder, kept_bytes: 0.into() }, private_files, has_process, followed }
    }

    /// The rights that it expects to need.
    pub fn expected(&self) -> Capabilities {
        self.consent.expected.lock().unwrap().clone()
    }

    /// The rights that it has needed in this run, and did not get.
    pub fn missed(&self) -> Capabilities {
        self.consent.missed.lock().unwrap().clone()
    }

    /// Whether it has started a process in a sandbox of its own.
    pub fn has_process(&self) -> bool {
        self.has_process.get().is_some()
    }

    /// Call this when the agent has stopped writing. A later change to the script is then known to be the user's.
    pub fn check_modules(&self) {
        self.consent.check_modules();
    }

    /// The files that it is made of, or would be if they were there.
    pub fn files(&self) -> Vec<PathBuf> {
        self.followed.lock().unwrap().keys().cloned().collect()
    }

    /// Whether one of the script's files has changed.
    pub fn is_stale(&self) -> bool {
        let followed = self.followed.lock().unwrap().clone();
        followed.iter().any(|(path, then)| hash_at(path) != *then)
    }

    /// `can_be_changed` says that the agent can write there.
    pub(crate) fn load(&self, real: &Path, can_be_changed: bool) -> io::Result<Option<(String, blake3::Hash)>> {
        let bytes = read(real)?;
        let (hash, mut followed) = (bytes.as_deref().map(blake3::hash), self.followed.lock().unwrap());
        let is_dependency = real.strip_prefix(&self.places.root).unwrap_or(real).iter().any(|it| it == "node_modules");
        if !is_dependency && followed.len() < MAX_FOLLOWED_FILES && (hash.is_some() || !real.exists()) {
            followed.entry(real.into()).or_insert(hash);
        }
        if can_be_changed {
            self.consent.see(real, hash);
        }
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned();
        Ok(bytes.map(text).zip(hash))
    }
}

fn hash_at(path: &Path) -> Option<blake3::Hash> {
    read(path).ok().flatten().map(|bytes| blake3::hash(&bytes))
}

fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let Some(size) = path.metadata().ok().filter(|found| found.is_file()).map(|found| found.len()) else {
        return Ok(None);
    };
    if size > MAX_MODULE_BYTES {
        return Err(io::Error::other(format!("it is over the limit of {} MiB for a module", MAX_MODULE_BYTES >> 20)));
    }
    let mut bytes = Vec::with_capacity(size as usize);
    std::fs::File::open(path)?.take(MAX_MODULE_BYTES).read_to_end(&mut bytes).map(|_| Some(bytes))
}
