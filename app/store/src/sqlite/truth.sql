-- What cannot be rebuilt.

CREATE TABLE sessions (
    key INTEGER PRIMARY KEY AUTOINCREMENT, -- never used again, so a reader cannot stray into a later session
    name TEXT NOT NULL UNIQUE,             -- what follows the # in its location
    id TEXT NOT NULL,
    workspace TEXT NOT NULL,
    header TEXT NOT NULL,                  -- the first line, byte for byte
    modified_ns INTEGER NOT NULL,
    stale INTEGER NOT NULL DEFAULT 0       -- its rows in the derived tables are to be rebuilt
);

CREATE TABLE entries (
    position INTEGER PRIMARY KEY,
    session INTEGER NOT NULL,
    line NOT NULL                          -- byte for byte: text, or a blob if it is too damaged to be text
);

CREATE INDEX entries_by_session ON entries (session);

CREATE TRIGGER entries_updated AFTER UPDATE ON entries BEGIN
    UPDATE sessions SET stale = 1 WHERE key IN (old.session, new.session) AND NOT stale;
END;

CREATE TRIGGER entries_deleted AFTER DELETE ON entries BEGIN
    UPDATE sessions SET stale = 1 WHERE key = old.session AND NOT stale;
END;
