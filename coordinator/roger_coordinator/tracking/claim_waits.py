"""Ends a wait for a claim on a deadlock or whatever needs the waiter, and carries it over a cleared conversation."""

from dataclasses import replace

from roger_contract import addresses, ids, wire
from roger_contract.errors import RogerError
from roger_contract.models.claims import Claimed, ClaimRequest
from roger_contract.models.messages import Message
from roger_coordinator.db import topics
from roger_coordinator.db.blocking import Blocked
from roger_coordinator.db.database import Tx
from roger_coordinator.directory import callers
from roger_coordinator.tracking.waiter import Waiter
from roger_coordinator.work import claims

_BLOCK = """
    INSERT INTO claim_waits AS w (call, session, key, holder, until)
    VALUES ($1, $2, $3, $4, clock() + $5 * interval '1 second')
    ON CONFLICT (call) DO UPDATE
    SET (session, key, holder, since) = (excluded.session, excluded.key, excluded.holder, excluded.since)
    WHERE (w.session, w.key, w.holder) <> (excluded.session, excluded.key, excluded.holder)
    RETURNING true
"""
# It follows only waits that are older than this one, so that of a cycle exactly one ends: the newest.
_CLOSES_CYCLE = """
    WITH RECURSIVE own AS (SELECT * FROM claim_waits WHERE call = $1), reached(session) AS (
        SELECT holder FROM own
        UNION
        SELECT w.holder FROM own, reached r JOIN claim_waits w ON w.session = r.session
        WHERE w.until > clock() AND (w.since, w.call) < (own.since, own.call)
          AND EXISTS (SELECT FROM claims WHERE owner = w.holder AND key = w.key)
    )
    SELECT true FROM reached JOIN own USING (session)
"""


async def claim(tx: Tx, request: ClaimRequest) -> Claimed | Blocked[Claimed]:
    if not request.wait:
        return await claims.claim(tx, request)
    me = await callers.current(tx)
    answer = await claims.claim(replace(tx, origin=replace(tx.origin, session=me.current_id)), request)
    if not (isinstance(answer, Blocked) and isinstance(conflict := answer.otherwise, RogerError)):
        return answer
    waiter, details = await Waiter.of(tx, me, request.wait_id), conflict.details or {}
    key, holder = details["key"], addresses.session_of(details["holder"])
    # The error is returned and not raised, so that it is committed which wait the message has ended.
    if question := await waiter.question_from(holder):
        return Blocked([], _ended_early(conflict, "question", "question", question))
    if mail := await waiter.interruption(tasks=[], asked=[]):
        return Blocked([], _ended_early(conflict, "interrupted", "interruption", mail))
    # The runs of a script or a person share its session, so a cycle through one need be no deadlock.
    if me.kind == "agent" and await _is_deadlocked(tx, me.current_id, key, holder, request.wait):
        await _unblock(tx)
        return Blocked([], _deadlock(conflict))
    return replace(answer, topics=[*answer.topics, topics.WAITS, topics.session(me.current_id)], clean_up=_unblock)


async def _is_deadlocked(tx: Tx, waiter: str, key: str, holder: str, seconds: float) -> bool:
    """Record whom this request waits for, and tell whether that closes a cycle."""
    if await tx.db.fetchval(_BLOCK, tx.origin.call, waiter, key, holder, seconds):
        tx.changed.add(topics.WAITS)
    return bool(await tx.db.fetchval(_CLOSES_CYCLE, tx.origin.call))


async def _unblock(tx: Tx) -> None:
    await tx.db.execute("DELETE FROM claim_waits WHERE call = $1 OR until <= clock()", tx.origin.call)


def _deadlock(conflict: RogerError) -> RogerError:
    details = (conflict.details or {}) | {"outcome": "deadlock"}
    text = f"Stopped waiting for {details['key']}: its holder waits in turn for a claim of yours. Release that first."
    return RogerError(conflict.code, text, details)


def _ended_early(conflict: RogerError, outcome: str, field: str, mail: Message) -> RogerError:
    text = f"Stopped waiting, because message {ids.short(mail.id)} needs you first. {conflict.message}"
    return RogerError(conflict.code, text, (conflict.details or {}) | {"outcome": outcome, field: wire.dump(mail)})
