//! The second pass of a snapshot: stores what the scan found to be new.

use std::ffi::OsStr;
use std::io::Read;
use std::path::Path;
use std::time::SystemTime;

use pinion_files::nofollow::{self, Dir};
use rayon::prelude::*;
use rustix::fs::OFlags;

use crate::id::Digest;
use crate::objects::Objects;
use crate::packs::Writer;
use crate::progress::Meter;
use crate::scan::{Found, Listing, unreadable};
use crate::tree::{self, Node, PERMISSIONS, Stamp, Unsaved};
use crate::{Config, Error};

/// With fewer objects, a file for each costs little, and pruning is simpler.
const MIN_PACKED: u64 = 64;

/// Stores the files and listings that are not ready, and returns the root listing.
pub(crate) fn save(
    config: &Config,
    objects: &Objects,
    root: &Dir,
    listing: Listing,
    meter: &Meter,
) -> Result<Digest, Error> {
    let (count, max_file_bytes) = (unsaved_in(&listing), config.limits.max_file_bytes());
    meter.update(|progress| progress.done = progress.total.saturating_sub(count));
    let save =
        |pack: Option<&Writer>| Saver { objects, pack, meter, max_file_bytes }.folder(root, &config.workspace, listing);
    if count < MIN_PACKED { save(None) } else { objects.with_pack(|pack| save(Some(pack))) }
}

fn unsaved_in(listing: &Listing) -> u64 {
    let Listing::Changed(entries) = listing else { return 0 };
    let count = |(_, found): &(_, Found)| match found {
        Found::Ready(_) => 0,
        Found::File(..) => 1,
        Found::Folder(_, inner) => 1 + unsaved_in(inner),
    };
    entries.iter().map(count).sum()
}

struct Saver<'a> {
    objects: &'a Objects,
    pack: Option<&'a Writer<'a>>,
    meter: &'a Meter<'a>,
    max_file_bytes: u64,
}

impl Saver<'_> {
    fn folder(&self, fd: &Dir, path: &Path, listing: Listing) -> Result<Digest, Error> {
        let entries = match listing {
            Listing::Unchanged(digest) => return Ok(digest),
            Listing::Changed(entries) => entries,
        };
        let nodes: Vec<_> = entries
            .into_par_iter()
            .filter_map(|(name, found)| Some(self.entry(fd, path, &name, found).transpose()?.map(|node| (name, node))))
            .collect::<Result<_, Error>>()?;
        self.objects.put(&tree::encode(nodes.iter().map(|(name, node)| (name, node))), self.pack)
    }

    fn entry(&self, parent: &Dir, parent_path: &Path, name: &OsStr, found: Found) -> Result<Option<Node>, Error> {
        let saved = match found {
            Found::Ready(node) => return Ok(Some(node)),
            Found::File(_, scanned, _) => self.file(parent, &parent_path.join(name), name, scanned),
            Found::Folder(mode, listing) => {
                let path = parent_path.join(name);
                match nofollow::subfolder(parent, name) {
                    Ok(fd) => Ok(Some(Node::Folder { mode, tree: self.folder(&fd, &path, listing)? })),
                    Err(error) => unreadable(error, &path, None),
                }
            }
        };
        self.meter.update(|progress| progress.done += 1);
        saved
    }

    fn file(&self, parent: &Dir, path: &Path, name: &OsStr, scanned: Stamp) -> Result<Option<Node>, Error> {
        // The time and the stamp come before the content, so that a write meanwhile outdates the stamp.
        let now = SystemTime::now();
        let (file, stat) = match nofollow::open_in(parent, name, OFlags::RDONLY) {
            Ok(opened) => opened,
            Err(error) => return unreadable(error, path, Some(scanned)),
        };
        let stamp = Stamp::of(&stat);
        let mut source = file.take(self.max_file_bytes.saturating_add(1));
        match self.objects.put_stream(&mut source, stamp.size, self.pack)? {
            // It has grown since the scan.
            Ok(_) if source.limit() == 0 => Ok(Some(Node::Unsaved(Unsaved::TooLarge(stamp)))),
            Ok(content) => {
                Ok(Some(Node::File { mode: stat.st_mode & PERMISSIONS, content, stamp: stamp.settled(now) }))
            }
            Err(error) => unreadable(error, path, Some(stamp)),
        }
    }
}
