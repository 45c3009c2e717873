"""Decides when doorbells ring. Each has its own task while it has work, so a hung terminal holds up nothing else."""

import asyncio
import json
import logging
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary

from roger_contract import ids, limits
from roger_contract.errors import RogerError
from roger_contract.models.link import Incoming, Ring, RingOutcome
from roger_contract.wake_line import WAKE_LINE
from roger_hostd.doorbell import line, ringing
from roger_hostd.doorbell.obstacle import Obstacle
from roger_hostd.inbound.evidence import Evidence
from roger_hostd.inbound.reporter import Reporter
from roger_hostd.link.client import Link
from roger_hostd.sessions.bell import Bell
from roger_hostd.sessions.roster import Roster
from roger_hostd.sessions.session import Session
from roger_hostd.storage import inbox
from roger_hostd.storage.store import Db, Store
from roger_hostd.timing import Clock, Latch

log = logging.getLogger(__name__)

# After a ring that the session has not answered with any command, later mail waits this long for its own,
# and twice as long each time. A busy agent would otherwise come back to a queue of identical prompts.
GRACE_SECONDS = 5.0
_LONGEST_GRACE = 5 * limits.MINUTE
_SOONEST_RETRY = 0.5
HEARING_SECONDS = 2.0  # a harness has run its hook for a ring by then
RECONNECT_SECONDS = 5.0  # a harness's waiter has said hello to a daemon that has started by then


@dataclass
class _Due:
    """The mail that one ring is for."""

    unread: set[str] = field(default_factory=set)  # the mark, SHORT_ID.SEQ, of each pending delivery
    marks: dict[str, str] = field(default_factory=dict)  # of what was never rung for, by ID
    first: dict[str, Any] = field(default_factory=dict)  # the envelope that the line names
    urgent: bool = False


@dataclass
class _BellState:
    again: Latch = field(default_factory=Latch)
    is_running: bool = False
    is_asked: bool = False
    obstacle: str | None = None
    reported: set[str] = field(default_factory=set)  # IDs whose senders know of an obstacle
    rang_at: float = 0
    grace: float = 0


class Ringer:
    def __init__(
        self, store: Store, roster: Roster, link: Link, evidence: Evidence, reporter: Reporter, clock: Clock
    ) -> None:
        self._store, self._roster, self._link = store, roster, link
        self._evidence, self._reporter, self._clock = evidence, reporter, clock
        self._states: WeakKeyDictionary[Session, _BellState] = WeakKeyDictionary()  # each goes with its session
        self._starting: asyncio.Queue[tuple[Session, _BellState]] = asyncio.Queue()
        self._started_at = clock()

    def consider(self, deliveries: list[Incoming]) -> None:
        for name in {delivery.session for delivery in deliveries if delivery.priority != "quiet"}:
            if session := self._roster.sessions.get(name):
                self.schedule(session)

    def nudge(self, name: str, message_id: str) -> None:
        if (session := self._roster.sessions.get(name)) and (bell := session.profile.doorbell):
            session.profile.doorbell = replace(bell, nudged=tuple(dict.fromkeys((*bell.nudged, message_id))))
            self.schedule(session)

    def ask(self, session: Session) -> None:
        """Ring once even if no new mail is due, unless a ring is under way or has yet to be heard."""
        state = self._states.setdefault(session, _BellState())
        if not (state.is_running or 0 <= self._clock() - state.rang_at < HEARING_SECONDS):
            state.is_asked = True
        self.schedule(session)

    def schedule(self, session: Session, *, afresh: bool = False) -> None:
        if not session.profile.doorbell:
            return
        state = self._states.setdefault(session, _BellState())
        if afresh:
            state.grace, state.obstacle = 0, None
        state.again.set()
        if not state.is_running:
            state.is_running = True
            self._starting.put_nowait((session, state))

    def obstacle(self, session: Session) -> str | None:
        return self._states.get(session, _BellState()).obstacle

    def is_busy(self, session: Session) -> bool:
        return self._states.get(session, _BellState()).is_running

    async def run(self) -> None:
        await self._link.first_attempt.wait()  # which withdraws what was cancelled while the daemon was down
        for session in self._roster.sessions.loaded():
            self.schedule(session)
        async with asyncio.TaskGroup() as group:
            while True:
                session, state = await self._starting.get()
                group.create_task(self._ring_until_done(session, state), name=f"doorbell of {session.id}")

    async def _ring_until_done(self, session: Session, state: _BellState) -> None:
        """Ring until nothing is due. Nothing announces that a draft has gone, so it retries, ever more rarely."""
        timer = asyncio.get_running_loop().time
        began = timer()
        while True:
            state.again = Latch()
            try:
                must_retry = await self._ring_if_due(session, state)
            except RogerError as error:
                log.warning("doorbell of %s: %s", session.id, error.message)
                must_retry = True
            if must_retry:
                pause = min(max((timer() - began) / 10, _SOONEST_RETRY), limits.HEARTBEAT_SECONDS)
                await state.again.wait(pause)
            elif not state.again.is_set:
                state.is_running = False
                return

    async def _ring_if_due(self, session: Session, state: _BellState) -> bool:
        """Ring if that is due, and return whether something is left to ring for later."""
        is_asked, state.is_asked = state.is_asked, False
        await self._evidence.check(session)
        await self._roster.save_if_possible(session)  # a nudge outlasts a restart
        if not (bell := session.profile.doorbell):
            return False
        due = await self._store.read(_due, session.id, bell, self._clock())
        if session.profile.doorbell is not bell:
            return True
        message_ids = list(dict.fromkeys([*due.marks, *bell.nudged]))
        if not (message_ids or is_asked):
            state.obstacle = None
            return False
        is_answered = session.used_at > state.rang_at or not due.unread.intersection(bell.rung)
        is_early = not is_answered and 0 <= self._clock() - state.rang_at < state.grace
        is_pressing = due.urgent or bool(bell.nudged)
        if is_early and not (is_pressing or is_asked):
            return True
        if session.profile.activity == "working" or self._may_be_stale(session, bell):  # both pass by themselves
            return True
        try:
            ringing.check_activity(session.profile.activity)
            text = WAKE_LINE if bell.is_hooked else line.compose(message_ids[0], due.first, nudged=not due.marks)
            outcome = await ringing.ring(bell, text, lambda: session.profile.activity)
        except Obstacle as obstacle:
            untold = [message_id for message_id in message_ids if message_id not in state.reported]
            state.obstacle, state.reported = obstacle.reason, set(message_ids)
            await self._record(session, bell, untold, "no_live_surface")
            return not obstacle.lasting
        state.obstacle, state.reported, state.rang_at = None, set(), self._clock()
        state.grace = GRACE_SECONDS if is_answered else min(max(2 * state.grace, GRACE_SECONDS), _LONGEST_GRACE)
        if (now := session.profile.doorbell) and now.program.process.same_as(bell.program.process):
            rung = (*due.unread.intersection(bell.rung), *due.marks.values())
            nudged = tuple(message_id for message_id in now.nudged if message_id not in bell.nudged)
            session.profile.doorbell = replace(now, rung=rung, nudged=nudged)
        await self._record(session, bell, message_ids, outcome)
        return False

    def _may_be_stale(self, session: Session, bell: Bell) -> bool:
        """Tell whether its activity is from before the daemon started, and its hooks may be about to correct that."""
        return bell.is_hooked and not session.used_at and 0 <= self._clock() - self._started_at < RECONNECT_SECONDS

    async def _record(self, session: Session, bell: Bell, message_ids: list[str], outcome: RingOutcome) -> None:
        if (now := session.profile.doorbell) and now.program.process.same_as(bell.program.process):
            session.profile.doorbell = replace(now, last_outcome=outcome)
        await self._roster.save_if_possible(session)
        for message_id in message_ids:
            self._reporter.rang(Ring(session.id, message_id, outcome))


def _due(db: Db, session: str, bell: Bell, now: float) -> _Due:
    due, rung = _Due(), set(bell.rung)
    for row in inbox.pending(db, session, now):
        mark = f"{ids.short(row['id'])}.{row['seq']}"  # a dead letter that is retried has a new number
        due.unread.add(mark)
        if mark not in rung and row["priority"] != "quiet" and row["leased_until"] <= now:
            due.first = due.first or json.loads(row["envelope"])
            due.marks[row["id"]] = mark
            due.urgent |= row["priority"] == "now"
    if bell.nudged and not due.marks:
        due.first = next((json.loads(row["envelope"]) for row in inbox.matching(db, session, bell.nudged[0])), {})
    return due
