"""Takes back a task's claims once it has left its owner: to its sender, or to nobody if they were free."""

from collections import defaultdict
from collections.abc import Collection

from roger_contract import limits, states
from roger_coordinator.db import topics
from roger_coordinator.db.database import Row, Tx
from roger_coordinator.directory import lookup
from roger_coordinator.inboxes.locked import LockedInboxes
from roger_coordinator.work.locked_claims import Grant, LockedClaims, ScopedKey

# A live owner may still be editing until it sees that its task is cancelled or taken away, so its claims wait for that.
DUE = f"""
    SELECT c.scope, c.key, c.task::text FROM claims c LEFT JOIN tasks t ON t.id = c.task
    WHERE c.task IS NOT NULL AND NOT EXISTS (SELECT FROM open_tasks WHERE id = c.task) AND NOT EXISTS (
        SELECT FROM deliveries d JOIN presence p ON p.session = d.recipient
        WHERE d.message_id = c.stop AND d.settled_at IS NULL AND NOT p.exited
          AND t.moved_up + {limits.OUT_OF_REACH_SECONDS} > uptime()
    )
"""
_HELD_UP_BY = """
    SELECT true FROM claims WHERE stop IS NOT NULL AND owner = ANY($1)
    UNION ALL SELECT true FROM open_tasks WHERE queue IS NOT NULL AND owner = ANY($1)
"""


async def hold_until_seen(tx: Tx, task_id: str, stop: str) -> None:
    """Leave a task's claims with its former owner until the message `stop` is delivered."""
    await tx.db.execute("UPDATE claims SET stop = $2 WHERE task = $1", task_id, stop)


async def wake_on_delivery(tx: Tx, message_ids: Collection[str]) -> None:
    """Wake the timers if a claim was waiting for one of these messages."""
    if message_ids and await tx.db.fetchval("SELECT true FROM claims WHERE stop = ANY($1::uuid[])", message_ids):
        tx.changed.add(topics.TIMERS)


async def wake_on_exit(tx: Tx, sessions: Collection[str]) -> None:
    """Wake the timers if one of these sessions, which edit no more, has a job or a claim that is to pass on."""
    if sessions and await tx.db.fetchval(_HELD_UP_BY, sessions):
        tx.changed.add(topics.TIMERS)


async def take_back(inboxes: LockedInboxes, task_ids: Collection[str]) -> None:
    """Take back the claims of these tasks, which have just left their owners."""
    if task_ids and (due := await inboxes.tx.db.fetch(DUE + " AND c.task = ANY($1::uuid[])", task_ids)):
        await _take_back(await _locking(inboxes.tx, due), inboxes, due)


async def take_back_from(inboxes: LockedInboxes, owners: Collection[str]) -> None:
    """Take back what these sessions, which are ending, still hold of tasks that were cancelled earlier."""
    if due := await inboxes.tx.db.fetch(DUE + " AND c.owner = ANY($1)", owners):
        await _take_back(await _locking(inboxes.tx, due), inboxes, due)


async def take_back_due(tx: Tx) -> int:
    """Take back the claims that were left with a former owner and need wait no longer, and return how many."""
    if due := await tx.db.fetch(DUE):
        claims = await _locking(tx, due)
        await _take_back(claims, await LockedInboxes.locking(tx, []), due)
    return len(due)


async def _locking(tx: Tx, due: list[Row]) -> LockedClaims:
    return await LockedClaims.locking(tx, [ScopedKey(row["scope"], row["key"]) for row in due])


async def _take_back(claims: LockedClaims, inboxes: LockedInboxes, due: list[Row]) -> None:
    """Give each of these claims back to its lender. It is dropped if it was free, or its lender cannot have it."""
    tx, ended = inboxes.tx, {row["task"] for row in due}
    lent = {scoped: grant for scoped, grant in claims.held.items() if grant.tasks and grant.tasks[-1] in ended}
    rows = await tx.db.fetch(
        "SELECT id::text, sender, state FROM tasks WHERE id = ANY($1::uuid[])",
        {task for grant in lent.values() for task in grant.tasks},
    )
    current_ids = await lookup.current_ids(tx, (row["sender"] for row in rows))
    await inboxes.lock(current_ids.values())
    senders = {row["id"]: who for row in rows if (who := current_ids.get(row["sender"])) and inboxes.is_open(who)}
    still_open = {row["id"] for row in rows if row["state"] in states.OPEN}

    returning: dict[tuple[str, str], dict[ScopedKey, tuple[str, ...]]] = defaultdict(dict)
    for scoped, grant in lent.items():
        task, earlier = _last_loan(grant, still_open)
        if task in senders and (earlier or not grant.was_free):
            returning[grant.owner, senders[task]][scoped] = earlier
        else:
            claims.drop(scoped)
    for (owner, lender), keys in returning.items():
        can_return = claims.can_pass(list(keys), lender, giver=owner)  # its owner may have claimed more since
        for scoped, earlier in keys.items():
            if can_return:
                claims.give_back(scoped, lender, earlier)
            else:
                claims.drop(scoped)
    await claims.flush()


def _last_loan(grant: Grant, still_open: set[str]) -> tuple[str, tuple[str, ...]]:
    """Return the task whose sender gets a claim back, and those before it. One whose own has ended is skipped."""
    tasks = grant.tasks
    while len(tasks) > 1 and tasks[-2] not in still_open:
        tasks = tasks[:-1]
    return tasks[-1], tasks[:-1]
