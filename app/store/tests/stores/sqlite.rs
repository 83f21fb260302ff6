//! What is particular to the database.

use std::fs;
use std::path::PathBuf;

use pinion_session::Error;
use pinion_store::{SqliteStore, Store};
use rusqlite::Connection;
use rusqlite::types::Value;

use crate::{header, lines_at, locations, mode_of, names_in, prompt, prompts, save, spending};

fn database() -> (tempfile::TempDir, SqliteStore, PathBuf) {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("a#b.db");
    (dir, SqliteStore::new(path.clone()), path)
}

fn rows(db: &Connection, query: &str) -> Vec<Vec<Value>> {
    let mut statement = db.prepare(query).unwrap();
    let columns = 0..statement.column_count();
    statement
        .query_map([], |row| columns.clone().map(|column| row.get(column)).collect())
        .unwrap()
        .map(Result::unwrap)
        .collect()
}

fn derived(db: &Connection) -> [Vec<Vec<Value>>; 2] {
    [rows(db, "SELECT * FROM branch_cache"), rows(db, "SELECT * FROM usage_ledger")]
}

#[test]
fn its_files_are_private_and_there_only_when_needed() {
    let (dir, store, _) = database();
    let mut log = store.create(header()).unwrap();
    assert!(locations(&store, None).is_empty() && store.open(log.location()).is_err());
    assert!(names_in(dir.path()).is_empty());
    log.append(&prompt(0, "hello")).unwrap();
    let modes = ["", "-wal", "-shm", "-locks"].map(|ending| mode_of(dir.path().join(format!("a#b.db{ending}"))));
    assert_eq!(modes, [0o600, 0o600, 0o600, 0o700]);
    drop(log);
    assert_eq!(lines_at(&store, &locations(&store, None)[0]), prompts(1));
    assert_eq!(names_in(dir.path()), ["a#b.db", "a#b.db-locks"]);
    assert!(names_in(&dir.path().join("a#b.db-locks")).is_empty());
}

#[test]
fn a_location_leads_to_its_database_and_its_lock_by_any_path() {
    let (dir, store, path) = database();
    let location = save(&store, header(), &prompts(1));
    std::os::unix::fs::symlink(&path, dir.path().join("link")).unwrap();
    let linked = location.replace("a#b.db", "link");
    let _writer = SqliteStore::holding(&linked).unwrap().open(&linked).unwrap();
    assert!(matches!(store.open(&location), Err(Error::InUse { .. })));
    assert!(SqliteStore::holding(path.to_str().unwrap()).is_none());
}

#[test]
fn what_is_not_its_database_or_a_newer_one_is_left_alone() {
    let (dir, store, path) = database();
    let location = save(&store, header(), &prompts(1));
    let is_left_alone = |reason: &str| {
        let before = (fs::read(&path).unwrap(), names_in(dir.path()));
        let appended = store.create(header()).unwrap().append(&prompt(0, "hello"));
        for refusal in
            [store.list(None).err(), store.open(&location).err(), store.remove(&location).err(), appended.err()]
        {
            let refusal = refusal.unwrap().to_string();
            assert!(refusal.contains(reason), "{refusal}");
        }
        assert!((fs::read(&path).unwrap(), names_in(dir.path())) == before);
    };
    Connection::open(&path).unwrap().execute_batch("PRAGMA user_version = 2").unwrap();
    is_left_alone("newer pinion");
    for text in ["my notes\n".repeat(100), String::new()] {
        fs::write(&path, text).unwrap();
        is_left_alone("not a pinion session database");
    }
    Connection::open(&path).unwrap().execute_batch("CREATE TABLE sessions (a); PRAGMA user_version = 1").unwrap();
    is_left_alone("not a pinion session database");
}

#[test]
fn the_ledger_has_a_row_for_each_spend_until_its_session_goes() {
    let (_dir, store, path) = database();
    let location = save(&store, header(), &spending());
    let db = Connection::open(path).unwrap();
    let query =
        "SELECT concat_ws(' ', entry, date(time), provider, model, input, total_tokens, cost) FROM usage_ledger";
    let expected = [
        "e1 2026-01-01 p m 10 11 1.0",
        "e3 2026-01-01 q n 20 21 2.0",
        "e4 2026-01-01 40 41 4.0",
        "e5 2026-01-01 80 81 8.0",
        "e7 2026-01-01 160 161 16.0",
    ];
    assert_eq!(rows(&db, query), expected.map(|row| [Value::Text(row.into())]));
    store.remove(&location).unwrap();
    assert!(derived(&db).concat().is_empty() && rows(&db, "SELECT * FROM entries").is_empty());
}

#[test]
fn derived_rows_are_rebuilt_from_the_entries() {
    for damage in [
        "DELETE FROM branch_cache",
        "DELETE FROM branch_cache WHERE id = 'e3'",
        "UPDATE branch_cache SET parent_id = 'e0'",
        "INSERT INTO branch_cache VALUES (1, 999, 'message', 'ghost', NULL, NULL)",
        "DROP TABLE branch_cache",
        "DELETE FROM usage_ledger",
        "UPDATE usage_ledger SET cost = 0",
        "DROP TABLE usage_ledger",
    ] {
        let (_dir, store, path) = database();
        let lines = [spending(), vec!["damaged".into()]].concat();
        let [location, _] = [(); 2].map(|()| save(&store, header(), &lines));
        let db = Connection::open(path).unwrap();
        let sound = derived(&db);
        db.execute_batch(damage).unwrap();
        let version = rows(&db, "PRAGMA data_version");
        assert_eq!(lines_at(&store, &location), lines, "{damage}");
        assert_eq!(rows(&db, "PRAGMA data_version"), version, "a reader changes nothing");
        store.open(&location).unwrap();
        assert_eq!(derived(&db), sound, "{damage}");
        assert!(rows(&db, "SELECT key FROM sessions WHERE stale").is_empty());
    }
}

#[test]
fn the_entries_are_the_truth_even_under_a_writer() {
    let (_dir, store, path) = database();
    let location = save(&store, header(), &prompts(2));
    let (mut writer, db) = (store.open(&location).unwrap(), Connection::open(path).unwrap());
    db.execute_batch("UPDATE entries SET line = replace(line, 'e1', 'other')").unwrap();
    assert_eq!(lines_at(&store, &location)[1], prompts(2)[1].replace("e1", "other"));
    db.execute_batch("DROP TABLE branch_cache").unwrap();
    writer.append(&prompt(2, "more")).unwrap();
    assert_eq!(lines_at(&store, &location).len(), 3);
    db.execute_batch("DELETE FROM sessions").unwrap();
    assert!(matches!(writer.append(&prompt(3, "lost")), Err(Error::Changed { .. })));
}

#[test]
fn a_scan_reads_no_entry_while_the_cache_is_sound() {
    let (_dir, store, path) = database();
    let location = save(&store, header(), &prompts(2));
    let unnoticed = "UPDATE entries SET line = ''; UPDATE sessions SET stale = 0";
    Connection::open(path).unwrap().execute_batch(unnoticed).unwrap();
    let mut ids = Vec::new();
    store.open(&location).unwrap().scan(&mut |_, link| ids.push(link.unwrap().id.into_owned())).unwrap();
    assert_eq!(ids, ["e0", "e1"]);
}
