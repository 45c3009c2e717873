"""Passes a daemon's ticket on to its next run, so that the coordinator does not take a clean restart for a clone.

The ticket is on disk only while no daemon runs, so a copy of a running machine has none.
"""

from contextlib import suppress

from roger_contract.errors import RogerError
from roger_contract.models.link import NEW_DAEMON
from roger_hostd.link.client import Link
from roger_hostd.storage.store import Db, Store


async def take(store: Store, link: Link) -> None:
    link.ticket = NEW_DAEMON
    with suppress(RogerError):  # on a full disk, it starts as a new daemon
        link.ticket = await store.write(_take)


async def leave(store: Store, link: Link) -> None:
    with suppress(RogerError):
        await store.write(lambda db: db.execute("REPLACE INTO facts VALUES ('ticket', ?)", [link.ticket]))


def _take(db: Db) -> str:
    row = db.execute("SELECT value FROM facts WHERE name = 'ticket'").fetchone()
    db.execute("DELETE FROM facts WHERE name = 'ticket'")
    return row[0] if row else NEW_DAEMON
