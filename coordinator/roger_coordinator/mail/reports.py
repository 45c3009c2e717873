"""Records what hosts report: receipts, evidence of delivery, dead letters, doorbells and exits."""

from itertools import groupby

from roger_contract import ids, states
from roger_contract.models.fields import Done
from roger_contract.models.link import Outcome, Receipt, Report
from roger_coordinator.db.database import Row, Tx, columns
from roger_coordinator.inboxes import directives, settling
from roger_coordinator.sessions import presence
from roger_coordinator.work import loans, returns, undelivered
from roger_coordinator.work.tasks import LockedWork

# The epoch and the ID keep a late receipt from counting after a move, or a restore that reused its number.
_RECEIPTS = """
    UPDATE inboxes i SET cursor = r.seq
    FROM unnest($2::text[], $3::bigint[], $4::bigint[], $5::uuid[]) AS r(session, epoch, seq, id)
    WHERE i.session = r.session AND i.host = $1 AND i.epoch = r.epoch AND i.cursor < r.seq
      AND r.seq = (SELECT seq FROM deliveries WHERE message_id = r.id AND recipient = r.session)
"""
_RINGS = """
    UPDATE deliveries SET doorbell = r.outcome
    FROM unnest($1::uuid[], $2::text[], $3::text[]) AS r(id, session, outcome)
    WHERE message_id = r.id AND recipient = r.session
"""
_WAITING = "SELECT priority FROM deliveries WHERE message_id = $1 AND recipient = $2 AND state = 'accepted'"
_OWNER_EXPIRED = "SELECT id::text FROM tasks WHERE id = ANY($1::uuid[]) AND owner_expired"
_RENUMBER = "UPDATE deliveries SET seq = $3 WHERE message_id = $1 AND recipient = $2"


async def report(tx: Tx, report: Report) -> Done:
    """Apply a host's report. What concerns another host's session is passed over, and holds up nothing else."""
    mentioned = [*(r.session for r in report.receipts), *(o.session for o in report.outcomes)]
    work = await LockedWork.locking(tx, [*mentioned, *(ring.session for ring in report.rings)])
    here = {inbox.session for inbox in work.inboxes if inbox.host == tx.origin.host}
    await _move_cursors(tx, report.receipts)
    latest = {(ring.id, ring.session): ring.outcome for ring in report.rings if ring.session in here}
    if rings := [(*delivery, outcome) for delivery, outcome in latest.items()]:  # of two, UPDATE would take either
        await tx.db.execute(_RINGS, *columns(rings, 3))
    delivered = [outcome for outcome in report.outcomes if outcome.state == "delivered"]
    await _mark_delivered(work, [outcome for outcome in delivered if outcome.session in here], recall=False)
    await _mark_delivered(work, await _from_before_a_move(tx, delivered, here), recall=True)
    await _mark_dead(work, [o for o in report.outcomes if o.state == "dead" and o.session in here])
    await loans.wake_on_delivery(tx, [outcome.id for outcome in delivered])
    await loans.wake_on_exit(tx, await presence.mark_exited(tx, report.exited))
    await directives.acknowledge(tx, report.directives)
    await work.flush()
    return Done()


async def _move_cursors(tx: Tx, receipts: list[Receipt]) -> None:
    """Mark deliveries as `received`, by moving their inboxes' cursors."""
    if receipts:
        await tx.db.execute(
            _RECEIPTS, tx.origin.host, *columns([(r.session, r.epoch, r.seq, r.id) for r in receipts], 4)
        )


async def _from_before_a_move(tx: Tx, outcomes: list[Outcome], here: set[str]) -> list[Outcome]:
    """Pick the outcomes for sessions that have since moved from this host to another. They still count."""
    if not (elsewhere := {outcome.session for outcome in outcomes} - here):
        return []
    rows = await tx.db.fetch(
        "SELECT id FROM sessions WHERE id = ANY($1) AND $2 = ANY(former_hosts)", elsewhere, tx.origin.host
    )
    moved = {row["id"] for row in rows}
    return [outcome for outcome in outcomes if outcome.session in moved]


async def _mark_delivered(work: LockedWork, outcomes: list[Outcome], *, recall: bool) -> None:
    for evidence, group in groupby(sorted(outcomes, key=_evidence), _evidence):
        keys = [(outcome.id, outcome.session) for outcome in group]
        if evidence == "token":
            keys = await _resend_where_transcript_is_due(work, keys)
        rows = await settling.settle(work.inboxes, keys, "delivered", evidence=evidence, recall=recall)
        await _warn_of_cancelled_tasks(work, [row for row in rows if row["was"] in states.FAILED])


async def _resend_where_transcript_is_due(
    work: LockedWork, keys: list[settling.DeliveryKey]
) -> list[settling.DeliveryKey]:
    """Send again what was acknowledged by token for a session that needs transcript evidence, and return the rest.

    A host that was offline may not have known which evidence a session needs.
    """
    db, inboxes = work.tx.db, work.inboxes
    rows = await db.fetch(
        "SELECT id FROM sessions WHERE id = ANY($1) AND evidence = 'transcript'", {s for _, s in keys}
    )
    strict = {row["id"] for row in rows}
    for key in (key for key in keys if key[1] in strict):
        if priority := await db.fetchval(_WAITING, *key):
            inboxes.remove_waiting(key[1], priority, "accepted")
            await db.execute(_RENUMBER, *key, inboxes.next_seq(key[1], priority))
    return [key for key in keys if key[1] not in strict]


def _evidence(outcome: Outcome) -> states.Evidence:
    return outcome.evidence or "token"


async def _warn_of_cancelled_tasks(work: LockedWork, late: list[Row]) -> None:
    """Tell the owners of tasks that were delivered in spite of being cancelled, or taken from them."""
    if not late:
        return
    await work.lock([row["id"] for row in late])
    still_wanted = {row[0] for row in await work.tx.db.fetch(_OWNER_EXPIRED, [row["id"] for row in late])}
    for row in (row for row in late if row["id"] not in still_wanted):
        if not (task := work.tasks.get(row["id"])) or (row["was"] == "cancelled" and returns.is_stopped_unseen(task)):
            continue
        if row["recipient"] in task.former_owners and row["recipient"] not in (task.owner, *task.declined_by):
            text = f"Task {ids.short(task.id)} was taken back just as it reached you. Stop working on it."
            work.inboxes.add_notice(row["recipient"], "task_withdrawn", text, messages=[task.id], urgent=True)
        elif (task.state, task.owner) == ("cancelled", row["recipient"]):
            text = f"Task {ids.short(task.id)} was cancelled just as it reached you. Stop working on it."
            work.inboxes.add_notice(row["recipient"], "task_cancelled", text, messages=[task.id], urgent=True)


async def _mark_dead(work: LockedWork, outcomes: list[Outcome]) -> None:
    if not outcomes:
        return
    rows = await work.tx.db.fetch(  # one that was retried meanwhile has another number
        """
        SELECT message_id::text, recipient, o.reason
        FROM unnest($1::uuid[], $2::text[], $3::bigint[], $4::text[]) AS o(message_id, recipient, seq, reason)
        JOIN deliveries USING (message_id, recipient, seq) ORDER BY o.reason
        """,
        *columns([(o.id, o.session, o.seq, o.reason or "its host gave up") for o in outcomes], 4),
    )
    for reason, group in groupby(rows, lambda row: row["reason"]):
        await undelivered.fail(work, [(row[0], row[1]) for row in group], "dead", reason, recall=False)
