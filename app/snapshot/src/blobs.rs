//! The packs that the store has taken over from git, so that nothing git does later can lose a blob.
//!
//! A small pack is copied, and checked on the way. A large one is cloned where the file system can, and else
//! hard-linked. A link outlives `git gc` and `rm -r .git`, but shares a write to the pack, which git never makes.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use pinion_files::nofollow::Dir;
use rustix::fs::{AtFlags, CWD};
use sha1::{Digest as _, Sha1};
use tempfile::TempPath;

use crate::disk::{place, temporary_in, with_extension};
use crate::git::{Checksum, Pack, PackIndex, checksum_in};
use crate::id::{BlobId, Digest};

const PACK: &str = "gitpack";
const INDEX: &str = "gitidx";

pub(crate) struct Blobs {
    folder: PathBuf,
    packs: OnceLock<Vec<Pack>>,
    is_sound: OnceLock<bool>,
    /// A restore asks about each blob several times.
    described: Mutex<HashMap<BlobId, (Digest, u64)>>,
}

impl Blobs {
    pub(crate) fn new(folder: PathBuf) -> Blobs {
        Blobs { folder, packs: OnceLock::new(), is_sound: OnceLock::new(), described: Mutex::default() }
    }

    /// A blob's content, or `None` if it is missing or damaged.
    pub(crate) fn read(&self, id: BlobId) -> Option<Arc<Vec<u8>>> {
        self.packs().iter().find_map(|pack| pack.blob(id))
    }

    /// The hash and the size that a copy of a blob would have, or `None` if it is missing or damaged.
    pub(crate) fn describe(&self, id: BlobId) -> Option<(Digest, u64)> {
        let mut described = self.described.lock().unwrap();
        let read = || self.read(id).map(|bytes| (blake3::hash(&bytes).into(), bytes.len() as u64));
        described.get(&id).copied().or_else(read).inspect(|found| _ = described.insert(id, *found))
    }

    fn packs(&self) -> &[Pack] {
        let open = |path: PathBuf| {
            let index = PackIndex::parse(fs::read(&path).ok()?)?;
            Some(Pack::new(File::open(path.with_extension(PACK)).ok()?, index))
        };
        self.packs.get_or_init(|| with_extension(&self.folder, INDEX).filter_map(open).collect())
    }

    /// Whether every pack still ends as it should. If not, a new snapshot must not count on them.
    pub(crate) fn is_sound(&self) -> bool {
        let is_whole = |index: PathBuf| {
            let expected = checksum_in(&File::open(&index).ok()?, PackIndex::TRAILER_BYTES)?;
            Some(checksum_in(&File::open(index.with_extension(PACK)).ok()?, size_of::<Checksum>())? == expected)
        };
        *self.is_sound.get_or_init(|| {
            let verdicts: Vec<_> = with_extension(&self.folder, INDEX).map(is_whole).collect();
            !verdicts.is_empty() && verdicts.iter().all(|verdict| *verdict == Some(true))
        })
    }

    /// Copies a pack of `len` bytes to a temporary file. It returns `None` if the pack is damaged.
    pub(crate) fn copy(&self, pack: &Pack, len: u64) -> io::Result<Option<TempPath>> {
        let checksum = pack.index.pack_checksum();
        let Some(end) = len.checked_sub(checksum.len() as u64) else { return Ok(None) };
        let (mut copy, mut hasher, mut buffer) = (temporary_in(&self.folder)?, Sha1::new(), vec![0; 256 << 10]);
        for offset in (0..end).step_by(buffer.len()) {
            let count = buffer.len().min((end - offset) as usize);
            if pack.file.read_exact_at(&mut buffer[..count], offset).is_err() {
                return Ok(None);
            }
            hasher.update(&buffer[..count]);
            copy.write_all(&buffer[..count])?;
        }
        copy.write_all(&checksum)?;
        Ok((hasher.finalize()[..] == checksum).then(|| copy.into_temp_path()))
    }

    /// Gives a temporary name to the blocks of the pack `name` in `folder`, if the file system lets it.
    pub(crate) fn share(&self, pack: &Pack, folder: &Dir, name: &OsStr) -> Option<TempPath> {
        self.clone_of(&pack.file).ok().or_else(|| {
            let link = self.temporary(|path| rustix::fs::linkat(folder, name, CWD, path, AtFlags::empty())).ok()?;
            // Something else may have taken the name since the pack was opened.
            let (linked, opened) = (link.symlink_metadata().ok()?, pack.file.metadata().ok()?);
            ((linked.dev(), linked.ino()) == (opened.dev(), opened.ino())).then_some(link)
        })
    }

    #[cfg(target_os = "linux")]
    fn clone_of(&self, file: &File) -> io::Result<TempPath> {
        let clone = temporary_in(&self.folder)?;
        rustix::fs::ioctl_ficlone(&clone, file)?;
        Ok(clone.into_temp_path())
    }

    #[cfg(target_os = "macos")]
    fn clone_of(&self, file: &File) -> io::Result<TempPath> {
        self.temporary(|path| rustix::fs::fclonefileat(file, CWD, path, rustix::fs::CloneFlags::empty()))
    }

    fn temporary(&self, make: impl Fn(&Path) -> rustix::io::Result<()>) -> io::Result<TempPath> {
        fs::create_dir_all(&self.folder)?;
        Ok(tempfile::Builder::new().make_in(&self.folder, |path| Ok(make(path)?))?.into_temp_path())
    }

    /// Keeps a pack that [`copy`](Self::copy) or [`share`](Self::share) has made, and returns the files to sync.
    pub(crate) fn keep(&self, pack: TempPath, index: &PackIndex) -> io::Result<[PathBuf; 2]> {
        let name: String = index.pack_checksum().iter().map(|byte| format!("{byte:02x}")).collect();
        let paths = [PACK, INDEX].map(|extension| self.folder.join(&name).with_extension(extension));
        let mut copy = temporary_in(&self.folder)?;
        copy.write_all(index.bytes())?;
        // A pack counts once it has its index.
        place(pack, &paths[0])?;
        place(copy.into_temp_path(), &paths[1]).map(|()| paths)
    }

    pub(crate) fn is_empty(&self) -> bool {
        with_extension(&self.folder, INDEX).next().is_none()
    }

    /// Removes the packs that have none of these blobs. Nobody else may be using the store.
    pub(crate) fn retain(&self, live: &HashSet<BlobId>) -> io::Result<()> {
        for path in with_extension(&self.folder, INDEX) {
            let index = PackIndex::parse(fs::read(&path)?);
            if !index.is_some_and(|index| live.iter().any(|id| index.offset_of(*id).is_some())) {
                fs::remove_file(path)?;
            }
        }
        let has_no_index = |pack: &PathBuf| matches!(pack.with_extension(INDEX).try_exists(), Ok(false));
        with_extension(&self.folder, PACK).filter(has_no_index).try_for_each(fs::remove_file)
    }
}
