"""Applies the migrations, and describes the schema that they make."""

import re
import sqlite3
from contextlib import closing
from importlib.resources import files
from pathlib import Path

from roger_contract.errors import RogerError

PATH = Path(__file__).with_suffix(".sql")
_HEADER = "-- The whole schema of a daemon's host.sqlite. `make generate` writes this file from migrations/.\n"
# Each table in the order of its making, and then its indexes and triggers.
_OBJECTS = """
    SELECT o.type, o.name, o.sql FROM sqlite_master o JOIN sqlite_master t ON t.name = o.tbl_name
    WHERE o.name NOT LIKE 'sqlite_%' ORDER BY t.rowid, o.rowid
"""


def migrate(db: sqlite3.Connection, path: str) -> None:
    """Apply each migration that the database lacks, in a transaction of its own."""
    scripts = _migrations()
    [applied] = db.execute("PRAGMA user_version").fetchone()
    if applied > len(scripts):
        raise RogerError("bad_config", f"{path} is from a newer Roger-Wilco. Upgrade this one. Nothing was changed.")
    for number, script in enumerate(scripts[applied:], applied + 1):
        db.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT")


def describe() -> str:
    """Return the text of `schema.sql`. SQLite keeps the comments inside a statement, and those above are added."""
    comments = re.findall(r"^((?:--.*\n)+)CREATE \w+ (\w+)", "\n\n".join(_migrations()), re.MULTILINE)
    above = {name: comment for comment, name in comments}
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        migrate(db, ":memory:")
        objects = db.execute(_OBJECTS).fetchall()
    return _HEADER + "".join("\n" * (kind == "table") + f"{above.get(name, '')}{sql};\n" for kind, name, sql in objects)


def _migrations() -> list[str]:
    scripts = sorted((files("roger_hostd.storage") / "migrations").iterdir(), key=lambda file: file.name)
    return [script.read_text("utf-8") for script in scripts]
