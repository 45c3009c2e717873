"""Sends notices to the people for whom sessions work: whomever each of them calls `@me`."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from roger_contract import addresses
from roger_coordinator.db.database import Origin
from roger_coordinator.directory import callers
from roger_coordinator.inboxes.locked import LockedInboxes
from roger_coordinator.sessions import registration

# One session for each user. A token has no user of its own.
_ONE_EACH = """
    SELECT DISTINCT ON (user_name) c.* FROM callers c JOIN hosts h ON h.name = c.host
    WHERE c.id = ANY($1) AND NOT h.send_only AND c.standing <> 'awaited' ORDER BY user_name
"""


async def tell(
    inboxes: LockedInboxes, sessions: Collection[str], about: str, text: str, messages: Iterable[str]
) -> None:
    """Add a notice for the user of each of these sessions, also if that person has never run a command."""
    tx = inboxes.tx
    for row in await tx.db.fetch(_ONE_EACH, sessions):
        await inboxes.lock([person := addresses.person_session(row["user_name"])])
        if person not in inboxes:
            as_host = replace(tx, origin=Origin(row["host"]))
            await registration.register_person(as_host, callers.authorise(as_host, row["id"], row, None))
            await inboxes.lock([person])
        inboxes.add_notice(person, about, text, messages=messages)
