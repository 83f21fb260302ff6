//! All sessions in one SQLite database. `truth.sql` and `derived.sql` hold the schema.

mod database;
mod derived;
mod log;
mod rows;

use std::io;
use std::path::{Path, PathBuf};

use pinion_session::{Error, Header, Log, Result};

use self::database::Database;
use self::log::SqliteLog;
use self::rows::SessionRow;
use crate::{Lines, Listed, Store, last_used_first};

/// Keeps sessions in a database that many processes can write at once, each its own session.
///
/// A location is `DATABASE#NAME`, and may name any database.
pub struct SqliteStore {
    path: PathBuf,
}

impl SqliteStore {
    /// The file at `path` is made when the first entry is saved.
    pub fn new(path: PathBuf) -> Self {
        Self { path }
    }

    /// The store that `location` points into. `None` unless it is `FILE#NAME` with such a file, and no file itself.
    pub fn holding(location: &str) -> Option<Self> {
        let (path, _) = split_location(location)?;
        (path.is_file() && !Path::new(location).exists()).then(|| Self::new(path.into()))
    }

    fn select(&self, workspace: Option<&Path>, id: Option<&str>) -> Result<Vec<Listed>> {
        if let Ok(false) = self.path.try_exists() {
            return Ok(Vec::new());
        }
        let rows = rows::sessions(&Database::for_reading(&self.path)?.connection, id);
        let rows = rows.map_err(|cause| Error::read(&self.path.to_string_lossy(), io::Error::other(cause)))?;
        let is_held = |row: &SessionRow| row.header.is_in(workspace) || workspace == Some(row.workspace.as_ref());
        let rows = rows.into_iter().filter(|row| id.is_none_or(|id| row.header.id == id));
        let sessions = rows.filter(is_held).map(|SessionRow { name, header, modified, .. }| Listed {
            location: location_of(&self.path, &name),
            header,
            modified,
        });
        Ok(last_used_first(sessions.collect()))
    }
}

fn location_of(path: &Path, name: &str) -> String {
    format!("{}#{name}", path.display())
}

fn split_location(location: &str) -> Option<(&Path, &str)> {
    // A name is also that of a lock file, and so must not lead elsewhere.
    let (path, name) = location.rsplit_once('#').filter(|(_, name)| name.contains('_') && !name.contains('/'))?;
    Some((path.as_ref(), name))
}

impl Store for SqliteStore {
    fn list(&self, workspace: Option<&Path>) -> Result<Vec<Listed>> {
        self.select(workspace, None)
    }

    fn with_id(&self, workspace: Option<&Path>, id: &str) -> Result<Vec<Listed>> {
        self.select(workspace, Some(id))
    }

    fn create(&self, header: Header) -> Result<Box<dyn Log>> {
        Ok(Box::new(SqliteLog::unsaved(&self.path, header)))
    }

    fn open(&self, location: &str) -> Result<Box<dyn Log>> {
        let mut log = SqliteLog::open(location, true)?;
        log.repair();
        Ok(Box::new(log))
    }

    fn read(&self, location: &str) -> Result<Box<dyn Log>> {
        Ok(Box::new(SqliteLog::open(location, false)?))
    }

    fn remove(&self, location: &str) -> Result<()> {
        SqliteLog::open(location, true)?.remove()
    }

    fn set_modified(&self, location: &str, time: std::time::SystemTime) -> Result<()> {
        let (path, name) = split_location(location).ok_or_else(|| Error::missing(location))?;
        let set = rows::set_modified(&Database::for_writing(path)?.connection, name, time);
        set.map_err(|cause| Error::write(location, io::Error::other(cause)))
    }

    fn import(&self, header: Header, lines: &mut Lines) -> Result<Box<dyn Log>> {
        let mut log = SqliteLog::unsaved(&self.path, header);
        log.begin(lines)?;
        match log.sync() {
            Ok(()) => Ok(Box::new(log)),
            Err(error) => log.remove().and(Err(error)),
        }
    }
}
