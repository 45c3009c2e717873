"""Names the sessions that have ended. The board lists only the others, and history still speaks of these."""

from collections.abc import Iterable

from roger_contract import addresses
from roger_coordinator.db.database import Row, Tx

_ENDED = """
    SELECT s.id, CASE WHEN NOT c.heir_ended THEN s.successor END AS successor, name_at(s.id, clock()) AS name
    FROM sessions s JOIN callers c USING (id) WHERE s.id = ANY($1) AND s.standing = 'ended' ORDER BY s.id
"""


async def former(tx: Tx, sessions: Iterable[str | None]) -> list[Row]:
    """Describe those of these sessions, given by ID or by address, that have ended."""
    return await tx.db.fetch(_ENDED, {addresses.session_of(who) if ":" in who else who for who in sessions if who})
