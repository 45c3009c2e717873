"""Reminds an owner that has ended its turn with a task open, and tells the sender if that brings no answer.

Models often print their answer, and never send it. Each task gets one reminder: at once if its owner has said nothing
on its thread but an ack, and otherwise once the owner has been idle for as long as makes a stall. A job's sender is not
told of silence, because `lost_jobs` gives that job to another.
"""

from collections import defaultdict

from roger_contract import addresses, ids
from roger_contract.guards import wakes
from roger_coordinator.db import topics
from roger_coordinator.db.database import Row, Tx
from roger_coordinator.inboxes.locked import LockedInboxes
from roger_coordinator.sessions import people

_BATCH = 100
_NAMED_IN_A_NOTICE = 10
_SETTLING_SECONDS = 2  # a host reports evidence and the start of a turn apart, so `idle` may be just out of date
_SILENCE_SECONDS = 30

# What the owner of a task `t`, whose message is `m`, has said on its thread.
SAID = """
    SELECT bool_or(r.sender = t.owner AND r.move IS DISTINCT FROM 'ack') AS anything,
           max(r.position) FILTER (WHERE r.sender = t.owner AND r.move IS NULL AND r.priority <> 'quiet')
           > coalesce(max(r.position) FILTER (WHERE r.sender <> t.owner), 0) AS is_asking
    FROM messages r WHERE r.thread = t.thread AND r.position > m.position
"""
# Whether that owner waits for a task of its own. One that comes after `t` itself is no excuse.
AWAITS_ITS_OWN = """(
    SELECT true FROM unfinished_tasks own WHERE own.sender = t.owner AND own.owner IS DISTINCT FROM t.owner
      AND (SELECT true FROM dependencies WHERE task = own.id AND needs = t.id) IS NULL LIMIT 1
) IS NOT NULL"""
# The open tasks of idle owners, each with the seconds until its next step: the reminder, or word to its sender.
# An owner is left alone while it waits for a task of its own, or for the answer to a question on the thread.
_IDLE = f"""
    SELECT t.id::text, t.sender, t.owner, t.reminded_up, m.subject, s.alias || '@' || s.workspace AS name,
           CASE WHEN t.reminded_up IS NOT NULL THEN greatest(t.reminded_up, s.activity_up) + {_SILENCE_SECONDS}
                WHEN t.progress IS NOT NULL OR said.anything THEN greatest(t.moved_up, s.activity_up) + $1
                ELSE greatest(s.activity_up, t.moved_up, now.up - date_part('epoch', clock() - d.settled_at))
                     + {_SETTLING_SECONDS}
           END - now.up AS due_in
    FROM (SELECT uptime() AS up) now, open_tasks t JOIN messages m USING (id)
    JOIN session_states s ON s.id = t.owner AND s.kind = 'agent' AND s.presence = 'idle'
    JOIN inboxes i ON i.session = t.owner
    LEFT JOIN deliveries d ON (d.message_id, d.recipient) = (t.id, t.owner)  -- there is none after a clear
    CROSS JOIN LATERAL ({SAID}) said
    WHERE (t.owner <> t.sender OR t.queue IS NOT NULL) AND NOT t.silence_told AND said.is_asking IS NOT TRUE
      AND CASE WHEN t.reminded_up IS NULL THEN i.pending = 0 AND coalesce(d.state, 'delivered') = 'delivered'
               ELSE t.moved_up <= t.reminded_up AND t.queue IS NULL END
      AND NOT ({AWAITS_ITS_OWN})
"""
_DUE = f"SELECT * FROM ({_IDLE}) idle WHERE due_in <= 0 ORDER BY owner, id LIMIT $2"


async def next_due(tx: Tx) -> float | None:
    """Return the seconds until `remind` has something to do, as things stand."""
    seconds: float | None = await tx.db.fetchval(f"SELECT min(due_in) FROM ({_IDLE}) idle", _stall_seconds(tx))
    return seconds


async def remind(tx: Tx) -> int:
    """Take the next step for each task that is due."""
    if not (found := await tx.db.fetch(_DUE, _stall_seconds(tx), _BATCH)):
        return 0
    inboxes = await LockedInboxes.locking(tx, (task[side] for task in found for side in ("owner", "sender")))
    unreminded: dict[str, list[Row]] = defaultdict(list)
    for task in await tx.db.fetch(_DUE, _stall_seconds(tx), _BATCH):  # again, now that no move can come between
        if task["owner"] in inboxes and task["sender"] in {row["sender"] for row in found}:
            if task["reminded_up"] is None:
                unreminded[task["owner"]].append(task)
            else:
                await _tell_sender(inboxes, task)
    for owner, tasks in unreminded.items():
        await _remind_owner(inboxes, owner, [task["id"] for task in tasks])
    await inboxes.flush()
    return len(found)


def _stall_seconds(tx: Tx) -> float:
    return float(tx.policy.stall_seconds)


async def _remind_owner(inboxes: LockedInboxes, owner: str, tasks: list[str]) -> None:
    tx, inbox = inboxes.tx, inboxes[owner]
    await tx.db.execute("UPDATE tasks SET reminded_up = uptime() WHERE id = ANY($1::uuid[])", tasks)
    text = (
        f"You ended your turn without answering task {', '.join(map(ids.short, tasks[:_NAMED_IN_A_NOTICE]))}. "
        "Its sender cannot see what you print. Reply to it with a result, a fail or a nack, or else with progress."
    )
    is_capped = bool(wakes.pause(inbox.wakes, inbox.cap(tx.policy), inboxes.now.timestamp()).until)
    inboxes.add_notice(owner, "reminder", text, messages=tasks, quiet=is_capped)


async def _tell_sender(inboxes: LockedInboxes, task: Row) -> None:
    """Tell the sender as `now`, which ends an agent's wait. A script may never read that, so its user hears too."""
    await inboxes.tx.db.execute("UPDATE tasks SET silence_told = true WHERE id = $1", task["id"])
    inboxes.tx.changed.add(topics.ATTENTION_CAUSES)
    sender = task["sender"]
    text = (
        f"Task {ids.short(task['id'])} ({task['subject']!r}) has stalled: {task['name']} is idle, "
        "and has not answered a reminder. Nudge it, or cancel it."
    )
    is_script = addresses.is_script(sender)
    inboxes.add_notice(sender, "stall", text, messages=[task["id"]], urgent=True)
    if is_script:
        await people.tell(inboxes, [sender, task["owner"]], "stall", text, [task["id"]])
