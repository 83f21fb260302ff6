//! Writes a whole session and then puts it in its place, so that nobody sees half of it.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use pinion_files::{DRAFT_PREFIX, PRIVATE};
use pinion_session::{Error, Header, Result};
use rustix::fs::{OFlags, fcntl_setfl};

use crate::Lines;
use crate::folder::Folder;
use crate::lock::Lock;

/// A session that is locked, synced and open for appending. Dropping it leaves nothing behind.
pub(super) struct Draft {
    file: pinion_files::Draft,
    lock: Lock,
    folder: Folder,
}

impl Draft {
    /// Writes the session that is to be at `path`.
    pub fn write(path: &Path, header: &Header, lines: &mut Lines) -> Result<Self> {
        let unwritable = |cause| Error::write(&path.to_string_lossy(), cause);
        let draft = Self::beside(path).map_err(unwritable)?;
        let mut writer = BufWriter::with_capacity(256 << 10, draft.file.file());
        for line in std::iter::once(Ok(header.to_json().into_bytes())).chain(lines) {
            writer.write_all(&line?).and_then(|()| writer.write_all(b"\n")).map_err(unwritable)?;
        }
        let written = writer.into_inner().map_err(|failed| failed.into_error());
        written.and_then(File::sync_data).map_err(unwritable)?;
        Ok(draft)
    }

    /// Copies a session byte for byte, so that its lines keep their positions.
    pub fn copy(path: &Path, mut original: &File) -> io::Result<Self> {
        let draft = Self::beside(path)?;
        io::Seek::rewind(&mut original)?;
        io::copy(&mut original, &mut draft.file.file())?;
        draft.file.file().sync_data()?;
        Ok(draft)
    }

    fn beside(path: &Path) -> io::Result<Self> {
        let folder = Folder::make_for(path)?;
        remove_abandoned(&folder.path);
        let file = pinion_files::Draft::beside(path, PRIVATE)?;
        fcntl_setfl(file.file(), OFlags::APPEND)?;
        let lock = Lock::take(file.file())?.ok_or(io::ErrorKind::ResourceBusy)?;
        Ok(Self { file, lock, folder })
    }

    /// Puts it at `path`, where there must be nothing.
    pub fn publish(self, path: &Path) -> io::Result<(File, Lock)> {
        let file = self.file.create()?;
        self.folder.sync().inspect_err(|_| _ = fs::remove_file(path))?;
        Ok((file, self.lock))
    }

    /// Takes the place of whatever is at its path, with the owner and the permissions of `old`.
    pub fn replace(self, old: &File) -> io::Result<(File, Lock)> {
        // Only root may give a file away.
        self.file.copy_attributes(old).or_else(|_| self.file.file().set_permissions(old.metadata()?.permissions()))?;
        let file = self.file.replace()?;
        self.folder.sync()?;
        Ok((file, self.lock))
    }
}

/// No later draft is for the same name as a new session's. One with bytes and no lock was left by a kill.
fn remove_abandoned(folder: &Path) {
    for draft in folder.read_dir().into_iter().flatten().flatten() {
        if draft.file_name().to_string_lossy().starts_with(DRAFT_PREFIX)
            && draft.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0)
            && File::open(draft.path()).is_ok_and(|file| file.try_lock().is_ok())
        {
            _ = fs::remove_file(draft.path());
        }
    }
}
