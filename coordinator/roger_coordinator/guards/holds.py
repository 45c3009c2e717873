"""Holding deliveries between agents, and letting them go on in order."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import NamedTuple

from roger_contract import addresses
from roger_contract.guards import loops, pair, wakes
from roger_contract.guards.loops import Loop, Voice
from roger_contract.guards.pair import Pair
from roger_contract.guards.wakes import Rest
from roger_contract.states import Move, Priority
from roger_coordinator import topics
from roger_coordinator.database import Row, columns
from roger_coordinator.guards.memory import KINDS, Key, Memory, key
from roger_coordinator.inboxes import Copy, Letter, Mailbag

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
    "loop": "This exchange has gone round and round with no person and no task progress, so it wakes nobody any more. "
    "Don't send it again. Move it into a task, or ask a person; either lets it go on.",
    "wakes": "Its recipient has been woken as often as the operator allows in an hour, so this waits, "
    "and then goes on. Don't send it again.",
}


class Way(NamedTuple):
    sender: str
    recipient: str
    room: str | None


class Holds:
    def __init__(self, bag: Mailbag) -> None:
        self.bag, self._policy = bag, bag.tx.policy
        self.memory = Memory(bag.tx)
        self._screened: dict[object, Copy] = {}

    @property
    def _now(self) -> float:
        return self.bag.seconds

    async def screen(self, letter: Letter, copy: Copy, *, is_task: bool) -> Copy:
        """Count an agent's message, and mark it as held if a guard says so.

        Time stands still in a transaction, so once a message has changed nothing, the next of its kind fares the same.
        """
        is_first = not self.bag.inboxes[copy.recipient].pending  # and so will count as a wake
        case = (letter.sender, letter.room, copy, is_task, letter.fields["task"] is None, is_first, self.memory.changes)
        if case not in self._screened:
            self._screened[case] = await self._screen(letter, copy, is_task=is_task)
        return self._screened[case]

    async def _screen(self, letter: Letter, copy: Copy, *, is_task: bool) -> Copy:
        way = Way(letter.sender, copy.recipient, letter.room)
        if addresses.is_person(way.recipient):
            return copy
        if way.sender != way.recipient:
            if is_task or letter.fields["task"] is None:  # a task is between two, whoever else sees it
                before = self.memory.get(Pair, at := key("pair", *way[:2]))
                self.memory.put(
                    at, pair.after_message(before, way.sender, self._now, self._policy, direct=not way.room)
                )
            if copy.priority != "quiet":
                self._count_exchange(way)
        guard = self._blocker(way, copy.priority)
        if guard == "loop" and is_task and self._excuse(way, copy.priority):
            await self.review([way.recipient], regardless=lambda held: held == way)
            return copy
        return copy._replace(held=REASONS[guard].format(cooldown=self._policy.pair_cooldown_seconds)) if guard else copy

    def _excuse(self, way: Way, priority: Priority) -> bool:
        """Whether a task may pass a stopped loop, and take what is held before it along."""
        loop = self.memory.get(Loop, at := key("loop", *way))
        if loop.excused >= loops.EXCUSES or self.is_resting(way.recipient, priority):
            return False
        self.memory.put(at, replace(loop, excused=loop.excused + 1))
        return True

    def _pass_on(self, sender: str, recipient: str) -> Voice:
        memory, speaking, listening = self.memory, key("voice", sender), key("voice", recipient)
        memory.put(speaking, speaker := loops.speak(memory.get(Voice, speaking), self._now))
        memory.put(listening, loops.hear(memory.get(Voice, listening), speaker, sender, recipient))
        return speaker

    def _count_exchange(self, way: Way) -> None:
        sender, recipient, room = way
        policy, memory, now = self._policy, self.memory, self._now
        warn_after, stop_after = (
            (policy.room_loop_warn, policy.room_loop_stop)
            if room
            else (policy.direct_loop_warn, policy.direct_loop_stop)
        )
        speaker = self._pass_on(sender, recipient)
        before = memory.get(Loop, at := key("loop", *way))
        memory.put(at, loop := loops.after_wake(before, speaker, sender, recipient, now, stop_after))
        if loop is before or not before.exchanges <= warn_after < loop.exchanges:
            return
        for name, other in ((sender, recipient), (recipient, sender)):
            if loops.needs_warning(voice := memory.get(Voice, key("voice", name)), now):
                memory.put(key("voice", name), replace(voice, warned_at=now))
                text = (
                    f"You have gone round {loop.exchanges} times with {self.bag.tx.address(other)}"
                    f"{f' in #{room}' if room else ''}, with no person and no task progress. Move it into a task, "
                    f"or let it rest: after {stop_after}, it wakes nobody."
                )
                self.bag.notice(name, "loop", text, quiet=True)

    def _blocker(self, way: Way, priority: Priority) -> str | None:
        """A guard goes on holding until it is lifted, also past its time, so that nothing overtakes what it holds."""
        if self.memory.get(Pair, key("pair", *way[:2])).cooling_until:
            return "pair"
        if self.memory.get(Loop, key("loop", *way)).stopped:
            return "loop"
        return "wakes" if self.is_resting(way.recipient, priority) else None

    def is_resting(self, session: str, priority: Priority) -> bool:
        at, inbox = key("wakes", session), self.bag.inboxes[session]
        if priority != "quiet" and (cap := inbox.cap(self._policy)) is not None and not self.memory.get(Rest, at).until:
            self.memory.put(at, wakes.rest(inbox.wakes, cap, self._now))
        return bool(self.memory.get(Rest, at).until)

    async def after_task_move(self, sender: str, recipient: str, move: Move) -> None:
        """Progress or a result ends a pair's slow loops. A result or a nack takes its sender's held mail along."""
        if sender == recipient:
            return
        if move in ("progress", "result"):
            for at in self.memory.keys("loop", sender, recipient):
                self.memory.put(at, loops.after_progress(self.memory.get(Loop, at)))
        if move == "result":
            self.memory.put(at := key("pair", sender, recipient), pair.after_closing(self.memory.get(Pair, at)))
        elif move == "nack":  # to ask again and again after that is a loop too
            self._pass_on(sender, recipient)
        closes = move in ("result", "nack")
        await self.review([sender, recipient], regardless=lambda way: closes and way[:2] == (sender, recipient))

    async def after_clear(self, session: str) -> None:
        """The conversation that was going round is gone."""
        rows = await self.bag.tx.db.fetch(
            "SELECT a, b, guard, room FROM guard_states WHERE holds AND b <> '' AND $1 IN (a, b)", session
        )
        await self.lift([Key(*row) for row in rows])

    async def after_person(self, recipients: list[str], room: str | None) -> None:
        """A person has spoken, in a room or to these agents, which ends the slow loops there."""
        await self.memory.flush()
        rows = await self.bag.tx.db.fetch(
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
        await self.bag.lock(sessions)
        await self.memory.load((at.a, at.b) for at in keys)
        for at in keys:
            self.memory.put(at, KINDS[at.guard]())
            for name in (at.a, at.b) if at.guard == "loop" else ():
                self.memory.put(key("voice", name), Voice())
        return await self.review(sessions)

    async def review(self, sessions: Collection[str], *, regardless: Callable[[Way], bool] = lambda _: False) -> int:
        """Number the held deliveries that no guard holds any more. Committed together, they cost one wake."""
        bag = self.bag
        if not (waiting := [name for name in sessions if name in bag.inboxes and bag.inboxes[name].held]):
            return 0
        await bag.flush()
        rows = await bag.tx.db.fetch(_HELD, waiting)
        await self.memory.load((row["sender"], row["recipient"]) for row in rows)
        free: list[Row] = []
        stuck: dict[Way, list[Row]] = {}
        for row in rows:
            way = Way(row["sender"], row["recipient"], row["room"])
            guard = None if regardless(way) else self._blocker(way, row["priority"])
            if guard == "loop" and row["is_task"] and self._excuse(way, row["priority"]):
                free += [*stuck.pop(way, []), row]
            elif guard or way in stuck:
                stuck.setdefault(way, []).append(row)
            else:
                free.append(row)
        numbered = []
        for row in free:
            bag.discount(row["recipient"], row["priority"], "held")
            numbered.append((row["message_id"], row["recipient"], bag.number(row["recipient"], row["priority"])))
            bag.tx.changed.add(topics.session(row["sender"]))
        await bag.tx.db.execute(_RELEASE, *columns(numbered, 3))
        return len(numbered)

    async def flush(self) -> None:
        await self.memory.flush()
        await self.bag.flush()
