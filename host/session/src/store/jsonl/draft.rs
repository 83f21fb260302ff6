//! Writes a whole session beside its place and then moves it there, so that nobody sees half of it.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::store::Lines;
use crate::store::folder::Folder;
use crate::store::lock::Lock;
use crate::{Error, Header, Result};

const PREFIX: &str = ".pinion-draft-";

/// Dropping it removes its file.
pub(super) struct Draft {
    file: NamedTempFile,
    lock: Lock,
    folder: Folder,
}

impl Draft {
    /// Writes the session that is to be at `path`.
    pub fn write(path: &Path, header: &Header, lines: &mut Lines) -> Result<Self> {
        let unwritable = |cause| Error::write(&path.to_string_lossy(), cause);
        let draft = Self::beside(path).map_err(unwritable)?;
        let mut writer = BufWriter::with_capacity(256 << 10, draft.file.as_file());
        for line in std::iter::once(Ok(header.to_json().into_bytes())).chain(lines) {
            writer.write_all(&line?).and_then(|()| writer.write_all(b"\n")).map_err(unwritable)?;
        }
        let written = writer.into_inner().map_err(|failed| failed.into_error());
        written.and_then(File::sync_data).map_err(unwritable)?;
        Ok(draft)
    }

    fn beside(path: &Path) -> io::Result<Self> {
        let folder = Folder::make_for(path)?;
        remove_abandoned(folder.path());
        let file = tempfile::Builder::new().prefix(PREFIX).append(true).tempfile_in(folder.path())?;
        let lock = Lock::take(file.as_file())?.ok_or(io::ErrorKind::ResourceBusy)?;
        Ok(Self { file, lock, folder })
    }

    /// Moves it to `path`, where there must be nothing.
    pub fn publish(self, path: &Path) -> io::Result<(File, Lock)> {
        let file = self.file.persist_noclobber(path)?;
        self.folder.sync().inspect_err(|_| _ = fs::remove_file(path))?;
        Ok((file, self.lock))
    }

    /// Takes the place, the owner and the permissions of the file at `path`.
    pub fn replace(self, path: &Path) -> io::Result<(File, Lock)> {
        let old = path.metadata()?;
        // Only root may give a file away.
        _ = fchown(self.file.as_file(), Some(old.uid()), Some(old.gid()));
        self.file.as_file().set_permissions(old.permissions())?;
        let file = self.file.persist(path)?;
        self.folder.sync()?;
        Ok((file, self.lock))
    }
}

/// A draft is locked before its first byte is written. So one with bytes and no lock was left by a kill.
fn remove_abandoned(folder: &Path) {
    for draft in folder.read_dir().into_iter().flatten().flatten() {
        if draft.file_name().to_string_lossy().starts_with(PREFIX)
            && draft.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0)
            && File::open(draft.path()).is_ok_and(|file| file.try_lock().is_ok())
        {
            _ = fs::remove_file(draft.path());
        }
    }
}
