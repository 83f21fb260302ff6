//! What to save, where, and how much.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;

/// What [`Snapshots`](crate::Snapshots) is made from.
#[derive(Clone)]
pub struct Config {
    /// The folder that holds the snapshots of all workspaces. It need not exist.
    pub store: PathBuf,
    /// The folder to save, as a real path.
    pub workspace: PathBuf,
    /// Where to look for git's global ignore file.
    pub home: Option<PathBuf>,
    /// Whether an absolute real path is never to be saved, changed or entered. It is asked about every file.
    pub excluded: Arc<dyn Fn(&Path) -> bool + Send + Sync>,
    /// How much is saved, and for how long.
    pub limits: Limits,
}

/// The `rewind` settings that bound the store. A megabyte is 2^20 bytes.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Limits {
    /// A larger file is not saved, and a restore leaves it alone.
    pub max_file_mb: u64,
    /// A workspace with more to save is refused.
    pub max_total_mb: u64,
    /// A workspace with more files and folders to save is refused.
    pub max_files: u64,
    /// Older snapshots are pruned.
    pub keep_days: u64,
    /// How many snapshots of a workspace survive pruning.
    pub keep_snapshots: u64,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits { max_file_mb: 100, max_total_mb: 4096, max_files: 250_000, keep_days: 30, keep_snapshots: 500 }
    }
}

impl Limits {
    pub(crate) fn max_file_bytes(&self) -> u64 {
        self.max_file_mb.saturating_mul(1 << 20)
    }

    /// How long snapshots are kept. It is at most a century, so that it can be added to a time.
    pub(crate) fn keep_for(&self) -> Duration {
        Duration::from_hours(24 * self.keep_days.min(36_500))
    }
}
