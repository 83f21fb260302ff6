//! File contents and listings, which are found by their hash. Each is in a pack, or in a file that has that name.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Cursor, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use tempfile::NamedTempFile;

use crate::Error;
use crate::blobs::Blobs;
use crate::disk::temporary_in;
use crate::error::Context;
use crate::id::{BlobId, Content, Digest};
use crate::packs::{Packs, Writer};
use crate::tree::{self, Tree};

const CHUNK_BYTES: u64 = 1 << 20;

pub(crate) struct Objects {
    pub(crate) folder: PathBuf,
    /// Whether nothing had been stored when this was opened.
    pub(crate) is_new: bool,
    pub(crate) blobs: Blobs,
    packs: Packs,
    /// The files to sync. They include those that were there already, which a killed process may have left unsynced.
    unsynced: Mutex<HashSet<PathBuf>>,
}

impl Objects {
    pub(crate) fn new(folder: PathBuf) -> Objects {
        let (blobs, packs) = (Blobs::new(folder.clone()), Packs::new(folder.clone()));
        Objects { is_new: !folder.exists(), folder, blobs, packs, unsynced: Mutex::default() }
    }

    /// Sixteen subfolders let threads write side by side.
    fn path(&self, digest: Digest) -> PathBuf {
        let name = digest.to_string();
        self.folder.join(&name[..1]).join(name)
    }

    /// Runs `fill` with a new pack. What it puts there can be read only afterwards.
    pub(crate) fn with_pack<T>(&self, fill: impl FnOnce(&Writer) -> Result<T, Error>) -> Result<T, Error> {
        let pack = self.packs.writer().in_store(&self.folder)?;
        let filled = fill(&pack)?;
        self.sync_later(pack.finish().in_store(&self.folder)?);
        Ok(filled)
    }

    /// Stores all that `source` yields, in `pack` if it is small. The inner error is the source's.
    pub(crate) fn put_stream(
        &self,
        mut source: impl Read,
        expected_len: u64,
        pack: Option<&Writer>,
    ) -> Result<io::Result<Digest>, Error> {
        let mut chunk = Vec::with_capacity(expected_len.min(CHUNK_BYTES) as usize + 1);
        let mut hasher = blake3::Hasher::new();
        let mut spill: Option<NamedTempFile> = None;
        loop {
            chunk.clear();
            if let Err(error) = source.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk) {
                return Ok(Err(error));
            }
            let is_last = (chunk.len() as u64) < CHUNK_BYTES;
            let mut file = match spill {
                Some(file) => file,
                None if is_last => return self.put(&chunk, pack).map(Ok),
                None => temporary_in(&self.folder.join("new")).in_store(&self.folder)?,
            };
            hasher.update(&chunk);
            file.write_all(&chunk).in_store(&self.folder)?;
            if is_last {
                let digest = hasher.finalize().into();
                return self.add(digest, hasher.count(), |_| Ok(file)).map(|()| Ok(digest));
            }
            spill = Some(file);
        }
    }

    pub(crate) fn put_tree(&self, tree: &Tree, pack: Option<&Writer>) -> Result<Digest, Error> {
        self.put(&tree::encode(tree.iter()), pack)
    }

    pub(crate) fn put(&self, content: &[u8], pack: Option<&Writer>) -> Result<Digest, Error> {
        let (digest, len) = (blake3::hash(content).into(), content.len() as u64);
        if let Some((_, pack)) = self.packs.find(digest).in_store(&self.folder)? {
            self.sync_later([pack]);
        } else if let Some(pack) = pack.filter(|_| self.is_new || !self.has_file(digest, len)) {
            pack.add(digest, content).in_store(&self.folder)?;
        } else {
            self.add(digest, len, |folder| {
                let mut file = temporary_in(folder)?;
                file.write_all(content).map(|()| file)
            })?;
        }
        Ok(digest)
    }

    fn has_file(&self, digest: Digest, len: u64) -> bool {
        // A power cut can leave an object short.
        fs::metadata(self.path(digest)).is_ok_and(|found| found.len() == len)
    }

    fn add(
        &self,
        digest: Digest,
        len: u64,
        write: impl FnOnce(&Path) -> io::Result<NamedTempFile>,
    ) -> Result<(), Error> {
        let path = self.path(digest);
        let folder = path.parent().unwrap_or(&self.folder).to_owned();
        if !self.has_file(digest, len) {
            let file = write(&folder).in_store(&self.folder)?;
            if let Err(failed) = file.persist(&path) {
                let _ = fs::create_dir(&folder);
                failed.file.persist(&path).in_store(&self.folder)?;
            }
        }
        self.sync_later([path, folder]);
        Ok(())
    }

    pub(crate) fn sync_later(&self, paths: impl IntoIterator<Item = PathBuf>) {
        self.unsynced.lock().unwrap().extend(paths);
    }

    /// The files that were stored since the last call, and the folders that name them.
    pub(crate) fn take_unsynced(&self) -> HashSet<PathBuf> {
        let mut paths = std::mem::take(&mut *self.unsynced.lock().unwrap());
        paths.extend((!paths.is_empty()).then(|| self.folder.clone()));
        paths
    }

    /// The content that git's blob has, or `None` if the blob is missing, is damaged or has another size.
    pub(crate) fn content_of(&self, id: BlobId, size: u64) -> Option<Content> {
        let (digest, _) = self.blobs.describe(id).filter(|(_, found)| *found == size)?;
        Some(Content { digest, blob: Some(id) })
    }

    /// Whether an object has the bytes that a blob of this size has.
    pub(crate) fn equals_blob(&self, digest: Digest, id: BlobId, size: u64) -> bool {
        self.open(digest.into()).is_ok_and(|copy| BlobId::of(copy.take(size + 1), size).is_ok_and(|found| found == id))
    }

    pub(crate) fn open(&self, content: Content) -> Result<Box<dyn Read>, Error> {
        let bytes = match content.blob {
            Some(id) => self.blobs.read(id).map(|bytes| bytes.to_vec()),
            None => match self.find(content.digest).in_store(&self.folder)? {
                Some(Stored::File(file)) => return Ok(Box::new(file)),
                Some(Stored::Packed(bytes)) => Some(bytes),
                None => None,
            },
        };
        Ok(Box::new(Cursor::new(bytes.ok_or(io::ErrorKind::NotFound).in_store(&self.folder)?)))
    }

    fn find(&self, digest: Digest) -> io::Result<Option<Stored>> {
        let packed = || Ok::<_, io::Error>(self.packs.find(digest)?.map(|(bytes, _)| Stored::Packed(bytes)));
        if let Some(found) = packed()? {
            return Ok(Some(found));
        }
        match File::open(self.path(digest)) {
            // It may be in a pack that is newer than the tables.
            Err(error) if error.kind() == io::ErrorKind::NotFound => self.packs.refresh().and_then(|()| packed()),
            opened => opened.map(|file| Some(Stored::File(file))),
        }
    }

    /// A listing, or `None` if it is missing or damaged.
    pub(crate) fn tree(&self, digest: Digest) -> Result<Option<Tree>, Error> {
        Ok(self.listing(digest)?.and_then(|bytes| postcard::from_bytes(&bytes).ok()))
    }

    /// A listing as it is stored, or `None` if it is missing or damaged.
    pub(crate) fn listing(&self, digest: Digest) -> Result<Option<Vec<u8>>, Error> {
        Ok(match self.find(digest).in_store(&self.folder)? {
            Some(Stored::Packed(bytes)) => Some(bytes),
            Some(Stored::File(mut file)) => {
                let mut bytes = Vec::new();
                file.read_to_end(&mut bytes).in_store(&self.folder)?;
                self.check(digest, blake3::hash(&bytes)).then_some(bytes)
            }
            None => None,
        })
    }

    /// The listing of the folder at `path`, or an empty one without a digest. A lost listing is an error.
    pub(crate) fn tree_or_empty(&self, digest: Option<Digest>, path: &Path) -> Result<Tree, Error> {
        digest.map_or(Ok(Tree::new()), |digest| self.tree(digest)?.ok_or_else(|| Error::Damaged(path.into())))
    }

    pub(crate) fn is_intact(&self, Content { digest, blob }: Content) -> Result<bool, Error> {
        if let Some(id) = blob {
            return Ok(self.blobs.describe(id).is_some());
        }
        Ok(match self.find(digest).in_store(&self.folder)? {
            Some(Stored::File(file)) => self.check(digest, hash(file).in_store(&self.folder)?),
            packed => packed.is_some(),
        })
    }

    /// Whether what was `found` in an object's file has the hash that names it.
    fn check(&self, digest: Digest, found: blake3::Hash) -> bool {
        let is_intact = digest == found.into();
        if !is_intact {
            // The damaged object is removed, so that it can be saved anew.
            let _ = fs::remove_file(self.path(digest));
        }
        is_intact
    }

    /// Removes other objects and blobs, and all temporary files. Nobody else may be using the store.
    pub(crate) fn retain(&self, live: &HashSet<Digest>, blobs: &HashSet<BlobId>) -> io::Result<()> {
        for outer in fs::read_dir(&self.folder)? {
            let outer = outer?;
            if outer.file_name().as_bytes().starts_with(b".tmp") {
                fs::remove_file(outer.path())?;
            }
            // Packs are no folders, and nor is what the user's file manager may have left here.
            for entry in fs::read_dir(outer.path()).into_iter().flatten() {
                let entry = entry?;
                if !Digest::parse(entry.file_name().as_bytes()).is_some_and(|digest| live.contains(&digest)) {
                    fs::remove_file(entry.path())?;
                }
            }
        }
        self.blobs.retain(blobs)?;
        self.packs.retain(live)
    }
}

enum Stored {
    /// These bytes have been checked.
    Packed(Vec<u8>),
    File(File),
}

pub(crate) fn hash(file: File) -> io::Result<blake3::Hash> {
    Ok(blake3::Hasher::new().update_reader(file)?.finalize())
}
