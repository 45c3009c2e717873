"""Changes what a session chooses about itself: alias, workspace, display name, visibility, rank, archiving."""

from dataclasses import replace

from roger_contract.errors import RogerError
from roger_contract.models.sessions import Archive, Identity, IdentityChange, Rank, Session, Takeover
from roger_contract.wire import invalid
from roger_coordinator.db import topics
from roger_coordinator.db.database import Row, Tx
from roger_coordinator.directory import callers, lookup, profiles
from roger_coordinator.directory.entities import Mentions
from roger_coordinator.inboxes.locked import LockedInboxes
from roger_coordinator.sessions import aliases, roles

_WAITING = """
    SELECT m.sender, array_agg(m.id::text ORDER BY d.seq) AS ids
    FROM deliveries d JOIN messages m ON m.id = d.message_id
    WHERE d.recipient = $1 AND d.settled_at IS NULL GROUP BY m.sender
"""


async def change(tx: Tx, request: IdentityChange) -> Identity:
    me = await callers.active(tx)
    if request.take and not request.alias:
        raise invalid("Say which alias to take.", "alias")
    inboxes, took = await LockedInboxes.locking(tx, [me.id]), None
    if request.alias or request.workspace:
        took = await _rename(inboxes, await profiles.session(tx, me.id), me.id, request)
    await tx.db.execute(
        """
        UPDATE sessions SET display_name = nullif(coalesce($2, display_name), ''),
                            visibility = coalesce($3, visibility)
        WHERE id = $1
        """,
        *(me.id, request.display_name, request.visibility),
    )
    mentions = Mentions(tx)
    mentions.add("name", me.id, request.display_name or "", request.display_name)
    await mentions.apply()
    tx.changed.add(topics.BOARD)
    await inboxes.flush()
    return replace(await profiles.identity(tx, me.id), took=took)


async def _rename(inboxes: LockedInboxes, before: Session, session: str, request: IdentityChange) -> Takeover | None:
    tx, workspace, name = inboxes.tx, request.workspace or before.workspace, request.alias or before.alias
    assert name is not None
    if reserved := await aliases.reservation(tx, session, name):
        raise reserved
    may_succeed = request.take and before.kind == "agent"
    if may_succeed and (took := await roles.succeed(inboxes, session, workspace, name, take=True)):
        return took
    held_by = await aliases.holder(tx, workspace, name)
    conflict = aliases.conflict(tx, session, workspace, name, held_by)
    if conflict and not (request.take and held_by and held_by["is_absent"] and held_by["kind"] != "person"):
        raise conflict
    await aliases.assign(tx, session, workspace, name, held_by)
    return await _displace(inboxes, held_by, workspace, name) if conflict and held_by else None


async def _displace(inboxes: LockedInboxes, former: Row, workspace: str, name: str) -> Takeover:
    """Give another alias to a former holder that is not succeeded, such as a script. Its mail stays with it."""
    tx, address = inboxes.tx, inboxes.tx.address(former["id"])
    if (former["workspace"], former["alias"]) != (workspace, name):
        return Takeover(address=address, waiting=former["undelivered"])
    waiting = await tx.db.fetch(_WAITING, former["id"])
    senders = await lookup.current_ids(tx, (row["sender"] for row in waiting))
    await inboxes.lock([former["id"], *senders.values()])
    alias = await aliases.assign_any(tx, former["id"], workspace)
    text = f"Another session took your alias {name} while you were away. You are now {alias}."
    inboxes.add_notice(former["id"], "alias_taken", text, quiet=True)
    for sender, messages in waiting:
        text = (
            f"{name}@{workspace} is now another session. {len(messages)} of your messages still wait for "
            f"the former one, {address}. If they were meant for the role, cancel them and send them again."
        )
        inboxes.add_notice(senders.get(sender, sender), "alias_taken", text, messages=messages)
    return Takeover(address=address, waiting=sum(len(row["ids"]) for row in waiting))


async def _subject(tx: Tx, name: str | None) -> str:
    if name is None:
        return (await callers.active(tx)).id
    return await lookup.resolve(tx, name, await callers.optional(tx))


async def rank(tx: Tx, request: Rank) -> Session:
    session = await _subject(tx, request.who)
    await tx.db.execute("UPDATE sessions SET rank = $2 WHERE id = $1", session, request.rank)
    tx.changed.add(topics.BOARD)
    return await profiles.session(tx, session)


async def archive(tx: Tx, request: Archive) -> Session:
    session = await _subject(tx, request.who)
    lookup.refuse_guest(session if request.undo else None)  # it would then get broadcasts
    changed = await tx.db.fetchval(
        "UPDATE sessions SET standing = $2 WHERE id = $1 AND standing <> 'ended' RETURNING true",
        *(session, "active" if request.undo else "archived"),
    )
    if not changed:
        raise RogerError("recipient_ended", f"{tx.address(session)} has just ended.")
    tx.changed.add(topics.BOARD)
    return await profiles.session(tx, session)
