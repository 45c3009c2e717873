"""Reactions. Each is also a quiet message to the post's author, so it wakes nobody."""

from roger_contract import addresses, ids
from roger_contract.models.rooms import React, Reactions
from roger_contract.wire import invalid
from roger_coordinator import callers
from roger_coordinator.callers import Caller
from roger_coordinator.database import Row, Tx
from roger_coordinator.inboxes import Copy, Letter, Mailbag
from roger_coordinator.rooms.audience import Venue
from roger_coordinator.sessions import directory
from roger_coordinator.tracking import messages


async def react(tx: Tx, request: React) -> Reactions:
    me, post_id = await callers.current(tx), await messages.identify(tx, request.id)
    post = await _post(tx, post_id)
    (await Venue.load(tx, post["room"])).require(me.heir)
    if request.remove:
        await tx.db.execute(
            "DELETE FROM reactions WHERE message_id = $1 AND emoji = $2 AND session = $3", post_id, request.emoji, me.id
        )
    else:
        bag = await Mailbag.locking(tx, [me.id, post["sender"]])
        await add(bag, me, post_id, request.emoji, ids.mint())
        await bag.flush()
    [post_now] = await messages.load(tx, [post_id])
    return Reactions(id=post_id, reactions=post_now.reactions or {})


async def add(bag: Mailbag, me: Caller, post_id: str, emoji: str, message_id: str) -> str:
    """Returns the ID of the message that carries it, which is an earlier one if it has been given before."""
    tx, post = bag.tx, await _post(bag.tx, post_id)
    told_by: str = await tx.db.fetchval(
        """
        INSERT INTO reactions VALUES ($1, $2, $3, $4, $5)
        ON CONFLICT (message_id, emoji, session) DO UPDATE SET name = excluded.name RETURNING told_by::text
        """,
        *(post_id, emoji, me.id, me.name, message_id),
    )
    if told_by != message_id:
        return told_by
    author = (await directory.heirs(tx, [post["sender"]])).get(post["sender"], addresses.COORDINATOR)
    await bag.lock([author])
    letter = Letter(
        id=message_id,
        sender=me.id,
        sent_at=bag.now,
        subject=emoji,
        priority="quiet",
        type="reaction",
        re=post_id,
        room=post["room"],
        is_reaction=True,
        fields={"fromAddress": me.name, "fromKind": me.kind, "body": emoji},
    )
    # It stands in the history either way, so an author with no room for it is simply not told.
    tell = author != me.heir and bag.is_open(author) and not bag.refusal(me.id, author, "quiet")
    bag.add(letter, [Copy(author, "quiet")] if tell else [])
    return message_id


async def _post(tx: Tx, post_id: str) -> Row:
    post: Row | None = await tx.db.fetchrow("SELECT room, sender, is_reaction FROM messages WHERE id = $1", post_id)
    if post is None:
        raise messages.no_longer_kept(post_id)
    if not post["room"] or post["is_reaction"]:
        raise invalid(f"{ids.short(post_id)} is not a post in a room, and only those take reactions.", "id")
    return post
