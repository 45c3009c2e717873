"""Tells a task's sender, once, that its deadline has passed or that its owner has stopped."""

from roger_contract import addresses, ids
from roger_contract.limits import MINUTE
from roger_coordinator.db import topics
from roger_coordinator.db.database import Row, Tx
from roger_coordinator.inboxes.locked import LockedInboxes

BATCH = 100

_OVERDUE = """
    SELECT t.id::text, t.sender, m.subject, coalesce(s.alias || '@' || s.workspace, t.owner, t.queue) AS owner
    FROM unfinished_tasks t JOIN messages m USING (id) LEFT JOIN sessions s ON s.id = t.owner
    WHERE t.deadline <= clock() AND NOT t.deadline_told LIMIT $1
"""
# An idle owner that is itself waiting for an answer has not stalled. If that is an earlier question
# to this very sender, though, each is idle for the other, and somebody must be told.
# A job goes to another member by itself, unless its owner is waiting for a person.
_STALLED = """
    SELECT t.id::text, t.sender, m.subject, s.alias || '@' || s.workspace AS owner, s.presence, s.host
    FROM open_tasks t JOIN messages m USING (id) JOIN session_states s ON s.id = t.owner
    WHERE NOT t.stall_told AND s.presence NOT IN ('working', 'live') AND t.owner <> t.sender
      AND (t.queue IS NULL OR s.presence = 'waiting')
      AND greatest(t.moved_up, CASE WHEN s.live THEN greatest(s.activity_up, t.reminded_up) ELSE s.seen_up END) + $2
          <= (SELECT uptime())
      AND NOT (s.presence = 'idle' AND t.silence_told AND t.moved_up <= t.reminded_up)
      AND NOT (s.presence = 'idle' AND EXISTS (
          SELECT FROM unfinished_tasks own WHERE own.sender = t.owner AND own.owner IS DISTINCT FROM t.owner
          AND (own.owner = t.sender AND own.opened_up < t.opened_up) IS NOT TRUE))
    LIMIT $1
"""
_WHY = {
    "gone": "has been gone",
    "idle": "has been idle",
    "waiting": "has been waiting for a person",
    "unreachable": "is on the host {host}, which has been unreachable",
}


async def tell_overdue(tx: Tx) -> int:
    tasks = await tx.db.fetch(_OVERDUE, BATCH)
    mark = "UPDATE tasks SET deadline_told = true WHERE id = $1 AND NOT deadline_told RETURNING true"
    await _tell(
        tx,
        "deadline",
        mark,
        [(task, f"is past its deadline, and {task['owner']} has not closed it") for task in tasks],
    )
    return len(tasks)


async def tell_stalled(tx: Tx) -> int:
    tasks = await tx.db.fetch(_STALLED, BATCH, float(tx.policy.stall_seconds))
    mark = "UPDATE open_tasks SET stall_told = true WHERE id = $1 AND NOT stall_told RETURNING true"
    span = f"for {tx.policy.stall_seconds / MINUTE:g} minutes"
    reasons = [f"has stalled: {t['owner']} {_WHY[t['presence']].format(host=t['host'])} {span}" for t in tasks]
    await _tell(tx, "stall", mark, list(zip(tasks, reasons, strict=True)))
    return len(tasks)


async def _tell(tx: Tx, about: str, mark: str, news: list[tuple[Row, str]]) -> None:
    if not news:
        return
    inboxes = await LockedInboxes.locking(tx, (task["sender"] for task, _ in news))
    for task, what in news:
        if await tx.db.fetchval(mark, task["id"]):  # another replica may have been first
            text = f"Task {ids.short(task['id'])} ({task['subject']!r}) {what}. Nudge it, or cancel it."
            # People hear of a stall, and of a script's deadline, from the list of what needs them.
            is_listed = about == "stall" or addresses.is_script(task["sender"])
            inboxes.add_notice(task["sender"], about, text, messages=[task["id"]], alert=not is_listed)
            tx.changed.add(topics.ATTENTION_CAUSES)
    await inboxes.flush()
