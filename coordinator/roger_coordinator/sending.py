"""Accepting sends and replies: a batch is one transaction, with a verdict for each item."""

from contextlib import suppress
from dataclasses import replace

from roger_contract import ids
from roger_contract.errors import RogerError
from roger_contract.models.fields import Problem
from roger_contract.models.link import Batch, Outgoing, Verdict, Verdicts
from roger_contract.models.messages import Cancel, Ping, Reply, Send, Sent
from roger_coordinator import callers, journals, letters, routing, survey
from roger_coordinator.admission import Admission
from roger_coordinator.calls import Later
from roger_coordinator.database import Stale, Tx
from roger_coordinator.ledger import Entry, Ledger
from roger_coordinator.routing import Route
from roger_coordinator.sessions import board
from roger_coordinator.survey import Survey
from roger_coordinator.tracking import follow_ups, messages
from roger_coordinator.work.tasks import Desk


async def sends(tx: Tx, batch: Batch) -> Verdicts:
    first = await survey.take(tx, batch.items, batch.after)
    verdicts: list[Verdict | RogerError] = []
    deferred: dict[str, RogerError] = {}
    while items := _independent(batch.items[len(verdicts) :]):
        verdicts += await _accept(tx, items, await survey.take(tx, items) if verdicts else first, deferred)
    for item, verdict in zip(batch.items, verdicts, strict=True):
        if item.cancelled and isinstance(verdict, Verdict) and verdict.sent:
            await _cancel_again(tx, item.session, Cancel(verdict.sent.id, item.cancelled))
    return Verdicts(
        verdicts=[v if isinstance(v, Verdict) else Verdict(error=Problem(**v.to_wire()["error"])) for v in verdicts],
        position=first.position,
    )


async def _cancel_again(tx: Tx, session: str, request: Cancel) -> None:
    """In the same transaction, so that nobody is offered it in between."""
    with suppress(RogerError):
        await follow_ups.cancel(replace(tx, origin=replace(tx.origin, session=session)), request)


async def send(tx: Tx, request: Send) -> Sent | Later[Sent]:
    return await _accept_one(tx, request)


async def reply(tx: Tx, request: Reply) -> Sent | Later[Sent]:
    return await _accept_one(tx, request)


async def ping(tx: Tx, request: Ping) -> Sent | Later[Sent]:
    return await _accept_one(tx, Send(request.to, "", type=letters.PING, priority="normal"))


async def _accept_one(tx: Tx, content: Send | Reply) -> Sent | Later[Sent]:
    item = Outgoing(
        session=callers.named(tx),
        workspace=tx.origin.workspace,
        send=content if isinstance(content, Send) else None,
        reply=content if isinstance(content, Reply) else None,
    )
    [verdict] = await _accept(tx, [item], await survey.take(tx, [item]), {})
    if isinstance(verdict, RogerError):
        return board.until_it_starts(verdict)
    assert verdict.sent is not None
    return verdict.sent


def _independent(items: list[Outgoing]) -> list[Outgoing]:
    """The items before the first that replies to one of them, which must be written before it is routed."""
    for index, item in enumerate(items):
        if item.reply and any(ids.abbreviates(item.reply.re, i.content.id or "") for i in items[:index]):
            return items[:index]
    return items


async def _accept(
    tx: Tx, items: list[Outgoing], ahead: Survey, deferred: dict[str, RogerError]
) -> list[Verdict | RogerError]:
    routes = await routing.route(tx, items, ahead)
    # One of each way will do for the locks and the guards' state.
    ways = {(route.sender, id(route.audience), *route.recipients): route for route in routes}.values()
    desk = await Desk.locking(
        tx,
        sessions=[session for route in ways for session in _involved(route)],
        task_ids=[route.original["id"] for route in routes if route.original and route.original["is_task"]],
        slots=[slot for route in routes for slot in route.slots],
        bag=ahead.holds.bag,
    )
    for sender in (route.sender for route in ways if route.sender):
        # Cleared or ended while it was being routed, so even a refusal may be wrong.
        if desk.bag.is_open(sender.heir) == sender.heir_ended:
            raise Stale
    await ahead.holds.memory.load(pair for route in ways for pair in _pairs(route))
    ledger = Ledger([]) if ahead.is_all_new else await Ledger.load(tx, [route.entry for route in routes])
    admission = Admission(desk, ledger, ahead.holds, deferred)
    verdicts = [await admission.decide(route) for route in routes]
    await admission.flush()
    return [await _as_it_stands(tx, v) if isinstance(v, Entry) else v for v in verdicts]


async def _as_it_stands(tx: Tx, earlier: Entry) -> Verdict:
    return Verdict(sent=await messages.as_sent(tx, earlier), stub=await journals.stub_of(tx, earlier.message_id))


def _involved(route: Route) -> list[str]:
    """The sender's inbox too: it may get a notice, and the two locks together guard a pair's state."""
    return [*route.recipients, route.sender.id, route.sender.heir] if route.sender else []


def _pairs(route: Route) -> list[tuple[str, str]]:
    reached = [r for r in route.recipients if not (route.audience and route.audience.is_gated(r))]
    # A post can open a task for its own sender, who is then a recipient too.
    own = route.sender.heir if route.sender and (route.audience or route.sender.heir != route.sender.id) else ""
    return [(route.item.session, recipient) for recipient in (own, *reached)]
