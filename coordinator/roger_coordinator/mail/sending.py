"""Accepts sends and replies. A batch is one transaction, with a verdict for each item.

`_accept` has the steps: `routing` finds the recipients, their inboxes are locked, `admission` decides on each item,
and everything is written together. The commit wakes each recipient's `stream`.
"""

from contextlib import suppress
from dataclasses import replace

from roger_contract.errors import RogerError
from roger_contract.models.fields import Problem
from roger_contract.models.link import Batch, Outgoing, Verdict, Verdicts
from roger_contract.models.sending import Ping, Reply, Send, Sent
from roger_contract.models.tracking import Cancel
from roger_coordinator.db.blocking import Blocked
from roger_coordinator.db.database import StaleRead, Tx
from roger_coordinator.directory import callers, profiles
from roger_coordinator.guards.holds import Holds
from roger_coordinator.mail import composing, idempotency, journals, naming, routing
from roger_coordinator.mail.admission import Admission
from roger_coordinator.mail.idempotency import SendRecord, SendRecords
from roger_coordinator.mail.lanes import Lanes
from roger_coordinator.mail.routing import RoutedSend
from roger_coordinator.tracking import absences, follow_ups
from roger_coordinator.work import restores
from roger_coordinator.work.tasks import LockedWork


async def sends(tx: Tx, batch: Batch) -> Verdicts:
    """Accept a daemon's batch."""
    position = batch.after and await journals.advance(tx, batch.after)
    if batch.caught_up:
        await restores.record_caught_up(tx)
    verdicts: list[Verdict | RogerError] = []
    lanes = Lanes()
    while items := _until_first_dependent(batch.items[len(verdicts) :]):
        verdicts += await _accept(tx, items, lanes)
    for item, verdict in zip(batch.items, verdicts, strict=True):
        if item.cancelled and isinstance(verdict, Verdict) and verdict.sent:
            await _cancel(tx, item.session, Cancel(verdict.sent.id, item.cancelled))
    if any(item.stub for item in batch.items):
        await restores.record_restore(tx)
    return Verdicts(
        verdicts=[v if isinstance(v, Verdict) else Verdict(error=Problem(**v.to_wire()["error"])) for v in verdicts],
        position=position,
    )


async def send(tx: Tx, request: Send | Reply) -> Sent | Blocked[Sent]:
    """Accept one send or reply, as a batch of one. It may block until its recipient has started."""
    item = Outgoing(
        session=callers.named(tx),
        workspace=tx.origin.workspace,
        send=request if isinstance(request, Send) else None,
        reply=request if isinstance(request, Reply) else None,
    )
    [verdict] = await _accept(tx, [item], Lanes())
    if isinstance(verdict, RogerError):
        return profiles.wait_for_recipient(verdict)
    assert verdict.sent is not None
    return verdict.sent


async def ping(tx: Tx, request: Ping) -> Sent | Blocked[Sent]:
    return await send(tx, Send(request.to, "", type=composing.PING, priority="normal"))


async def _accept(tx: Tx, items: list[Outgoing], lanes: Lanes) -> list[Verdict | RogerError]:
    routes = await routing.route(tx, items)

    work = await LockedWork.locking(
        tx,
        sessions={session for route in routes for session in _sessions_involved(route)},
        task_ids=[task_id for route in routes for task_id in _tasks_involved(route)],
        keys=[key for route in routes if not route.waits for key in route.claims],
    )
    for sender in (route.sender for route in routes if route.sender):
        # Cleared or ended while it was being routed, so even a refusal may be wrong.
        if work.inboxes.is_open(sender.current_id) == sender.current_ended:
            raise StaleRead
    holds = Holds(work.inboxes)
    await holds.states.load({pair for route in routes for pair in _guarded_pairs(route)})
    records = await SendRecords.load(tx, [route.record for route in routes])

    admission = Admission(work, records, holds, lanes)
    verdicts = [await admission.decide(route) for route in routes]
    await admission.flush()
    decided = [await _verdict_on_repeat(tx, v) if isinstance(v, SendRecord) else v for v in verdicts]
    asking = (
        verdict for route, verdict in zip(routes, decided, strict=True) if not (route.moves_a_task or route.queue)
    )
    await absences.caution(tx, [verdict.sent for verdict in asking if isinstance(verdict, Verdict) and verdict.sent])
    await naming.add(tx, [verdict.sent for verdict in decided if isinstance(verdict, Verdict) and verdict.sent])
    return decided


def _until_first_dependent(items: list[Outgoing]) -> list[Outgoing]:
    """Return the items before the first that may reply to one of them, or come after one. Those are written first."""
    earlier_ids = ""  # as one text, since a reference may be the start of an ID or its end
    for index, item in enumerate(items):
        named = [item.reply.re] if item.reply else item.send and item.send.after
        if named and any(reference in earlier_ids for reference in named):
            return items[:index]
        earlier_ids += f" {item.content.id or ''}"
    return items


def _sessions_involved(route: RoutedSend) -> list[str]:
    """List the inboxes to lock. The sender's is one: it may get a notice, and both locks guard a pair's state."""
    return [*route.recipients, route.sender.id, route.sender.current_id] if route.sender else []


def _tasks_involved(route: RoutedSend) -> list[str]:
    return [route.original["id"]] if route.original and route.original["is_task"] else route.after


def _guarded_pairs(route: RoutedSend) -> list[tuple[str, str]]:
    """List the pairs of sessions whose guard states a send may read."""
    sender, audience = route.sender, route.audience
    reached = [recipient for recipient in route.recipients if not (audience and audience.is_gated(recipient))]
    # A post can open a task for its own sender, who is then a recipient too.
    own = sender.current_id if sender and (audience or sender.current_id != sender.id) else ""
    return [(route.item.session, recipient) for recipient in (own, *reached)]


async def _verdict_on_repeat(tx: Tx, earlier: SendRecord) -> Verdict:
    """Answer a retry in full, because this may be the only answer that its host gets."""
    acceptance = await journals.Acceptance.load(tx, earlier.message_id)
    return Verdict(sent=await idempotency.as_sent(tx, earlier), stub=acceptance.encode() if acceptance else None)


async def _cancel(tx: Tx, session: str, request: Cancel) -> None:
    """Cancel a send that was cancelled on its host. It is done in this transaction, so that nobody is offered it."""
    with suppress(RogerError):
        await follow_ups.cancel(replace(tx, origin=replace(tx.origin, session=session)), request)
