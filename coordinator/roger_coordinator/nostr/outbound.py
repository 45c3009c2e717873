"""Hands a bridge what is to go out, in order, and records the relay's answers.

This decides what leaves the fleet: a bridge is given nothing that it must not publish.
"""

from roger_contract import addresses, ids, limits
from roger_contract.errors import RogerError
from roger_contract.models.fields import Done
from roger_contract.models.nostr import EventRef, NextPost, NextQuery, OutgoingPost, Publication
from roger_coordinator.db import topics
from roger_coordinator.db.blocking import Blocked
from roger_coordinator.db.database import Row, Tx
from roger_coordinator.directory import callers, lookup
from roger_coordinator.inboxes.locked import LockedInboxes
from roger_coordinator.nostr import bridges, guests
from roger_coordinator.tracking import messages

_RETRY_SECONDS = limits.MINUTE

# A post that a guard holds from a guest stays here meanwhile, since the relay would show it to that guest.
_NEXT = """
    SELECT m.id::text, m.sender, m.is_reaction, c.author, c.signed, c.retracts,
           target.event AS target, target.author AS target_author,
           EXISTS (SELECT FROM deliveries
                   WHERE message_id = m.id AND recipient LIKE 'guest.%' AND settled_at IS NOT NULL) AS is_withdrawn
    FROM crossings c JOIN messages m ON m.id = c.message_id
    LEFT JOIN crossings target ON (target.message_id, target.link) = (m.re, c.link)
                              AND target.state IN ('taken', 'received')
    WHERE c.link = $1 AND c.state = 'waiting' AND (c.retry_at IS NULL OR c.retry_at <= clock())
      AND NOT EXISTS (SELECT FROM deliveries WHERE message_id = m.id AND recipient LIKE 'guest.%' AND state = 'held')
    ORDER BY c.position LIMIT 1
"""
_ADDRESSED = """
    SELECT recipient, name_at(recipient, clock()), g.key
    FROM deliveries d LEFT JOIN guests g ON (g.room, g.session) = ($2, d.recipient)
    WHERE message_id = $1 AND signal = 'user_request' AND (g.key IS NOT NULL OR recipient NOT LIKE 'guest.%')
    ORDER BY recipient
"""
_WITHHOLD = "UPDATE crossings SET state = 'withheld', reason = $2 WHERE message_id = $1"
_RECORD = """
    UPDATE crossings SET (state, event, author, signed, reason) = ($3, $4, $5, $6, $7)
    WHERE (link, message_id) = ($1, $2) AND state = 'waiting' AND (retracts IS NOT NULL) = $8
    RETURNING (SELECT sender FROM messages WHERE id = $2 AND NOT is_reaction), retry_at
"""
# All that wait for one key's admission share a time, so the relay is asked with the oldest alone until it takes that.
_RETRY_IN = """
    UPDATE crossings SET retry_at = clock() + make_interval(secs => $3)
    WHERE (link, author) = ($1, $2) AND state = 'waiting' AND reason IS NOT NULL
"""
_TO_GUESTS = "SELECT recipient FROM deliveries WHERE message_id = $1 AND recipient LIKE 'guest.%'"


async def next_post(tx: Tx, query: NextQuery) -> NextPost | Blocked[NextPost]:
    link = await bridges.carried_link(tx, query.link)
    while row := await tx.db.fetchrow(_NEXT, query.link):
        if isinstance(post := await _outgoing(tx, link["room"], row), OutgoingPost):
            return NextPost(post=post)
        await tx.db.execute(_WITHHOLD, row["id"], post)
        await _drop_deliveries(tx, row["id"])
    return Blocked([topics.room(link["room"]), topics.mail(addresses.GUEST_HOST)], NextPost())


async def _outgoing(tx: Tx, room: str, row: Row) -> OutgoingPost | str:
    """Return the part of a message that may leave, or why none of it does."""
    [message] = await messages.load(tx, [row["id"]])
    post = OutgoingPost(
        id=message.id,
        kind="reaction" if row["is_reaction"] else "post",
        author=bridges.speaker(row["sender"], message.from_address),
        sent_at=message.sent_at,
        target=row["target"] and EventRef(id=row["target"], author=row["target_author"]),
        signed=row["signed"],
    )
    if row["retracts"]:
        post.kind, post.target = "retraction", EventRef(id=row["retracts"], author=row["author"])
    elif row["sender"] == addresses.COORDINATOR:
        if not (message.flow and message.flow.opened_here):
            return "its task was not opened in this room"
        post.kind, post.task, post.task_state = "task", message.flow.task, message.flow.state
    elif row["is_reaction"] and not post.target:
        return "the post that it is for is not on the relay"
    elif row["is_withdrawn"]:
        return "it was cancelled, or expired, first"
    elif not message.body.strip():
        return "it has no text, and nothing else leaves"
    else:
        post.text = message.body
        post.addressed = [bridges.speaker(*member) for member in await tx.db.fetch(_ADDRESSED, message.id, room)]
    return post


async def record(tx: Tx, report: Publication) -> Done:
    await bridges.carried_link(tx, report.link)
    signed = report.signed if report.state == "waiting" else None
    facts = (report.state, report.event, report.author, signed, report.reason, report.is_retraction)
    if not (row := await tx.db.fetchrow(_RECORD, report.link, report.id, *facts)):
        raise RogerError("not_found", f"{ids.short(report.id)} does not wait for the relay. Ask for the next post.")
    if report.state != "waiting":
        await _drop_deliveries(tx, report.id)
    is_put_off = report.state == "waiting" and report.reason is not None
    if is_put_off or report.state == "taken":
        await tx.db.execute(_RETRY_IN, report.link, report.author, _RETRY_SECONDS if is_put_off else 0)
    is_news = report.state == "refused" or (is_put_off and not row["retry_at"])
    if is_news and row["sender"] and callers.kind_of(row["sender"]) != "script":
        await _tell_sender(tx, row["sender"], report)
    return Done()


async def _drop_deliveries(tx: Tx, message_id: str) -> None:
    if addressed := [row[0] for row in await tx.db.fetch(_TO_GUESTS, message_id)]:
        inboxes = await LockedInboxes.locking(tx, addressed)
        await guests.drop_deliveries(inboxes, [(message_id, guest) for guest in addressed])


async def _tell_sender(tx: Tx, sender: str, report: Publication) -> None:
    """Tell a post's sender of a refusal. It is quiet, or an agent that answered in the room would go round."""
    for session in (await lookup.current_ids(tx, [sender])).values():
        inboxes = await LockedInboxes.locking(tx, [session])
        text = f"Your post {ids.short(report.id)} is in its room, but not on Nostr: {report.reason or 'refused'}."
        inboxes.add_notice(session, "refused", text, messages=[report.id], quiet=True)
        await inboxes.flush()
