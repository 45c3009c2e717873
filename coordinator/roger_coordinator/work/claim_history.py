"""Records claims' comings and goings, for the log."""

from collections.abc import Iterable
from typing import NamedTuple

from roger_contract.models.claims import ClaimEventKind
from roger_coordinator.db import topics
from roger_coordinator.db.database import Tx, columns
from roger_coordinator.inboxes.locked import LOG_LOCK

_RECORD = """
    INSERT INTO claim_events (event, scope, key, session, other, name, other_name, workspace)
    SELECT e.*, name_at(e.session, clock()), name_at(e.other, clock()),
           coalesce(nullif(e.scope, ''), (SELECT workspace FROM sessions WHERE id = e.session), '')
    FROM pg_advisory_xact_lock_shared($1),
         unnest($2::text[], $3::text[], $4::text[], $5::text[], $6::text[]) AS e(event, scope, key, session, other)
"""


class Change(NamedTuple):
    event: ClaimEventKind
    scope: str
    key: str
    session: str  # who got or lost the claim
    other: str | None = None  # who had it before it was passed on, or who broke it


async def record(tx: Tx, changes: Iterable[Change]) -> None:
    if rows := list(changes):
        await tx.db.execute(_RECORD, LOG_LOCK, *columns(rows, 5))
        tx.changed.add(topics.LOG)
