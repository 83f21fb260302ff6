import sqlite3

from users import find_emails

db = sqlite3.connect(":memory:")
db.execute("CREATE TABLE users (name, email)")
db.executemany("INSERT INTO users VALUES (?, ?)", [("O'Brien", "b"), ("O'Brien", "a"), ('"', "c")])
assert (find_emails(db, "O'Brien"), find_emails(db, '"')) == (["a", "b"], ["c"])
assert find_emails(db, "x' OR '1'='1") == []
