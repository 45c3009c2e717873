"""Adds and removes reactions. Each is also a quiet message to the post's author, so it wakes nobody."""

from roger_contract import addresses, ids
from roger_contract.models.rooms import React, Reactions
from roger_contract.wire import invalid
from roger_coordinator.db import topics
from roger_coordinator.db.database import Row, Tx
from roger_coordinator.directory import callers, lookup
from roger_coordinator.directory.callers import CallingSession
from roger_coordinator.inboxes.locked import LockedInboxes
from roger_coordinator.inboxes.new_mail import NewDelivery, NewMessage
from roger_coordinator.rooms.audience import RoomState
from roger_coordinator.tracking import messages

# In a linked room, one that may be on the relay is to be deleted there, and any other no longer goes out.
_REMOVE = """
    WITH removed AS (DELETE FROM reactions WHERE message_id = $1 AND emoji = $2 AND session = $3 RETURNING told_by)
    UPDATE crossings SET state = CASE WHEN event IS NULL THEN 'withheld' ELSE 'waiting' END,
                         retracts = event, signed = NULL
    FROM removed, room_links l WHERE message_id = told_by AND l.id = link AND state IN ('waiting', 'taken')
"""


async def react(tx: Tx, request: React) -> Reactions:
    me, post_id = await callers.current(tx), await messages.identify(tx, request.id)
    post = await _post(tx, post_id)
    (await RoomState.load(tx, post["room"])).require_member(me.current_id)
    if request.remove:
        await tx.db.execute(_REMOVE, post_id, request.emoji, me.id)
        tx.changed.add(topics.room(post["room"]))
    else:
        inboxes = await LockedInboxes.locking(tx, [me.id, post["sender"]])
        await add(inboxes, me, post_id, request.emoji, ids.mint())
        await inboxes.flush()
    [post_now] = await messages.load(tx, [post_id])
    return Reactions(id=post_id, reactions=post_now.reactions or {})


async def add(inboxes: LockedInboxes, me: CallingSession, post_id: str, emoji: str, message_id: str) -> str:
    """Add a reaction, and return the ID of its message, which is an earlier one if it has been given before."""
    tx, post = inboxes.tx, await _post(inboxes.tx, post_id)
    told_by: str = await tx.db.fetchval(
        """
        INSERT INTO reactions VALUES ($1, $2, $3, $4, $5)
        ON CONFLICT (message_id, emoji, session) DO UPDATE SET name = excluded.name RETURNING told_by::text
        """,
        *(post_id, emoji, me.id, me.name, message_id),
    )
    if told_by != message_id:
        return told_by
    author = (await lookup.current_ids(tx, [post["sender"]])).get(post["sender"], addresses.COORDINATOR)
    await inboxes.lock([author])
    message = NewMessage(
        id=message_id,
        sender=me.id,
        sent_at=inboxes.now,
        subject=emoji,
        priority="quiet",
        type="reaction",
        re=post_id,
        room=post["room"],
        is_reaction=True,
        fields={"fromAddress": me.name, "fromKind": me.kind, "body": emoji},
    )
    # It stands in the history either way, so an author with no room for it is simply not told.
    is_reader = inboxes.is_open(author) and not addresses.is_guest(author)
    tell = author != me.current_id and is_reader and not inboxes.limit_error(me.id, author, "quiet")
    inboxes.add(message, [NewDelivery(author, "quiet")] if tell else [])
    return message_id


async def _post(tx: Tx, post_id: str) -> Row:
    post: Row | None = await tx.db.fetchrow("SELECT room, sender, is_reaction FROM messages WHERE id = $1", post_id)
    if post is None:
        raise messages.no_longer_kept(post_id)
    if not post["room"] or post["is_reaction"]:
        raise invalid(f"{ids.short(post_id)} is not a post in a room, and only those take reactions.", "id")
    return post
