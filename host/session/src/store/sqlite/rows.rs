//! The statements on sessions and their entries.

use std::time::{Duration, SystemTime};

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension, Result, Transaction, TransactionBehavior};

use super::derived;
use crate::Header;

pub(super) type SessionKey = i64;

pub(super) struct SessionRow {
    pub name: String,
    pub header: String,
    pub modified: SystemTime,
}

/// Takes the write lock first, since a transaction that has read would fail instead of waiting for it.
/// A derived table that was dropped is back by then.
pub(super) fn begin_writing(db: &mut Connection) -> Result<Transaction<'_>> {
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    derived::restore_tables(&transaction)?;
    Ok(transaction)
}

pub(super) fn sessions(db: &Connection) -> Result<Vec<SessionRow>> {
    let mut statement = db.prepare("SELECT name, header, modified_ns FROM sessions")?;
    let rows = statement.query_map([], |row| {
        let modified = SystemTime::UNIX_EPOCH + Duration::from_nanos(row.get::<_, i64>(2)?.unsigned_abs());
        Ok(SessionRow { name: row.get(0)?, header: row.get(1)?, modified })
    })?;
    rows.collect()
}

/// A session's key, and its header's line.
pub(super) fn find_session(db: &Connection, name: &str) -> Result<Option<(SessionKey, String)>> {
    db.query_row("SELECT key, header FROM sessions WHERE name = ?", [name], |row| row.try_into()).optional()
}

/// `None` if its name is taken.
pub(super) fn add_session(db: &Connection, header: &Header) -> Result<Option<SessionKey>> {
    let insert = "INSERT OR IGNORE INTO sessions (name, id, workspace, header, modified_ns) VALUES (?, ?, ?, ?, ?)";
    let added = db.execute(insert, (header.stem(), &header.id, &header.cwd, header.to_json(), now_ns()))?;
    Ok((added > 0).then(|| db.last_insert_rowid()))
}

/// Fails if another program has deleted the session, whose new entries nobody would find.
pub(super) fn mark_used(db: &Connection, session: SessionKey) -> Result<()> {
    let update = "UPDATE sessions SET modified_ns = ? WHERE key = ?";
    match db.prepare_cached(update)?.execute([now_ns(), session])? {
        0 => Err(rusqlite::Error::StatementChangedRows(0)),
        _ => Ok(()),
    }
}

pub(super) fn set_modified(db: &Connection, name: &str, time: SystemTime) -> Result<()> {
    let nanoseconds = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos() as i64;
    db.execute("UPDATE sessions SET modified_ns = ? WHERE name = ?", (nanoseconds, name)).map(drop)
}

pub(super) fn remove_session(db: &mut Connection, session: SessionKey) -> Result<()> {
    let transaction = begin_writing(db)?;
    transaction.execute("DELETE FROM sessions WHERE key = ?", [session])?;
    transaction.execute("DELETE FROM entries WHERE session = ?", [session])?;
    derived::forget(&transaction, session)?;
    transaction.commit()
}

/// Returns its position.
pub(super) fn add_line(db: &Connection, session: SessionKey, line: &[u8]) -> Result<i64> {
    // As text, a line is open to SQLite's JSON functions.
    let is_text = str::from_utf8(line).is_ok() && memchr::memchr(0, line).is_none();
    let value = if is_text { ValueRef::Text(line) } else { ValueRef::Blob(line) };
    let position = db.prepare_cached("INSERT INTO entries (session, line) VALUES (?, ?)")?.insert((session, value))?;
    derived::record(db, session, position, line)?;
    Ok(position)
}

pub(super) fn line(db: &Connection, session: SessionKey, position: i64) -> Result<Option<Vec<u8>>> {
    let mut statement = db.prepare_cached("SELECT line FROM entries WHERE position = ? AND session = ?")?;
    statement.query_row([position, session], |row| Ok(row.get_ref(0)?.as_bytes()?.into())).optional()
}

pub(super) fn each_line(
    db: &Connection,
    session: SessionKey,
    mut visit: impl FnMut(i64, &[u8]) -> Result<()>,
) -> Result<()> {
    let mut statement = db.prepare("SELECT position, line FROM entries WHERE session = ? ORDER BY position")?;
    let mut rows = statement.query([session])?;
    while let Some(row) = rows.next()? {
        visit(row.get(0)?, row.get_ref(1)?.as_bytes()?)?;
    }
    Ok(())
}

fn now_ns() -> i64 {
    jiff::Timestamp::now().as_nanosecond() as i64
}
