//! The branch cache and the usage ledger. Both are written with each entry, and can be rebuilt from the entries.

use std::borrow::Cow;

use pinion_session::{EntryUsage, Link};
use rusqlite::{Connection, Result, Row};

use super::rows::{SessionKey, begin_writing, each_line};
use crate::link::{kind_named, link_in};

pub(super) const SCHEMA: &str = include_str!("derived.sql");

/// Adds the rows that follow from one line.
pub(super) fn record(db: &Connection, session: SessionKey, position: i64, line: &[u8]) -> Result<()> {
    let Some(Link { kind, id, parent_id, custom_type }) = link_in(line) else {
        db.prepare_cached("INSERT OR REPLACE INTO branch_cache (session, position) VALUES (?, ?)")?
            .execute([session, position])?;
        return Ok(());
    };
    let kind_name = serde_json::to_value(kind).expect("a kind has a name");
    let mut insert = db.prepare_cached("INSERT OR REPLACE INTO branch_cache VALUES (?, ?, ?, ?, ?, ?)")?;
    insert.execute((session, position, kind_name.as_str(), &id, parent_id, custom_type))?;
    if let Some(EntryUsage { timestamp: time, provider, model, usage }) = EntryUsage::of(kind, line) {
        let [input, output, cache_read, cache_write, total] =
            [usage.input, usage.output, usage.cache_read, usage.cache_write, usage.total_tokens]
                .map(|tokens| i64::try_from(tokens).unwrap_or(i64::MAX));
        let cost = usage.cost.total;
        let row = (session, position, id, time, provider, model, input, output, cache_read, cache_write, total, cost);
        db.prepare_cached("INSERT OR REPLACE INTO usage_ledger VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?
            .execute(row)?;
    }
    Ok(())
}

/// Visits a session's links in order. They come from the cache if it is sound, and else from the entries.
pub(super) fn each_link(
    db: &mut Connection,
    session: SessionKey,
    mut visit: impl FnMut(i64, Option<Link>),
) -> Result<()> {
    let snapshot = db.transaction()?;
    if !has_tables(&snapshot)? || is_stale(&snapshot, session)? {
        return each_line(&snapshot, session, |position, line| {
            visit(position, link_in(line));
            Ok(())
        });
    }
    let query =
        "SELECT position, type, id, parent_id, custom_type FROM branch_cache WHERE session = ? ORDER BY position";
    let mut statement = snapshot.prepare(query)?;
    let mut rows = statement.query([session])?;
    while let Some(row) = rows.next()? {
        visit(row.get(0)?, cached_link(row)?);
    }
    Ok(())
}

fn cached_link<'a>(row: &'a Row) -> Result<Option<Link<'a>>> {
    let text = |column| Ok::<_, rusqlite::Error>(row.get_ref(column)?.as_str_or_null()?.map(Cow::Borrowed));
    let Some(kind) = text(1)?.as_deref().map(kind_named) else { return Ok(None) };
    Ok(Some(Link { kind, id: row.get_ref(2)?.as_str()?.into(), parent_id: text(3)?, custom_type: text(4)? }))
}

fn has_tables(db: &Connection) -> Result<bool> {
    let query = "SELECT count(*) = 2 FROM sqlite_schema WHERE name IN ('branch_cache', 'usage_ledger')";
    db.prepare_cached(query)?.query_row([], |row| row.get(0))
}

/// Triggers notice rows that were changed or deleted. The counts show rows that another program added.
fn is_stale(db: &Connection, session: SessionKey) -> Result<bool> {
    let query = "SELECT EXISTS (SELECT 1 FROM sessions WHERE key = ?1 AND stale)
        OR (SELECT count(*) FROM entries WHERE session = ?1) != (SELECT count(*) FROM branch_cache WHERE session = ?1)";
    db.query_row(query, [session], |row| row.get(0))
}

/// Brings back, empty, a table that was dropped.
pub(super) fn restore_tables(db: &Connection) -> Result<()> {
    if has_tables(db)? { Ok(()) } else { db.execute_batch(SCHEMA) }
}

/// Rebuilds `opened` if it is stale, and every session that is marked so: the ledger is summed over all of them.
pub(super) fn repair(db: &mut Connection, opened: SessionKey) -> Result<()> {
    if !has_tables(db)? {
        begin_writing(db)?.commit()?;
    }
    let also = is_stale(db, opened)?.then_some(opened);
    let query = "SELECT key FROM sessions WHERE stale OR key = ?";
    let stale: Vec<SessionKey> = db.prepare(query)?.query_map([also], |row| row.get(0))?.collect::<Result<_>>()?;
    for session in stale {
        let transaction = begin_writing(db)?;
        forget(&transaction, session)?;
        each_line(&transaction, session, |position, line| record(&transaction, session, position, line))?;
        transaction.execute("UPDATE sessions SET stale = 0 WHERE key = ?", [session])?;
        transaction.commit()?;
    }
    Ok(())
}

pub(super) fn forget(db: &Connection, session: SessionKey) -> Result<()> {
    db.execute("DELETE FROM branch_cache WHERE session = ?", [session])?;
    db.execute("DELETE FROM usage_ledger WHERE session = ?", [session])?;
    Ok(())
}
