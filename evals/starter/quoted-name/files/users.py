"""Looks users up in the database."""

import sqlite3


def find_emails(db: sqlite3.Connection, name: str) -> list[str]:
    rows = db.execute(f"SELECT email FROM users WHERE name = '{name}' ORDER BY email")
    return [email for (email,) in rows]
