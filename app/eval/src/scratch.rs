//! The folders that tasks run in. They are in the cache, which no other session's commands can read or write.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use pinion::Options;
use tempfile::TempDir;

/// A folder for each task that can run at once. They are all there from the start, so each can be hidden from the
/// rest.
pub struct Scratch {
    root: TempDir,
    pub slots: usize,
}

impl Scratch {
    pub fn new(options: &Options, slots: usize) -> Result<Self> {
        let parent =
            options.cache_dir().context("Cannot find the cache folder. Set HOME or XDG_CACHE_HOME.")?.join("eval");
        let root = fs::create_dir_all(&parent)
            .and_then(|()| tempfile::Builder::new().prefix("run-").tempdir_in(parent.canonicalize()?));
        let scratch =
            Self { root: root.with_context(|| format!("Cannot create a folder in {}", parent.display()))?, slots };
        (0..slots).try_for_each(|slot| fs::create_dir(scratch.folder(slot)))?;
        Ok(fs::create_dir(scratch.downloads()).map(|()| scratch)?)
    }

    fn folder(&self, slot: usize) -> PathBuf {
        self.root.path().join(slot.to_string())
    }

    pub fn others(&self, slot: usize) -> impl Iterator<Item = PathBuf> {
        (0..self.slots).filter(move |other| *other != slot).map(|other| self.folder(other))
    }

    /// The folder for repositories that are downloaded.
    pub fn downloads(&self) -> PathBuf {
        self.root.path().join("downloads")
    }

    /// Empties the slot, and returns a new workspace of this name in it.
    pub fn renew(&self, slot: usize, name: &str) -> Result<PathBuf> {
        for left in self.folder(slot).read_dir()? {
            remove(&left?.path())?;
        }
        let workspace = self.folder(slot).join(name);
        Ok(fs::create_dir(&workspace).map(|()| workspace)?)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        _ = remove(self.root.path());
    }
}

/// Removes a tree. Some tools leave folders that cannot be written, so it makes them writable first.
fn remove(tree: &Path) -> Result<()> {
    for folder in walkdir::WalkDir::new(tree).into_iter().flatten().filter(|entry| entry.file_type().is_dir()) {
        _ = fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o700));
    }
    fs::remove_dir_all(tree).with_context(|| format!("Cannot remove {}", tree.display()))
}

/// Lays what is in `from` over `to`, without the entries of `from` that `is_left_out`. A link stays a link.
pub fn copy(from: &Path, to: &Path, is_left_out: impl Fn(&Path) -> bool) -> Result<()> {
    let is_wanted = |entry: &walkdir::DirEntry| entry.depth() != 1 || !is_left_out(entry.path());
    for entry in walkdir::WalkDir::new(from).into_iter().filter_entry(is_wanted) {
        let entry = entry?;
        let (source, target) = (entry.path(), to.join(entry.path().strip_prefix(from)?));
        let copied = if entry.depth() == 0 || entry.file_type().is_dir() {
            fs::create_dir_all(&target)
        } else if entry.file_type().is_symlink() {
            _ = fs::remove_file(&target);
            fs::read_link(source).and_then(|destination| std::os::unix::fs::symlink(destination, &target))
        } else {
            // A suite may be installed read-only.
            let writable = fs::Permissions::from_mode(entry.metadata()?.permissions().mode() | 0o200);
            fs::copy(source, &target).and_then(|_| fs::set_permissions(&target, writable))
        };
        copied.with_context(|| format!("Cannot copy {}", source.display()))?;
    }
    Ok(())
}
