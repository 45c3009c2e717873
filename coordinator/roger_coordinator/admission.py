"""The second half of accepting a batch: the decision on each item, in memory and under lock."""

from datetime import timedelta

from roger_contract import envelope, ids, wire
from roger_contract.addresses import Broadcast
from roger_contract.errors import RogerError
from roger_contract.models.messages import Refusal, Sent
from roger_contract.states import Move, TaskState
from roger_coordinator import letters, routing
from roger_coordinator.callers import Caller
from roger_coordinator.database import Stale
from roger_coordinator.entities import Mentions
from roger_coordinator.inboxes import Letter
from roger_coordinator.ledger import Entry, Ledger
from roger_coordinator.routing import Route
from roger_coordinator.tasks import Assignment, Desk


class Admission:
    """An item changes nothing until it can no longer fail."""

    def __init__(self, desk: Desk, ledger: Ledger, deferred: dict[str, RogerError]) -> None:
        self._desk, self._bag, self._tx = desk, desk.bag, desk.tx
        self._ledger, self._mentions = ledger, Mentions(desk.tx)
        self._deferred = deferred  # senders whose queued mail has met the rate limit, and must keep its order

    async def flush(self) -> None:
        await self._mentions.apply()
        await self._ledger.flush()
        await self._desk.flush()

    def decide(self, route: Route) -> Sent | Entry | RogerError:
        """An entry stands for an earlier decision, which this item repeats."""
        if route.sender is None:
            assert route.error is not None
            return route.error
        try:
            if earlier := self._ledger.earlier(route.entry):
                route.entry.refused = earlier.refused
                return RogerError.from_wire(earlier.error) if earlier.error else self._repeat(route, earlier.message_id)
            if error := self._deferred.get(route.item.session) or route.error:
                raise error
            return self._admit(route, route.sender)
        except RogerError as error:
            if route.item.queued_for is not None:
                self._turn_away(route, route.sender, error)
            return error

    def _repeat(self, route: Route, message_id: str) -> Entry:
        route.entry.message_id = message_id
        self._ledger.record(route.entry)
        return route.entry

    def _turn_away(self, route: Route, sender: Caller, error: RogerError) -> None:
        if error.code == "rate_limited":
            self._deferred[route.item.session] = error
            return
        route.entry.error = error.to_wire()
        self._ledger.record(route.entry)
        subject = route.item.content.subject or envelope.subject_of(route.item.content.body)
        text = f"Your queued message {ids.short(route.entry.id)} ({subject!r}) was refused. {error.message}"
        self._bag.notice(sender.heir, "refused", text, messages=[route.entry.id])

    def _admit(self, route: Route, sender: Caller) -> Sent | Entry:
        if not routing.answers_a_task(route) and not all(map(self._bag.is_open, route.recipients)):
            raise Stale
        content = route.item.content
        answered, move, state = self._move(route, sender)
        # A repeated move with new words still goes out, as a quiet reply: they may matter.
        says_the_same = answered and (answered.last_content == route.entry.fingerprint or not content.body.strip())
        if answered and answered.last_move and says_the_same and not move:
            return self._repeat(route, answered.last_move)
        opens_task = letters.is_task(route)
        letter = letters.compose(route, sender, self._bag.now, move, opens_task)
        always_gets_in = sender.kind == "person" or bool(state and move != "progress")
        recipients, refused = self._within_limits(route, letter, exempt=always_gets_in)
        if conflict := route.slots and self._desk.claims.conflict(route.slots, recipients[0], giver=sender.heir):
            raise conflict

        for recipient in () if always_gets_in else filter(self._bag.is_open, recipients):
            self._bag.charge(sender.id, recipient)
        if recipients:
            self._bag.add(letter, recipients)
            said = [content.subject, content.body, content.data, content.claims]
            self._mentions.add("message", sender.id, letter.subject, said, letter.id)
            route.entry.refused = [wire.dump(r) for r in refused] if isinstance(route.target, Broadcast) else None
            self._ledger.record(route.entry)
        if answered and state:
            self._advance(answered, state, letter, route)
        task = self._open_task(route, letter, sender) if opens_task else answered
        return self._verdict(route, sender, recipients, refused, task)

    def _move(self, route: Route, sender: Caller) -> tuple[Assignment | None, Move | None, TaskState | None]:
        """The task that a reply moves, the move unless it is a repeat, and the state that it leads to."""
        move = route.item.reply.move if route.item.reply else None
        if move is None or route.original is None:
            return None, None, None
        if task := self._desk.tasks.get(route.original["id"]):
            if task.sender != route.original["sender"]:
                raise Stale
            state = task.after(move, sender.heir)
            return task, move if state else None, state
        if move in ("nack", "progress"):
            short = ids.short(route.original["id"])
            raise RogerError("illegal_move", f"{short} is not a task, so it takes no {move}. Reply plainly.")
        return None, move, None

    def _within_limits(self, route: Route, letter: Letter, *, exempt: bool) -> tuple[list[str], list[Refusal]]:
        recipients, refused = [], []
        for recipient in route.recipients:
            limited = not exempt and self._bag.is_open(recipient)
            error = self._bag.refusal(letter.sender, recipient, letter.priority) if limited else None
            if error is None:
                recipients.append(recipient)
            elif isinstance(route.target, Broadcast):
                refused.append(Refusal(to=self._tx.address(recipient), code=error.code, message=error.message))
            else:
                raise error
        if refused and not recipients and route.item.queued_for is not None:
            raise RogerError(refused[0].code, refused[0].message)
        return recipients, refused

    def _advance(self, task: Assignment, state: TaskState, letter: Letter, route: Route) -> None:
        if letter.move == "progress":
            task.progress = letter.subject
        task.last_move, task.last_content = letter.id, route.entry.fingerprint
        self._desk.move(task, state)

    def _open_task(self, route: Route, letter: Letter, sender: Caller) -> Assignment:
        task = Assignment(letter.id, letter.thread or letter.id, sender.heir, route.recipients[0])
        if seconds := route.item.content.deadline:
            task.deadline = letter.sent_at + timedelta(seconds=seconds)
        self._desk.open(task)
        for slot in route.slots:
            self._desk.claims.grant(slot, task.owner, None, None, task.id)
        return task

    def _verdict(
        self,
        route: Route,
        sender: Caller,
        recipients: list[str],
        refused: list[Refusal],
        task: Assignment | None,
    ) -> Sent:
        sent = Sent(id=route.entry.id, state="accepted", task=task.view(self._tx) if task else None)
        if not isinstance(route.target, Broadcast):
            sent.to = self._tx.address(recipients[0])
            sent.state = "accepted" if self._bag.is_open(recipients[0]) else "expired"
            return sent
        sent.sent, sent.refused = [self._tx.address(recipient) for recipient in recipients], refused
        sent.state = "accepted" if recipients else "refused"
        if refused and route.item.queued_for is not None:
            missed = ", ".join(f"{refusal.to} ({refusal.code})" for refusal in refused[:10])
            text = f"Your queued broadcast {ids.short(sent.id)} missed {len(refused)} sessions: {missed}."
            self._bag.notice(sender.heir, "refused", text, messages=[sent.id])
        return sent
