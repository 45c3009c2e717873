"""Takes jobs from owners that have died, gone out of reach or fallen silent, and cancels what expires waiting."""

from roger_contract import ids, jobs, limits
from roger_coordinator.db.database import Tx
from roger_coordinator.upkeep import reminders
from roger_coordinator.work import returns, undelivered
from roger_coordinator.work.tasks import LockedWork

_BATCH = 100
_LOSSES = [jobs.EXITED, jobs.OUT_OF_REACH, jobs.SILENT]

_CAN_BE_LOST = "t.queue IS NOT NULL AND t.owner NOT LIKE 'user.%'"
_EXITED_FOR_GOOD = f"CASE WHEN p.exited THEN greatest(p.live_until_up, t.moved_up) + {limits.GONE_SECONDS} END"
# An idle owner is silent once it has been reminded, or cannot be, because its mail does not reach it. One whose harness
# reports no turns is silent only if it never took the job. Silence runs from the last thing that should have roused it.
_SILENT_SINCE = f"""
    SELECT greatest(t.moved_up, t.reminded_up, p.activity_up, now.up - date_part('epoch', clock() - (
        SELECT (SELECT sent_at FROM messages WHERE id = message_id) FROM deliveries
        WHERE recipient = t.owner AND seq IS NOT NULL AND priority <> 'quiet' ORDER BY seq DESC LIMIT 1)))
    FROM messages m CROSS JOIN LATERAL ({reminders.SAID}) said
    WHERE m.id = t.id AND said.is_asking IS NOT TRUE AND NOT ({reminders.AWAITS_ITS_OWN})
      AND (p.activity = 'idle' AND (t.reminded_up IS NOT NULL OR i.pending > 0) OR t.last_move IS NULL AND (
          SELECT state <> 'delivered' FROM deliveries WHERE message_id = t.id AND recipient = t.owner))
"""
# For each job that is under way: the ways in which its owner may lose it, in the order of `_LOSSES`, and when.
_AT_RISK = f"""
    SELECT t.id::text, t.sender, t.owner, loss.number, loss.at - now.up AS due_in
    FROM (SELECT uptime() AS up) now, open_tasks t,
    LATERAL (SELECT * FROM presence WHERE session = t.owner LIMIT 1) p,
    LATERAL (SELECT * FROM inboxes WHERE session = t.owner LIMIT 1) i,
    least(p.live_until_up, (SELECT reachable_until_up FROM hosts WHERE name = i.host)) AS reach(until_up),
    unnest(ARRAY[
        {_EXITED_FOR_GOOD},
        greatest(reach.until_up, t.moved_up) + {limits.OUT_OF_REACH_SECONDS},
        CASE WHEN coalesce(p.activity, 'idle') = 'idle' AND reach.until_up > now.up THEN ({_SILENT_SINCE}) + $1 END
    ]) WITH ORDINALITY AS loss(at, number)
    WHERE {_CAN_BE_LOST}
"""
_DUE = f"SELECT DISTINCT ON (id) * FROM ({_AT_RISK}) jobs WHERE due_in <= 0 ORDER BY id, number LIMIT $2"
# For the timers: the next expiry, or the end of an exited owner's grace. The clean-up round finds the rest.
NEXT_DUE = f"""least(
    (SELECT min(expires_at) FROM backlog),
    (SELECT clock() + (min({_EXITED_FOR_GOOD}) - uptime()) * interval '1 second'
     FROM open_tasks t, LATERAL (SELECT * FROM presence WHERE session = t.owner LIMIT 1) p WHERE {_CAN_BE_LOST})
)"""
_EXPIRED = """
    SELECT id::text, (SELECT sender FROM tasks WHERE id = b.id) FROM backlog b WHERE expires_at <= clock() LIMIT $1
"""


async def take_back(tx: Tx) -> int:
    stall_seconds = float(tx.policy.stall_seconds)
    if not (found := await tx.db.fetch(_DUE, stall_seconds, _BATCH)):
        return 0
    sides = (row[side] for row in found for side in ("owner", "sender"))
    work = await LockedWork.locking(tx, sides, [row["id"] for row in found])
    for row in await tx.db.fetch(_DUE, stall_seconds, _BATCH):  # again, now that no move or successor can come between
        if job := work.tasks.get(row["id"]):
            await returns.take_away(work, job, _LOSSES[row["number"] - 1])
    await work.flush()
    return len(found)


async def expire(tx: Tx) -> int:
    if not (found := await tx.db.fetch(_EXPIRED, _BATCH)):
        return 0
    work = await LockedWork.locking(tx, (sender for _, sender in found), [task_id for task_id, _ in found])
    for task in list(work.tasks.values()):
        if task.state == "waiting" and await work.abandon(task.id, undelivered.EXPIRY_PASSED):
            text = f"Task {ids.short(task.id)} is cancelled: its expiry passed while it waited."
            work.inboxes.add_notice(task.sender, "expired", text, messages=[task.id])
    await work.flush()
    return len(found)
