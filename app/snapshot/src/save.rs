//! The second pass of a snapshot: stores what the scan found to be new.

use std::ffi::OsStr;
use std::io::Read;
use std::path::Path;
use std::time::SystemTime;

use pinion_files::nofollow::{self, Dir};
use rayon::prelude::*;
use rustix::fs::OFlags;

use crate::Error;
use crate::id::Digest;
use crate::objects::Objects;
use crate::scan::{Found, Listing, unreadable};
use crate::tree::{Node, PERMISSIONS, Stamp, Tree, Unsaved};

pub(crate) struct Saver<'a> {
    pub(crate) objects: &'a Objects,
    pub(crate) max_file_bytes: u64,
}

impl Saver<'_> {
    pub(crate) fn folder(&self, fd: &Dir, path: &Path, listing: Listing) -> Result<Digest, Error> {
        let entries = match listing {
            Listing::Unchanged(digest) => return Ok(digest),
            Listing::Changed(entries) => entries,
        };
        let tree: Tree = entries
            .into_par_iter()
            .filter_map(|(name, found)| Some(self.entry(fd, path, &name, found).transpose()?.map(|node| (name, node))))
            .collect::<Result<_, Error>>()?;
        self.objects.put_tree(&tree)
    }

    fn entry(&self, parent: &Dir, parent_path: &Path, name: &OsStr, found: Found) -> Result<Option<Node>, Error> {
        match found {
            Found::Ready(node) => Ok(Some(node)),
            Found::File(scanned) => self.file(parent, &parent_path.join(name), name, scanned),
            Found::Folder(mode, listing) => {
                let path = parent_path.join(name);
                match nofollow::subfolder(parent, name) {
                    Ok(fd) => Ok(Some(Node::Folder { mode, tree: self.folder(&fd, &path, listing)? })),
                    Err(error) => unreadable(error, &path, None),
                }
            }
        }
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
        match self.objects.put_stream(&mut source, stamp.size)? {
            // It has grown since the scan.
            Ok(_) if source.limit() == 0 => Ok(Some(Node::Unsaved(Unsaved::TooLarge(stamp)))),
            Ok(content) => {
                Ok(Some(Node::File { mode: stat.st_mode & PERMISSIONS, content, stamp: stamp.settled(now) }))
            }
            Err(error) => unreadable(error, path, Some(stamp)),
        }
    }
}
