-- What is rebuilt from the entries. pinion only inserts here, so any other change marks the session as stale.

CREATE TABLE IF NOT EXISTS branch_cache (
    session INTEGER NOT NULL,
    position INTEGER NOT NULL,
    type TEXT,                             -- NULL, like all that follows, for a line that is no entry
    id TEXT,
    parent_id TEXT,
    custom_type TEXT,
    PRIMARY KEY (session, position)
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS usage_ledger (
    session INTEGER NOT NULL,
    position INTEGER NOT NULL,
    entry TEXT NOT NULL,
    time TEXT,
    provider TEXT,                         -- NULL, like the model, where the entry names none
    model TEXT,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    total_tokens INTEGER NOT NULL,
    cost REAL NOT NULL,                    -- US dollars
    PRIMARY KEY (session, position)
) WITHOUT ROWID;

CREATE TRIGGER IF NOT EXISTS branch_cache_updated AFTER UPDATE ON branch_cache BEGIN
    UPDATE sessions SET stale = 1 WHERE key IN (old.session, new.session) AND NOT stale;
END;

CREATE TRIGGER IF NOT EXISTS branch_cache_deleted AFTER DELETE ON branch_cache BEGIN
    UPDATE sessions SET stale = 1 WHERE key = old.session AND NOT stale;
END;

CREATE TRIGGER IF NOT EXISTS usage_ledger_updated AFTER UPDATE ON usage_ledger BEGIN
    UPDATE sessions SET stale = 1 WHERE key IN (old.session, new.session) AND NOT stale;
END;

CREATE TRIGGER IF NOT EXISTS usage_ledger_deleted AFTER DELETE ON usage_ledger BEGIN
    UPDATE sessions SET stale = 1 WHERE key = old.session AND NOT stale;
END;

UPDATE sessions SET stale = 1;
