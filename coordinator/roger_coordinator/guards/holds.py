"""Holds deliveries between agents when a guard says so, and releases them in order."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import NamedTuple

from roger_contract import addresses, durations
from roger_contract.guards import loops, pair, wakes
from roger_contract.guards.loops import Loop, VectorClock
from roger_contract.guards.pair import Pair
from roger_contract.guards.wakes import WakePause
from roger_contract.states import ANSWERS, Move, Priority
from roger_coordinator.db import topics
from roger_coordinator.db.database import Row, columns
from roger_coordinator.guards.states import KINDS, GuardStates, Key, key
from roger_coordinator.inboxes.locked import LockedInboxes
from roger_coordinator.inboxes.new_mail import NewDelivery, NewMessage

_HELD = """
    SELECT d.message_id, d.recipient, d.priority, m.sender, m.room,
           EXISTS (SELECT FROM open_tasks WHERE id = m.id AND owner = d.recipient) AS is_task
    FROM deliveries d JOIN messages m ON m.id = d.message_id
    WHERE d.state = 'held' AND d.recipient = ANY($1) ORDER BY m.position
"""
_RELEASE = """
    UPDATE deliveries SET state = 'accepted', seq = r.seq, reason = NULL
    FROM unnest($1::uuid[], $2::text[], $3::bigint[]) AS r(id, recipient, seq)
    WHERE message_id = r.id AND deliveries.recipient = r.recipient
"""

REASONS = {
    "pair": "The two of you have been answering each other too fast, so this waits {cooldown} s and then goes on. "
    "Don't send it again. Put several points in one message, or use a task.",
    "loop": "This exchange has gone round and round with no person and no task progress, so this waits {hold}. "
    "Don't send it again. Progress on a task, or a word from a person, lets it go on sooner.",
    "wakes": "Its recipient has been woken as often as the operator allows in an hour, so this waits, "
    "and then goes on. Don't send it again.",
}


class SenderRecipient(NamedTuple):
    """One direction of mail between two sessions, in a room or direct."""

    sender: str
    recipient: str
    room: str | None


class Holds:
    """Applies the pair, loop and wake guards in one transaction. A pair's `states` must be loaded first."""

    def __init__(self, inboxes: LockedInboxes) -> None:
        self.inboxes, self._policy = inboxes, inboxes.tx.policy
        self.states = GuardStates(inboxes.tx)

    async def screen(self, message: NewMessage, delivery: NewDelivery, *, is_task: bool) -> NewDelivery:
        """Count an agent's message, and mark its delivery as held if a guard says so."""
        between = SenderRecipient(message.sender, delivery.recipient, message.room)
        if addresses.outranks_agents(between.recipient) or not self.inboxes.has_reader(between.recipient):
            return delivery
        if between.sender != between.recipient:
            if is_task or message.fields["task"] is None:  # a task is between two, whoever else sees it
                self._count_message(between)
            if delivery.priority != "quiet" and not self._leaves_mail_unread(between.recipient):
                self._count_exchange(between)
        guard = self._holding_guard(between, delivery.priority)
        if guard == "loop" and is_task and self._lets_task_pass(between, delivery.priority):
            await self.release([between.recipient], regardless=lambda held: held == between)
            return delivery
        if guard:
            cooldown, hold = self._policy.pair_cooldown_seconds, durations.rough(self._policy.loop_hold_seconds)
            return delivery._replace(held=REASONS[guard].format(cooldown=cooldown, hold=hold))
        return delivery

    def _leaves_mail_unread(self, session: str) -> bool:
        """Whether this is a script that has not read its last mail. What it sends next is then no answer to this."""
        return addresses.is_script(session) and self.inboxes[session].pending > 0

    def _lets_task_pass(self, between: SenderRecipient, priority: Priority) -> bool:
        """Whether a task may pass a stopped loop, and take what is held before it along."""
        loop = self.states.get(Loop, at := key("loop", *between))
        if loop.excused >= loops.EXCUSES or self._waits_for_wake_cap(between.recipient, priority):
            return False
        self.states.put(at, replace(loop, excused=loop.excused + 1))
        return True

    def _count_message(self, between: SenderRecipient) -> None:
        """Count a message towards the pair guard."""
        sender, recipient, room = between
        before = self.states.get(Pair, at := key("pair", sender, recipient))
        self.states.put(at, pair.after_message(before, sender, self.inboxes.now_seconds, self._policy, direct=not room))

    def _record_turn(self, sender: str, recipient: str) -> VectorClock:
        """Advance the sender's vector clock, merge it into the recipient's, and return the sender's."""
        states, speaking, listening = self.states, key("voice", sender), key("voice", recipient)
        speaker = loops.after_send(states.get(VectorClock, speaking), self.inboxes.now_seconds)
        states.put(speaking, speaker)
        states.put(listening, loops.after_receive(states.get(VectorClock, listening), speaker, sender, recipient))
        return speaker

    def _count_exchange(self, between: SenderRecipient) -> None:
        """Count a message towards the loop guard, and warn both sides once that nears its limit."""
        sender, recipient, room = between
        policy, states, now = self._policy, self.states, self.inboxes.now_seconds
        warn_after, stop_after = (
            (policy.room_loop_warn, policy.room_loop_stop)
            if room
            else (policy.direct_loop_warn, policy.direct_loop_stop)
        )
        speaker = self._record_turn(sender, recipient)
        before = states.get(Loop, at := key("loop", *between))
        states.put(at, loop := loops.after_wake(before, speaker, sender, recipient, now, stop_after))
        if loop is before or not before.exchanges <= warn_after < loop.exchanges:
            return
        for name, other in ((sender, recipient), (recipient, sender)):
            if loops.needs_warning(voice := states.get(VectorClock, key("voice", name)), now):
                states.put(key("voice", name), replace(voice, warned_at=now))
                text = (
                    f"You have gone round {loop.exchanges} times with {self.inboxes.tx.address(other)}"
                    f"{f' in #{room}' if room else ''}, with no person and no task progress. Move it into a task, "
                    f"or let it rest: after {stop_after}, it wakes nobody."
                )
                self.inboxes.add_notice(name, "loop", text, quiet=True)

    def _holding_guard(self, between: SenderRecipient, priority: Priority) -> str | None:
        """Name the guard that holds this mail. It does until it is lifted, also past its time, so nothing overtakes."""
        if self.states.get(Pair, key("pair", *between[:2])).cooling_until:
            return "pair"
        if self.states.get(Loop, key("loop", *between)).stopped:
            return "loop"
        return "wakes" if self._waits_for_wake_cap(between.recipient, priority) else None

    def _waits_for_wake_cap(self, session: str, priority: Priority) -> bool:
        """Whether a session's wakes are paused. Mail that would wake it beyond its cap begins a pause."""
        at, inbox = key("wakes", session), self.inboxes[session]
        cap = inbox.cap(self._policy)
        if priority != "quiet" and cap is not None and not self.states.get(WakePause, at).until:
            self.states.put(at, wakes.pause(inbox.wakes, cap, self.inboxes.now_seconds))
        return bool(self.states.get(WakePause, at).until)

    async def after_task_move(self, sender: str, recipient: str, move: Move) -> None:
        """End a pair's slow loops at progress or a result. Any answer also releases its sender's held mail."""
        if sender == recipient:
            return
        if move in ("progress", "result"):
            for at in self.states.keys("loop", sender, recipient):
                self.states.put(at, loops.after_progress(self.states.get(Loop, at)))
        if move == "result":
            self.states.put(at := key("pair", sender, recipient), pair.after_closing(self.states.get(Pair, at)))
        elif move in ("nack", "fail"):  # to ask again and again after that is a loop too
            self._record_turn(sender, recipient)
        closes = move in ANSWERS
        await self.release(
            [sender, recipient], regardless=lambda between: closes and between[:2] == (sender, recipient)
        )

    async def after_clear(self, session: str) -> None:
        """Lift the guards between a session and others, since the conversation that was going round is gone."""
        rows = await self.inboxes.tx.db.fetch(
            "SELECT a, b, guard, room FROM guard_states WHERE holds AND b <> '' AND $1 IN (a, b)", session
        )
        await self.lift([Key(*row) for row in rows])

    async def after_person(self, recipients: list[str], room: str | None) -> None:
        """End the slow loops in a room, or of these agents, because a person has spoken there."""
        await self.states.flush()
        rows = await self.inboxes.tx.db.fetch(
            """
            SELECT a, b, guard, room FROM guard_states WHERE guard = 'loop' AND room = $1 AND $1 <> ''
            UNION ALL SELECT a, b, guard, room FROM guard_states WHERE guard = 'loop' AND room = '' AND a = ANY($2)
            UNION ALL SELECT a, b, guard, room FROM guard_states WHERE guard = 'loop' AND room = '' AND b = ANY($2)
            """,
            *(room or "", [] if room else recipients),
        )
        await self.lift([Key(*row) for row in rows])

    async def lift(self, keys: list[Key]) -> int:
        """Start these guards afresh. Returns how many deliveries that lets go on."""
        if not keys:
            return 0
        sessions = {name for at in keys for name in (at.a, at.b) if name}
        await self.inboxes.lock(sessions)
        await self.states.load((at.a, at.b) for at in keys)
        for at in keys:
            self.states.put(at, KINDS[at.guard]())
            for name in (at.a, at.b) if at.guard == "loop" else ():
                self.states.put(key("voice", name), VectorClock())
        return await self.release(sessions)

    async def release(
        self, sessions: Collection[str], *, regardless: Callable[[SenderRecipient], bool] = lambda _: False
    ) -> int:
        """Number the held deliveries that no guard holds any more. Committed together, they cost one wake."""
        inboxes = self.inboxes
        if not (waiting := [name for name in sessions if name in inboxes and inboxes[name].held]):
            return 0
        await inboxes.flush()
        rows = await inboxes.tx.db.fetch(_HELD, waiting)
        await self.states.load((row["sender"], row["recipient"]) for row in rows)
        free: list[Row] = []
        stuck: dict[SenderRecipient, list[Row]] = {}
        for row in rows:
            between = SenderRecipient(row["sender"], row["recipient"], row["room"])
            guard = None if regardless(between) else self._holding_guard(between, row["priority"])
            if guard == "loop" and row["is_task"] and self._lets_task_pass(between, row["priority"]):
                free += [*stuck.pop(between, []), row]
            elif guard or between in stuck:
                stuck.setdefault(between, []).append(row)
            else:
                free.append(row)
        numbered = []
        for row in free:
            inboxes.remove_waiting(row["recipient"], row["priority"], "held")
            numbered.append((row["message_id"], row["recipient"], inboxes.next_seq(row["recipient"], row["priority"])))
            inboxes.tx.changed.add(topics.session(row["sender"]))
        await inboxes.tx.db.execute(_RELEASE, *columns(numbered, 3))
        return len(numbered)

    async def flush(self) -> None:
        await self.states.flush()
        await self.inboxes.flush()
