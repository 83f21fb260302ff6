//! One session of a database. A line's position is its index, which stays when the session is saved again.

use std::io;
use std::path::{Path, PathBuf};

use pinion_session::{Error, Header, Link, Log, Position, Result, VERSION};

use super::database::{Database, Lease};
use super::rows::{self, SessionKey};
use super::{derived, location_of, split_location};
use crate::naming::stem;
use crate::{Lines, replaced};

pub(super) struct SqliteLog {
    path: PathBuf,
    name: String,
    location: String,
    header: Header,
    /// This is `None` until the first entry is saved.
    saved: Option<Saved>,
    /// A reader has no lease.
    lease: Option<Lease>,
    has_unsynced_lines: bool,
    warning: Option<String>,
}

struct Saved {
    database: Database,
    key: SessionKey,
    /// The row of each line. A reader knows them from its last scan.
    rows: Vec<i64>,
}

fn unreadable(location: &str) -> impl Fn(rusqlite::Error) -> Error + Copy {
    move |cause| Error::read(location, io::Error::other(cause))
}

fn unwritable(location: &str) -> impl Fn(rusqlite::Error) -> Error + Copy {
    move |cause| Error::write(location, io::Error::other(cause))
}

impl SqliteLog {
    pub fn unsaved(path: &Path, header: Header) -> Self {
        let (name, path) = (stem(&header), path.to_owned());
        let location = location_of(&path, &name);
        Self { path, name, location, header, saved: None, lease: None, has_unsynced_lines: false, warning: None }
    }

    pub fn open(location: &str, is_writer: bool) -> Result<Self> {
        let (path, name) = split_location(location).ok_or_else(|| Error::missing(location))?;
        let database = if is_writer { Database::for_writing(path) } else { Database::for_reading(path) }?;
        let lease = is_writer.then(|| database.lease(name, location)).transpose()?;
        let found = rows::find_session(&database.connection, name).map_err(unreadable(location))?;
        let rows::SessionRow { key, name, header, .. } = found.ok_or_else(|| Error::missing(location))?;
        if header.version > VERSION {
            return Err(Error::Version { location: location.into(), version: header.version });
        }
        let rows = lease.as_ref().map(|_| rows::positions(&database.connection, key)).transpose();
        let saved = Saved { rows: rows.map_err(unreadable(location))?.unwrap_or_default(), database, key };
        Ok(Self { name, location: location.into(), saved: Some(saved), lease, ..Self::unsaved(path, header) })
    }

    /// Saves the header and `lines` in one transaction.
    pub fn begin(&mut self, lines: &mut Lines) -> Result<()> {
        let mut database = Database::create(&self.path)?;
        let lease = database.lease(&self.name, &self.location)?;
        let transaction = rows::begin_writing(&mut database.connection).map_err(unwritable(&self.location))?;
        let (key, rows) = self.insert(transaction, lines)?;
        (self.saved, self.lease, self.has_unsynced_lines) = (Some(Saved { database, key, rows }), Some(lease), true);
        Ok(())
    }

    fn insert(&self, transaction: rusqlite::Transaction, lines: &mut Lines) -> Result<(SessionKey, Vec<i64>)> {
        let unwritable = unwritable(&self.location);
        let key = rows::add_session(&transaction, &self.name, &self.header).map_err(unwritable)?;
        let key = key.ok_or_else(|| Error::Exists { location: self.location.clone() })?;
        let rows = lines.map(|line| rows::add_line(&transaction, key, &line?).map_err(unwritable));
        let rows = rows.collect::<Result<_>>()?;
        transaction.commit().map_err(unwritable)?;
        Ok((key, rows))
    }

    /// Saves the session again if its database was deleted or replaced, since nobody would find what is added to that.
    fn ensure_in_place(&mut self) -> Result<()> {
        let (Some(old), Some(lease)) = (&self.saved, &self.lease) else { return Ok(()) };
        if !old.database.is_replaced() {
            return Ok(());
        }
        let unwritable = unwritable(&self.location);
        old.database.remove_own_log().map_err(|cause| Error::write(&self.location, cause))?;
        let mut database = Database::create(&self.path)?;
        if lease.is_deleted() {
            self.lease = Some(database.lease(&self.name, &self.location)?);
        }
        let (transaction, mut kept) = (rows::begin_writing(&mut database.connection).map_err(unwritable)?, None);
        if let Some(other) = rows::find_session(&transaction, &self.name).map_err(unwritable)? {
            if old.begins_with(&transaction, other.key).map_err(unwritable)? {
                rows::remove_session(&transaction, other.key).map_err(unwritable)?;
            } else {
                let name = replaced::backup_name(&self.name);
                rows::rename_session(&transaction, other.key, &name).map_err(unwritable)?;
                kept = Some(location_of(&self.path, &name));
            }
        }
        let (key, rows) = self.insert(transaction, &mut old.rows.iter().map(|row| old.line(*row, &self.location)))?;
        (self.saved, self.has_unsynced_lines) = (Some(Saved { database, key, rows }), true);
        self.warning = Some(replaced::warning(&self.location, kept.as_deref()));
        Ok(())
    }

    /// Rebuilds what is stale. If that fails, as on a full disk, the entries serve and the next writer tries again.
    pub fn repair(&mut self) {
        if let Some(Saved { database, key, .. }) = &mut self.saved {
            _ = derived::repair(&mut database.connection, *key);
        }
    }

    pub fn remove(self) -> Result<()> {
        let Some(mut saved) = self.saved else { return Ok(()) };
        let removed = rows::begin_writing(&mut saved.database.connection)
            .and_then(|transaction| rows::remove_session(&transaction, saved.key).and_then(|()| transaction.commit()));
        removed.map_err(|cause| Error::Remove { location: self.location, cause: io::Error::other(cause) })
    }
}

impl Saved {
    fn line(&self, row: i64, location: &str) -> Result<Vec<u8>> {
        let line = rows::line(&self.database.connection, self.key, row).map_err(unreadable(location))?;
        line.ok_or_else(|| Error::missing(location))
    }

    /// Whether this session holds all that the session `other` of the database `db` does.
    fn begins_with(&self, db: &rusqlite::Connection, other: SessionKey) -> rusqlite::Result<bool> {
        let (mut own_rows, mut is_same) = (self.rows.iter(), true);
        rows::each_line(db, other, |_, line| {
            let own = own_rows.next().map(|row| rows::line(&self.database.connection, self.key, *row)).transpose()?;
            is_same &= own.flatten().is_some_and(|own| own == line);
            Ok(())
        })?;
        Ok(is_same)
    }

    /// Returns `None` if another program has deleted the session or its last entry.
    fn append(&mut self, line: &str) -> rusqlite::Result<Option<Position>> {
        let transaction = rows::begin_writing(&mut self.database.connection)?;
        let has_last = self.rows.last().map_or(Ok(true), |last| rows::has_line(&transaction, self.key, *last))?;
        if !(has_last && rows::mark_used(&transaction, self.key)?) {
            return Ok(None);
        }
        let row = rows::add_line(&transaction, self.key, line.as_bytes())?;
        transaction.commit()?;
        self.rows.push(row);
        Ok(Some(self.rows.len() as Position - 1))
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
        let Some(Saved { database, key, rows }) = &mut self.saved else { return Ok(()) };
        rows.clear();
        let visit = |row, link: Option<Link>| {
            visit(rows.len() as Position, link);
            rows.push(row);
        };
        derived::each_link(&mut database.connection, *key, visit).map_err(unreadable(&self.location))
    }

    fn read(&mut self, position: Position) -> Result<Vec<u8>> {
        let saved = self.saved.as_ref().expect("only a saved line has a position");
        saved.line(*saved.rows.get(position as usize).ok_or_else(|| Error::missing(&self.location))?, &self.location)
    }

    fn append(&mut self, line: &str) -> Result<Position> {
        if self.saved.is_some() && self.lease.is_none() {
            return Err(Error::ReadOnly { location: self.location().into() });
        }
        self.ensure_in_place()?;
        let Some(saved) = &mut self.saved else { return self.begin(&mut std::iter::once(Ok(line.into()))).map(|()| 0) };
        self.has_unsynced_lines = true;
        let position = saved.append(line).map_err(unwritable(&self.location))?;
        position.ok_or_else(|| Error::Changed { location: self.location.clone() })
    }

    fn sync(&mut self) -> Result<()> {
        self.ensure_in_place()?;
        let Some(saved) = self.saved.as_ref().filter(|_| self.has_unsynced_lines) else { return Ok(()) };
        saved.database.sync().map_err(|cause| Error::write(&self.location, cause))?;
        self.has_unsynced_lines = false;
        Ok(())
    }

    fn take_warning(&mut self) -> Option<String> {
        self.warning.take()
    }
}
