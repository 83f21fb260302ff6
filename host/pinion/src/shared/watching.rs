//! One watcher for all sessions of an engine, since Linux allows a user only about a hundred.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;

type Interests = Arc<Mutex<Vec<Weak<Wish>>>>;

#[derive(Default)]
pub(crate) struct Watching(Mutex<Weak<Running>>);

/// A folder stays watched until nobody is interested in any: ending one watch could end another's inside it.
struct Running {
    watcher: Mutex<(RecommendedWatcher, BTreeSet<PathBuf>)>,
    interests: Interests,
}

struct Wish {
    paths: BTreeSet<PathBuf>,
    changed: Arc<Notify>,
}

/// Changes are told for as long as this lives.
pub(crate) struct Interest {
    _wish: Arc<Wish>,
    _running: Arc<Running>,
}

impl Watching {
    pub fn watch(&self, sources: &[PathBuf], changed: Arc<Notify>) -> notify::Result<Interest> {
        // A link and what it points at can each change.
        let paths = sources.iter().flat_map(|path| [Some(path.clone()), path.canonicalize().ok()]).flatten().collect();
        let (wish, running) = (Arc::new(Wish { paths, changed }), self.running()?);
        {
            let mut interests = running.interests.lock().unwrap();
            interests.retain(|wish| wish.strong_count() > 0);
            interests.push(Arc::downgrade(&wish));
        }
        running.cover(&wish.paths)?;
        Ok(Interest { _wish: wish, _running: running })
    }

    fn running(&self) -> notify::Result<Arc<Running>> {
        let mut last = self.0.lock().unwrap();
        if let Some(running) = last.upgrade() {
            return Ok(running);
        }
        let interests = Interests::default();
        let to_tell = interests.clone();
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            event
                .iter()
                .filter(|event| !matches!(event.kind, EventKind::Access(_)))
                .for_each(|event| tell(&to_tell, event));
        })?;
        let running = Arc::new(Running { watcher: Mutex::new((watcher, BTreeSet::new())), interests });
        *last = Arc::downgrade(&running);
        Ok(running)
    }
}

impl Running {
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

fn tell(interests: &Interests, event: &notify::Event) {
    for wish in interests.lock().unwrap().iter().filter_map(Weak::upgrade) {
        let matters =
            |touched: &PathBuf| wish.paths.iter().any(|path| touched.starts_with(path) || path.starts_with(touched));
        if event.need_rescan() || event.paths.iter().any(matters) {
            wish.changed.notify_one();
        }
    }
}
