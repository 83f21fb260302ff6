"""Looks users up in the database."""

import sqlite3


def find_emails(db: sqlite3.Connection, name: str) -> list[str]:
    rows = db.execute("SELECT email FROM users WHERE name = ? ORDER BY email", (name,))
    return [email for (email,) in rows]
