"""Fails deliveries: settles them, cancels the tasks that they carried, and tells their senders."""

from collections import Counter, defaultdict

from roger_contract import ids, jobs, states
from roger_contract.states import State
from roger_coordinator.db.database import Row, Tx
from roger_coordinator.directory import lookup
from roger_coordinator.inboxes.settling import DeliveryKey, settle
from roger_coordinator.work import returns
from roger_coordinator.work.tasks import LockedWork

EXPIRY_PASSED = "its expiry passed"
_NAMED_IN_A_NOTICE = 10

_FAILURES = """
    SELECT message_id::text, count(*) FROM deliveries
    WHERE message_id = ANY($1::uuid[]) AND state IN ('expired', 'refused', 'dead') GROUP BY message_id
"""


async def fail(
    work: LockedWork, keys: list[DeliveryKey], state: State, reason: str, *, recall: bool = True
) -> list[Row]:
    """Settle deliveries in a way that their senders did not ask for, and tell each sender once."""
    inboxes, tx = work.inboxes, work.tx
    rows = await settle(inboxes, keys, state, reason, recall=recall)
    if not rows:
        return rows
    current_ids = await lookup.current_ids(tx, (row["sender"] for row in rows))
    await inboxes.lock(current_ids.values())
    returned: set[str] = set()
    if state != "dead":  # a task stays open if it can be retried, or if its owner has shown that it has it
        await work.lock([row["id"] for row in rows])
        for row in rows:
            if (task := work.tasks.get(row["id"])) and task.owner == row["recipient"] and not task.last_move:
                if not (task.queue and task.state in states.OPEN) or reason == EXPIRY_PASSED:
                    await work.abandon(task.id, reason)
                else:  # another can do it, so its sender has lost nothing
                    await returns.take_away(work, task, jobs.EXITED)
                    returned.add(task.id)
    by_sender: dict[str, list[Row]] = defaultdict(list)
    for row in sorted(await _worth_telling(tx, rows), key=lambda row: (row["id"], row["recipient"])):
        if row["sender"] in current_ids and row["id"] not in returned:
            by_sender[current_ids[row["sender"]]].append(row)
    for sender, lost in by_sender.items():
        named = [f"{ids.short(row['id'])} to {tx.address(row['recipient'])}" for row in lost]
        if (unnamed := len(named) - _NAMED_IN_A_NOTICE) > 0:
            named[_NAMED_IN_A_NOTICE:] = [f"{unnamed} more"]
        advice = " `roger retry ID` sends one again." if state == "dead" else ""
        inboxes.add_notice(
            sender,
            state,
            f"Not delivered ({state}: {reason}): {', '.join(named)}.{advice}",
            messages=list(dict.fromkeys(row["id"] for row in lost))[:100],
            quiet=all(row["priority"] == "quiet" for row in lost),
        )
    return rows


async def _worth_telling(tx: Tx, rows: list[Row]) -> list[Row]:
    """Leave out copies of a broadcast or a post whose sender has heard of a lost one, but for those who were named."""
    lost_now = Counter(row["id"] for row in rows)
    told = {message for message, lost in await tx.db.fetch(_FAILURES, list(lost_now)) if lost > lost_now[message]}
    return [row for row in rows if row["id"] not in told or row["signal"] == "user_request"]
