//! The first pass of a snapshot: finds what has to be saved and checks the limits, without copying anything.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use pinion_files::nofollow::{self, Dir};
use rayon::prelude::*;
use rustix::fs::{FileType, RawMode, Stat, readlinkat};
use rustix::io::Errno;

use crate::error::Context;
use crate::id::Digest;
use crate::progress::Meter;
use crate::rules::Rules;
use crate::store::Store;
use crate::tree::{Node, PERMISSIONS, REST, Selection, Stamp, Tree, Unsaved, subtree};
use crate::{Config, Error};

/// Each level takes stack and an open folder.
const MAX_DEPTH: usize = 100;

pub(crate) enum Found {
    /// Nothing of the entry has to be written.
    Ready(Node),
    /// The flag says that the latest snapshot has nothing of this name.
    File(RawMode, Stamp, bool),
    Folder(RawMode, Listing),
}

pub(crate) enum Listing {
    /// The folder is as it was in the latest snapshot.
    Unchanged(Digest),
    /// The entries are in order of name.
    Changed(Vec<(OsString, Found)>),
}

/// What a scan covers, besides or in place of what the ignore rules leave.
#[derive(Default)]
pub(crate) struct Coverage {
    /// A snapshot that is to be restored. What that holds is saved, and what that ignored is ignored.
    pub(crate) target: Option<Digest>,
    /// The snapshot that an unfinished restore began at. What that ignored stays so, though its rules may be gone.
    pub(crate) earlier: Option<Digest>,
    /// If there is a selection, only its paths are covered, whether or not they are ignored.
    pub(crate) selection: Option<Selection>,
}

pub(crate) fn scan(
    config: &Config,
    store: &Store,
    root: &Dir,
    coverage: &Coverage,
    meter: &Meter,
) -> Result<Listing, Error> {
    let (&Coverage { target, earlier, .. }, selection) = (coverage, coverage.selection.as_ref());
    let scanner = Scanner { config, store, selection, meter, files: AtomicU64::new(0), bytes: AtomicU64::new(0) };
    let path = &config.workspace;
    let (dir, names) = list(root, ".".as_ref()).in_workspace(path)?;
    let place = Place { path, depth: 0, is_ignored: false, latest: store.latest(), target, earlier };
    scanner.folder(&dir, names, &place, &Rules::around(config))
}

/// What to list for something that could not be read: nothing if it is gone.
pub(crate) fn unreadable(error: io::Error, path: &Path, stamp: Option<Stamp>) -> Result<Option<Node>, Error> {
    match Errno::from_io_error(&error) {
        Some(Errno::NOENT) => Ok(None),
        // These errors are no fault of the file's.
        Some(Errno::MFILE | Errno::NFILE | Errno::NOMEM) => Err(error).in_workspace(path),
        _ => Ok(Some(Node::Unsaved(Unsaved::Unreadable(stamp)))),
    }
}

struct Scanner<'a> {
    config: &'a Config,
    store: &'a Store,
    selection: Option<&'a Selection>,
    meter: &'a Meter<'a>,
    files: AtomicU64,
    bytes: AtomicU64,
}

/// A folder to scan, with its listings in the latest snapshot and in those of the [`Coverage`].
struct Place<'a> {
    path: &'a Path,
    depth: usize,
    is_ignored: bool,
    latest: Option<Digest>,
    target: Option<Digest>,
    earlier: Option<Digest>,
}

/// A folder that is being scanned.
struct Parent<'a> {
    place: &'a Place<'a>,
    fd: &'a Dir,
    rules: Rules,
    /// The entries are in order of name.
    latest: Vec<(OsString, Node)>,
    target: Tree,
    earlier: Tree,
}

impl Parent<'_> {
    /// An entry's node in the latest snapshot. Most are at the position that they have now.
    fn latest(&self, name: &OsStr, at: usize) -> Option<&Node> {
        let search = || self.latest.get(self.latest.binary_search_by(|(listed, _)| listed.as_os_str().cmp(name)).ok()?);
        self.latest.get(at).filter(|(listed, _)| listed == name).or_else(search).map(|(_, node)| node)
    }
}

impl Scanner<'_> {
    fn folder(&self, fd: &Dir, mut names: Vec<OsString>, place: &Place, outer: &Rules) -> Result<Listing, Error> {
        let objects = &self.store.objects;
        let stored = place.latest.map(|digest| objects.listing(digest)).transpose()?.flatten();
        let latest: Option<Vec<_>> = stored.and_then(|bytes| postcard::from_bytes(&bytes).ok());
        let (is_listed, latest) = (latest.is_some(), latest.unwrap_or_default());
        let target = objects.tree_or_empty(place.target, place.path)?;
        let earlier = objects.tree_or_empty(place.earlier, place.path)?;
        let rest = self.select(place, &mut names);
        let has = |name: &str| names.iter().any(|found| found == name) && !self.excludes(&place.path.join(name));
        let parent = Parent { place, fd, rules: outer.inside(fd, place.path, has), latest, target, earlier };
        let mut entries: Vec<(OsString, Found)> = names
            .into_par_iter()
            .enumerate()
            .filter_map(|(at, name)| Some(self.entry(&parent, &name, at).transpose()?.map(|found| (name, found))))
            .collect::<Result<_, Error>>()?;
        entries.splice(..0, rest.map(|node| (REST.into(), Found::Ready(node))));
        self.meter.update(|progress| progress.total = self.files.load(Ordering::Relaxed));

        let is_same = |((name, found), listed): (&(OsString, Found), &(OsString, Node))| matches!(found, Found::Ready(node) if *node == listed.1 && *name == listed.0);
        let is_as_listed = parent.latest.len() == entries.len() && entries.iter().zip(&parent.latest).all(is_same);
        let unchanged = place.latest.filter(|_| is_listed && is_as_listed);
        Ok(unchanged.map_or(Listing::Changed(entries), Listing::Unchanged))
    }

    /// Drops the names that are not selected, and returns the node that stands for them.
    fn select(&self, place: &Place, names: &mut Vec<OsString>) -> Option<Node> {
        let (selection, count) = (self.selection?, names.len());
        let folder = place.path.strip_prefix(&self.config.workspace).unwrap_or(place.path);
        names.retain(|name| selection.covers(&folder.join(name)));
        match place.depth {
            0 => Some(Node::Selection(selection.clone())),
            _ => (names.len() < count).then_some(Node::Unsaved(Unsaved::Excluded)),
        }
    }

    fn entry(&self, parent: &Parent, name: &OsStr, at: usize) -> Result<Option<Found>, Error> {
        let unsaved = |why| Ok(Some(Found::Ready(Node::Unsaved(why))));
        // `join` would allocate twice.
        let mut path = PathBuf::with_capacity(parent.place.path.as_os_str().len() + 1 + name.len());
        path.extend([parent.place.path.as_os_str(), name]);
        let failed = |error, stamp| Ok(unreadable(error, &path, stamp)?.map(Found::Ready));
        // On some file systems, git also finds `.GIT`.
        if name.eq_ignore_ascii_case(".git") {
            return unsaved(Unsaved::Repository);
        }
        if self.excludes(&path) {
            return unsaved(Unsaved::Excluded);
        }
        let latest = parent.latest(name, at);
        let (target, earlier) = (parent.target.get(name), parent.earlier.get(name));
        let is_in_target = match target {
            Some(Node::Unsaved(why)) if why.is_by_choice() => return unsaved(*why),
            other => other.is_some(),
        };
        let stat = match nofollow::stat(parent.fd, name) {
            Ok(stat) => stat,
            Err(error) => return failed(error, None),
        };
        let kind = FileType::from_raw_mode(stat.st_mode);
        let is_ignored = parent.place.is_ignored
            || earlier == Some(&Node::Unsaved(Unsaved::Ignored))
            || parent.rules.matches(&path, kind.is_dir());
        if is_ignored && !is_in_target && self.selection.is_none() && !parent.rules.tracks(&path) {
            return unsaved(Unsaved::Ignored);
        }
        if self.files.fetch_add(1, Ordering::Relaxed) >= self.config.limits.max_files {
            return Err(Error::TooManyFiles(self.config.limits.max_files));
        }
        Ok(Some(match kind {
            FileType::RegularFile => self.file(&stat, latest)?,
            FileType::Symlink => match readlinkat(parent.fd, name, Vec::new()) {
                Ok(target) => Found::Ready(Node::Link { target: OsString::from_vec(target.into_bytes()) }),
                Err(error) => return failed(error.into(), Some(Stamp::of(&stat))),
            },
            FileType::Directory if parent.place.depth == MAX_DEPTH => return unsaved(Unsaved::TooDeep),
            FileType::Directory => {
                let (dir, names) = match list(parent.fd, name) {
                    Ok(listed) => listed,
                    Err(error) => return failed(error, Some(Stamp::of(&stat))),
                };
                let [latest, target, earlier] = [latest, target, earlier].map(subtree);
                let place = Place { path: &path, depth: parent.place.depth + 1, is_ignored, latest, target, earlier };
                let mode = stat.st_mode & PERMISSIONS;
                match self.folder(&dir, names, &place, &parent.rules)? {
                    Listing::Unchanged(tree) => Found::Ready(Node::Folder { mode, tree }),
                    changed => Found::Folder(mode, changed),
                }
            }
            _ => return unsaved(Unsaved::Special),
        }))
    }

    fn file(&self, stat: &Stat, latest: Option<&Node>) -> Result<Found, Error> {
        let (now, limits) = (Stamp::of(stat), &self.config.limits);
        if now.size > limits.max_file_bytes() {
            return Ok(Found::Ready(Node::Unsaved(Unsaved::TooLarge(now))));
        }
        let total = self.bytes.fetch_add(now.size, Ordering::Relaxed).saturating_add(now.size);
        if total > limits.max_total_mb.saturating_mul(1 << 20) {
            return Err(Error::TooLarge(limits.max_total_mb));
        }
        let mode = stat.st_mode & PERMISSIONS;
        Ok(match latest {
            Some(&Node::File { content, stamp, .. }) if stamp == Some(now) => {
                Found::Ready(Node::File { mode, content, stamp })
            }
            Some(&Node::Blob { id, stamp, .. }) if stamp == now && self.store.objects.blobs.is_sound() => {
                Found::Ready(Node::Blob { mode, id, stamp })
            }
            _ => Found::File(mode, now, latest.is_none()),
        })
    }

    fn excludes(&self, path: &Path) -> bool {
        path.as_os_str() == self.store.root.as_os_str() || (self.config.excluded)(path)
    }
}

fn list(parent: &Dir, name: &OsStr) -> io::Result<(Dir, Vec<OsString>)> {
    let folder = nofollow::subfolder(parent, name)?;
    let mut names = Vec::<OsString>::new();
    // `Dir::entries` would open the folder a second time.
    for entry in rustix::fs::Dir::new(folder.try_clone()?.into_std_file())? {
        match entry?.file_name().to_bytes() {
            b"." | b".." => {}
            name => names.push(OsStr::from_bytes(name).into()),
        }
    }
    names.sort_unstable();
    Ok((folder, names))
}
