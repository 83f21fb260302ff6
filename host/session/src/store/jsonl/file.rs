//! Reads and appends to one session file. A line's position is its offset.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;

use crate::header::VERSION;
use crate::store::{Listed, Log, Position};
use crate::{Error, Header, Link, Result};

/// Keeps a large file that is no session from being read whole.
const MAX_HEADER_BYTES: u64 = 1 << 20;

pub(super) struct JsonlFile {
    path: PathBuf,
    location: String,
    header: Header,
    /// Locked for as long as it is open. `None` until the first entry is saved.
    file: Option<File>,
    first_entry: Position,
}

pub(super) fn describe(path: &Path) -> Option<Listed> {
    let metadata = path.metadata().ok().filter(fs::Metadata::is_file)?;
    let (header, _) = read_header(&File::open(path).ok()?).ok()??;
    Some(Listed { location: path.to_str()?.into(), header, modified: metadata.modified().ok()? })
}

/// Also returns where the entries begin.
fn read_header(file: &File) -> io::Result<Option<(Header, Position)>> {
    let (mut reader, mut line) = (BufReader::new(file.take(MAX_HEADER_BYTES)), Vec::new());
    let blank = |line: &[u8]| line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii().to_owned();
    while blank(&line).is_empty() && reader.read_until(b'\n', &mut line)? > 0 {}
    Ok(serde_json::from_slice(&blank(&line)).ok().map(|header| (header, line.len() as Position)))
}

impl JsonlFile {
    pub fn unsaved(path: &Path, header: Header) -> Self {
        Self { path: path.into(), location: path.display().to_string(), header, file: None, first_entry: 0 }
    }

    pub fn open(path: &Path) -> Result<Self> {
        let location = path.display().to_string();
        let unreadable = |cause| Error::Read { location: location.clone(), cause };
        let file = File::options().read(true).append(true).open(path).map_err(unreadable)?;
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(Error::InUse { location });
        }
        match read_header(&file).map_err(unreadable)? {
            None => Err(Error::NotASession { location }),
            Some((Header { version, .. }, _)) if version != VERSION => Err(Error::Version { location, version }),
            Some((header, first_entry)) => Ok(Self { file: Some(file), first_entry, ..Self::unsaved(path, header) }),
        }
    }

    fn create(&self) -> io::Result<File> {
        // A conversation holds whatever the tools have read.
        fs::DirBuilder::new().recursive(true).mode(0o700).create(self.path.parent().unwrap_or(Path::new(".")))?;
        let file = File::options().read(true).append(true).create_new(true).mode(0o600).open(&self.path)?;
        // A file system without locks still has to hold sessions.
        _ = file.try_lock();
        write_line(&file, &self.header.to_json()).inspect_err(|_| _ = fs::remove_file(&self.path))?;
        Ok(file)
    }

    fn unreadable(&self, cause: io::Error) -> Error {
        Error::Read { location: self.location.clone(), cause }
    }
}

fn write_line(mut file: &File, line: &str) -> io::Result<Position> {
    let end = file.metadata()?.len();
    let mut last = [b'\n'];
    file.read_at(&mut last, end.saturating_sub(1))?;
    // A crash can leave half a line, which must not run into this one.
    let separator = if last == [b'\n'] { "" } else { "\n" };
    file.write_all([separator, line, "\n"].concat().as_bytes()).inspect_err(|_| _ = file.set_len(end))?;
    Ok(end + separator.len() as Position)
}

fn lines_from(mut file: &File, position: Position, buffer: usize) -> io::Result<BufReader<&File>> {
    file.seek(SeekFrom::Start(position))?;
    Ok(BufReader::with_capacity(buffer, file))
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
        let mut reader = lines_from(file, self.first_entry, 256 << 10).map_err(|cause| self.unreadable(cause))?;
        let (mut position, mut line) = (self.first_entry, Vec::new());
        while reader.read_until(b'\n', &mut line).map_err(|cause| self.unreadable(cause))? > 0 {
            let is_torn = !line.ends_with(b"\n") && serde_json::from_slice::<IgnoredAny>(&line).is_err();
            if !is_torn && !line.trim_ascii().is_empty() {
                visit(position, Link::from_json(&line));
            }
            position += line.len() as Position;
            line.clear();
        }
        Ok(())
    }

    fn read(&mut self, position: Position) -> Result<Vec<u8>> {
        let file = self.file.as_ref().expect("only a saved line has a position");
        let mut line = Vec::new();
        let read = lines_from(file, position, 8 << 10).and_then(|mut reader| reader.read_until(b'\n', &mut line));
        read.map_err(|cause| self.unreadable(cause))?;
        line.truncate(line.trim_ascii_end().len());
        Ok(line)
    }

    fn append(&mut self, line: &str) -> Result<Position> {
        let mut write = || {
            if self.file.is_none() {
                let file = self.create()?;
                self.first_entry = file.metadata()?.len();
                self.file = Some(file);
            }
            write_line(self.file.as_ref().expect("it was just made"), line)
        };
        write().map_err(|cause| Error::Write { location: self.location.clone(), cause })
    }
}
