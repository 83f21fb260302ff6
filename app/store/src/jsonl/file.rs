//! Reads and appends to one session file. A line's position is its offset.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use pinion_session::{Error, Header, Link, Log, Position, Result, VERSION};
use serde::de::IgnoredAny;

use super::head::{describe, read_header};
use super::resave::{Tail, resave};
use super::window::Window;
use crate::folder::Folder;
use crate::link::link_in;
use crate::lock::Lock;
use crate::replaced;

pub(super) struct JsonlFile {
    path: PathBuf,
    location: String,
    header: Header,
    /// The file is `None` until the first entry is saved.
    file: Option<File>,
    /// A reader has a file and no lock.
    lock: Option<Lock>,
    first_entry: Position,
    window: Window,
    tail: Tail,
    warning: Option<String>,
    has_unsynced_lines: bool,
    unsynced_folder: Option<Folder>,
}

impl JsonlFile {
    pub fn unsaved(path: &Path, header: Header) -> Self {
        Self {
            path: path.into(),
            location: path.display().to_string(),
            header,
            file: None,
            lock: None,
            first_entry: 0,
            window: Window::default(),
            tail: Tail::default(),
            warning: None,
            has_unsynced_lines: false,
            unsynced_folder: None,
        }
    }

    /// Goes on with a file that was just written and synced.
    pub fn written(path: &Path, header: Header, (file, lock): (File, Lock)) -> Self {
        let (first_entry, tail) = (header.to_json().len() as Position + 1, Tail::of(&file).unwrap_or_default());
        Self { file: Some(file), lock: Some(lock), first_entry, tail, ..Self::unsaved(path, header) }
    }

    pub fn locked(location: &str, options: &OpenOptions) -> Result<Self> {
        let opened = Lock::open(regular_file(location)?, options).map_err(|cause| match cause.kind() {
            ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem if File::open(location).is_ok() => {
                Error::WriteProtected { path: location.into() }
            }
            _ => Error::read(location, cause),
        })?;
        let (file, lock) = opened.ok_or_else(|| Error::InUse { location: location.into() })?;
        let tail = Tail::of(&file).map_err(|cause| Error::read(location, cause))?;
        Ok(Self { lock: Some(lock), tail, ..Self::existing(location, file)? })
    }

    pub fn unlocked(location: &str) -> Result<Self> {
        Self::existing(location, File::open(regular_file(location)?).map_err(|cause| Error::read(location, cause))?)
    }

    fn existing(location: &str, file: File) -> Result<Self> {
        match read_header(location.as_ref(), &file).map_err(|cause| Error::read(location, cause))? {
            None => Err(Error::NotASession { location: location.into() }),
            Some((Header { version, .. }, _)) if version > VERSION => {
                Err(Error::Version { location: location.into(), version })
            }
            Some((header, first_entry)) => {
                Ok(Self { file: Some(file), first_entry, ..Self::unsaved(location.as_ref(), header) })
            }
        }
    }

    /// Saves the header and the first line in one write, where there is no file or an empty one.
    fn begin(&mut self, line: &str) -> Result<Position> {
        let location = self.location.clone();
        let unwritable = |cause| Error::write(&location, cause);
        let folder = Folder::make_for(&self.path).map_err(unwritable)?;
        let is_new = self.path.symlink_metadata().is_err();
        let opened = Lock::open(&self.path, File::options().read(true).append(true).create(true).mode(0o600));
        let Some((file, lock)) = opened.map_err(unwritable)? else { return Err(Error::InUse { location }) };
        match file.metadata().map_err(unwritable)? {
            found if found.is_file() && found.len() == 0 => {}
            _ if describe(&self.path).is_some() => return Err(Error::Exists { location }),
            _ => return Err(Error::NotASession { location }),
        }
        let header = self.header.to_json();
        let written = write_line(&file, &[&header, line].join("\n"));
        if written.is_err() && is_new {
            _ = fs::remove_file(&self.path);
        }
        (_, self.tail) = written.map_err(unwritable)?;
        (self.file, self.lock, self.unsynced_folder) = (Some(file), Some(lock), Some(folder));
        self.first_entry = header.len() as Position + 1;
        Ok(self.first_entry)
    }

    /// Saves the session again if its file was deleted or replaced, since nobody would find what is added to that.
    fn ensure_in_place(&mut self) -> Result<()> {
        let (Some(file), Some(lock)) = (&self.file, &self.lock) else { return Ok(()) };
        let unwritable = |cause| Error::write(&self.location, cause);
        if !self.tail.is_in(file).map_err(unwritable)? {
            return Err(Error::Changed { location: self.location.clone() });
        }
        if lock.is_replaced(&self.path) {
            let ((file, lock), other) = resave(file, &self.path).map_err(unwritable)?;
            (self.file, self.lock, self.unsynced_folder) = (Some(file), Some(lock), None);
            self.warning = Some(replaced::warning(&self.location, other.as_deref()));
        }
        Ok(())
    }
}

/// Opening a pipe or a terminal would wait for ever.
fn regular_file(location: &str) -> Result<&Path> {
    match fs::metadata(location).map_err(|cause| Error::read(location, cause))?.is_file() {
        true => Ok(location.as_ref()),
        false => Err(Error::NotASession { location: location.into() }),
    }
}

fn write_line(mut file: &File, line: &str) -> io::Result<(Position, Tail)> {
    let end = file.metadata()?.len();
    let mut last = [b'\n'];
    file.read_at(&mut last, end.saturating_sub(1))?;
    // A crash can leave half a line, which must not run into this one.
    let separator = if last == [b'\n'] { "" } else { "\n" };
    let text = [separator, line, "\n"].concat();
    file.write_all(text.as_bytes()).inspect_err(|_| _ = file.set_len(end))?;
    Ok((end + separator.len() as Position, Tail::after(end, text.as_bytes())))
}

impl Log for JsonlFile {
    fn header(&self) -> &Header {
        &self.header
    }

    fn location(&self) -> &str {
        &self.location
    }

    fn scan(&mut self, visit: &mut dyn FnMut(Position, Option<Link>)) -> Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        let mut position = self.first_entry;
        loop {
            let line = self.window.line_at(file, position).map_err(|cause| Error::read(&self.location, cause))?;
            let is_last = !line.ends_with(b"\n");
            let is_torn = is_last && serde_json::from_slice::<IgnoredAny>(line).is_err();
            if !is_torn && !line.trim_ascii_start().is_empty() {
                visit(position, link_in(line));
            }
            // Going on would take the rest of a line that is being written for a new one.
            if is_last {
                return Ok(());
            }
            position += line.len() as Position;
        }
    }

    fn read(&mut self, position: Position) -> Result<Vec<u8>> {
        let file = self.file.as_ref().expect("only a saved line has a position");
        let line = self.window.line_at(file, position).map_err(|cause| Error::read(&self.location, cause))?;
        Ok(line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line).into())
    }

    fn append(&mut self, line: &str) -> Result<Position> {
        self.ensure_in_place()?;
        let position;
        match (&self.file, &self.lock) {
            (Some(file), Some(_)) => {
                (position, self.tail) = write_line(file, line).map_err(|cause| Error::write(&self.location, cause))?;
            }
            (Some(_), None) => return Err(Error::ReadOnly { location: self.location.clone() }),
            (None, _) => position = self.begin(line)?,
        }
        self.has_unsynced_lines = true;
        Ok(position)
    }

    fn sync(&mut self) -> Result<()> {
        self.ensure_in_place()?;
        let Some(file) = self.file.as_ref().filter(|_| self.has_unsynced_lines) else { return Ok(()) };
        let synced = file.sync_data().and_then(|()| self.unsynced_folder.as_ref().map_or(Ok(()), Folder::sync));
        synced.map_err(|cause| Error::write(&self.location, cause))?;
        (self.has_unsynced_lines, self.unsynced_folder) = (false, None);
        Ok(())
    }

    fn take_warning(&mut self) -> Option<String> {
        self.warning.take()
    }
}
