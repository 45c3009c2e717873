"""The second half of accepting a batch: the decision on each item, under lock."""

from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from roger_contract import envelope, ids, wire
from roger_contract.errors import RogerError
from roger_contract.models.link import Verdict
from roger_contract.models.messages import Caution, Refusal, Sent
from roger_contract.states import Move, TaskState
from roger_coordinator import letters, routing
from roger_coordinator.callers import Caller
from roger_coordinator.database import Stale
from roger_coordinator.entities import Mentions
from roger_coordinator.guards.holds import Holds
from roger_coordinator.guards.posts import PostGuards
from roger_coordinator.inboxes import Copy, Letter
from roger_coordinator.journals import Stub
from roger_coordinator.ledger import Entry, Ledger
from roger_coordinator.rooms import flows, reactions
from roger_coordinator.routing import Route
from roger_coordinator.work.tasks import Assignment, Desk

_THUMBS_UP = "👍"


class Admission:
    """An item changes nothing until it can no longer fail. Only its rare paths touch the database."""

    def __init__(self, desk: Desk, ledger: Ledger, holds: Holds, deferred: dict[str, RogerError]) -> None:
        self._desk, self._bag, self._tx = desk, desk.bag, desk.tx
        self._ledger, self._mentions = ledger, Mentions(desk.tx)
        self._holds, self._post_guards = holds, PostGuards(holds)
        self._deferred = deferred  # senders whose queued mail has met the rate limit, and must keep its order

    async def flush(self) -> None:
        await self._mentions.apply()
        self._bag.decided = self._ledger.new_rows()
        await self._holds.memory.flush()
        await self._desk.flush()

    async def decide(self, route: Route) -> Verdict | Entry | RogerError:
        """An entry stands for an earlier decision, which this item repeats."""
        if route.sender is None:
            assert route.error is not None
            return route.error
        try:
            if earlier := self._ledger.earlier(route.entry):
                route.entry.refused = earlier.refused
                return RogerError.from_wire(earlier.error) if earlier.error else self._repeat(route, earlier.message_id)
            if route.item.cancelled and not route.stub:  # so that an attempt which is still on its way is a repeat
                route.entry.cancelled = route.item.cancelled
                self._ledger.record(route.entry)
                return Verdict(sent=Sent(id=route.entry.id, state="cancelled"))
            if error := self._deferred.get(route.item.session) or route.error:
                raise error
            verdict = await (self._admit_again if route.stub else self._admit)(route, route.sender)
        except RogerError as error:
            if route.item.queued_for is not None:
                self._turn_away(route, route.sender, error)
            return error
        if route.item.queued_for is not None and isinstance(verdict, Verdict) and verdict.sent:
            self._pass_on_the_verdict(route.sender, verdict.sent)
        return verdict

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
        named = f"message {ids.short(route.entry.id)} ({subject!r})"
        fate = (
            f"{named} was lost in a restore, and could not be sent again"
            if route.stub
            else f"queued {named} was refused"
        )
        self._bag.notice(sender.heir, "refused", f"Your {fate}. {error.message}", messages=[route.entry.id])

    def _pass_on_the_verdict(self, sender: Caller, sent: Sent) -> None:
        """Nobody waits for the verdict on a queued send, so whatever it warns of becomes a notice."""
        news = [f"It missed {refusal.to} ({refusal.code})." for refusal in (sent.refused or [])[:10]]
        if news := news + [caution.message for caution in sent.cautions or []]:
            text = f"About your queued message {ids.short(sent.id)}: {' '.join(news)}"
            about = "refused" if sent.refused else "caution"
            self._bag.notice(sender.heir, about, text, messages=[sent.id], quiet=sent.state == "held")

    async def _admit(self, route: Route, sender: Caller) -> Verdict | Entry:
        if not routing.answers_a_task(route) and not all(map(self._bag.is_open, route.recipients)):
            raise Stale
        content, audience = route.item.content, route.audience
        answered, move, state = self._move(route, sender)
        # A repeated move with new words still goes out, as a quiet reply: they may matter.
        says_the_same = answered and (answered.last_content == route.entry.fingerprint or not content.body.strip())
        if answered and answered.last_move and says_the_same and not move:
            return self._repeat(route, answered.last_move)
        owner = letters.task_owner(route, sender)
        letter = letters.compose(self._tx, route, sender, self._bag.now, move, owner)
        if audience and sender.kind != "person" and (post := await self._post_guards.screen(audience, letter)):
            return Verdict(sent=await self._react_instead(route, sender, post))
        always_gets_in = sender.kind == "person" or bool(state and move != "progress")
        copies, refused = self._within_limits(route, letter, owner, exempt=always_gets_in)
        if conflict := owner and route.slots and self._desk.claims.conflict(route.slots, owner, giver=sender.heir):
            raise conflict

        for copy in () if always_gets_in else copies:
            self._bag.charge(sender.id, copy.recipient)
        copies = await self._guard(letter, sender, copies, state, owner)
        if copies or audience:
            self._accept(route, letter, copies, refused)
        if answered and state:
            self._move_on(answered, state, route, letter)
        task = self._open_task(route, letter, sender, owner) if owner else answered
        if owner or audience:
            await self._follow_up(route, letter, sender, owner)
        inboxes = self._bag.inboxes
        housed = [(copy, inboxes[copy.recipient].host) for copy in copies if copy.recipient in inboxes]
        stub = Stub(letter.sent_at, letter.re, letter.thread, letter.move, letter.room, owner, tuple(housed))
        sent = self._verdict(route, copies, refused, task)
        return Verdict(sent=sent, stub=None if sent.state == "refused" else stub.text())

    async def _admit_again(self, route: Route, sender: Caller) -> Verdict:
        """It has passed the limits and guards once. Claims stay as the restore left them."""
        answered, state, move = None, None, route.stub.move if route.stub else None
        with suppress(RogerError):  # the task may have ended otherwise meanwhile, and its sender have read this
            answered, _, state = self._move(route, sender)
        owner = letters.task_owner(route, sender)
        letter = letters.compose(self._tx, route, sender, self._bag.now, move, owner)
        self._accept(route, letter, letters.copies(route, letter, owner), [])
        named = ids.short(letter.id)
        if ended := [self._tx.address(name) for name in route.recipients if not self._bag.is_open(name)]:
            text = f"Your message {named} was sent again after a restore, too late for {', '.join(ended[:10])}."
            self._bag.notice(sender.heir, "expired", text, messages=[letter.id])
        if answered and state:
            self._move_on(answered, state, route, letter)
        if owner and self._bag.is_open(owner):
            self._open_task(replace(route, slots=[]), letter, sender, owner)
            if route.slots:
                text = f"The claims that came with task {named} were lost in a restore. Claim what you still need."
                self._bag.notice(owner, "caution", text, messages=[letter.id])
        return Verdict(sent=Sent(id=letter.id, state="accepted"), stub=route.item.stub)

    def _move_on(self, task: Assignment, state: TaskState, route: Route, letter: Letter) -> None:
        task.progress = letter.subject if letter.move == "progress" else task.progress
        task.last_move, task.last_content = letter.id, route.entry.fingerprint
        self._desk.move(task, state, letter.subject if route.item.content.body else None)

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

    async def _react_instead(self, route: Route, sender: Caller, post: str) -> Sent:
        told_by = await reactions.add(self._bag, sender, post, _THUMBS_UP, route.entry.id)
        self._repeat(route, told_by)
        text = f"A bare acknowledgement adds nothing, so it stands as your {_THUMBS_UP} on {ids.short(post)}."
        caution = Caution(code="became_reaction", message=text)
        return Sent(id=told_by, state="accepted", cautions=[caution], repeat=told_by != route.entry.id or None)

    def _within_limits(
        self, route: Route, letter: Letter, owner: str | None, *, exempt: bool
    ) -> tuple[list[Copy], list[Refusal]]:
        copies, refused = [], []
        for copy in letters.copies(route, letter, owner):
            limited = not exempt and self._bag.is_open(copy.recipient)
            error = self._bag.refusal(letter.sender, copy.recipient, copy.priority) if limited else None
            if error is None:
                copies.append(copy)
            elif route.is_to_many and copy.recipient != owner:
                refused.append(Refusal(to=self._tx.address(copy.recipient), code=error.code, message=error.message))
            else:
                raise error
        if refused and not (copies or route.audience) and route.item.queued_for is not None:
            raise RogerError(refused[0].code, refused[0].message)
        return copies, refused

    async def _guard(
        self, letter: Letter, sender: Caller, copies: list[Copy], state: TaskState | None, owner: str | None
    ) -> list[Copy]:
        """Neither a person's message nor a task's move is ever held. Each ends loops instead."""
        if sender.kind == "person":
            await self._holds.after_person([copy.recipient for copy in copies], letter.room)
        elif state and letter.move:
            await self._holds.after_task_move(sender.id, copies[0].recipient, letter.move)
        else:
            return [await self._holds.screen(letter, copy, is_task=copy.recipient == owner) for copy in copies]
        return copies

    def _accept(self, route: Route, letter: Letter, copies: list[Copy], refused: list[Refusal]) -> None:
        content = route.item.content
        self._bag.add(letter, copies)
        if "[[" in content.body or content.subject or content.data or content.claims:
            said = [content.subject, content.body, content.data, content.claims]
            self._mentions.add("message", letter.sender, letter.subject, said, letter.id)
        route.entry.refused = list(map(wire.dump, refused)) if route.is_to_many else None
        self._ledger.record(route.entry)

    def _open_task(self, route: Route, letter: Letter, sender: Caller, owner: str) -> Assignment:
        task = Assignment(letter.id, letter.thread or letter.id, sender.heir, owner)
        if seconds := route.item.content.deadline:
            task.deadline = letter.sent_at + timedelta(seconds=seconds)
        self._desk.open(task)
        for slot in route.slots:
            self._desk.claims.grant(slot, task.owner, None, None, task.id)
        return task

    async def _follow_up(self, route: Route, letter: Letter, sender: Caller, owner: str | None) -> None:
        """What a post means for the tasks that it refers to, and for its sender's promises."""
        if owner == sender.heir:
            await self._post_guards.excuse(sender.id, letter.room)
        if not route.audience:
            return
        venue = route.audience.venue
        if venue.settings.task_flows or venue.settings.commitment_guard:
            tasks = await flows.referred_to(self._tx, letter) + ([letter.id] if owner else [])
            if tasks and venue.settings.task_flows:
                await flows.follow(self._tx, tasks, venue.name)
            if venue.settings.commitment_guard and sender.kind != "person":
                await self._post_guards.note_promises(letter, tracked=bool(tasks))

    def _verdict(self, route: Route, copies: list[Copy], refused: list[Refusal], task: Assignment | None) -> Sent:
        address = self._tx.address
        held = [Caution(code="held", message=copy.held, to=address(copy.recipient)) for copy in copies if copy.held]
        sent = Sent(
            id=route.entry.id,
            state="held" if held else "accepted" if copies or route.audience else "refused",
            task=task.view(self._tx) if task else None,
            cautions=[*(route.audience.cautions if route.audience else []), *held[:10]] or None,
        )
        if route.is_to_many:
            sent.sent, sent.refused = [address(copy.recipient) for copy in copies], refused
        else:
            sent.to = address(copies[0].recipient)
            sent.state = sent.state if self._bag.is_open(copies[0].recipient) else "expired"
        return sent
