"""Tells a mistyped workspace from one in which nothing is going on."""

import difflib

from roger_contract.errors import RogerError
from roger_coordinator.db.database import Tx

_EXISTS = """
    SELECT EXISTS (SELECT FROM sessions WHERE workspace = $1) OR EXISTS (SELECT FROM projects WHERE workspace = $1)
        OR EXISTS (SELECT FROM queue_members WHERE split_part(queue, '@', 2) = $1)
"""
_NAMES = "SELECT DISTINCT workspace FROM sessions WHERE workspace IS NOT NULL ORDER BY workspace LIMIT 1000"


async def require(tx: Tx, name: str | None) -> None:
    """Raise if a filter names no workspace. Call it once nothing was found: history outlasts a workspace's sessions."""
    if not name or name == tx.origin.workspace or await tx.db.fetchval(_EXISTS, name):
        return
    near = difflib.get_close_matches(name, [row[0] for row in await tx.db.fetch(_NAMES)], n=1)
    advice = f"Did you mean {near[0]}?" if near else "`roger peers --all` shows everyone's."
    raise RogerError("not_found", f"There is no workspace called {name}. {advice}")
