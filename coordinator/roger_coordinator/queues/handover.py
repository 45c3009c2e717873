"""Delivers a task that has waited to its new owner, with its claims and with what has happened meanwhile."""

import json
from datetime import datetime
from typing import Any, NamedTuple

from roger_contract import addresses, ids, states, wire
from roger_contract.models.queues import EarlierWord, Handover, Prerequisite
from roger_contract.states import Priority
from roger_coordinator.db.database import Row
from roger_coordinator.inboxes import settling
from roger_coordinator.inboxes.new_mail import NewDelivery
from roger_coordinator.work import restores
from roger_coordinator.work.tasks import LockedWork, TaskRow

_LINE_CHARS = 200
_EARLIER_WORDS = 3
_EARLIER_CHARS = 1000

# Each member that is given a job goes to the back of the turn.
_FACTS = f"""
    WITH turn AS (UPDATE queue_members SET offered_at = clock() WHERE session = ANY($2))
    SELECT m.sender, m.priority, {restores.MAY_HAVE_RUN} AS may_have_run,
           (SELECT state FROM deliveries WHERE message_id = t.id AND recipient = w.owner) AS earlier_delivery,
           ARRAY(SELECT ARRAY[needs::text, r.tail, (SELECT host FROM sessions WHERE id = r.sender)]
                 FROM dependencies LEFT JOIN LATERAL (
                     SELECT * FROM messages WHERE id = (SELECT last_move FROM tasks WHERE id = needs) LIMIT 1
                 ) r ON true WHERE task = t.id ORDER BY needs) AS results,
           ARRAY[m.tail, (SELECT host FROM sessions WHERE id = m.sender)] AS tail_and_host,
           ARRAY(SELECT tail FROM messages WHERE t.former_owners IS NOT NULL AND thread = t.thread AND re = t.id
                    AND (move IN ('progress', 'nack') OR move IS NULL AND sender = ANY(t.former_owners))
                 ORDER BY position DESC LIMIT {_EARLIER_WORDS}) AS earlier
    FROM unnest($1::uuid[], $2::text[]) WITH ORDINALITY AS w(id, owner, n),
    LATERAL (SELECT * FROM tasks WHERE id = w.id LIMIT 1) t, LATERAL (SELECT * FROM messages WHERE id = w.id LIMIT 1) m
    ORDER BY n
"""
_UNREAD_STOPS = """
    SELECT message_id::text, recipient FROM deliveries d
    WHERE recipient = $2 AND settled_at IS NULL AND priority = 'now' AND (
        SELECT ('{' || tail)::jsonb -> 'data' = jsonb_build_object('notice', 'task_withdrawn', 'ids', ARRAY[$1::text])
        FROM messages WHERE id = d.message_id AND sender = $3)
"""
_FORGET_DELIVERY = "DELETE FROM deliveries WHERE message_id = $1 AND recipient = $2"


class Offer(NamedTuple):
    task: TaskRow
    owner: str
    expires_at: datetime | None


async def deliver(work: LockedWork, offers: list[Offer]) -> None:
    """Make each task its new owner's. Their inboxes and the scopes of its claims must be locked."""
    if not offers:
        return
    tx, inboxes = work.tx, work.inboxes
    rows = await tx.db.fetch(_FACTS, [offer.task.id for offer in offers], [offer.owner for offer in offers])
    for (task, owner, expires_at), row in zip(offers, rows, strict=True):
        handover = _handover(task, row, inboxes[owner].host)
        if task.former_owners:  # or it, or its successor, would be told to stop and to start in one breath
            stops = await tx.db.fetch(_UNREAD_STOPS, task.id, owner, addresses.COORDINATOR)
            await settling.settle(inboxes, [(stop[0], stop[1]) for stop in stops], "cancelled", "the task is back")
        if row["earlier_delivery"] == "delivered":  # a host shows no message twice, so a notice stands in for it
            text = f"Task {ids.short(task.id)} is yours again. Read it, and carry on."
            more = {"handover": wire.dump(handover)} if handover else {}
            inboxes.add_notice(owner, "task_returned", text, messages=[task.id], data=more)
        else:
            if row["earlier_delivery"] in states.FAILED:
                await tx.db.execute(_FORGET_DELIVERY, task.id, owner)
            priority: Priority = "normal" if task.queue and row["priority"] == "quiet" else row["priority"]
            inboxes.add_delivery(
                task.id,
                NewDelivery(owner, priority),
                from_person=addresses.is_person(row["sender"]),
                alert=addresses.is_person(owner),
                expires_at=expires_at,
                handover=handover and wire.dump(handover),
            )
        work.claims.lend_all(task.claims, owner, task.id)
        work.give(task, owner)


def _handover(task: TaskRow, row: Row, host: str) -> Handover | None:
    """Build what a new owner on this host is told of the task's past, or None if there is nothing to tell."""
    after = [_prerequisite(needs, _fields(tail)) for needs, tail, _ in row["results"]]
    said = [_fields(tail) for tail in reversed(row["earlier"])]
    earlier = [EarlierWord(by=word["fromAddress"], said=word["body"][:_EARLIER_CHARS]) for word in said if word["body"]]
    advice = []
    if any(result.commit for result in after):
        advice.append("Merge any of these commits that you lack before you start.")
    if commits := _unpushed_elsewhere(row, host):
        advice.append(f"Not pushed when sent: {', '.join(commits)}. If a fetch lacks one, ask for a push or a patch.")
    if task.reason:
        advice.append(f"Earlier, {task.reason}.")
    if {*task.former_owners} - {*task.declined_by}:
        advice.append("Part of it may be done.")
    if row["may_have_run"]:
        advice.append("This may be a rerun, after a restore of the database. Check whether it is done already.")
    if not (after or advice):
        return None
    return Handover(
        after=after or None,
        earlier=earlier or None,
        attempt=task.lost_attempts + 1 if task.lost_attempts else None,
        rerun=row["may_have_run"] or None,
        advice=" ".join(advice) or None,
    )


def _unpushed_elsewhere(row: Row, host: str) -> list[str]:
    """Name the unpushed commits, of the task and of the results that it waited for, that are on other hosts."""
    sources = [row["tail_and_host"], *(result[1:] for result in row["results"])]
    sent_elsewhere = ((_fields(tail), origin) for tail, origin in sources if origin and origin != host)
    stamps = ((fields.get("git") or fields.get("task", {}), origin) for fields, origin in sent_elsewhere)
    names = (
        f"{stamp['commit'][:8]} (host {origin})"
        for stamp, origin in stamps
        if stamp.get("pushed") is False and "commit" in stamp
    )
    return list(dict.fromkeys(names))


def _prerequisite(task_id: str, result: dict[str, Any]) -> Prerequisite:
    first_line, git = result.get("body", "").lstrip().partition("\n")[0], result.get("git", {})
    return Prerequisite(
        id=ids.short(task_id), result=first_line[:_LINE_CHARS], branch=git.get("branch"), commit=git.get("commit")
    )


def _fields(tail: str | None) -> dict[str, Any]:
    fields: dict[str, Any] = json.loads("{" + tail) if tail else {}
    return fields
