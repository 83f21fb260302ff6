//! Remembers the hash and manifest of each installed file, so that a start costs one `stat` for each.
//!
//! It is disposable. A plugin's hash is checked again before its code is used.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use pinion_files::replace_private;
use serde::{Deserialize, Serialize};

use crate::Places;

/// An index of another version is not used, because that pinion may judge the same file otherwise.
const WRITER: &str = env!("CARGO_PKG_VERSION");

#[derive(Default)]
pub(crate) struct Index {
    file: Option<PathBuf>,
    /// The entries, by the plugin's path.
    entries: BTreeMap<String, Entry>,
    is_stale: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    pub stamp: Stamp,
    pub hash: String,
    pub manifest_text: String,
}

/// What changes when a file does. No program can set the time of change.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    size: u64,
    inode: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl Stamp {
    /// The file's stamp, or `None` while the file is so fresh that another write could get the same time.
    pub fn settled(path: &Path) -> Option<Self> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).ok()?;
        let found = path.metadata().ok()?;
        let changed = (found.ctime(), found.ctime_nsec());
        let tick = Duration::from_millis(if changed.1 == 0 { 2000 } else { 50 });
        let is_settled = Duration::new(changed.0.try_into().ok()?, changed.1.try_into().ok()?) + tick < now;
        let modified = (found.mtime(), found.mtime_nsec());
        is_settled.then_some(Self { size: found.len(), inode: found.ino(), modified, changed })
    }
}

impl Index {
    pub fn read(places: &Places) -> Self {
        let name = blake3::hash(places.agent_dir.as_os_str().as_bytes()).to_hex();
        let file = places.cache_dir.as_ref().map(|cache| cache.join("installed").join(&name[..16]));
        let bytes = file.as_ref().and_then(|file| fs::read(file).ok()).unwrap_or_default();
        let entries = postcard::from_bytes::<(&str, _)>(&bytes).ok().filter(|(writer, _)| *writer == WRITER);
        Self { file, entries: entries.map(|(_, entries)| entries).unwrap_or_default(), is_stale: false }
    }

    pub fn get(&self, path: &Path, stamp: &Stamp) -> Option<&Entry> {
        self.entries.get(path.to_str()?).filter(|entry| entry.stamp == *stamp)
    }

    pub fn insert(&mut self, path: &Path, entry: Entry) {
        if let Some(path) = path.to_str() {
            self.entries.insert(path.into(), entry);
            self.is_stale = true;
        }
    }

    /// Saves the index. One that cannot be written costs only time.
    pub fn save(mut self) {
        if let Some(file) = self.file.filter(|_| self.is_stale) {
            self.entries.retain(|path, _| Path::new(path).exists());
            _ = postcard::to_allocvec(&(WRITER, &self.entries)).map(|bytes| replace_private(&file, &bytes));
        }
    }
}
