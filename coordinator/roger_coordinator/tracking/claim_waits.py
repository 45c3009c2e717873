"""Makes a wait for a claim end on whatever needs the waiter, and go on through a cleared conversation."""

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


async def claim(tx: Tx, request: ClaimRequest) -> Claimed | Blocked[Claimed]:
    if not request.wait:
        return await claims.claim(tx, request)
    me = await callers.current(tx)
    answer = await claims.claim(replace(tx, origin=replace(tx.origin, session=me.current_id)), request)
    if not (isinstance(answer, Blocked) and isinstance(conflict := answer.otherwise, RogerError)):
        return answer
    waiter, holder = await Waiter.of(tx, me, request.wait_id), (conflict.details or {}).get("holder", "")
    # The error is returned and not raised, so that it is committed which wait the message has ended.
    if question := await waiter.question_from(addresses.session_of(holder)):
        return Blocked([], _ended_early(conflict, "question", "question", question))
    if mail := await waiter.interruption(tasks=[], asked=[]):
        return Blocked([], _ended_early(conflict, "interrupted", "interruption", mail))
    return replace(answer, topics=[*answer.topics, topics.WAITS, topics.session(me.current_id)])


def _ended_early(conflict: RogerError, outcome: str, field: str, mail: Message) -> RogerError:
    text = f"Stopped waiting, because message {ids.short(mail.id)} needs you first. {conflict.message}"
    return RogerError(conflict.code, text, (conflict.details or {}) | {"outcome": outcome, field: wire.dump(mail)})
