//! One session of a database. A line's position is its row's.

use std::io;
use std::path::{Path, PathBuf};

use super::database::Database;
use super::lease::Lease;
use super::rows::{self, SessionKey};
use super::{derived, location_of, split_location};
use crate::header::VERSION;
use crate::store::{Lines, Log, Position};
use crate::{Error, Header, Link, Result};

pub(super) struct SqliteLog {
    path: PathBuf,
    location: String,
    header: Header,
    /// `None` until the first entry is saved.
    saved: Option<Saved>,
    has_unsynced_lines: bool,
}

struct Saved {
    database: Database,
    key: SessionKey,
    /// `None` for a reader.
    _lease: Option<Lease>,
}

fn unreadable(location: &str) -> impl Fn(rusqlite::Error) -> Error + Copy {
    move |cause| Error::read(location, io::Error::other(cause))
}

fn unwritable(location: &str) -> impl Fn(rusqlite::Error) -> Error + Copy {
    move |cause| Error::write(location, io::Error::other(cause))
}

impl SqliteLog {
    pub fn unsaved(path: &Path, header: Header) -> Self {
        let location = location_of(path, &header.stem());
        Self { path: path.into(), location, header, saved: None, has_unsynced_lines: false }
    }

    pub fn writer(location: &str) -> Result<Self> {
        let (path, name) = split_location(location).ok_or_else(|| Error::missing(location))?;
        let database = Database::for_writing(path)?;
        let lease = Lease::take(database.lock_path(name), location)?;
        Self::existing(location, database, Some(lease))
    }

    pub fn reader(location: &str) -> Result<Self> {
        let (path, _) = split_location(location).ok_or_else(|| Error::missing(location))?;
        Self::existing(location, Database::for_reading(path)?, None)
    }

    fn existing(location: &str, database: Database, _lease: Option<Lease>) -> Result<Self> {
        let (path, name) = split_location(location).ok_or_else(|| Error::missing(location))?;
        let found = rows::find_session(&database.connection, name).map_err(unreadable(location))?;
        let (key, header) = found.ok_or_else(|| Error::missing(location))?;
        let location = location.to_owned();
        let Some(header) = Header::from_json(&header) else { return Err(Error::NotASession { location }) };
        if header.version > VERSION {
            return Err(Error::Version { location, version: header.version });
        }
        Ok(Self { location, saved: Some(Saved { database, key, _lease }), ..Self::unsaved(path, header) })
    }

    /// Saves the header and `lines` in one transaction. Returns the position of the last line.
    pub fn begin(&mut self, lines: &mut Lines) -> Result<Position> {
        let mut database = Database::create(&self.path)?;
        let lease = Lease::take(database.lock_path(&self.header.stem()), &self.location)?;
        let unwritable = unwritable(&self.location);
        let transaction = rows::begin_writing(&mut database.connection).map_err(unwritable)?;
        let key = rows::add_session(&transaction, &self.header).map_err(unwritable)?;
        let key = key.ok_or_else(|| Error::Exists { location: self.location.clone() })?;
        let mut position = 0;
        for line in lines {
            position = rows::add_line(&transaction, key, &line?).map_err(unwritable)?;
        }
        transaction.commit().map_err(unwritable)?;
        (self.saved, self.has_unsynced_lines) = (Some(Saved { database, key, _lease: Some(lease) }), true);
        Ok(position as Position)
    }

    /// Rebuilds what is stale. If that fails, as on a full disk, the entries serve and the next writer tries again.
    pub fn repair(&mut self) {
        if let Some(Saved { database, key, .. }) = &mut self.saved {
            _ = derived::repair(&mut database.connection, *key);
        }
    }

    pub fn remove(self) -> Result<()> {
        let Some(mut saved) = self.saved else { return Ok(()) };
        let removed = rows::remove_session(&mut saved.database.connection, saved.key);
        removed.map_err(|cause| Error::Remove { location: self.location, cause: io::Error::other(cause) })
    }
}

impl Saved {
    fn append(&mut self, line: &str) -> rusqlite::Result<Position> {
        let transaction = rows::begin_writing(&mut self.database.connection)?;
        rows::mark_used(&transaction, self.key)?;
        let position = rows::add_line(&transaction, self.key, line.as_bytes())?;
        transaction.commit()?;
        Ok(position as Position)
    }
}

impl Log for SqliteLog {
    fn header(&self) -> &Header {
        &self.header
    }

    fn location(&self) -> &str {
        &self.location
    }

    fn scan(&mut self, visit: &mut dyn FnMut(Position, Option<Link>)) -> Result<()> {
        let Some(Saved { database, key, .. }) = &mut self.saved else { return Ok(()) };
        derived::each_link(&mut database.connection, *key, |position, link| visit(position as Position, link))
            .map_err(unreadable(&self.location))
    }

    fn read(&mut self, position: Position) -> Result<Vec<u8>> {
        let Saved { database, key, .. } = self.saved.as_ref().expect("only a saved line has a position");
        let line = rows::line(&database.connection, *key, position as i64).map_err(unreadable(&self.location))?;
        line.ok_or_else(|| Error::missing(&self.location))
    }

    fn append(&mut self, line: &str) -> Result<Position> {
        let Some(saved) = &mut self.saved else { return self.begin(&mut std::iter::once(Ok(line.into()))) };
        self.has_unsynced_lines = true;
        saved.append(line).map_err(unwritable(&self.location))
    }

    fn sync(&mut self) -> Result<()> {
        let Some(saved) = self.saved.as_ref().filter(|_| self.has_unsynced_lines) else { return Ok(()) };
        saved.database.sync().map_err(|cause| Error::write(&self.location, cause))?;
        self.has_unsynced_lines = false;
        Ok(())
    }
}
