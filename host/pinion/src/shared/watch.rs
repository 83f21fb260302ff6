//! Reloads when a file that the session was read from changes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;

use super::Shared;

/// Closing a watcher takes the kernel longer than a short run takes in all.
const GRACE: Duration = Duration::from_millis(500);
/// A build or an install writes several times.
const SETTLE: Duration = Duration::from_millis(100);

pub(super) async fn run(shared: Weak<Shared>) {
    tokio::time::sleep(GRACE).await;
    let mut _watcher;
    while let Some(shared) = shared.upgrade() {
        // Watching begins before the reading, so no change falls between them.
        let (sources, changed) = (shared.loadout().sources.clone(), shared.changed.clone());
        _watcher = match watch(&sources, changed.clone()) {
            Ok(watcher) => watcher,
            Err(cause) => return shared.options.warn(format!("Changed files will not be reloaded: {cause}.")),
        };
        if let Err(error) = shared.reload().await {
            shared.loader.options.warn(format!("Nothing was reloaded. {error}"));
        }
        if shared.loadout().sources == sources {
            drop(shared);
            changed.notified().await;
            tokio::time::sleep(SETTLE).await;
        }
    }
}

fn watch(sources: &[PathBuf], changed: Arc<Notify>) -> notify::Result<RecommendedWatcher> {
    // A link and what it points at can each change.
    let paths: BTreeSet<_> =
        sources.iter().flat_map(|path| [Some(path.clone()), path.canonicalize().ok()]).flatten().collect();
    let of_interest = paths.clone();
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        let matters =
            |touched: &PathBuf| of_interest.iter().any(|path| touched.starts_with(path) || path.starts_with(touched));
        if event.is_ok_and(|event| {
            !matches!(event.kind, EventKind::Access(_)) && (event.need_rescan() || event.paths.iter().any(matters))
        }) {
            changed.notify_one();
        }
    })?;
    // Files are replaced by renaming, and may not be there yet, so it is the nearest folder that is watched.
    let around: BTreeSet<&Path> =
        paths.iter().filter_map(|path| path.ancestors().skip(1).find(|folder| folder.is_dir())).collect();
    let folders = paths.iter().filter(|path| path.is_dir()).map(|path| (path.as_path(), RecursiveMode::Recursive));
    for (folder, mode) in around.into_iter().map(|folder| (folder, RecursiveMode::NonRecursive)).chain(folders) {
        // Any other error means that the folder is gone or closed by now, and holds nothing that could be read.
        if let Err(full @ notify::Error { kind: notify::ErrorKind::MaxFilesWatch, .. }) = watcher.watch(folder, mode) {
            return Err(full);
        }
    }
    Ok(watcher)
}
