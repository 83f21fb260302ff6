//! Connects to the database, once it is known to be pinion's.
//!
//! Only SQLite may open the file: closing any other descriptor of it would release this process's locks on it.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pinion_session::{Error, Result};
use rusqlite::{Connection, ErrorCode, MAIN_DB, OpenFlags, ffi};

use super::derived;
use crate::folder::Folder;
use crate::lock::Lock;
use crate::replaced::FileId;

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"pini");
const SCHEMA_VERSION: i64 = 1;
const DRAFT_PREFIX: &str = ".pinion-database-";
/// Writers take turns. The longest turn is the import of a whole session.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) struct Database {
    pub connection: Connection,
    /// Links are resolved, as in SQLite, so that all users of the database find the same files beside it.
    path: PathBuf,
    /// The files that the connection has open.
    main_file: Option<FileId>,
    log_file: Option<FileId>,
}

impl Database {
    /// Connects for writing, and makes the database if there is none.
    pub fn create(path: &Path) -> Result<Self> {
        if !path.exists() {
            initialise(path).map_err(|cause| Error::write(&path.to_string_lossy(), cause))?;
        }
        Self::for_writing(path)
    }

    pub fn for_writing(path: &Path) -> Result<Self> {
        // A commit outlives the process. Outliving a loss of power is left to `sync`.
        let settings =
            "PRAGMA synchronous = NORMAL; PRAGMA checkpoint_fullfsync = ON; PRAGMA journal_size_limit = 8388608";
        let path = regular_file(path)?;
        Self::checked(connect(&path, OpenFlags::SQLITE_OPEN_READ_WRITE, settings), path)
    }

    pub fn for_reading(path: &Path) -> Result<Self> {
        let path = regular_file(path)?;
        // A read-only connection would leave its -wal and -shm files behind.
        let connection = connect(&path, OpenFlags::SQLITE_OPEN_READ_WRITE, "PRAGMA query_only = ON").or_else(|cause| {
            // A read-only or full disk has no room for those files. With no log, the main file is all there is.
            if has_log(&path) {
                return Err(cause);
            }
            let escaped = path.to_string_lossy().replace('%', "%25").replace('?', "%3f").replace('#', "%23");
            let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
            connect(format!("file:{escaped}?immutable=1").as_ref(), flags, "")
        });
        Self::checked(connection, path)
    }

    fn checked(connection: rusqlite::Result<Connection>, path: PathBuf) -> Result<Self> {
        let identified = connection.and_then(|connection| {
            let query = "SELECT * FROM pragma_application_id, pragma_user_version";
            Ok((connection.query_row(query, [], |row| <(i32, i64)>::try_from(row))?, connection))
        });
        let shown = path.display().to_string();
        match identified {
            Ok(((APPLICATION_ID, SCHEMA_VERSION), connection)) => {
                let id = |suffix| beside(&path, suffix).metadata().ok().map(|file| FileId::of(&file));
                Ok(Self { connection, main_file: id(""), log_file: id("-wal"), path })
            }
            Ok(((APPLICATION_ID, version), _)) if version > SCHEMA_VERSION => {
                Err(Error::Schema { path: shown, version })
            }
            Err(cause) if cause.sqlite_error_code() == Some(ErrorCode::ReadOnly) => {
                Err(Error::WriteProtected { path: shown })
            }
            Err(cause) if cause.sqlite_error_code() != Some(ErrorCode::NotADatabase) => {
                Err(Error::read(&shown, io::Error::other(cause)))
            }
            _ => Err(Error::NotADatabase { path: shown }),
        }
    }

    pub fn lease(&self, name: &str, location: &str) -> Result<Lease> {
        let path = beside(&self.path, "-locks").join(name);
        let opened = Folder::make_for(&path)
            .and_then(|_| Lock::open(&path, File::options().append(true).create(true).mode(0o600)));
        match opened.map_err(|cause| Error::write(location, cause))? {
            Some((_, lock)) => Ok(Lease { path, lock }),
            None => Err(Error::InUse { location: location.into() }),
        }
    }

    /// Whether the connection's file was deleted or replaced. All of it can still be read.
    pub fn is_replaced(&self) -> bool {
        self.main_file.is_some_and(|file| file.is_replaced(&self.path))
    }

    /// Removes the log of a file that has left, which would be taken for a part of the next file at its path.
    pub fn remove_own_log(&self) -> io::Result<()> {
        // A file that was only moved should have all that the log holds.
        _ = self.connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
        let _one_at_a_time = lock_folder_of(&self.path);
        let is_own = self.log_file.is_some_and(|log| !log.is_replaced(&beside(&self.path, "-wal")));
        if is_own { remove_log(&self.path) } else { Ok(()) }
    }

    /// Makes all commits so far survive a loss of power. Each is in the log, or was synced when it left the log.
    pub fn sync(&self) -> io::Result<()> {
        // SQLite holds no lock on the log, so it is safe to open.
        File::open(beside(&self.path, "-wal"))?.sync_data()
    }
}

fn regular_file(path: &Path) -> Result<PathBuf> {
    let resolved = path.canonicalize().map_err(|cause| Error::read(&path.to_string_lossy(), cause))?;
    if resolved.is_file() { Ok(resolved) } else { Err(Error::NotADatabase { path: path.display().to_string() }) }
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut path = path.to_owned();
    path.as_mut_os_string().push(suffix);
    path
}

fn has_log(path: &Path) -> bool {
    beside(path, "-wal").metadata().is_ok_and(|log| log.len() > 0)
}

/// The index goes first, so that a kill in between leaves the file by which the log is known.
fn remove_log(path: &Path) -> io::Result<()> {
    ["-shm", "-wal"].into_iter().try_for_each(|suffix| match fs::remove_file(beside(path, suffix)) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    })
}

/// Returns `None` on a file system without locks.
fn lock_folder_of(path: &Path) -> Option<Lock> {
    Lock::wait_for(File::open(std::path::absolute(path).ok()?.parent()?).ok()?)
}

fn connect(path: &Path, flags: OpenFlags, settings: &str) -> rusqlite::Result<Connection> {
    let connection = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    if flags.contains(OpenFlags::SQLITE_OPEN_READ_WRITE) && connection.is_readonly(MAIN_DB)? && !has_log(path) {
        // Going on would leave write-protected -wal and -shm files, in the way of every later writer.
        return Err(rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_READONLY), None));
    }
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.execute_batch(settings)?;
    // Opening is lazy, and would not show that the file cannot be read.
    connection.pragma_query(None, "schema_version", |_| Ok(()))?;
    Ok(connection)
}

/// Builds the database aside, so that it appears whole, and only once however many processes try.
fn initialise(path: &Path) -> io::Result<()> {
    let folder = Folder::make_for(path)?;
    let lock = lock_folder_of(path);
    if path.exists() {
        return Ok(());
    }
    if lock.is_some() {
        // These were left by a kill, and by a database that was deleted.
        let is_draft = |file: &fs::DirEntry| file.file_name().to_string_lossy().starts_with(DRAFT_PREFIX);
        folder.path.read_dir()?.flatten().filter(is_draft).for_each(|draft| _ = fs::remove_file(draft.path()));
        remove_log(path)?;
    }
    // Its mode is 0600, which SQLite gives to the -wal and -shm files too.
    let draft = tempfile::Builder::new().prefix(DRAFT_PREFIX).tempfile_in(&folder.path)?.into_temp_path();
    let schema = format!(
        "PRAGMA page_size = 8192; PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; PRAGMA auto_vacuum = FULL;
         BEGIN; PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {SCHEMA_VERSION}; {} {} COMMIT;
         PRAGMA journal_mode = WAL;",
        include_str!("truth.sql"),
        derived::SCHEMA,
    );
    // Any statement after these would make -wal and -shm files for the draft.
    let built = Connection::open_with_flags(&draft, OpenFlags::SQLITE_OPEN_READ_WRITE);
    built.and_then(|connection| connection.execute_batch(&schema)).map_err(io::Error::other)?;
    File::open(&draft)?.sync_all()?;
    match draft.persist_noclobber(path) {
        Err(failed) if failed.error.kind() != io::ErrorKind::AlreadyExists => Err(failed.error),
        _ => folder.sync(),
    }
}

/// The right to write one session. SQLite locks only the whole database, so each session has a lock file.
pub(super) struct Lease {
    path: PathBuf,
    lock: Lock,
}

impl Lease {
    /// Whether the lock file was deleted, so that it keeps nobody out.
    pub fn is_deleted(&self) -> bool {
        self.lock.is_replaced(&self.path)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // It is still locked here. A file that a kill leaves behind is locked by nobody, and does no harm.
        if !self.is_deleted() {
            _ = fs::remove_file(&self.path);
        }
    }
}
