//! The environment of a session.

use std::collections::{BTreeMap, HashMap};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// Environment variables. A session has its own, so that several can differ in one process.
#[derive(Clone, Default)]
pub struct Variables(pub BTreeMap<OsString, OsString>);

impl<K: Into<OsString>, V: Into<OsString>> FromIterator<(K, V)> for Variables {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

impl Variables {
    pub(crate) fn get(&self, name: &str) -> Option<&OsStr> {
        self.0.get(OsStr::new(name)).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.to_str()
    }

    /// Those that are text, and not empty.
    pub(crate) fn texts(&self) -> HashMap<String, String> {
        let names = self.0.keys().filter_map(|name| name.to_str());
        names.filter_map(|name| Some((name.into(), self.text(name)?.into()))).collect()
    }

    pub(crate) fn path(&self, name: &str) -> Option<PathBuf> {
        self.get(name).map(PathBuf::from)
    }

    pub(crate) fn home(&self) -> Option<PathBuf> {
        self.path("HOME").filter(|home| home.is_absolute())
    }

    /// Puts the home folder in place of a leading `~`.
    pub fn expand_home(&self, path: &Path) -> PathBuf {
        path.strip_prefix("~").ok().zip(self.home()).map_or_else(|| path.into(), |(rest, home)| home.join(rest))
    }
}
