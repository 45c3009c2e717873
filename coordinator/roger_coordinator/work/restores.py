"""Keeps a restore of the database from silently running a finished job again.

A restore forgets who was given which job. Hosts then send again what their sessions had said, and that shows it. A new
run of Postgres may be a restore, so no waiting task is given out until the hosts have caught up.
"""

from roger_contract import jobs, limits, states
from roger_contract.states import Move
from roger_coordinator.db import topics
from roger_coordinator.db.database import Tx
from roger_coordinator.inboxes import directives
from roger_coordinator.work import returns
from roger_coordinator.work.locked_claims import LockedClaims, ScopedKey
from roger_coordinator.work.tasks import LockedWork, TaskRow

HOLD_SECONDS = 10 * limits.MINUTE

# Until the first tick of a new run, `run_up` is that of the last.
_RUN = """
    (SELECT CASE WHEN run IN ('', run()) THEN run_up ELSE uptime() END AS since_up,
            CASE run WHEN 'restored' THEN clock() ELSE restored_at END AS restored_at
     FROM coordinator WHERE singleton) AS this_run
"""
# The hosts that have yet to catch up, of those that were in reach when the last run ended. Once a restore is certain,
# that is of all those of the last week.
_BEHIND = f"""
    SELECT h.name FROM hosts h JOIN journals j ON j.host = h.name
    WHERE j.caught_up_in IS DISTINCT FROM run() AND (SELECT true FROM credentials WHERE host = h.name LIMIT 1)
      AND (h.reachable_until_up > since_up - {2 * limits.MINUTE} OR h.reachable_until_up > since_up - {7 * limits.DAY}
           AND (restored_at > clock() - interval '{HOLD_SECONDS} s' OR {{also}}))
"""
# The hosts that dispatch waits for. A mere restart does not wait for a laptop that was shut before it.
AWAITED_HOSTS = f"""(
    SELECT CASE WHEN uptime() < since_up + {HOLD_SECONDS} THEN ARRAY({_BEHIND.format(also="false")}) END
    FROM {_RUN}
)"""
_HAS_MEMBER = "(SELECT true FROM inboxes JOIN queue_members USING (session) WHERE host = h.name LIMIT 1)"
# Whether a task `t`, whose message is `m`, may have run before a restore: perhaps on a host that is still away.
MAY_HAVE_RUN = f"""(
    SELECT m.sent_at < restored_at
           OR CASE WHEN t.opened_up <= since_up THEN EXISTS ({_BEHIND.format(also=_HAS_MEMBER)}) END
    FROM {_RUN}
)"""
_MAY_HAVE_BEEN_GIVEN = f"""
    SELECT b.unmet = 0
           AND (m.sent_at < restored_at OR t.opened_up <= since_up AND uptime() < since_up + {HOLD_SECONDS})
           AND (t.owner = $2 OR EXISTS (SELECT FROM queue_members WHERE queue = b.queue AND session = $2))
    FROM {_RUN}, backlog b JOIN tasks t USING (id) JOIN messages m USING (id) WHERE b.id = $1
"""
_CAUGHT_UP = """
    UPDATE journals SET caught_up_in = run() WHERE host = $1 AND caught_up_in IS DISTINCT FROM run() RETURNING true
"""
_AT_WORK = """
    SELECT id FROM sessions s JOIN presence p ON p.session = s.id
    WHERE id IN (SELECT owner FROM open_tasks UNION SELECT session FROM queue_members) AND host = $1 AND NOT exited
"""
_WITHOUT_THEIR_CLAIMS = f"""
    SELECT t.id::text FROM {_RUN}, open_tasks t
    WHERE restored_at > clock() - interval '{HOLD_SECONDS} s' AND t.queue IS NOT NULL AND t.claims IS NOT NULL
      AND NOT EXISTS (SELECT FROM claims WHERE task = t.id OR t.id = ANY(earlier_tasks))
"""
_RESTORED = "UPDATE coordinator SET restored_at = clock() WHERE coalesce(restored_at < clock() - interval '1 s', true)"


async def record_caught_up(tx: Tx) -> None:
    """Record that the asking host has nothing left to send from before this run of Postgres.

    It reports each exit once, so it is asked again about those who have or take work. What it has sent may also have
    freed claims that another host's running job could not be lent until now.
    """
    if not await tx.db.fetchval(_CAUGHT_UP, host := tx.origin.host):
        return
    tx.changed.add(topics.JOBS)
    await directives.issue(tx, [directives.roll_call(host, row["id"]) for row in await tx.db.fetch(_AT_WORK, host)])
    if unclaimed := [row["id"] for row in await tx.db.fetch(_WITHOUT_THEIR_CLAIMS)]:
        for task in (await LockedWork.locking(tx, [], unclaimed)).tasks.values():
            if task.owner and task.state in states.OPEN:
                await _lend_again(tx, task, task.owner)


async def record_restore(tx: Tx) -> None:
    """Record that a host is sending again what the database has lost."""
    await tx.db.execute(_RESTORED)


async def recognise_owner(work: LockedWork, task: TaskRow, session: str, move: Move, *, is_replay: bool) -> None:
    """Make a session the owner of a task if its move shows that it was, before a restore.

    A replayed move is proof, because it was accepted once. So is, after a new run, a member's move on a ready job.
    """
    is_waiting = task.state == "waiting"
    if task.state not in states.UNFINISHED or (task.owner == session and not is_waiting):
        return
    if is_replay:
        if not is_waiting and move not in ("result", "fail"):  # it may have lost the task again since
            return
    elif (
        not is_waiting
        or session in task.former_owners
        or not await work.tx.db.fetchval(_MAY_HAVE_BEEN_GIVEN, task.id, session)
    ):
        return
    if not is_waiting:
        await returns.take_away(work, task, jobs.REPLACED, "another has finished it")
    work.give(task, session)
    if move not in states.ANSWERS:
        await _lend_again(work.tx, task, session)


async def _lend_again(tx: Tx, task: TaskRow, owner: str) -> None:
    """Lend an owner that is still at work the claims that it was given, if they are to be had."""
    keys = [ScopedKey(claim.scope, claim.key) for claim in task.claims]
    claims = await LockedClaims.locking(tx, keys)
    if claims.can_pass(keys, owner, giver=task.sender):
        claims.lend_all(task.claims, owner, task.id)
        await claims.flush()
