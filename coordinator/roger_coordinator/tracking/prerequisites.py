"""Finds what a wait for a waiting task is really waiting on: the tasks under way that others come after."""

from roger_contract import ids
from roger_coordinator.db.database import Tx
from roger_coordinator.tracking import absences
from roger_coordinator.tracking.absences import Owner

# From their senders' side, because a wait is looked at after each commit, and all its ancestors may be thousands.
_UNDER_WAY = """
    SELECT id::text FROM open_tasks
    WHERE sender = ANY(ARRAY(SELECT sender FROM tasks WHERE id = ANY($1::uuid[]))) AND has_dependents
"""
_HELD_UP = """
    WITH RECURSIVE dependent(id) AS (
        SELECT $1::uuid UNION SELECT task FROM dependent JOIN dependencies ON needs = id
    )
    SELECT id::text FROM dependent WHERE id = ANY($2::uuid[])
"""


async def under_way(tx: Tx, waiting: list[str]) -> list[str]:
    """List the open tasks, from the senders of these waiting ones, that some task comes after."""
    return [row[0] for row in await tx.db.fetch(_UNDER_WAY, waiting)] if waiting else []


async def absent_owners(tx: Tx, waiting: list[str], needed: list[str], await_recipient: float) -> dict[str, Owner]:
    """For each waiting task that comes after a direct one whose owner is absent, at any remove: that owner."""
    found: dict[str, Owner] = {}
    for task, owner in (await absences.owners(tx, needed, await_recipient) if needed else {}).items():
        if owner.is_absent and owner.seconds_left != absences.NEVER:
            for (held_up,) in await tx.db.fetch(_HELD_UP, task, waiting):
                if held_up not in found or owner.seconds_left < found[held_up].seconds_left:
                    found[held_up] = owner._replace(why=f"it waits for the task {ids.short(task)}: {owner.why}")
    return found
