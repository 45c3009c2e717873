"""Tells hosts what to do about deliveries that they may already hold. A directive stays until it is acknowledged."""

from typing import NamedTuple

from roger_coordinator.db import topics
from roger_coordinator.db.database import Tx, columns
from roger_coordinator.inboxes.locked import Inbox


class NewDirective(NamedTuple):
    host: str
    kind: str
    session: str
    message_id: str | None = None
    seq: int | None = None
    epoch: int | None = None


def recall(inbox: Inbox, message_id: str, seq: int) -> NewDirective:
    """Have a host drop a delivery that has been settled here."""
    return NewDirective(inbox.host, "recall", inbox.session, message_id, seq)


def nudge(inbox: Inbox, message_id: str) -> NewDirective:
    """Have a host wake a session again for a message."""
    return NewDirective(inbox.host, "nudge", inbox.session, message_id)


def roll_call(host: str, session: str) -> NewDirective:
    """Have a host report a session's exit, if it has exited."""
    return NewDirective(host, "roll_call", session)


def moved(inbox: Inbox) -> NewDirective:
    """Have a host drop a session's deliveries up to this epoch, which is harmless if the session has come back."""
    return NewDirective(inbox.host, "moved", inbox.session, epoch=inbox.epoch)


async def issue(tx: Tx, directives: list[NewDirective]) -> None:
    if directives:
        await tx.db.execute(
            """
            INSERT INTO directives (host, kind, session, message_id, seq, epoch)
            SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::uuid[], $5::bigint[], $6::bigint[])
            """,
            *columns(directives, 6),
        )
        tx.changed.update(topics.directives(directive.host) for directive in directives)


async def acknowledge(tx: Tx, numbers: list[int]) -> None:
    if numbers:
        await tx.db.execute("DELETE FROM directives WHERE host = $1 AND number = ANY($2)", tx.origin.host, numbers)
        tx.changed.add(topics.directives(tx.origin.host))  # the stream may have more than one page
