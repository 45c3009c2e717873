"""Finds the sender and the recipients of each item of a batch. It takes no locks, and decides nothing."""

from dataclasses import dataclass, field

from roger_contract import addresses, ids
from roger_contract.addresses import Address, Broadcast, Queue, Room
from roger_contract.errors import RogerError
from roger_contract.fingerprints import fingerprint
from roger_contract.jobs import Wanted
from roger_contract.limits import MINUTE
from roger_contract.models.link import Outgoing
from roger_contract.models.sending import Caution, Reply
from roger_contract.wire import invalid
from roger_coordinator.db.database import Row, Tx
from roger_coordinator.directory import callers
from roger_coordinator.directory.callers import CallingSession
from roger_coordinator.directory.lookup import Directory, Target, refuse_guest, target_of
from roger_coordinator.mail import journals, waiting_tasks
from roger_coordinator.mail.idempotency import SendRecord
from roger_coordinator.mail.journals import Acceptance
from roger_coordinator.rooms.audience import Audience, RoomState
from roger_coordinator.sessions import registration
from roger_coordinator.tracking import messages
from roger_coordinator.work.locked_claims import ScopedKey, scoped_keys

_ORIGINAL = """
    SELECT m.id::text, coalesce(m.thread, m.id)::text AS thread, m.priority, m.move, m.room, t.owner, t.owner_expired,
           strpos(m.tail, '?') > 0 AS asks, t.queue,
           CASE WHEN t.state IN ('open', 'accepted') THEN t.owner END AS awaits,
           ARRAY(SELECT successor FROM sessions WHERE id = ANY(t.former_owners)) AS heirs_of_former_owners,
           coalesce((SELECT successor FROM sessions WHERE id = m.sender), m.sender) AS author,
           t.id IS NOT NULL AS is_task, coalesce(t.sender, m.sender) AS sender,
           ARRAY(SELECT recipient FROM deliveries WHERE message_id = m.id LIMIT 2) AS recipients
    FROM messages m LEFT JOIN tasks t USING (id) WHERE m.id = $1
"""
# A host that has sent no heartbeat since a message was queued may have a session that nobody knows of yet.
_HOST_IS_BEHIND = """
    SELECT true FROM hosts
    WHERE heartbeat_at < clock() - $1 * interval '1 second' AND heartbeat_up + $2 > (SELECT uptime()) LIMIT 1
"""
_HOST_RETURNS_SECONDS = 5 * MINUTE


@dataclass
class RoutedSend:
    """An item of a batch, with all that routing has found out about it."""

    item: Outgoing
    record: SendRecord
    sender: CallingSession | None = None  # absent if the host may not act for it
    target: Target | None = None
    original: Row | None = None  # what a reply answers
    audience: Audience | None = None  # of a post
    recipients: list[str] = field(default_factory=list)  # for a post, all members
    claims: list[ScopedKey] = field(default_factory=list)  # that go with a task
    after: list[str] = field(default_factory=list)  # the tasks that must be done first
    cautions: list[Caution] = field(default_factory=list)
    acceptance: Acceptance | None = None  # if it is sent again after a restore
    error: RogerError | None = None  # counts only if this turns out not to be a retry

    @property
    def room(self) -> str | None:
        return self.target.name if isinstance(self.target, Room) else None

    @property
    def queue(self) -> str | None:
        return str(self.target) if isinstance(self.target, Queue) else None

    @property
    def waits(self) -> bool:
        """Whether it is a task that gets its delivery later, from `queues.dispatch`."""
        return bool(self.queue or (self.item.send and self.item.send.after))

    @property
    def wanted_claims(self) -> list[Wanted]:
        disk = self.item.content.disk
        return [Wanted(scope, *disk.key(key)) if disk and scope else Wanted(scope, key) for scope, key in self.claims]

    @property
    def is_to_many(self) -> bool:
        return isinstance(self.target, (Broadcast, Room))

    @property
    def is_bare(self) -> bool:
        """Whether it has neither words nor files."""
        return not (self.item.content.body.strip() or self.item.content.attachments)

    @property
    def moves_a_task(self) -> bool:
        """Whether it is a task's move. That gets in even if the task's sender has ended, or none could close it."""
        return bool(self.original and self.original["is_task"] and self.item.reply and self.item.reply.move)


async def route(tx: Tx, items: list[Outgoing]) -> list[RoutedSend]:
    """Route a batch, with one query for its senders and one for its names. An item's error is kept with it."""
    senders = await callers.rows(tx, {item.session for item in items})
    routes = [RoutedSend(item, _new_record(item)) for item in items]
    for route in routes:
        try:
            route.sender = _sender(tx, route.item, senders.get(route.item.session))
            await _find_target(tx, route, route.sender)
        except RogerError as error:
            route.error = error

    directory, rooms, warnings = Directory(tx), dict[str, RoomState](), dict[Queue, Caution | None]()
    await directory.load(route.target for route in routes if route.target)
    for route in routes:
        try:
            if isinstance(queue := route.target, Queue):
                is_first = queue not in warnings
                if is_first:
                    warnings[queue] = await waiting_tasks.lack_of_members(tx, queue)
                if (warning := warnings[queue]) and (is_first or route.item.queued_for is None):  # each is a notice
                    route.cautions.append(warning)
            elif route.acceptance and (route.acceptance.deliveries or not route.waits):
                route.recipients = await _former_recipients(tx, directory, route.acceptance)
            elif route.sender and route.room:
                if route.room not in rooms:
                    rooms[route.room] = await RoomState.load(tx, route.room)
                route.audience = _audience(route, route.sender, rooms[route.room])
                route.recipients = list(route.audience.room.members)
            elif route.sender and route.target:
                route.recipients = await _recipients(tx, directory, route, route.sender, route.target)
        except RogerError as error:
            route.error = error
    return routes


def _new_record(item: Outgoing) -> SendRecord:
    message_id = (content := item.content).id or ids.mint()
    return SendRecord(message_id, item.session, content.key, fingerprint(content), message_id)


def _sender(tx: Tx, item: Outgoing, row: Row | None) -> CallingSession:
    """Check that the host may send for a session. If a restore has forgotten its move there, it is unknown."""
    forgotten = item.queued_for is not None and row and tx.origin.host not in (row["host"], *row["former_hosts"])
    return callers.authorise(tx, item.session, None if forgotten else row, item.workspace, earlier=True)


async def _find_target(tx: Tx, route: RoutedSend, sender: CallingSession) -> None:
    """Fill in the name, address or room that an item goes to, and the message that it answers."""
    item = route.item
    route.acceptance = Acceptance.decode(item.stub) if item.stub else None
    route.target = target_of(tx, item.send.to, sender) if item.send else None
    workspace = route.target.workspace if isinstance(route.target, Queue) else None  # a job is done where its queue is
    route.claims = scoped_keys(item.content.claims or (), workspace or sender.workspace)
    if item.send:
        route.after = await _dependencies(tx, route, item.send.after) if item.send.after else []
    elif acceptance := route.acceptance:
        route.original = await _original_after_restore(tx, item, acceptance)
        route.target = Room(acceptance.room) if acceptance.room else None
    elif item.reply:
        original = route.original = await _original(tx, item, item.reply)
        # A task's moves are between its two sides, also if it was opened in a room.
        in_room = original["room"] and not route.moves_a_task
        route.target = Room(original["room"]) if in_room else Address(tx.namespace, _other_side(original, sender))


async def _dependencies(tx: Tx, route: RoutedSend, references: list[str]) -> list[str]:
    if route.is_to_many:
        raise invalid("after: only a task for one session, or a job for a +queue, can wait for another.", "after")
    try:
        return await waiting_tasks.find_dependencies(tx, route.record.id, references)
    except RogerError as error:
        if error.code == "not_found" and route.item.queued_for is not None and await journals.replay_expected(tx):
            raise _too_early(holds_all=bool(route.acceptance)) from None
        raise


async def _recipients(
    tx: Tx, directory: Directory, route: RoutedSend, sender: CallingSession, target: Target
) -> list[str]:
    if isinstance(target, Broadcast):
        return directory.members(target, sender.current_id)
    if isinstance(target, Address) and not directory.knows(target):
        if route.moves_a_task:
            return [target.session]
        if target == (tx.namespace, addresses.person_session(sender.user)):
            await registration.register_person(tx, sender)
            await directory.load([target])
    queued_for = route.item.queued_for
    try:
        refuse_guest(recipient := await directory.one(target, queued_for=queued_for, ended=route.moves_a_task))
        return [recipient]
    except RogerError as error:
        may_start = queued_for is not None and error.code in ("unknown_recipient", "recipient_ended")
        if may_start and await tx.db.fetchval(_HOST_IS_BEHIND, queued_for, float(_HOST_RETURNS_SECONDS)):
            why = "Its recipient is not known yet, and may be on a host that has still to report."
            raise RogerError("rate_limited", why, {"retryAfter": 1, "lanes": []}) from None
        raise


def _audience(route: RoutedSend, sender: CallingSession, room: RoomState) -> Audience:
    room.require_member(sender.current_id)
    author = route.original["author"] if route.original else None
    return Audience.of(room, sender, route.item.content.body, None if author == addresses.COORDINATOR else author)


async def _original(tx: Tx, item: Outgoing, reply: Reply) -> Row:
    """Fetch the message that a reply answers."""
    try:
        original: Row | None = await tx.db.fetchrow(_ORIGINAL, await messages.identify(tx, reply.re))
    except RogerError as error:
        if error.code == "not_found" and item.queued_for is not None and await journals.replay_expected(tx):
            raise _too_early() from None
        raise
    if original is None:
        raise messages.no_longer_kept(reply.re)
    return original


def _other_side(original: Row, sender: CallingSession) -> str:
    """Return whom a reply goes to: the original's sender, or its recipient if the replier sent it."""
    if original["sender"] == addresses.COORDINATOR:
        raise invalid("That is a notice from the coordinator, which takes no replies.", "re")
    if original["sender"] not in (sender.id, sender.current_id):
        return str(original["sender"])
    if original["owner"]:
        return str(original["owner"])
    if original["queue"]:
        raise invalid("That job has no owner to read this. Reply once it has, or send a new one in its place.", "re")
    if len(original["recipients"]) != 1:
        raise invalid("That is your own broadcast. Send a new one, or reply to somebody's answer.", "re")
    return str(original["recipients"][0])


async def _original_after_restore(tx: Tx, item: Outgoing, acceptance: Acceptance) -> Row | None:
    """Fetch what a replayed reply answers. A move waits a while for its task, which another host must replay."""
    original: Row | None = await tx.db.fetchrow(_ORIGINAL, acceptance.re)
    if original or not acceptance.move or await tx.db.fetchval("SELECT true FROM sends WHERE id = $1", acceptance.re):
        return original
    if (item.queued_for or 0) < tx.policy.live_seconds or await journals.another_is_replaying(tx):
        raise _too_early()
    return None


async def _former_recipients(tx: Tx, directory: Directory, acceptance: Acceptance) -> list[str]:
    """Return a replayed message's recipients, or their successors, whoever holds the alias or is in the room by now."""
    hosts = {Address(tx.namespace, delivery.recipient): host for delivery, host in acceptance.deliveries}
    await directory.load(hosts)
    for target, host in hosts.items():
        if not directory.knows(target) and target.session != addresses.COORDINATOR:
            await registration.register_placeholder(tx, target.session, host)
            await directory.load([target])
    return [await directory.one(target, ended=True) for target in hosts]


def _too_early(*, holds_all: bool = True) -> RogerError:
    """Have a send tried again soon. It holds back all its sender's later ones, or only those that go the same way."""
    details = {"retryAfter": 1} if holds_all else {"retryAfter": 1, "lanes": []}
    return RogerError("rate_limited", "It names a message that is yet to be sent again.", details)
