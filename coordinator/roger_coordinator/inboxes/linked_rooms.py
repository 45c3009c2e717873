"""What new mail and new members need when their room is linked to a relay."""

from roger_coordinator.db.database import Tx

# What was written before the link stays here, also if it was in an outbox then. The lock makes an unlink wait.
_QUEUE = """
    INSERT INTO crossings (message_id, link, state)
    SELECT m.id, l.id, 'waiting' FROM messages m JOIN room_links l USING (room)
    WHERE m.id = ANY($1::uuid[]) AND m.sent_at >= l.linked_at ORDER BY m.position FOR KEY SHARE OF l
"""
# One that has been signed, and not refused, may be on the relay already.
_WITHHOLD = """
    UPDATE crossings SET state = 'withheld', reason = 'it was cancelled first', signed = NULL
    WHERE message_id = $1 AND state = 'waiting' AND (signed IS NULL OR reason IS NOT NULL)
"""
_LINKS_OF = (
    "SELECT room, relay FROM members JOIN room_links USING (room) WHERE session = $1 AND room = coalesce($2, room)"
)


async def queue_for_relays(tx: Tx, posts: list[str]) -> None:
    """Have those of these new posts and reactions go out whose room is linked."""
    await tx.db.execute(_QUEUE, posts)


async def withhold(tx: Tx, post: str) -> None:
    """Keep a post that was cancelled from going out, if it has yet to."""
    await tx.db.execute(_WITHHOLD, post)


def warning(room: str, relay: str) -> str:
    return (
        f"#{room} is linked to Nostr: the relay {relay}, and whoever it lets in, can read its posts and reactions. "
        "Post no secrets there. Attachments stay here."
    )


async def warnings_for(tx: Tx, session: str, room: str | None = None) -> list[str]:
    """Word a warning for each linked room that a session is in, or only for this one."""
    return [warning(*row) for row in await tx.db.fetch(_LINKS_OF, session, room)]
