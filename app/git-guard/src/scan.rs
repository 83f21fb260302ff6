//! Finds the repositories in a tree, and reads what git would run there.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use pinion_files::nofollow;
use pinion_sandbox::extension::AnyPath;
use rustix::fs::OFlags;
use serde::{Deserialize, Serialize};

use crate::repository::EXECUTED;

/// A larger file is compared by its hash, and cannot be put back.
const MAX_KEPT_BYTES: u64 = 1 << 20;
/// Package managers fill folders of these names with hard links into their caches.
const PACKAGE_FOLDERS: [&str; 2] = ["node_modules", "site-packages"];
const NOT_FILES: [&str; 3] = ["/proc", "/sys", "/dev"];
pub(crate) const REBASE_TODO: &str = "rebase-merge/git-rebase-todo";
pub(crate) const SET_ASIDE: &str = "set-aside";

/// What is at a path.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Content {
    File {
        bytes: Vec<u8>,
        mode: u32,
    },
    Large {
        hash: [u8; 32],
    },
    Link(AnyPath),
    /// A folder, or something that cannot be read.
    Other,
}

impl Content {
    pub fn at(path: &Path) -> Option<Self> {
        let found = path.symlink_metadata().ok()?;
        let read = || -> io::Result<Self> {
            if found.is_symlink() {
                return Ok(Self::Link(fs::read_link(path)?.into()));
            }
            let (file, mut bytes) = (nofollow::open(path, OFlags::RDONLY)?, Vec::new());
            if found.len() > MAX_KEPT_BYTES {
                return Ok(Self::Large { hash: blake3::Hasher::new().update_reader(file)?.finalize().into() });
            }
            file.take(MAX_KEPT_BYTES).read_to_end(&mut bytes)?;
            Ok(Self::File { bytes, mode: found.mode() & 0o777 })
        };
        Some(read().unwrap_or(Self::Other))
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::File { bytes, .. } = self { str::from_utf8(bytes).ok() } else { None }
    }
}

#[derive(Default)]
pub(crate) struct Scan {
    pub git_folders: Vec<PathBuf>,
    /// Each entry named `.git`, of whatever kind.
    pub markers: Vec<PathBuf>,
    /// The folders of installed packages that have files in them.
    pub package_folders: Vec<PathBuf>,
}

impl Scan {
    /// Lists every folder below `roots` but those in `skipped`, and follows no link.
    pub fn of(roots: &[AnyPath], skipped: &[AnyPath]) -> Self {
        let (mut scan, mut pending) =
            (Self::default(), Vec::from_iter(roots.iter().map(|it| (it.to_path_buf(), false))));
        while let Some((folder, is_package)) = pending.pop() {
            if skipped.iter().any(|it| it.as_os_str() == folder) || NOT_FILES.iter().any(|it| folder.as_os_str() == *it)
            {
                continue;
            }
            let entries: Vec<_> = list(&folder).filter_map(|it| Some((it.file_name(), it.file_type().ok()?))).collect();
            let has = |name: &str| entries.iter().any(|(entry, _)| entry == name);
            let is_git_folder = folder.ends_with(".git") || (has("HEAD") && (has("objects") || has("commondir")));
            scan.markers.extend(has(".git").then(|| folder.join(".git")));
            let is_objects = |name: &OsStr| folder.ends_with(".git") && name == "objects";
            for (name, _) in entries.iter().filter(|(name, kind)| kind.is_dir() && !is_objects(name)) {
                pending.push((folder.join(name), is_package || PACKAGE_FOLDERS.iter().any(|known| name == *known)));
            }
            if is_git_folder {
                scan.git_folders.push(folder);
            } else if is_package && entries.iter().any(|(_, kind)| kind.is_file()) {
                scan.package_folders.push(folder);
            }
        }
        scan
    }

    /// What git runs or takes orders from in these repositories, and what is at or directly in each of `more`.
    pub fn contents(&self, more: &[AnyPath]) -> BTreeMap<PathBuf, Content> {
        let in_git =
            self.git_folders.iter().flat_map(|it| EXECUTED.iter().chain(&[REBASE_TODO]).map(|name| it.join(name)));
        let markers = self.markers.iter().filter(|marker| !marker.symlink_metadata().is_ok_and(|found| found.is_dir()));
        let mut contents = BTreeMap::new();
        for path in in_git.chain(markers.cloned()).chain(more.iter().map(|path| path.to_path_buf())) {
            let is_folder = path.symlink_metadata().is_ok_and(|found| found.is_dir());
            let paths = if is_folder { list(&path).map(|entry| entry.path()).collect() } else { vec![path] };
            let is_inert = |path: &Path| path.extension().is_some_and(|it| it == "sample" || it == SET_ASIDE);
            let paths = paths.into_iter().filter(|it| !is_inert(it));
            contents.extend(paths.filter_map(|it| Content::at(&it).map(|found| (it, found))));
        }
        contents
    }
}

/// Lists a folder. Git can use a folder that cannot be listed, so one of the user's own is made readable first.
fn list(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    let entries = fs::read_dir(folder).or_else(|error| match folder.symlink_metadata() {
        Ok(found) if error.kind() == io::ErrorKind::PermissionDenied && found.is_dir() && found.mode() & 0o100 != 0 => {
            fs::set_permissions(folder, fs::Permissions::from_mode(found.mode() | 0o400))?;
            fs::read_dir(folder)
        }
        _ => Err(error),
    });
    entries.into_iter().flatten().flatten()
}
