//! Notices what other programs do to the file of a session that is in use, and puts the session back.

use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind, Read, Seek};
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::draft::Draft;
use crate::lock::Lock;
use crate::replaced::backup_name;

/// This is enough to reach the time or the id in most lines.
const TAIL_BYTES: u64 = 256;

/// The last bytes of a file as its writer left it. They are elsewhere once the file is cut or written over.
#[derive(Default)]
pub(super) struct Tail {
    offset: u64,
    bytes: Vec<u8>,
}

impl Tail {
    pub fn of(file: &File) -> io::Result<Self> {
        let end = file.metadata()?.len();
        let mut bytes = vec![0; end.min(TAIL_BYTES) as usize];
        let offset = end - bytes.len() as u64;
        file.read_exact_at(&mut bytes, offset).map(|()| Self { offset, bytes })
    }

    /// Of a file to which `text` was just added at `offset`.
    pub fn after(offset: u64, text: &[u8]) -> Self {
        let skipped = text.len().saturating_sub(TAIL_BYTES as usize);
        Self { offset: offset + skipped as u64, bytes: text[skipped..].into() }
    }

    pub fn is_in(&self, file: &File) -> io::Result<bool> {
        let mut found = vec![0; self.bytes.len()];
        match file.read_exact_at(&mut found, self.offset) {
            Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => Ok(false),
            read => read.map(|()| found == self.bytes),
        }
    }
}

/// Copies the open `session` to `path`. Also returns where a file is kept that was there and held something else.
pub(super) fn resave(session: &File, path: &Path) -> io::Result<((File, Lock), Option<String>)> {
    // A symbolic link stays one.
    let path = &path.canonicalize().unwrap_or_else(|_| path.into());
    let in_use =
        || io::Error::new(ErrorKind::ResourceBusy, "another pinion process is using the file that replaced it");
    let other = path.is_file().then(|| Lock::open(path, File::options().read(true))?.ok_or_else(in_use)).transpose()?;
    let draft = Draft::copy(path, session)?;
    let mut kept = None;
    if let Some((other, _)) = &other
        && !begins_with(session, other)?
    {
        let name = kept.insert(backup_name(&path.to_string_lossy()));
        fs::hard_link(path, &name).or_else(|_| fs::rename(path, &name))?;
    }
    Ok((draft.replace(session)?, kept))
}

fn begins_with(mut file: &File, start: &File) -> io::Result<bool> {
    file.rewind()?;
    let mut bytes = BufReader::new(file).bytes();
    for byte in BufReader::new(start).bytes() {
        if bytes.next().transpose()? != Some(byte?) {
            return Ok(false);
        }
    }
    Ok(true)
}
