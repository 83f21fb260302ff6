//! The folders that a workspace's commands get in place of the user's temp folder and caches.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use crate::error::Context;
use crate::resolve;

/// The caches of a workspace that has not been used for this long are deleted.
const MAX_IDLE: Duration = Duration::from_secs(30 * 24 * 3600);
/// The file that holds the workspace's path. Its time of change is that of the last use.
const WORKSPACE_FILE: &str = "workspace";

/// A short name for a path, for the folders and files that belong to it.
pub fn id_of(path: &Path, label: &str) -> String {
    let mut hasher = blake3::Hasher::new();
    hasher.update(path.as_os_str().as_encoded_bytes()).update(b"\0").update(label.as_bytes());
    hasher.finalize().to_hex()[..16].into()
}

pub(crate) fn make_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub(crate) struct Storage {
    workspace: PathBuf,
    id: String,
    /// The user's folder in the temp folder, which has one for each workspace.
    temp_base: PathBuf,
    cache_dir: Option<PathBuf>,
    temp: OnceLock<PathBuf>,
    layer: OnceLock<Result<Layer, String>>,
}

/// Where commands' writes to caches go. An overlay cannot be mounted twice, so concurrent sessions take one each.
pub struct Layer {
    path: PathBuf,
    _lock: File,
}

impl Layer {
    /// The folder for caches and settings, which is laid out like a home folder.
    pub fn home(&self) -> PathBuf {
        self.path.join("home")
    }

    /// The folder `work` or `merged` of one cache's overlay.
    pub(crate) fn overlay(&self, place: &str, part: &str) -> PathBuf {
        self.path.join("overlays").join(place.replace('/', "-")).join(part)
    }

    /// The folder with the copies of cached files that the project's packages are linked to.
    pub fn links(&self) -> PathBuf {
        self.path.join("links")
    }

    /// A path that is cleared for each session.
    pub fn scratch(&self, name: &str) -> PathBuf {
        self.path.join("session").join(name)
    }
}

impl Storage {
    /// No folder is made until it is first needed.
    pub fn new(workspace: &Path, label: &str, temp_root: &Path, cache_dir: Option<PathBuf>) -> Self {
        let temp_base = temp_root.join(format!("pinion-{}", rustix::process::geteuid().as_raw()));
        let (id, temp, layer) = (id_of(workspace, label), OnceLock::new(), OnceLock::new());
        Self { workspace: workspace.into(), id, temp_base, cache_dir, temp, layer }
    }

    /// The private temp folder. It is the same in each session, so that a resumed one finds its files.
    pub fn temp(&self) -> &Path {
        self.temp.get_or_init(|| {
            let usual = self.temp_base.join(&self.id);
            let is_ours = |found: fs::Metadata| {
                found.is_dir() && found.uid() == rustix::process::geteuid().as_raw() && found.mode() & 0o077 == 0
            };
            let _ = make_private_folder(&self.temp_base);
            if self.temp_base.symlink_metadata().is_ok_and(is_ours) && make_private_folder(&usual).is_ok() {
                remove_mount_points(&usual);
                return usual;
            }
            // Another user can take a name in a shared folder.
            let random = tempfile::Builder::new().prefix("pinion-").tempdir_in(self.temp_base.with_file_name(""));
            random.map_or_else(|_| "/nonexistent/pinion".into(), tempfile::TempDir::keep)
        })
    }

    pub fn layer(&self) -> io::Result<&Layer> {
        let take = || {
            let in_cache = self.cache_dir.as_ref().and_then(|folder| self.take_layer(&folder.join("workspaces")).ok());
            // A container may have no home to write to.
            let in_temp = || self.take_layer(&self.temp().with_extension("caches"));
            in_cache.map_or_else(in_temp, Ok).map_err(|error| error.to_string())
        };
        self.layer.get_or_init(take).as_ref().map_err(|error| io::Error::other(error.clone()))
    }

    /// The layer, if this session has taken one.
    pub fn taken_layer(&self) -> Option<&Layer> {
        self.layer.get()?.as_ref().ok()
    }

    fn take_layer(&self, workspaces: &Path) -> io::Result<Layer> {
        let folder = resolve::real_path(&workspaces.join(&self.id))?;
        make_private_folder(&folder).context(format_args!("cannot create {}", folder.display()))?;
        fs::write(folder.join(WORKSPACE_FILE), self.workspace.as_os_str().as_encoded_bytes())?;
        let (workspaces, temp_base, id) = (workspaces.to_owned(), self.temp_base.clone(), self.id.clone());
        std::thread::Builder::new().spawn(move || prune(&workspaces, &temp_base, &id))?;
        for number in 0.. {
            let lock = File::create(folder.join(format!("{number}.lock")))?;
            match lock.try_lock() {
                Err(fs::TryLockError::WouldBlock) => continue,
                locked => locked?,
            }
            let layer = Layer { path: folder.join(number.to_string()), _lock: lock };
            remove_tree(&layer.scratch(""));
            [layer.scratch(""), layer.home(), layer.links()].iter().try_for_each(|it| make_private_folder(it))?;
            return Ok(layer);
        }
        unreachable!("the numbers do not run out")
    }
}

/// Showing a file of the real `/tmp` leaves an empty one with no permissions, which it was mounted on.
fn remove_mount_points(temp: &Path) {
    let is_mount_point = |found: fs::Metadata| found.is_file() && found.len() == 0 && found.mode() & 0o777 == 0;
    let entries = fs::read_dir(temp).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.metadata().is_ok_and(is_mount_point)) {
        _ = fs::remove_file(entry.path());
    }
}

/// Deletes the caches and the temp folder of each workspace that is gone, or has long been unused.
fn prune(workspaces: &Path, temp_base: &Path, own_id: &str) {
    for entry in fs::read_dir(workspaces).into_iter().flatten().flatten().filter(|entry| entry.file_name() != own_id) {
        let (folder, marker) = (entry.path(), entry.path().join(WORKSPACE_FILE));
        let Ok(workspace) = fs::read(&marker).map(|bytes| PathBuf::from(std::ffi::OsString::from_vec(bytes))) else {
            continue;
        };
        let idle = marker.metadata().and_then(|found| found.modified()).ok().and_then(|time| time.elapsed().ok());
        // An empty path is one that another process is just writing.
        let is_gone = workspace.is_absolute() && matches!(workspace.try_exists(), Ok(false));
        if !is_gone && idle.is_none_or(|idle| idle < MAX_IDLE) {
            continue;
        }
        let locks: Vec<_> = (0..).map_while(|number| File::open(folder.join(format!("{number}.lock"))).ok()).collect();
        if locks.iter().all(|lock| lock.try_lock().is_ok()) {
            remove_tree(&temp_base.join(entry.file_name()));
            // The marker goes last, so that the next start finishes what an exit cuts short.
            (0..locks.len()).for_each(|number| remove_tree(&folder.join(number.to_string())));
            remove_tree(&folder);
        }
    }
}

/// Go's modules and an overlay's work folder are not writable, which stops `remove_dir_all`.
fn remove_tree(root: &Path) {
    if fs::remove_dir_all(root).is_ok() || !root.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        return;
    }
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        let _ = fs::set_permissions(&folder, fs::Permissions::from_mode(0o700));
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        folders.extend(entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|it| it.path()));
    }
    let _ = fs::remove_dir_all(root);
}
