//! One watcher for all sessions of an engine, since Linux allows a user only about a hundred.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;

type Subscriptions = Arc<Mutex<Vec<Weak<Subscription>>>>;

/// Watches the files of many sessions.
#[derive(Default)]
pub struct FileWatcher(Mutex<Weak<Backend>>);

/// A folder stays watched until nobody is interested in any: ending one watch could end another's inside it.
struct Backend {
    watcher: Mutex<(RecommendedWatcher, BTreeSet<PathBuf>)>,
    subscriptions: Subscriptions,
}

struct Subscription {
    paths: BTreeSet<PathBuf>,
    changed: Arc<Notify>,
}

impl FileWatcher {
    /// Notifies `changed` for as long as the returned guard lives.
    pub(crate) fn watch(&self, sources: &[PathBuf], changed: Arc<Notify>) -> notify::Result<impl Send + use<>> {
        // A link and what it points at can each change.
        let paths = sources.iter().flat_map(|path| [Some(path.clone()), path.canonicalize().ok()]).flatten().collect();
        let (subscription, backend) = (Arc::new(Subscription { paths, changed }), self.backend()?);
        {
            let mut subscriptions = backend.subscriptions.lock().unwrap();
            subscriptions.retain(|subscription| subscription.strong_count() > 0);
            subscriptions.push(Arc::downgrade(&subscription));
        }
        backend.cover(&subscription.paths)?;
        Ok((subscription, backend))
    }

    fn backend(&self) -> notify::Result<Arc<Backend>> {
        let mut last = self.0.lock().unwrap();
        if let Some(backend) = last.upgrade() {
            return Ok(backend);
        }
        let subscriptions = Subscriptions::default();
        let subscribers = subscriptions.clone();
        let handle = move |event: notify::Result<notify::Event>| event.iter().for_each(|it| wake(&subscribers, it));
        // Otherwise each file that is opened in the workspace would wake the watcher's thread.
        let watcher = RecommendedWatcher::new(handle, notify::Config::default().with_event_kinds(EventKindMask::CORE))?;
        let backend = Arc::new(Backend { watcher: Mutex::new((watcher, BTreeSet::new())), subscriptions });
        *last = Arc::downgrade(&backend);
        Ok(backend)
    }
}

impl Backend {
    fn cover(&self, paths: &BTreeSet<PathBuf>) -> notify::Result<()> {
        let (watcher, whole) = &mut *self.watcher.lock().unwrap();
        let folders = paths.iter().filter(|path| path.is_dir());
        whole.extend(folders.clone().cloned());
        // Files are replaced by renaming, and may not be there yet, so it is the nearest folder that is watched.
        let around = paths.iter().filter_map(|path| path.ancestors().skip(1).find(|folder| folder.is_dir()));
        for folder in around.chain(folders.map(PathBuf::as_path)).collect::<BTreeSet<&Path>>() {
            let is_whole = folder.ancestors().any(|above| whole.contains(above));
            let mode = if is_whole { RecursiveMode::Recursive } else { RecursiveMode::NonRecursive };
            // Any other error means that the folder is gone or closed by now, and holds nothing that could be read.
            if let Err(full @ notify::Error { kind: notify::ErrorKind::MaxFilesWatch, .. }) =
                watcher.watch(folder, mode)
            {
                return Err(full);
            }
        }
        Ok(())
    }
}

fn wake(subscriptions: &Subscriptions, event: &notify::Event) {
    for subscription in subscriptions.lock().unwrap().iter().filter_map(Weak::upgrade) {
        let matters = |touched: &PathBuf| {
            subscription.paths.iter().any(|path| touched.starts_with(path) || path.starts_with(touched))
        };
        if event.need_rescan() || event.paths.iter().any(matters) {
            subscription.changed.notify_one();
        }
    }
}
