//! The statements on sessions and their entries.

use std::time::{Duration, SystemTime};

use pinion_session::Header;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension, Result, Row, Transaction, TransactionBehavior};

use super::derived;
use crate::naming::recover_header;

pub(super) type SessionKey = i64;

pub(super) struct SessionRow {
    pub key: SessionKey,
    pub name: String,
    pub workspace: String,
    pub header: Header,
    pub modified: SystemTime,
}

impl SessionRow {
    const SELECT: &str = "SELECT key, name, workspace, header, modified_ns FROM sessions";

    fn read(row: &Row) -> Result<Self> {
        let text = |column| Ok::<_, rusqlite::Error>(row.get_ref(column)?.as_bytes().unwrap_or_default());
        let [name, workspace, line] = [text(1)?, text(2)?, text(3)?].map(|it| String::from_utf8_lossy(it).into_owned());
        let header = Header::from_json(&line).unwrap_or_else(|| {
            let mut header = recover_header(&name, &line);
            header.cwd.clone_from(&workspace);
            header
        });
        let modified = SystemTime::UNIX_EPOCH + Duration::from_nanos(row.get::<_, i64>(4)?.unsigned_abs());
        Ok(Self { key: row.get(0)?, name, workspace, header, modified })
    }
}

/// Takes the write lock first, since a transaction that has read would fail instead of waiting for it.
/// A derived table that was dropped is back by then.
pub(super) fn begin_writing(db: &mut Connection) -> Result<Transaction<'_>> {
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    derived::restore_tables(&transaction)?;
    Ok(transaction)
}

/// With an `id`, it leaves out most sessions that have another.
pub(super) fn sessions(db: &Connection, id: Option<&str>) -> Result<Vec<SessionRow>> {
    let query = format!("{} WHERE ?1 IS NULL OR id = ?1 OR instr(header, ?1) OR instr(name, ?1)", SessionRow::SELECT);
    db.prepare(&query)?.query_map([id], SessionRow::read)?.collect()
}

pub(super) fn find_session(db: &Connection, name: &str) -> Result<Option<SessionRow>> {
    db.query_row(&format!("{} WHERE name = ?", SessionRow::SELECT), [name], SessionRow::read).optional()
}

pub(super) fn rename_session(db: &Connection, session: SessionKey, name: &str) -> Result<()> {
    db.execute("UPDATE sessions SET name = ? WHERE key = ?", (name, session)).map(drop)
}

/// Returns `None` if its name is taken.
pub(super) fn add_session(db: &Connection, name: &str, header: &Header) -> Result<Option<SessionKey>> {
    let insert = "INSERT OR IGNORE INTO sessions (name, id, workspace, header, modified_ns) VALUES (?, ?, ?, ?, ?)";
    let added =
        db.execute(insert, (name, &header.id, &header.cwd, header.to_json(), nanoseconds(SystemTime::now())))?;
    Ok((added > 0).then(|| db.last_insert_rowid()))
}

/// Returns false if another program has deleted the session.
pub(super) fn mark_used(db: &Connection, session: SessionKey) -> Result<bool> {
    let mut update = db.prepare_cached("UPDATE sessions SET modified_ns = ? WHERE key = ?")?;
    Ok(update.execute([nanoseconds(SystemTime::now()), session])? > 0)
}

pub(super) fn set_modified(db: &Connection, name: &str, time: SystemTime) -> Result<()> {
    db.execute("UPDATE sessions SET modified_ns = ? WHERE name = ?", (nanoseconds(time), name)).map(drop)
}

/// `db` is in a transaction.
pub(super) fn remove_session(db: &Connection, session: SessionKey) -> Result<()> {
    db.execute("DELETE FROM sessions WHERE key = ?", [session])?;
    db.execute("DELETE FROM entries WHERE session = ?", [session])?;
    derived::forget(db, session)
}

pub(super) fn positions(db: &Connection, session: SessionKey) -> Result<Vec<i64>> {
    let mut statement = db.prepare("SELECT position FROM entries WHERE session = ? ORDER BY position")?;
    statement.query_map([session], |row| row.get(0))?.collect()
}

pub(super) fn has_line(db: &Connection, session: SessionKey, position: i64) -> Result<bool> {
    db.prepare_cached("SELECT 1 FROM entries WHERE position = ? AND session = ?")?.exists([position, session])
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

fn nanoseconds(time: SystemTime) -> i64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos() as i64
}
