//! A file's content on its way to a plugin and back: decoded, masked, and saved only over what it was made from.

use std::io::{self, Read};
use std::path::Path;

use super::error;
use super::fs::cannot;
use crate::FileUse;
use crate::backend::{self, Access, utf16};
use crate::bindings::wit::types::{Error, ErrorKind};
use crate::instance::Caller;
use crate::seen_files::CallFiles;

const MAX_WHOLE_FILE_BYTES: u64 = 64 << 20;

impl Caller {
    pub(super) fn open(&self, path: &str) -> Result<Box<dyn Read + Send>, Error> {
        let real = self.readable(path)?;
        let file = self.backend().open(&real).map_err(cannot("read", path))?;
        Ok(self.shown(&real, file))
    }

    /// A tool that replaces a file reads it only to that end, so the user is asked just once, and about writing.
    pub(super) fn access_to_read(&self) -> Access {
        let replaces = self.files.as_ref().is_some_and(|files| files.usage == FileUse::Write);
        if replaces { Access::Write } else { Access::Read }
    }

    pub(super) fn read_whole(&self, path: &str) -> Result<Vec<u8>, Error> {
        let real = match self.access_to_read() {
            Access::Read => self.readable(path)?,
            Access::Write => self.writable(path).and_then(|real| self.require_read(&real).map(|()| real))?,
        };
        let saved = self.saved_bytes(&real).map_err(cannot("read", path));
        if let Some(files) = &self.files {
            let is_known = saved.as_ref().map_or_else(|cause| cause.kind == ErrorKind::NotFound, |it| is_whole(it));
            *files.last_read.lock().unwrap() = is_known.then(|| (real.clone(), saved.as_ref().ok().cloned()));
        }
        let Some(saved) = Some(saved?).filter(|saved| is_whole(saved)) else {
            let limit = MAX_WHOLE_FILE_BYTES >> 20;
            let message = format!("{path} is over {limit} MiB, too large to load whole. Work on it with a command.");
            return Err(error(ErrorKind::TooLarge, message));
        };
        let mut data = Vec::with_capacity(saved.len());
        self.shown(&real, io::Cursor::new(saved)).read_to_end(&mut data).map_err(cannot("read", path))?;
        Ok(data)
    }

    /// The bytes as they are saved, up to one more than a whole file may have.
    pub(super) fn saved_bytes(&self, real: &Path) -> backend::Result<Vec<u8>> {
        Ok(read_up_to(&mut self.backend().open(real)?, MAX_WHOLE_FILE_BYTES + 1)?)
    }

    fn saved_if_any(&self, real: &Path) -> backend::Result<Option<Vec<u8>>> {
        self.saved_bytes(real).map(Some).or_else(|cause| if cause.is_not_found() { Ok(None) } else { Err(cause) })
    }

    fn shown(&self, real: &Path, file: impl Read + Send + 'static) -> Box<dyn Read + Send> {
        self.environment.secrets.scan_file(real);
        let masked = self.secrets();
        masked.rescan(false);
        let Some(files) = &self.files else { return masked.reader(Box::new(file)) };
        if files.usage == FileUse::Read {
            self.environment.fingerprint_at(real).into_iter().for_each(|fingerprint| files.note(real, fingerprint));
        }
        masked.reader(Box::new(utf16::decoded(file)))
    }

    pub(super) fn save(&self, real: &Path, data: &[u8]) -> backend::Result<()> {
        if let Some(files) = &self.files {
            return self.save_for_model(files, real, data);
        }
        let old = || Ok(self.saved_if_any(real)?.unwrap_or_default());
        self.backend().write(real, &self.restored(real, data, old)?)
    }

    fn save_for_model(&self, files: &CallFiles, real: &Path, data: &[u8]) -> backend::Result<()> {
        let last_read = files.last_read.lock().unwrap().take_if(|(path, _)| path == real);
        let old = match last_read {
            Some((_, old)) => old,
            None => self.saved_if_any(real)?,
        };
        let fingerprint = |bytes: &[u8]| match is_whole(bytes) {
            true => self.environment.fingerprint(bytes, bytes.len() as u64).ok(),
            false => self.environment.fingerprint_at(real),
        };
        let has_changed = old.as_deref().and_then(fingerprint).is_some_and(|now| files.has_changed(real, &now));
        if has_changed && files.usage == FileUse::Write {
            return Err(backend::Error::Invalid(format!(
                "{} was not written, because it has changed since you last saw it, and that change would be lost. \
                 Read it again and include the change, or use edit.",
                real.display()
            )));
        }
        let old_bytes = old.as_deref().unwrap_or_default();
        let mut data = self.restored(real, data, || Ok(read_up_to(&mut utf16::decoded(old_bytes), u64::MAX)?))?;
        if utf16::has_mark(old_bytes) {
            data = utf16::encoded_like(old_bytes, &data)?.into();
        }
        match is_whole(old_bytes) {
            true => self.backend().replace(real, old.as_deref(), &data)?,
            false => self.backend().write(real, &data)?,
        }
        // An edit shows the model nothing of what somebody else has changed.
        fingerprint(&data).filter(|_| !has_changed).into_iter().for_each(|fingerprint| files.note(real, fingerprint));
        Ok(())
    }
}

fn is_whole(loaded: &[u8]) -> bool {
    loaded.len() as u64 <= MAX_WHOLE_FILE_BYTES
}

pub(super) fn read_up_to(file: &mut impl Read, limit: u64) -> io::Result<Vec<u8>> {
    const USUAL_BYTES: u64 = 64 << 10;
    let mut data = Vec::with_capacity(limit.min(USUAL_BYTES) as usize);
    file.take(limit).read_to_end(&mut data)?;
    Ok(data)
}
