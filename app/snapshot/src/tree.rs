//! The listing of one folder, as it is stored. Any change but a new last variant needs a new `store::FORMAT`.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::time::{Duration, SystemTime};

use rustix::fs::{RawMode, Stat};
use serde::{Deserialize, Serialize};

use crate::git::Seen;
use crate::id::{BlobId, Digest};

/// The bits of a mode that are saved. Setuid is not among them, since a restored file may get another owner.
pub(crate) const PERMISSIONS: RawMode = 0o777;

pub(crate) type Tree = BTreeMap<OsString, Node>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Node {
    /// A file has a stamp only if any later change is sure to alter that stamp.
    File {
        mode: RawMode,
        content: Digest,
        stamp: Option<Stamp>,
    },
    Link {
        target: OsString,
    },
    Folder {
        mode: RawMode,
        tree: Digest,
    },
    Unsaved(Unsaved),
    /// The root of a partial snapshot has this node, under the name [`REST`].
    Selection(Selection),
    /// A file whose content is in one of the packs that were taken over from git.
    Blob {
        mode: RawMode,
        id: BlobId,
        stamp: Stamp,
    },
}

/// A listing as it is stored. The entries must be in order of name.
pub(crate) fn encode<'a>(entries: impl Iterator<Item = (&'a OsString, &'a Node)>) -> Vec<u8> {
    postcard::to_allocvec(&Vec::from_iter(entries)).expect("a listing has nothing that cannot be encoded")
}

/// No file has this name. In a partial snapshot, it stands for those entries of a folder that are not selected.
pub(crate) const REST: &str = "";

/// What a partial snapshot covers, or `None` for the root of a whole one.
pub(crate) fn selection_of(root: &Tree) -> Option<Selection> {
    if let Node::Selection(selection) = root.get(OsStr::new(REST))? { Some(selection.clone()) } else { None }
}

/// The listing of a node that is a folder.
pub(crate) fn subtree(node: Option<&Node>) -> Option<Digest> {
    if let Node::Folder { tree, .. } = node? { Some(*tree) } else { None }
}

/// Why something that was there is not in the snapshot. A stamp tells later whether it has changed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Unsaved {
    Ignored,
    Excluded,
    Repository,
    Special,
    TooDeep,
    TooLarge(Stamp),
    Unreadable(Option<Stamp>),
}

impl Unsaved {
    /// Whether the user or the host asked for it to be left out, so that it needs no mention.
    pub(crate) fn is_by_choice(self) -> bool {
        matches!(self, Unsaved::Ignored | Unsaved::Excluded)
    }

    /// The reason, as words that complete "it is" and "it was".
    pub(crate) fn describe(self) -> &'static str {
        match self {
            Unsaved::Ignored => "ignored",
            Unsaved::Excluded => "excluded from snapshots",
            Unsaved::Repository => "git's own data",
            Unsaved::Special => "a pipe, a socket or a device",
            Unsaved::TooDeep => "nested too deeply",
            Unsaved::TooLarge(_) => "larger than `rewind.maxFileMb`",
            Unsaved::Unreadable(_) => "unreadable",
        }
    }
}

const SECOND: i128 = 1_000_000_000;

/// What `stat` says about a file's content. Times are nanoseconds since the epoch.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub(crate) size: u64,
    inode: u64,
    modified: i128,
    changed: i128,
}

impl Stamp {
    pub(crate) fn of(stat: &Stat) -> Stamp {
        Stamp {
            size: stat.st_size as u64,
            inode: stat.st_ino,
            modified: i128::from(stat.st_mtime) * SECOND + i128::from(stat.st_mtime_nsec),
            changed: i128::from(stat.st_ctime) * SECOND + i128::from(stat.st_ctime_nsec),
        }
    }

    pub(crate) fn as_git_sees(self) -> Seen {
        let [changed, modified] =
            [self.changed, self.modified].map(|time| [time / SECOND, time % SECOND].map(|part| part as u32));
        Seen { changed, modified, inode: self.inode as u32, size: self.size as u32 }
    }

    /// Whether the file last changed before the other was written.
    pub(crate) fn is_before(self, other: Stamp) -> bool {
        self.changed.max(self.modified) < other.modified.min(other.changed)
    }

    /// The stamp, unless a write after `now` could fall in the same tick of the file system's clock and leave it as is.
    pub(crate) fn settled(self, now: SystemTime) -> Option<Stamp> {
        let tick = if self.changed % SECOND == 0 { Duration::from_secs(3) } else { Duration::from_millis(30) };
        let cutoff = (now - tick).duration_since(SystemTime::UNIX_EPOCH).ok()?;
        (self.changed < cutoff.as_nanos() as i128).then_some(self)
    }
}

/// Paths below the workspace, with the folders on the way to them. One that the snapshot lacks did not exist.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Selection(BTreeSet<OsString>);

impl Selection {
    pub(crate) fn add(&mut self, path: &Path) {
        self.0.extend(path.ancestors().map(Path::as_os_str).filter(|path| !path.is_empty()).map(Into::into));
    }

    pub(crate) fn union(mut self, other: &Selection) -> Selection {
        self.0.extend(other.0.iter().cloned());
        self
    }

    pub(crate) fn covers(&self, path: &Path) -> bool {
        self.0.contains(path.as_os_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_from_the_current_tick_is_not_trusted() {
        let is_settled = |changed_ms: i128, now_ms| {
            let stamp = Stamp { size: 0, inode: 0, modified: 0, changed: changed_ms * 1_000_000 };
            stamp.settled(SystemTime::UNIX_EPOCH + Duration::from_millis(now_ms)).is_some()
        };
        assert!(!is_settled(10_500, 10_510));
        assert!(!is_settled(10_500, 9_000));
        assert!(is_settled(10_500, 10_600));
        // A file system that counts in whole seconds.
        assert!(!is_settled(10_000, 11_900));
        assert!(is_settled(10_000, 14_000));
    }
}
