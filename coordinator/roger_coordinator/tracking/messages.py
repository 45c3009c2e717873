"""Reads messages and what has become of them. Anyone may: a credential does not wall agents off."""

import json

from roger_contract import addresses, envelope, ids, states, wire
from roger_contract.errors import RogerError
from roger_contract.models.git import GitFacts
from roger_contract.models.messages import About, InboxQuery, Message, Messages, ThreadQuery
from roger_contract.models.sending import Task
from roger_contract.models.tracking import Delivery, Status
from roger_coordinator.attachments import references
from roger_coordinator.db.database import Row, Tx
from roger_coordinator.directory import callers
from roger_coordinator.tracking import crossings, delays, holdups
from roger_coordinator.work import task_flows

_LOWEST, _HIGHEST = "00000000-0000-0000-0000-000000000000", "ffffffff-ffff-ffff-ffff-ffffffffffff"

_CANDIDATES = """
    (SELECT id::text FROM messages WHERE right(id::text, 8) = $1 LIMIT 4)
    UNION (SELECT id::text FROM messages WHERE id BETWEEN $2 AND $3 LIMIT 4)
    UNION (SELECT message_id::text FROM sends WHERE id BETWEEN $2 AND $3 LIMIT 4)
    UNION (SELECT message_id::text FROM sends WHERE right(id::text, 8) = $1
           AND (id <> message_id OR error IS NOT NULL OR cancelled IS NOT NULL OR final_state IS NOT NULL) LIMIT 4)
"""
# Of several deliveries, the reader sees its own, or else that of a task's present owner. A post that did not reach it
# is shown as sent to the room.
_LOAD = """
    SELECT m.id::text, m.sender, m.type, m.room, m.tail, m.subject, d.head, t.state AS task_state, t.queue, t.owner,
           name_at(addressee(d.head), m.sent_at) AS to_name,
           CASE WHEN d.recipient = $2 OR d.recipient <> ALL(t.former_owners) THEN ARRAY[d.state]
                ELSE ARRAY(SELECT DISTINCT state FROM delivery_states WHERE message_id = m.id) END AS states,
           (SELECT jsonb_object_agg(emoji, names) FROM (
                SELECT emoji, array_agg(name ORDER BY told_by) AS names FROM reactions
                WHERE message_id = m.id AND m.room IS NOT NULL GROUP BY emoji) r) AS reactions,
           (SELECT array_agg(name_at(recipient, clock()) ORDER BY recipient) FROM deliveries
            WHERE message_id = m.id AND m.room IS NOT NULL AND state = 'held') AS held_from
    FROM unnest($1::uuid[]) WITH ORDINALITY AS w(id, n)
    JOIN messages m USING (id) LEFT JOIN tasks t USING (id)
    LEFT JOIN LATERAL (
        (SELECT * FROM delivery_states WHERE message_id = m.id AND recipient = $2)
        UNION ALL (SELECT * FROM delivery_states WHERE message_id = m.id AND m.room IS NULL
                      AND (t.former_owners IS NULL OR recipient = t.owner OR recipient <> ALL(t.former_owners)))
        LIMIT 1
    ) d ON true
    ORDER BY n
"""
_DELIVERIES = """
    SELECT d.*, s.host, s.kind, s.presence, s.evidence AS standard,
           name_at(addressee(d.head), (SELECT sent_at FROM messages WHERE id = $1)) AS to_name,
           h.live_until > clock() AS host_live, date_part('epoch', clock() - h.seen_at) AS silence
    FROM delivery_states d
    LEFT JOIN LATERAL (
        SELECT * FROM session_states WHERE id = d.recipient AND d.settled_at IS NULL LIMIT 1
    ) s ON true
    LEFT JOIN hosts h ON h.name = s.host
    WHERE message_id = $1 ORDER BY recipient
"""
_TASK = """
    SELECT state, owner, progress, deadline, queue, reason, former_owners,
           CASE WHEN former_owners IS NOT NULL AND owner IS NOT NULL
                THEN owner || ARRAY(SELECT id FROM sessions WHERE successor = owner) ELSE '{}' END AS present,
           name_at(owner, CASE
               WHEN state IN ('waiting', 'open', 'accepted') THEN clock()
               ELSE (SELECT sent_at FROM messages WHERE id = coalesce(t.last_move, t.id))
           END) AS owner_name,
           (SELECT ('{' || tail)::json -> 'git' FROM messages
            WHERE id = t.last_move AND move IN ('result', 'fail')) AS git
    FROM tasks t WHERE id = $1
"""


async def identify(tx: Tx, reference: str) -> str:
    """Return the ID that a short ID, the start of an ID, or a repeat's ID stands for."""
    is_start = all((given == "-") == (shape == "-") for given, shape in zip(reference, _LOWEST, strict=False))
    low, high = (reference + edge[len(reference) :] for edge in (_LOWEST, _HIGHEST))
    found = [row[0] for row in await tx.db.fetch(_CANDIDATES, reference, low, high)] if is_start else []
    if not found:
        raise RogerError("not_found", f"There is no message {reference}. `roger check` lists yours.")
    if len(found) > 1:
        raise RogerError(
            "ambiguous_id",
            f"{reference} fits several messages, such as {' and '.join(sorted(found)[:2])}. "
            f"Use the whole ID, or its last {ids.SHORT_LENGTH} characters.",
        )
    return str(found[0])


def no_longer_kept(reference: str) -> RogerError:
    return RogerError("not_found", f"The message {reference} is not kept. `roger status` says how it ended.")


async def load(tx: Tx, message_ids: list[str], *, exact: bool = False) -> list[Message]:
    found = []
    for row in await tx.db.fetch(_LOAD, message_ids, tx.origin.session):
        line = (row["head"] or envelope.head(row["id"], _destination(tx, row))) + row["tail"]
        fields = json.loads(line)
        is_flow = (row["sender"], row["type"]) == (addresses.COORDINATOR, task_flows.TYPE)
        since = {
            "subject": row["subject"],
            "toName": row["to_name"],
            "state": states.least_advanced(row["states"]),
            "taskState": row["task_state"],
            "flow": fields["data"] if is_flow else None,
            "heldFrom": row["held_from"],
            "reactions": row["reactions"],
            "envelope": line if exact else None,
        }
        found.append(wire.load(Message, fields | since))
    await references.mark_removed(tx, found)
    return found


def _destination(tx: Tx, row: Row) -> str:
    """Name where a message with no delivery was sent."""
    return f"#{row['room']}" if row["room"] else row["queue"] or (tx.address(row["owner"]) if row["owner"] else "")


async def status_of(tx: Tx, message_id: str) -> Status:
    task, rows = await _task_and_deliveries(tx, message_id)
    refused = await tx.db.fetchval("SELECT refused FROM sends WHERE id = $1", message_id) or []
    if not (rows or refused or task):
        return await _without_deliveries(tx, message_id)
    shown = ("to_name", "state", "seq", "evidence", "reason", "settled_at", "doorbell")
    deliveries = [
        Delivery(to=tx.address(row["recipient"]), why=delays.explain(row), **{c: row[c] for c in shown}) for row in rows
    ]
    deliveries += [await _refused(tx, message_id, refusal) for refusal in refused]
    current = deliveries
    if task and (task["former_owners"] or not deliveries):
        current = [delivery for delivery in deliveries if _is_current(tx, delivery, task)]
        if not current:
            return await _with_no_owner(tx, message_id, task, deliveries)
    state = states.least_advanced([delivery.state for delivery in current])
    laggards = [delivery for delivery in current if delivery.state == state]
    return Status(
        id=message_id,
        state=state,
        evidence="token" if any(d.evidence == "token" for d in laggards) else laggards[0].evidence,
        reason=laggards[0].reason or (task["reason"] if task else None),
        why=laggards[0].why,
        deliveries=deliveries,
        task=_task(tx, task) if task else None,
    )


async def _task_and_deliveries(tx: Tx, message_id: str) -> tuple[Row | None, list[Row]]:
    """Read both as of one moment. A commit between the two would show a closed task that is still on its way."""
    task = await tx.db.fetchrow(_TASK, message_id)
    while True:
        rows, before = await tx.db.fetch(_DELIVERIES, message_id), task
        if not task or (task := await tx.db.fetchrow(_TASK, message_id)) == before:  # plain mail never becomes a task
            return task, rows


async def _refused(tx: Tx, message_id: str, refusal: dict[str, str]) -> Delivery:
    """Describe an addressee that a post or a broadcast missed."""
    query = "SELECT name_at($2, sent_at) FROM messages WHERE id = $1"
    name = await tx.db.fetchval(query, message_id, addresses.session_of(refusal["to"]))
    return Delivery(to=refusal["to"], to_name=name, state="refused", reason=f"{refusal['code']}: {refusal['message']}")


def _task(tx: Tx, row: Row) -> Task:
    git = None if row["git"] is None else wire.load(GitFacts, row["git"])
    as_stored = {column: row[column] for column in ("state", "owner_name", "progress", "deadline", "queue")}
    return Task(**as_stored, owner=row["owner"] and tx.address(row["owner"]), git=git)


def _is_current(tx: Tx, delivery: Delivery, task: Row) -> bool:
    """Whether a delivery of a task that has changed hands is to its present owner, or to that one's predecessor."""
    return task["state"] != "waiting" and delivery.to in map(tx.address, task["present"])


async def _with_no_owner(tx: Tx, task_id: str, task: Row, deliveries: list[Delivery]) -> Status:
    """Describe a task that is in no inbox: it is waiting, or has ended while it was."""
    status = Status(id=task_id, state="accepted", deliveries=deliveries, task=_task(tx, task))
    if task["state"] == "waiting":
        status.why = (await holdups.explain(tx, [task_id])).get(task_id)
    else:
        status.state, status.reason = "cancelled" if task["state"] == "cancelled" else "accepted", task["reason"]
    return status


async def _without_deliveries(tx: Tx, message_id: str) -> Status:
    if await tx.db.fetchval("SELECT true FROM messages WHERE id = $1", message_id):
        return Status(id=message_id, state="accepted", reason="it is kept, and was for no inbox", deliveries=[])
    row = await tx.db.fetchrow("SELECT final_state, error, cancelled FROM sends WHERE id = $1", message_id)
    if row and row["error"]:
        error = RogerError.from_wire(row["error"])
        return Status(id=message_id, state="refused", reason=f"{error.code}: {error.message}", deliveries=[])
    if row and row["cancelled"]:
        return Status(id=message_id, state="cancelled", reason=row["cancelled"], deliveries=[])
    if row and row["final_state"]:
        return Status(id=message_id, state=row["final_state"], reason="it is no longer kept", deliveries=[])
    raise RogerError("not_found", f"The message {message_id} is no longer remembered.")


async def status(tx: Tx, request: About) -> Status:
    found = await status_of(tx, await identify(tx, request.id))
    found.relay = await crossings.of_message(tx, found.id)
    return found


async def read(tx: Tx, request: About) -> Message:
    for message in await load(tx, [await identify(tx, request.id)], exact=True):
        return message
    raise no_longer_kept(request.id)


async def inbox(tx: Tx, query: InboxQuery) -> Messages:
    me = await callers.current(tx)
    rows = await tx.db.fetch(
        """
        (SELECT message_id::text, seq FROM deliveries
         WHERE NOT $4 AND recipient = $1 AND seq > $2 ORDER BY seq LIMIT $3)
        UNION ALL
        (SELECT message_id::text, seq FROM deliveries
         WHERE $4 AND recipient = $1 AND seq > $2 AND settled_at IS NULL ORDER BY seq LIMIT $3)
        """,
        *(me.id, query.after, query.limit + 1, query.pending),
    )
    return await _page(tx, [(row[0], row[1]) for row in rows], query.limit)


async def thread(tx: Tx, query: ThreadQuery) -> Messages:
    message_id = await identify(tx, query.id)
    if not (root := await tx.db.fetchval("SELECT coalesce(thread, id) FROM messages WHERE id = $1", message_id)):
        raise no_longer_kept(query.id)
    rows = await tx.db.fetch(
        """
        SELECT id::text, position FROM messages WHERE id = $1 AND position > $2
        UNION ALL
        (SELECT id::text, position FROM messages WHERE thread = $1 AND position > $2 ORDER BY position LIMIT $3)
        ORDER BY position
        """,
        *(root, query.after, query.limit + 1),
    )
    return await _page(tx, [(row[0], row[1]) for row in rows], query.limit)


async def _page(tx: Tx, found: list[tuple[str, int]], limit: int) -> Messages:
    """Load a page of messages. `found` holds one more than the limit if there is another page."""
    messages = await load(tx, [message_id for message_id, _ in found[:limit]])
    return Messages(messages=messages, next=found[limit - 1][1] if len(found) > limit else None)
