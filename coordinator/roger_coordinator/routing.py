"""The first half of accepting a batch: who sends each item, and to whom. It takes no locks."""

from dataclasses import dataclass, field

from roger_contract import addresses, ids
from roger_contract.addresses import Address, Broadcast, Room
from roger_contract.errors import RogerError
from roger_contract.fingerprints import fingerprint
from roger_contract.models.link import Outgoing
from roger_contract.wire import invalid
from roger_coordinator import callers, journals, ledger
from roger_coordinator.callers import Caller
from roger_coordinator.database import Fields, Row, Tx
from roger_coordinator.journals import Stub
from roger_coordinator.rooms.audience import Audience
from roger_coordinator.sessions import registration
from roger_coordinator.sessions.directory import Directory, Target, target_of
from roger_coordinator.survey import Survey
from roger_coordinator.tracking import messages
from roger_coordinator.work import claim_table
from roger_coordinator.work.claim_table import Slot

_ORIGINAL = """
    SELECT m.id::text, coalesce(m.thread, m.id)::text AS thread, m.priority, m.move, m.room, t.owner,
           strpos(m.tail, '?') > 0 AS asks,
           coalesce((SELECT successor FROM sessions WHERE id = m.sender), m.sender) AS author,
           t.id IS NOT NULL AS is_task, coalesce(t.sender, m.sender) AS sender,
           ARRAY(SELECT recipient FROM deliveries WHERE message_id = m.id LIMIT 2) AS recipients
    FROM messages m LEFT JOIN tasks t USING (id) WHERE m.id = $1
"""


@dataclass
class Route:
    item: Outgoing
    entry: ledger.Entry
    sender: Caller | None = None  # absent if the host may not act for it
    target: Target | None = None
    original: Row | None = None  # what a reply answers
    audience: Audience | None = None  # of a post
    recipients: list[str] = field(default_factory=list)  # for a post, all members
    slots: list[Slot] = field(default_factory=list)
    stub: Stub | None = None  # if it is sent again after a restore
    error: RogerError | None = None  # counts only if this turns out not to be a retry

    @property
    def room(self) -> str | None:
        return self.target.name if isinstance(self.target, Room) else None

    @property
    def is_to_many(self) -> bool:
        return isinstance(self.target, (Broadcast, Room))


async def route(tx: Tx, items: list[Outgoing], survey: Survey) -> list[Route]:
    senders = survey.senders | await callers.rows(tx, {item.session for item in items} - survey.senders.keys())
    routes, directory = [Route(item, _entry(item)) for item in items], survey.directory
    admitted: dict[tuple[str, str | None], Caller] = {}
    for route in routes:
        item = route.item
        try:
            if (who := (item.session, item.workspace)) not in admitted:
                admitted[who] = _sender(tx, item, senders.get(item.session))
            route.sender = admitted[who]
            route.stub = Stub.read(item.stub) if item.stub else None
            await _aim(tx, route, route.sender)
        except RogerError as error:
            route.error = error
    await directory.load(route.target for route in routes if route.target)
    for route in routes:
        try:
            if route.stub:
                route.recipients = await _recipients_again(tx, directory, route.stub)
            elif route.sender and route.target:
                route.recipients = await _recipients(tx, directory, route, route.sender, route.target)
        except RogerError as error:
            route.error = error
    return routes


def _sender(tx: Tx, item: Outgoing, row: Fields | None) -> Caller:
    """If a restore has forgotten that a session moved to the asking host, that host registers it again."""
    forgotten = item.queued_for is not None and row and tx.origin.host not in (row["host"], *row["former_hosts"])
    return callers.admit(tx, item.session, None if forgotten else row, item.workspace, earlier=True)


def _entry(item: Outgoing) -> ledger.Entry:
    message_id = (content := item.content).id or ids.mint()
    return ledger.Entry(message_id, item.session, content.key, fingerprint(content), message_id)


async def _aim(tx: Tx, route: Route, sender: Caller) -> None:
    if claims := route.item.content.claims:
        route.slots = claim_table.slots(claims, sender.workspace)
    if send := route.item.send:
        route.target = target_of(tx, send.to, sender)
    elif stub := route.stub:
        route.original, route.target = await tx.db.fetchrow(_ORIGINAL, stub.re), Room(stub.room) if stub.room else None
        # The task is in another host's journal. If that is long in coming, the move goes as a plain message.
        may_wait = stub.move and not route.original and (route.item.queued_for or 0) < tx.policy.live_seconds
        if may_wait and not await tx.db.fetchval("SELECT true FROM sends WHERE id = $1", stub.re):
            raise _too_early()
    elif reply := route.item.reply:
        try:
            original = route.original = await tx.db.fetchrow(_ORIGINAL, await messages.identify(tx, reply.re))
        except RogerError as error:
            if error.code == "not_found" and route.item.queued_for is not None and await journals.may_be_owed(tx):
                raise _too_early() from None
            raise
        if original is None:
            raise messages.no_longer_kept(reply.re)
        # A task's moves are between its two sides, also if it was opened in a room.
        in_room = original["room"] and not answers_a_task(route)
        route.target = Room(original["room"]) if in_room else Address(tx.namespace, _other_side(original, sender))


def _too_early() -> RogerError:
    return RogerError("rate_limited", "It answers a message that is yet to be sent again.", {"retryAfter": 1})


def _other_side(original: Row, sender: Caller) -> str:
    if original["sender"] == addresses.COORDINATOR:
        raise invalid("That is a notice from the coordinator, which takes no replies.", "re")
    if original["sender"] not in (sender.id, sender.heir):
        return str(original["sender"])
    if original["owner"]:
        return str(original["owner"])
    if len(original["recipients"]) != 1:
        raise invalid("That is your own broadcast. Send a new one, or reply to somebody's answer.", "re")
    return str(original["recipients"][0])


async def _recipients(tx: Tx, directory: Directory, route: Route, sender: Caller, target: Target) -> list[str]:
    if isinstance(target, Room):
        venue, author = await directory.venue(target), route.original["author"] if route.original else None
        venue.require(sender.heir)
        author = None if author == addresses.COORDINATOR else author
        route.audience = Audience.of(venue, sender, route.item.content.body, author)
        return list(venue.members)
    if isinstance(target, Broadcast):
        return directory.members(target, sender.heir)
    if isinstance(target, Address) and not directory.knows(target):
        if answers_a_task(route):
            return [target.session]
        if target == (tx.namespace, addresses.person_session(sender.user)):
            await registration.register_person(tx, sender)
            await directory.load([target])
    return [await directory.one(target, queued_for=route.item.queued_for, ended=answers_a_task(route))]


async def _recipients_again(tx: Tx, directory: Directory, stub: Stub) -> list[str]:
    """Those that it had, or their heirs. Whoever holds the alias now, or is in the room, makes no difference."""
    hosts = {Address(tx.namespace, copy.recipient): host for copy, host in stub.copies}
    await directory.load(target for target in hosts if not directory.knows(target))
    for target, host in hosts.items():
        if not directory.knows(target) and target.session != addresses.COORDINATOR:
            await registration.await_return(tx, target.session, host)
            await directory.load([target])
    return [await directory.one(target, ended=True) for target in hosts]


def answers_a_task(route: Route) -> bool:
    """Such a reply gets in even if the task's sender has ended, or its owner could never close it."""
    return bool(route.original and route.original["is_task"] and route.item.reply and route.item.reply.move)
