//! File contents and listings, each in a file that is named by its hash.
//!
//! An object gets its name only once it is whole, so a kill or a full disk leaves at most a temporary file. That is
//! no `Draft`, because a draft has to know its name before its content, and takes a lock that objects do not need.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use tempfile::NamedTempFile;

use crate::Error;
use crate::error::Context;
use crate::id::Digest;
use crate::tree::Tree;

const CHUNK_BYTES: u64 = 1 << 20;

pub(crate) struct Objects {
    folder: PathBuf,
    /// The objects to sync. They include those that were there already, which a killed process may have left unsynced.
    unsynced: Mutex<HashSet<Digest>>,
}

impl Objects {
    pub(crate) fn new(folder: PathBuf) -> Objects {
        Objects { folder, unsynced: Mutex::default() }
    }

    /// Sixteen subfolders let threads write side by side.
    fn path(&self, digest: Digest) -> PathBuf {
        let name = digest.to_string();
        self.folder.join(&name[..1]).join(name)
    }

    /// Stores all that `source` yields. The inner error is the source's.
    pub(crate) fn put_stream(&self, mut source: impl Read, expected_len: u64) -> Result<io::Result<Digest>, Error> {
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
                None if is_last => return self.put(&chunk).map(Ok),
                None => temporary_in(&self.folder.join("new")).in_store(&self.folder)?,
            };
            hasher.update(&chunk);
            file.write_all(&chunk).in_store(&self.folder)?;
            if is_last {
                let digest = hasher.finalize().into();
                return self.add(digest, hasher.count(), |_| Ok(file)).map(Ok);
            }
            spill = Some(file);
        }
    }

    pub(crate) fn put_tree(&self, tree: &Tree) -> Result<Digest, Error> {
        self.put(&postcard::to_allocvec(tree).map_err(io::Error::other).in_store(&self.folder)?)
    }

    fn put(&self, content: &[u8]) -> Result<Digest, Error> {
        self.add(blake3::hash(content).into(), content.len() as u64, |folder| {
            let mut file = temporary_in(folder)?;
            file.write_all(content).map(|()| file)
        })
    }

    fn add(
        &self,
        digest: Digest,
        len: u64,
        write: impl FnOnce(&Path) -> io::Result<NamedTempFile>,
    ) -> Result<Digest, Error> {
        let path = self.path(digest);
        // A power cut can leave an object short.
        if !fs::metadata(&path).is_ok_and(|found| found.len() == len) {
            let folder = path.parent().unwrap_or(&self.folder);
            let file = write(folder).in_store(&self.folder)?;
            if let Err(failed) = file.persist(&path) {
                let _ = fs::create_dir(folder);
                failed.file.persist(&path).in_store(&self.folder)?;
            }
        }
        self.unsynced.lock().unwrap().insert(digest);
        Ok(digest)
    }

    /// The files that were stored since the last call, and the folders that name them.
    pub(crate) fn take_unsynced(&self) -> HashSet<PathBuf> {
        let files = std::mem::take(&mut *self.unsynced.lock().unwrap()).into_iter().map(|digest| self.path(digest));
        files.flat_map(|file| file.ancestors().take(3).map(PathBuf::from).collect::<Vec<_>>()).collect()
    }

    pub(crate) fn open(&self, digest: Digest) -> Result<File, Error> {
        File::open(self.path(digest)).in_store(&self.folder)
    }

    /// A listing, or `None` if it is missing or damaged.
    pub(crate) fn tree(&self, digest: Digest) -> Result<Option<Tree>, Error> {
        let mut content = Vec::new();
        let read = File::open(self.path(digest)).and_then(|mut file| file.read_to_end(&mut content));
        let is_intact = self.check(digest, read.map(|_| blake3::hash(&content)))?;
        Ok(is_intact.then(|| postcard::from_bytes(&content).ok()).flatten())
    }

    /// The listing of the folder at `path`, or an empty one without a digest. A lost listing is an error.
    pub(crate) fn tree_or_empty(&self, digest: Option<Digest>, path: &Path) -> Result<Tree, Error> {
        digest.map_or(Ok(Tree::new()), |digest| self.tree(digest)?.ok_or_else(|| Error::Damaged(path.into())))
    }

    pub(crate) fn is_intact(&self, digest: Digest) -> Result<bool, Error> {
        self.check(digest, File::open(self.path(digest)).and_then(hash))
    }

    /// Whether an object exists, and what was `found` there has the hash that names it.
    fn check(&self, digest: Digest, found: io::Result<blake3::Hash>) -> Result<bool, Error> {
        match found {
            Ok(found) if digest == found.into() => Ok(true),
            Ok(_) => {
                // The damaged object is removed, so that it can be saved anew.
                let _ = fs::remove_file(self.path(digest));
                Ok(false)
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            Err(error) => Err(error).in_store(&self.folder),
        }
    }

    /// Removes every other object, and all temporary files. Nobody else may be using the store.
    pub(crate) fn retain(&self, live: &HashSet<Digest>) -> io::Result<()> {
        for folder in fs::read_dir(&self.folder)? {
            // The user's file manager may have left a file here.
            for entry in fs::read_dir(folder?.path()).into_iter().flatten() {
                let entry = entry?;
                if !Digest::parse(entry.file_name().as_bytes()).is_some_and(|digest| live.contains(&digest)) {
                    fs::remove_file(entry.path())?;
                }
            }
        }
        Ok(())
    }
}

pub(crate) fn hash(file: File) -> io::Result<blake3::Hash> {
    Ok(blake3::Hasher::new().update_reader(file)?.finalize())
}

fn temporary_in(folder: &Path) -> io::Result<NamedTempFile> {
    NamedTempFile::new_in(folder).or_else(|_| fs::create_dir_all(folder).and_then(|()| NamedTempFile::new_in(folder)))
}
