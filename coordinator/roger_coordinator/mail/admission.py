"""Decides on each item of a batch, under lock: a repeat, a refusal, or new mail within the limits and guards."""

from contextlib import suppress
from dataclasses import replace

from roger_contract import envelope, ids, wire
from roger_contract.errors import RogerError
from roger_contract.models.link import Verdict
from roger_contract.models.sending import Caution, Refusal, Sent
from roger_contract.states import TASK_TYPES, TaskState
from roger_contract.wire import invalid
from roger_coordinator.attachments import references
from roger_coordinator.db import topics
from roger_coordinator.db.database import StaleRead
from roger_coordinator.directory.callers import CallingSession
from roger_coordinator.directory.entities import Mentions
from roger_coordinator.guards.holds import Holds
from roger_coordinator.inboxes.new_mail import NewDelivery, NewMessage
from roger_coordinator.mail import capacity, composing, moves, waiting_tasks
from roger_coordinator.mail.commits import CommitCautions
from roger_coordinator.mail.idempotency import SendRecord, SendRecords
from roger_coordinator.mail.journals import Acceptance
from roger_coordinator.mail.lanes import Lanes
from roger_coordinator.mail.routing import RoutedSend
from roger_coordinator.rooms import reactions
from roger_coordinator.rooms.audience import RoomState
from roger_coordinator.rooms.post_guards import PostGuards
from roger_coordinator.work import task_flows
from roger_coordinator.work.tasks import LockedWork, TaskRow

_THUMBS_UP = "👍"
_NO_ADDRESSEE = Caution(
    code="no_addressee",
    message="It names nobody, so the task is your own. For whoever is free, send it to a queue, as `+NAME`.",
)


class Admission:
    """Decides in memory, and writes with `flush`. An item changes nothing until it can no longer be refused."""

    def __init__(self, work: LockedWork, records: SendRecords, holds: Holds, lanes: Lanes) -> None:
        self._work, self._inboxes, self._tx = work, work.inboxes, work.tx
        self._records, self._mentions = records, Mentions(work.tx)
        self._holds, self._post_guards = holds, PostGuards(holds)
        self._lanes, self._commits = lanes, CommitCautions(work.inboxes)

    async def flush(self) -> None:
        await self._mentions.apply()
        await self._records.flush()
        await self._holds.states.flush()
        await self._work.flush()

    async def decide(self, route: RoutedSend) -> Verdict | SendRecord | RogerError:
        """Return an item's verdict or its refusal; or, if it is a repeat, the record to answer it from."""
        if route.sender is None:
            assert route.error is not None
            return route.error
        try:
            if earlier := self._records.find_earlier(route.record):
                route.record.refused = earlier.refused
                if earlier.error:
                    return RogerError.from_wire(earlier.error)
                return self._record_repeat(route, earlier.message_id)
            if route.item.cancelled and not route.acceptance:  # recorded, so that an attempt under way is a repeat
                route.record.cancelled = route.item.cancelled
                self._records.add(route.record)
                return Verdict(sent=Sent(id=route.record.id, state="cancelled"))
            self._lanes.check(route)
            if route.error:
                raise route.error
            admit = self._admit_waiting if route.waits else self._admit_replay if route.acceptance else self._admit
            verdict = await admit(route, route.sender)
        except RogerError as error:
            if route.item.queued_for is None:
                return error
            if error.code == "rate_limited":
                return self._lanes.close(route, error)
            self._refuse_queued(route, route.sender, error)
            return error
        await self._inboxes.set_resting(route.sender.current_id, False)
        if route.item.queued_for is not None and isinstance(verdict, Verdict) and verdict.sent:
            self._notify_of_cautions(route.sender, verdict.sent)
        return verdict

    def _record_repeat(self, route: RoutedSend, message_id: str) -> SendRecord:
        route.record.message_id = message_id
        self._records.add(route.record)
        return route.record

    def _refuse_queued(self, route: RoutedSend, sender: CallingSession, error: RogerError) -> None:
        """Record the refusal of a send from an outbox, and tell its sender, who is not waiting for the verdict."""
        route.record.error = error.to_wire()
        self._records.add(route.record)
        subject = route.item.content.subject or envelope.subject_of(route.item.content.body)
        named = f"message {ids.short(route.record.id)} ({subject!r})"
        what = (
            f"{named} was lost in a restore, and could not be sent again"
            if route.acceptance
            else f"queued {named} was refused"
        )
        self._notify_of_refusal(sender, route.record.id, f"Your {what}. {error.message}")

    def _notify_of_refusal(self, sender: CallingSession, message_id: str, text: str) -> None:
        """Tell a sender of a refusal. A script's goes on its user's list too, since it may never run again."""
        is_script = sender.kind == "script"
        self._inboxes.add_notice(sender.current_id, "refused", text, messages=[message_id], alert=is_script)
        if is_script:
            self._tx.changed.add(topics.ATTENTION_CAUSES)

    def _notify_of_cautions(self, sender: CallingSession, sent: Sent) -> None:
        """Put what the verdict on a send from an outbox warns of in a notice, since nobody waits for the verdict."""
        warnings = [f"It missed {refusal.to} ({refusal.code})." for refusal in (sent.refused or [])[:10]]
        if warnings := warnings + [caution.message for caution in sent.cautions or []]:
            text = f"About your queued message {ids.short(sent.id)}: {' '.join(warnings)}"
            if sent.refused:
                self._notify_of_refusal(sender, sent.id, text)
            else:
                is_held = sent.state == "held"
                self._inboxes.add_notice(sender.current_id, "caution", text, messages=[sent.id], quiet=is_held)

    async def _admit(self, route: RoutedSend, sender: CallingSession) -> Verdict | SendRecord:
        """Accept a new message, with the task that it opens or moves. Raises if it is refused."""
        if not route.moves_a_task and not all(map(self._inboxes.is_open, route.recipients)):
            raise StaleRead
        content, audience = route.item.content, route.audience
        answered, move, state = await moves.check(self._work, route, sender)
        # A repeated move with new words still goes out, as a plain reply: they may matter.
        says_the_same = answered and (answered.last_content == route.record.fingerprint or route.is_bare)
        if answered and answered.last_move and says_the_same and not move:
            return self._record_repeat(route, answered.last_move)

        files = await references.resolve(self._tx, route.item)
        owner = composing.task_owner(route, sender)
        message = composing.compose(self._tx, route, sender, self._inboxes.now, move, owner)
        if audience and not sender.outranks_agents and (post := await self._post_guards.screen(audience, message)):
            return Verdict(sent=await self._react_instead(route, sender, post))
        always_gets_in = sender.outranks_agents or bool(state and move != "progress")
        self._inboxes.refuse_token(owner)
        wanted = composing.deliveries(route, message, owner)
        reach = capacity.fit(self._inboxes, route, wanted, owner, exempt=always_gets_in)
        giver = sender.current_id
        claims = self._work.claims
        if conflict := owner and route.claims and claims.conflict(route.claims, owner, content.disk, giver=giver):
            raise conflict

        # From here on nothing can refuse it.
        for delivery in () if always_gets_in else reach.deliveries:
            self._inboxes.count_send(sender.id, delivery.recipient)
        deliveries = await self._apply_guards(message, sender, reach.deliveries, state, owner)
        if deliveries or audience:
            self._add_mail(route, message, deliveries, reach.refused)
            await references.add(self._tx, message.id, files)
        if answered and state:
            await moves.apply(self._work, answered, state, route, message)
        task = self._open_task(route, message, sender, owner) if owner else answered
        if owner == sender.current_id:  # a task for itself tracks whatever it has promised
            await self._post_guards.clear_promises(sender.id, message.room)
            route.cautions += [_NO_ADDRESSEE] if audience and not audience.addressed else []
        if audience:
            is_request = content.task is None and content.type in TASK_TYPES
            route.cautions += [] if content.task is False else audience.owner_cautions(is_request=is_request)
            await self._track_post(audience.room, message, sender, owner)
        hosted = tuple((d, self._inboxes[d.recipient].host) for d in deliveries if d.recipient in self._inboxes)
        acceptance = Acceptance(message.sent_at, message.re, message.thread, message.move, message.room, owner, hosted)
        sent = self._sent(route, replace(reach, deliveries=deliveries), task)
        await self._commits.add(route, sent, owner)
        return Verdict(sent=sent, stub=None if sent.state == "refused" else acceptance.encode())

    async def _admit_waiting(self, route: RoutedSend, sender: CallingSession) -> Verdict:
        """Accept a job, or a task that comes after others. It gets its delivery and its claims at dispatch."""
        content, inboxes, addressee = route.item.content, self._inboxes, next(iter(route.recipients), None)
        if content.task is False or (content.type == composing.PING and route.is_bare):
            raise invalid("Only a task can go to a queue, or come after another.", "task")
        files = await references.resolve(self._tx, route.item)
        message = composing.compose(self._tx, route, sender, inboxes.now, None, addressee)
        if not route.acceptance:
            waiting_tasks.check(self._work, route.after, sender, addressee, message.priority)
        task = composing.task_row(route, message, sender, addressee)
        self._add_mail(route, message, [], [])
        await references.add(self._tx, message.id, files)
        waiting_tasks.open_task(self._work, task, route.after, message.expires_at)
        sent = Sent(id=task.id, state="accepted", task=task.view(self._tx), cautions=route.cautions or None)
        sent.to = task.queue or (addressee and self._tx.address(addressee))
        if task.reason:
            sent.state, sent.cautions = "cancelled", [Caution(code="dependency_failed", message=f"{task.reason}.")]
        elif not route.acceptance:
            await self._commits.add(route, sent, addressee)
        hosted = tuple((NewDelivery(name, message.priority), inboxes[name].host) for name in route.recipients)
        stub = route.item.stub or Acceptance(message.sent_at, None, None, None, None, addressee, hosted).encode()
        return Verdict(sent=sent, stub=stub)

    async def _admit_replay(self, route: RoutedSend, sender: CallingSession) -> Verdict:
        """Accept a message again after a restore, past the limits and guards. Claims stay as they were restored."""
        files = await references.resolve(self._tx, route.item)
        answered, state, move = None, None, route.acceptance.move if route.acceptance else None
        with suppress(RogerError):  # the task may have ended otherwise meanwhile, and its sender have read this
            answered, _, state = await moves.check(self._work, route, sender)
        owner = composing.task_owner(route, sender)
        message = composing.compose(self._tx, route, sender, self._inboxes.now, move, owner)
        self._add_mail(route, message, composing.deliveries(route, message, owner), [])
        await references.add(self._tx, message.id, files)
        named = ids.short(message.id)
        if ended := [self._tx.address(name) for name in route.recipients if not self._inboxes.is_open(name)]:
            text = f"Your message {named} was sent again after a restore, too late for {', '.join(ended[:10])}."
            self._inboxes.add_notice(sender.current_id, "expired", text, messages=[message.id])
        if answered and state:
            await moves.apply(self._work, answered, state, route, message)
        if owner and self._inboxes.is_open(owner):
            self._open_task(replace(route, claims=[]), message, sender, owner)
            if route.claims:
                text = f"The claims that came with task {named} were lost in a restore. Claim what you still need."
                self._inboxes.add_notice(owner, "caution", text, messages=[message.id])
        return Verdict(sent=Sent(id=message.id, state="accepted"), stub=route.item.stub)

    async def _react_instead(self, route: RoutedSend, sender: CallingSession, post: str) -> Sent:
        told_by = await reactions.add(self._inboxes, sender, post, _THUMBS_UP, route.record.id)
        self._record_repeat(route, told_by)
        text = f"A bare acknowledgement adds nothing, so it stands as your {_THUMBS_UP} on {ids.short(post)}."
        caution = Caution(code="became_reaction", message=text)
        return Sent(id=told_by, state="accepted", cautions=[caution], repeat=told_by != route.record.id or None)

    async def _apply_guards(
        self,
        message: NewMessage,
        sender: CallingSession,
        deliveries: list[NewDelivery],
        state: TaskState | None,
        owner: str | None,
    ) -> list[NewDelivery]:
        """Mark the deliveries that a guard holds. A person's message or a task's move is never held, and ends loops."""
        if sender.outranks_agents:
            await self._holds.after_person([delivery.recipient for delivery in deliveries], message.room)
        elif state and message.move:
            await self._holds.after_task_move(sender.id, deliveries[0].recipient, message.move)
        else:
            return [
                await self._holds.screen(message, delivery, is_task=delivery.recipient == owner)
                for delivery in deliveries
            ]
        return deliveries

    def _add_mail(
        self, route: RoutedSend, message: NewMessage, deliveries: list[NewDelivery], refused: list[Refusal]
    ) -> None:
        content = route.item.content
        self._inboxes.add(message, deliveries)
        if "[[" in content.body or content.subject or content.data or content.claims:
            said = [content.subject, content.body, content.data, content.claims]
            self._mentions.add("message", message.sender, message.subject, said, message.id)
        route.record.refused = list(map(wire.dump, refused)) if route.is_to_many else None
        self._records.add(route.record)

    def _open_task(self, route: RoutedSend, message: NewMessage, sender: CallingSession, owner: str) -> TaskRow:
        task = composing.task_row(route, message, sender, owner)
        self._work.open(task)
        for key in route.claims:
            self._work.claims.lend(key, owner, task.id, route.item.content.disk)
        return task

    async def _track_post(
        self, room: RoomState, message: NewMessage, sender: CallingSession, owner: str | None
    ) -> None:
        """Link a post to the tasks that it refers to, and note or clear its sender's promises of work."""
        if room.settings.task_flows or room.settings.commitment_guard:
            tasks = await task_flows.referred_to(self._tx, message) + ([message.id] if owner else [])
            if tasks and room.settings.task_flows:
                await task_flows.follow(self._tx, tasks, room.name)
            if room.settings.commitment_guard and not sender.outranks_agents:
                await self._post_guards.note_promises(message, tracked=bool(tasks))

    def _sent(self, route: RoutedSend, reach: capacity.Reach, task: TaskRow | None) -> Sent:
        """Build the answer that the sender sees."""
        address, deliveries = self._tx.address, reach.deliveries
        held = [
            Caution(code="held", message=delivery.held, to=address(delivery.recipient))
            for delivery in deliveries
            if delivery.held
        ]
        cautions = [*route.cautions, *(route.audience.cautions if route.audience else [])]
        sent = Sent(
            id=route.record.id,
            state="held" if held else "accepted" if deliveries or route.audience else "refused",
            task=task.view(self._tx) if task else None,
            cautions=[*cautions, *held[:10], *reach.cautions[:10]] or None,
        )
        if route.is_to_many:
            sent.sent, sent.refused = [address(delivery.recipient) for delivery in deliveries], reach.refused
            return sent
        recipient = deliveries[0].recipient
        sent.to = address(recipient)
        if not self._inboxes.is_open(recipient):
            sent.state = "expired"
        elif self._inboxes[recipient].is_token:
            unread = "It is a token, which reads nothing. This stays on the thread, for people to see."
            sent.cautions = [*(sent.cautions or []), Caution(code="unread", message=unread, to=sent.to)]
        return sent
