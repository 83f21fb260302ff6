//! One workspace's folder in the store, and its lock.
//!
//! ```text
//! lock           held shared for use, and exclusively to prune; its mtime is when the whole folder expires
//! objects/       contents and listings, each in a file or in a `.pack`; a `.gitpack` and its `.gitidx` are from git
//! snapshots/ID   an empty file for each snapshot; its mtime is when it was last taken
//! partial/ID     the same for a snapshot that is partial or made from others; only its age gets it pruned
//! latest         the id of the snapshot that serves as the stat cache
//! pruned         its mtime is when the folder was last pruned
//! ```

use std::collections::HashSet;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::disk::sync_all;
use crate::error::Context;
use crate::id::Digest;
use crate::objects::Objects;
use crate::{Config, Error, SnapshotId};

/// This text is hashed into each folder's name, so that two formats never meet.
const FORMAT: &str = "pinion snapshot store 1";

/// One workspace's store. While it is open, no other process prunes its folder.
pub(crate) struct Store {
    /// The real path of the folder for all workspaces.
    pub(crate) root: PathBuf,
    pub(crate) folder: PathBuf,
    pub(crate) snapshots: PathBuf,
    pub(crate) partial: PathBuf,
    pub(crate) objects: Objects,
    lock: File,
}

impl Store {
    pub(crate) fn open(config: &Config) -> Result<Store, Error> {
        let name = blake3::Hash::from(blake3::derive_key(FORMAT, config.workspace.as_os_str().as_bytes())).to_hex();
        let mut attempts = 0;
        loop {
            attempts += 1;
            match Store::lock(config, &name) {
                // It had expired, and another workspace's pruning has just removed it.
                Err(error) if error.kind() == io::ErrorKind::NotFound && attempts < 10 => {}
                opened => return opened.in_store(&config.store),
            }
        }
    }

    fn lock(config: &Config, name: &str) -> io::Result<Store> {
        DirBuilder::new().recursive(true).mode(0o700).create(config.store.join(name).join("snapshots"))?;
        let root = config.store.canonicalize()?;
        let folder = root.join(name);
        let lock = open_or_create(&folder.join("lock"))?;
        lock.lock_shared()?;
        if fs::metadata(folder.join("lock"))?.ino() != lock.metadata()?.ino() {
            return Err(io::ErrorKind::NotFound.into());
        }
        // The time of expiry is recorded, because whoever removes the folder has another workspace's settings.
        lock.set_modified(SystemTime::now() + config.limits.keep_for())?;
        let (snapshots, partial) = (folder.join("snapshots"), folder.join("partial"));
        Ok(Store { root, snapshots, partial, objects: Objects::new(folder.join("objects")), folder, lock })
    }

    /// The store for this process alone, unless another is using it.
    pub(crate) fn into_exclusive(self) -> Option<Store> {
        self.lock.unlock().ok()?;
        self.lock.try_lock().ok()?;
        let is_same_folder = fs::metadata(self.folder.join("lock")).ok()?.ino() == self.lock.metadata().ok()?.ino();
        is_same_folder.then_some(self)
    }

    /// The file that keeps a snapshot from being pruned.
    pub(crate) fn require(&self, id: &SnapshotId) -> Result<PathBuf, Error> {
        for marker in [&self.snapshots, &self.partial].map(|folder| folder.join(id.to_string())) {
            if marker.try_exists().in_store(&self.folder)? {
                return Ok(marker);
            }
        }
        Err(Error::Pruned)
    }

    /// Makes a snapshot, as [`record`](Self::record) does, of a root that is no scan of the whole workspace.
    pub(crate) fn record_partial(&self, root: Digest) -> Result<SnapshotId, Error> {
        let folder = &self.partial;
        fs::create_dir_all(folder).and_then(|()| touch(&folder.join(root.to_string()))).in_store(&self.folder)?;
        self.sync(folder, true, self.objects.take_unsynced()).map(|()| SnapshotId { root })
    }

    /// Syncs the objects and the folder of `markers`. If the store `may_be_new`, it syncs the folders above that too.
    fn sync(&self, markers: &Path, may_be_new: bool, objects: HashSet<PathBuf>) -> Result<(), Error> {
        let folders = markers.ancestors().take(if may_be_new { 4 } else { 1 }).map(PathBuf::from);
        sync_all(&Vec::from_iter(folders.chain(objects))).in_store(&self.folder)
    }

    /// Makes a snapshot of a root whose objects are all stored, and syncs it.
    pub(crate) fn record(&self, root: Digest) -> Result<SnapshotId, Error> {
        let name = root.to_string();
        touch(&self.snapshots.join(&name)).in_store(&self.folder)?;
        let (objects, latest) = (self.objects.take_unsynced(), self.latest());
        // The latest snapshot was synced before it became that, and so were the objects that the scan took from it.
        if latest != Some(root) || !objects.is_empty() {
            self.sync(&self.snapshots, latest.is_none(), objects)?;
        }
        // A torn write names no snapshot, and so only costs the cache.
        let latest = open_or_create(&self.folder.join("latest"));
        latest.and_then(|mut file| file.write_all(name.as_bytes())).in_store(&self.folder)?;
        Ok(SnapshotId { root })
    }

    pub(crate) fn latest(&self) -> Option<Digest> {
        let root = Digest::parse(fs::read(self.folder.join("latest")).ok()?)?;
        self.require(&SnapshotId { root }).ok().map(|_| root)
    }

    /// Whether no whole snapshot has been taken yet. Pruning always leaves one.
    pub(crate) fn is_empty(&self) -> bool {
        fs::read_dir(&self.snapshots).is_ok_and(|mut markers| markers.next().is_none())
    }

    /// Makes the next snapshot read every file.
    pub(crate) fn forget_latest(&self) {
        let _ = fs::remove_file(self.folder.join("latest"));
    }
}

pub(crate) fn touch(path: &Path) -> io::Result<()> {
    open_or_create(path)?.set_modified(SystemTime::now())
}

fn open_or_create(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_snapshot_fails_unless_each_of_its_objects_can_be_synced() {
        let folder = tempfile::tempdir().unwrap();
        let config = Config {
            store: folder.path().join("store"),
            workspace: folder.path().join("work"),
            home: None,
            excluded: std::sync::Arc::new(|_| false),
            limits: Default::default(),
        };
        let store = Store::open(&config).unwrap();
        let put = |content: &str| store.objects.put_stream(content.as_bytes(), 0, None).unwrap().unwrap();
        let first = store.record(put("first")).unwrap().root;

        let (lost, second) = (put("lost").to_string(), put("second"));
        fs::remove_file(store.folder.join("objects").join(&lost[..1]).join(&lost)).unwrap();
        assert!(matches!(store.record(second), Err(Error::Store(..))));
        assert!(store.latest() == Some(first));
    }
}
