"""Tells people of the mail that guards hold, and expires what no guard would ever let go."""

from roger_contract import durations
from roger_contract.limits import DAY
from roger_coordinator.db.database import Row, Tx
from roger_coordinator.guards.listing import HELD, NAMES, release_command
from roger_coordinator.inboxes.locked import LockedInboxes
from roger_coordinator.sessions import people
from roger_coordinator.work import undelivered
from roger_coordinator.work.tasks import LockedWork

_BATCH = 100
_LONGEST_HOLD = 7 * DAY

_UNTOLD = f"FROM guard_states g WHERE holds AND NOT told AND (SELECT true {HELD} LIMIT 1)"
_MARK_TOLD = f"""
    UPDATE guard_states g SET told = true WHERE (a, b, guard, room) = ($2, $3, $4, $5) AND holds AND NOT told
    RETURNING a, b, guard, room, {NAMES} AS names, date_part('epoch', due_at - clock()) AS seconds,
              ARRAY(SELECT m.id::text {HELD} ORDER BY m.position LIMIT 100) AS messages
"""
# Every other hold ends by itself.
_NEVER_WOKEN = """
    SELECT message_id::text, recipient, sender
    FROM deliveries JOIN messages ON id = message_id JOIN inboxes ON session = recipient
    WHERE state = 'held' AND wake_cap = 0 AND sent_at <= clock() - $1 * interval '1 second' LIMIT $2
"""


async def is_untold(tx: Tx) -> bool:
    """Whether a guard holds mail that no person has heard of."""
    return bool(await tx.db.fetchval(f"SELECT true {_UNTOLD} LIMIT 1"))


async def tell_people(tx: Tx) -> int:
    """Tell the users of the sessions concerned, once each time that a guard begins to hold mail."""
    if not (guards := await tx.db.fetch(f"SELECT a, b, guard, room {_UNTOLD} LIMIT $1", _BATCH)):
        return 0
    inboxes = await LockedInboxes.locking(tx, (name for guard in guards for name in guard[:2]))
    for guard in guards:
        if row := await tx.db.fetchrow(_MARK_TOLD, tx.address(""), *guard):  # another replica may have been first
            await people.tell(inboxes, guard[:2], "held", _describe(row), row["messages"])
    await inboxes.flush()
    return len(guards)


def _describe(guard: Row) -> str:
    who, wait = " and ".join(guard["names"]), durations.rough(max(guard["seconds"], 1))
    release = release_command(guard["names"], guard["room"])
    where = f" in #{guard['room']}" if guard["room"] else ""
    what = {
        "pair": f"between {who} is held for {wait}: they answer each other too fast",
        "loop": f"between {who}{where} is held for {wait}: they go round and round, with no progress on a task",
        "wakes": f"for {who} is held: it has been woken as often as its cap allows",
    }
    return f"Mail {what[guard['guard']]}. `{release}` lets it go on now."


async def expire(tx: Tx) -> int:
    """Fail the mail that has waited a week for a session that may never be woken."""
    if rows := await tx.db.fetch(_NEVER_WOKEN, float(_LONGEST_HOLD), _BATCH):
        work = await LockedWork.locking(tx, [name for row in rows for name in row[1:]], [row[0] for row in rows])
        await undelivered.fail(work, [(row[0], row[1]) for row in rows], "expired", "a wake cap held it for a week")
        await work.flush()
    return len(rows)
