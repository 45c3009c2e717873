"""Gives waiting tasks to their owners, in rounds that commits set off. `roger_contract.jobs` decides who gets what.

One round runs at a time in the whole fleet, because claims cross queues. A round reads only the front of each queue
that has a free member. A task that it finds blocked is parked, out of that index, until what blocks it has gone. So
the cost of a job does not grow with the backlog. The *line* is the blocked tasks that keep their turn: a later task
whose claims overlap theirs may not pass them.
"""

from collections import Counter, defaultdict

from roger_contract import jobs
from roger_contract.guards import wakes
from roger_contract.jobs import Step, Waiting
from roger_coordinator.db import topics
from roger_coordinator.db.database import Row, StaleRead, Tx, columns
from roger_coordinator.inboxes.locked import LockedInboxes
from roger_coordinator.queues import declines, handover
from roger_coordinator.tracking import holdups
from roger_coordinator.work import restores, returns
from roger_coordinator.work.locked_claims import LockedClaims, ScopedKey
from roger_coordinator.work.tasks import LockedWork

_LOCK = 0x526F6765_00000018
_PAGE = 32  # of each queue's ready tasks, and of the line
_DIRECT = ""  # in place of a queue, for the tasks that have an addressee

_BEGIN = f"""
    SELECT pg_advisory_xact_lock($1), {restores.AWAITED_HOSTS} AS awaited_hosts,
           (SELECT id FROM backlog ORDER BY id LIMIT 1) IS NOT NULL AS has_backlog,
           (SELECT min(claim) FROM backlog) IS NOT NULL AS has_parked,
           (SELECT min(rank) FROM backlog WHERE in_line) IS NOT NULL AS has_line,
           (SELECT max(refusal) FROM backlog) = 'some' AS has_declined
"""
# The recursion visits each awaited claim once, however many tasks wait for it.
_UNPARK = """
    WITH RECURSIVE awaited(claim) AS (
        SELECT min(claim) FROM backlog
        UNION ALL
        SELECT (SELECT min(claim) FROM backlog WHERE claim > a.claim) FROM awaited a WHERE a.claim IS NOT NULL
    )
    UPDATE backlog SET claim = NULL
    WHERE claim = ANY(ARRAY(
        SELECT claim FROM awaited WHERE (
            SELECT true FROM claims WHERE fence = split_part(claim, ' ', 1)::bigint AND fence || ' ' || scope = claim
            LIMIT 1) IS NULL
    ))
"""
# A job that nobody would take must not hold up those that overlap it.
_PRUNE_LINE = f"""
    UPDATE backlog SET in_line = false WHERE id = ANY(ARRAY(
        SELECT id FROM (SELECT id, queue FROM backlog WHERE in_line ORDER BY rank LIMIT {_PAGE}) b
        WHERE queue <> '' AND (
            SELECT true FROM member_states WHERE queue = b.queue AND state NOT IN ('gone', 'resting')
               AND session <> ALL((SELECT {holdups.DECLINERS} FROM tasks t WHERE t.id = b.id)::text[]) LIMIT 1
        ) IS NULL))
    RETURNING id
"""
_IS_READY = "unmet = 0 AND claim IS NULL AND behind IS NULL"
_FREE = """
    SELECT queue, session, wakes, wake_cap, date_part('epoch', clock()) AS now FROM member_states
    WHERE state = 'free' ORDER BY offered_at
"""
_READY = f"""
    SELECT b.queue, b.in_line, b.expires_at, {holdups.WAITING}
    FROM unnest($1::text[], $2::text[]) AS q(queue, free), LATERAL (
        SELECT * FROM backlog b WHERE queue = q.queue AND {_IS_READY} AND (
            refusal IS NULL OR queue = ''
            OR NOT string_to_array(free, ' ') <@ (SELECT {holdups.DECLINERS} FROM tasks t WHERE t.id = b.id))
        ORDER BY rank LIMIT {_PAGE}
    ) b, LATERAL (SELECT * FROM tasks WHERE id = b.id LIMIT 1) t
"""
_LINE = f"""
    SELECT {holdups.WAITING} FROM (SELECT * FROM backlog WHERE in_line ORDER BY rank LIMIT {_PAGE}) b,
    LATERAL (SELECT * FROM tasks WHERE id = b.id LIMIT 1) t
"""
_STILL_WAITING = "SELECT id::text FROM backlog WHERE id = ANY($1::uuid[]) FOR KEY SHARE"
_PARK = """
    UPDATE backlog b SET (claim, in_line, behind) = (p.claim, p.in_line, p.behind)
    FROM unnest($1::uuid[], $2::text[], $3::boolean[], $4::uuid[]) AS p(id, claim, in_line, behind) WHERE b.id = p.id
"""
_LET_PASS = "UPDATE backlog SET behind = NULL WHERE behind = ANY($1::uuid[])"


async def lock(tx: Tx) -> None:
    """Keep rounds out until the commit. This comes before any other lock."""
    await tx.db.execute("SELECT pg_advisory_xact_lock($1)", _LOCK)


async def run(tx: Tx) -> bool:
    """Run one round, and return whether any task was waiting. If there is more to do, its commit says so."""
    [backlog] = await tx.db.fetch(_BEGIN, _LOCK)
    if not backlog["has_backlog"] or backlog["awaited_hosts"]:
        return bool(backlog["has_backlog"])
    if backlog["has_parked"]:
        await tx.db.execute(_UNPARK)
    if backlog["has_line"]:
        await _let_pass(tx, [row["id"] for row in await tx.db.fetch(_PRUNE_LINE)])
    free = await _free_members(tx)
    if rows := await tx.db.fetch(_READY, [_DIRECT, *free], ["", *map(" ".join, free.values())]):
        await _decide(tx, {row["id"]: row for row in rows}, free)
    if not (backlog["has_parked"] or backlog["has_line"]):  # then the claims that it has lent free nothing
        tx.changed.discard(topics.JOB_CLAIMS)
    if backlog["has_declined"]:
        await declines.tell_senders(tx)
    return True


async def _free_members(tx: Tx) -> dict[str, list[str]]:
    """List each queue's free members, in their turn. One that is at its cap of wakes is left alone."""
    free: dict[str, list[str]] = defaultdict(list)
    for row in await tx.db.fetch(_FREE):
        cap = tx.policy.wakes_per_hour if row["wake_cap"] is None else row["wake_cap"]
        if not wakes.pause(row["wakes"], cap, row["now"]).until:
            free[row["queue"]].append(row["session"])
    return dict(free)


async def _decide(tx: Tx, rows: dict[str, Row], free: dict[str, list[str]]) -> None:
    """Give out the ready tasks that can run, park the others, and ask for another round if a page was not enough."""
    ready = [holdups.waiting(row, free.get(row["queue"], ())) for row in rows.values()]
    keys = [ScopedKey(claim.scope, claim.key) for task in ready for claim in task.claims]
    claims = await LockedClaims.locking(tx, keys)
    line: list[Waiting] = [holdups.waiting(row) for row in await tx.db.fetch(_LINE)] if keys else []
    steps = jobs.plan(ready, claims.as_held(), line)

    given = [step for step in steps if step.owner]
    work = LockedWork(claims, await LockedInboxes.locking(tx, (step.owner for step in given if step.owner)))
    await work.lock([step.task.id for step in given])
    await _give(work, given, rows)
    await work.flush()
    await _park(tx, [step for step in steps if not step.owner], claims, rows)

    is_taken = {step.owner for step in given}.issuperset
    pages = Counter(row["queue"] for row in rows.values())
    if any(size == _PAGE and not (queue and is_taken(free[queue])) for queue, size in pages.items()):
        tx.changed.add(topics.JOBS)


async def _give(work: LockedWork, steps: list[Step], rows: dict[str, Row]) -> None:
    offers = []
    for step in steps:
        task, owner = work.tasks[step.task.id], step.owner or ""
        if (task.state, task.sender, task.owner) != ("waiting", step.task.sender, step.task.addressee):
            raise StaleRead
        if work.inboxes.has_reader(owner):
            offers.append(handover.Offer(task, owner, rows[task.id]["expires_at"]))
        elif not task.owner:
            raise StaleRead
        else:
            await returns.abandon(work, task.id)
    await handover.deliver(work, offers)


async def _park(tx: Tx, steps: list[Step], claims: LockedClaims, rows: dict[str, Row]) -> None:
    """Record what blocks each of these tasks: a claim, or an earlier task that overlaps it."""
    if not steps:
        return
    # A task ahead may have been cancelled since it was read. That commit sets off another round.
    ahead = {row[0] for row in await tx.db.fetch(_STILL_WAITING, [step.behind for step in steps if step.behind])}
    parked = []
    for step in steps:
        awaited = step.claim and ScopedKey(*step.claim.claim[:2])  # its fence is new, if this round has granted it
        name = f"{claims.held[awaited].fence} {awaited.scope}" if awaited and awaited in claims.held else None
        parked.append((step.task.id, name, step.in_line, step.behind if step.behind in ahead else None))
    await tx.db.execute(_PARK, *columns(parked, 4))
    await _let_pass(tx, [step.task.id for step in steps if rows[step.task.id]["in_line"] and not step.in_line])


async def _let_pass(tx: Tx, task_ids: list[str]) -> None:
    """Have the next round look again at the tasks behind these, which have left the line."""
    if task_ids:
        await tx.db.execute(_LET_PASS, task_ids)
        tx.changed.add(topics.JOBS)
