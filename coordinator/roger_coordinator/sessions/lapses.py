"""Records what a session loses when its registration expires, and gives back what it can when the session returns."""

import json
from collections import defaultdict
from collections.abc import Collection

from roger_contract import ids, limits
from roger_contract.addresses import COORDINATOR
from roger_coordinator.db import topics
from roger_coordinator.db.database import Tx, columns
from roger_coordinator.inboxes.locked import RECIPIENT_HAD_ENDED, LockedInboxes
from roger_coordinator.sessions import aliases, endings

_EXPIRED = "its recipient's registration expired"
_BATCH = 500
_NAMED = 10

_RECORD = """
    WITH owed AS (
        UPDATE tasks SET owner_expired = true
        WHERE id IN (SELECT id FROM open_tasks WHERE owner = ANY($1) AND queue IS NULL)
        RETURNING owner, id
    )
    INSERT INTO lapses (session, kind, name)
    SELECT id, 'standing', standing FROM sessions WHERE id = ANY($1)
    UNION ALL SELECT id, 'alias', alias FROM sessions WHERE id = ANY($1) AND alias IS NOT NULL
    UNION ALL SELECT session, 'room', room FROM members WHERE session = ANY($1)
    UNION ALL SELECT session, 'queue', queue FROM queue_members WHERE session = ANY($1)
    UNION ALL SELECT owner, 'owed', id::text FROM owed
    UNION ALL SELECT sender, 'awaited', id::text FROM unfinished_tasks
              WHERE sender = ANY($1) AND owner IS DISTINCT FROM sender
    ON CONFLICT DO NOTHING
"""
_TAKE = """
    DELETE FROM lapses WHERE session = $1 AND EXISTS (SELECT FROM lapses WHERE session = $1 AND kind = 'standing')
    RETURNING kind, name, at
"""
_REOPEN = """
    WITH inbox AS (UPDATE inboxes SET open = true WHERE session = $1),
         member AS (INSERT INTO members SELECT name, $1 FROM rooms WHERE name = ANY($3) ON CONFLICT DO NOTHING),
         queue_member AS (INSERT INTO queue_members SELECT unnest($4::text[]), $1 ON CONFLICT DO NOTHING)
    UPDATE sessions SET standing = $2 WHERE id = $1 RETURNING workspace
"""
# The mail that expired with a session. Answers and notices are still owed to it.
# Whoever sent anything else was told, and may have turned to somebody else.
_MISSED = f"""
    SELECT m.id::text, d.priority, m.move,
           (m.type = 'notice' AND m.sender = '{COORDINATOR}'
            OR (SELECT true FROM tasks WHERE id = m.re AND sender = $1))
           AND (SELECT true FROM tasks WHERE id = m.id) IS NULL AND coalesce(d.expires_at > clock(), true) AS is_owed
    FROM unnest($2::uuid[]) AS w(id) JOIN messages m USING (id)
    JOIN deliveries d ON (d.message_id, d.recipient) = (m.id, $1) ORDER BY m.position
"""
# What came after the expiry has no number, so it is found through the tasks that it answers.
_EXPIRED_MAIL = """
    SELECT message_id FROM deliveries
    WHERE recipient = $1 AND seq IS NOT NULL AND state = 'expired' AND reason = $2 AND settled_at >= $5
    UNION
    SELECT message_id FROM tasks t JOIN deliveries d ON (d.message_id, d.recipient) = (t.last_move, $1)
    WHERE t.id = ANY($4::uuid[]) AND d.state = 'expired' AND d.reason = $3
"""
_REVIVE = """
    UPDATE deliveries SET state = 'accepted', seq = n.seq, settled_at = NULL, reason = NULL
    FROM unnest($2::uuid[], $3::bigint[]) AS n(id, seq) WHERE message_id = n.id AND recipient = $1
"""
_CANCELLED = "SELECT id::text FROM tasks WHERE id = ANY($1::uuid[]) AND state = 'cancelled' ORDER BY id"
_UNTOLD = """
    SELECT DISTINCT session FROM lapses l
    WHERE kind = 'claim' AND (SELECT open FROM inboxes WHERE session = l.session) LIMIT $1
"""
_TAKE_CLAIMS = "DELETE FROM lapses WHERE session = $1 AND kind = 'claim' RETURNING name"
_DROP_OLD = """
    DELETE FROM lapses WHERE (session, kind, name) IN (
        SELECT session, kind, name FROM lapses WHERE at <= clock() - $1 * interval '1 second' LIMIT $2)
    RETURNING true
"""


async def expire(tx: Tx, sessions: Collection[str]) -> None:
    """End sessions that may yet come back. Their claims stay, because each has an expiry of its own."""
    await tx.db.execute(_RECORD, sessions)
    await endings.end(tx, sessions, _EXPIRED, keep_claims=True)


async def give_back(inboxes: LockedInboxes, session: str) -> None:
    """If a session had expired, give it back its rooms, queues, alias and answers, and tell it what has lapsed."""
    tx = inboxes.tx
    if not (rows := await tx.db.fetch(_TAKE, session)):
        return
    had: dict[str, list[str]] = defaultdict(list)
    for kind, name, _ in sorted(map(tuple, rows)):
        had[kind].append(name)
    workspace = await tx.db.fetchval(_REOPEN, session, had["standing"][0], had["room"], had["queue"])
    inboxes[session].open = True
    tx.changed.add(topics.JOBS)
    taken = [name for name in had["alias"] if await aliases.try_assign(tx, session, workspace, name)]

    since = next(row["at"] for row in rows if row["kind"] == "standing")
    expired = await tx.db.fetch(_EXPIRED_MAIL, session, _EXPIRED, RECIPIENT_HAD_ENDED, had["awaited"], since)
    missed = await tx.db.fetch(_MISSED, session, [row[0] for row in expired])
    unread = [row["id"] for row in missed if not row["is_owed"]]
    given_up = [row[0] for row in await tx.db.fetch(_CANCELLED, had["awaited"])]
    losses = {
        "Your alias went to another session": taken,
        "Claims that ran out": list(map(json.dumps, had["claim"])),
        "Tasks of yours that were cancelled, though a result still counts": list(map(ids.short, had["owed"])),
        "Tasks that you gave, and that were cancelled": list(map(ids.short, given_up)),
        "Mail that expired, and that you can still read": list(map(ids.short, unread)),
    }
    lost = " ".join(f"{title}: {_listed(names)}." for title, names in losses.items() if names)
    text = f"Your registration expired while you were away, and is renewed. {lost or 'Nothing is lost.'}"
    concerned = list(dict.fromkeys([*had["owed"], *given_up, *unread]))[:100]
    inboxes.add_notice(session, "registration_expired", text, messages=concerned, quiet=True)
    await inboxes.warn_of_links(session)

    owed = [row for row in missed if row["is_owed"] and row["move"] not in ("ack", "progress")]
    numbers = [(row["id"], inboxes.next_seq(session, row["priority"])) for row in owed]
    await tx.db.execute(_REVIVE, session, *columns(numbers, 2))
    await inboxes.flush()


async def tell_of_claims(tx: Tx) -> int:
    """Tell agents which of their claims have run out. One that has expired hears of it when it comes back."""
    if not (holders := [row[0] for row in await tx.db.fetch(_UNTOLD, _BATCH)]):
        return 0
    inboxes = await LockedInboxes.locking(tx, holders)
    for holder in filter(inboxes.is_open, holders):
        if keys := sorted(json.dumps(row[0]) for row in await tx.db.fetch(_TAKE_CLAIMS, holder)):
            text = f"Claims of yours ran out: {_listed(keys)}. Claim again what you still need."
            inboxes.add_notice(holder, "claim_expired", text, quiet=True)
    await inboxes.flush()
    return len(holders)


async def drop_old(tx: Tx) -> int:
    """Delete what was kept for sessions that have stayed away for more than a year."""
    return len(await tx.db.fetch(_DROP_OLD, float(max(limits.LONGEST_SPAN, tx.policy.retention_seconds)), _BATCH))


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED} more" if len(names) > _NAMED else "")
