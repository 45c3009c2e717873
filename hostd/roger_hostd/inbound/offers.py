"""Answers `receive`, by choosing what to show a session now. Showing acknowledges nothing."""

import asyncio
import sqlite3
from dataclasses import dataclass, field

from roger_contract import captions, envelope, limits, signals
from roger_contract.envelope import Span
from roger_contract.models.local import Mail, Offer, Pending, Receive
from roger_hostd.inbound.baselines import Baselines
from roger_hostd.inbound.evidence import Evidence, proven_spans
from roger_hostd.inbound.reporter import Reporter
from roger_hostd.inbound.watcher import Watcher
from roger_hostd.sessions import guidance
from roger_hostd.sessions.guidance import GREETING, MAIL, PARTS, TASK
from roger_hostd.sessions.notes import Notes
from roger_hostd.sessions.session import Session
from roger_hostd.storage import inbox, note_rows
from roger_hostd.storage.store import Db, Store
from roger_hostd.timing import Clock

_LABEL = "Roger-Wilco mail:"
_MORE = "More mail is waiting: receive again."
# Room for the lessons that mail cannot do without. The others are given where there is room to spare.
_FRAME_BYTES = sum(len(line) + 1 for line in (*guidance.lessons([MAIL, PARTS, TASK]), _MORE))
_AGE_BYTES = 40
_SMALLEST_PART = 400


@dataclass
class _Choice:
    offers: list[Offer] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    items: list[guidance.Item] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    lessons: list[str] = field(default_factory=list)
    explained: set[str] = field(default_factory=set)  # the topics that the session will have been told
    more: bool = False


@dataclass
class Offers:
    store: Store
    evidence: Evidence
    watcher: Watcher
    reporter: Reporter
    notes: Notes
    baselines: Baselines
    clock: Clock

    async def receive(
        self, session: Session, request: Receive, *, by_tool: bool = False, by_command: bool = False
    ) -> Mail:
        """Return mail to show, after waiting for some if the request asks for that. A command prints no guidance."""
        timer = asyncio.get_running_loop().time
        deadline = timer() + request.wait
        while True:
            changed = session.next_change()
            choice = await self._choose(session, request, by_tool, by_command)
            if choice.offers or choice.notes or timer() >= deadline:
                break
            await changed.wait(deadline - timer())
        if choice.offers:
            self.watcher.expect(session)
        else:  # never at the cost of mail's latency
            await self.reporter.caught_up()
        return Mail(offers=choice.offers, notes=choice.notes, text=_render(choice), more=choice.more)

    async def count(self, session: Session) -> Pending:
        """Take what evidence there is, and count what is still pending."""
        await self.evidence.check(session)
        await self.reporter.caught_up()
        return await self.store.read(_count, session.id, self.clock())

    async def _choose(self, session: Session, request: Receive, by_tool: bool, by_command: bool) -> _Choice:
        async with session.offering:
            unrecorded = await self.evidence.check(session)
            if request.moment == "idle" and session.profile.activity in ("working", "waiting"):
                return _Choice()
            if not request.peek or session.profile.rewound:  # a quiet briefing is written as late as can be
                await self.notes.prepare(session)
            now = self.clock()
            shown = _recently_shown(session, request, now)
            shown |= {name: [(0, limits.LINE_BYTES)] for name in unrecorded | session.repeats.too_soon(now)}
            choice, still_pending = await self.store.read(_select, session, request, shown, now)
            if request.peek or (by_tool and session.profile.activity == "idle"):  # nobody may be reading
                _add_lessons(choice, session, request)
                return choice
            self.baselines.note_shown(session, [item.envelope for item in choice.items])
            await self.notes.consume(session, choice.notes)
            topics = _add_lessons(choice, session, request)
            if not by_command:
                await self.notes.note_told(session, topics | await self._greet(choice, session, request))
            session.repeats.count((offer.id for offer in choice.offers), now)
            if still_pending is not None:
                session.repeats.keep_only(still_pending)
                session.offered = {name: s for name, s in session.offered.items() if name in still_pending}
                session.fetched = {name: s for name, s in session.fetched.items() if name in still_pending}
            if request.again_after is not None:
                for offer, span in zip(choice.offers, choice.spans, strict=True):
                    session.note_offer(offer.id, span, now, by_tool=by_tool)
            return choice

    async def _greet(self, choice: _Choice, session: Session, request: Receive) -> dict[str, str]:
        """Add the greeting if it is owed and fits, and return its topic with its carrier.

        A harness gets it as a note, in a turn that has begun anyway. A program that names no harness may take any
        text for mail, so it gets it only along with some.
        """
        if session.profile.harness:
            is_in_turn = choice.offers or choice.notes or not (request.moment == "idle" or request.wait)
            is_due = is_in_turn and GREETING not in session.profile.told
            topic, lines, place = {GREETING: guidance.NO_CARRIER} if is_due else {}, choice.notes, len(choice.notes)
        else:
            carrier = guidance.due(session.profile, choice.items, GREETING).get(GREETING)
            topic, lines, place = {GREETING: carrier} if carrier else {}, choice.lessons, 0
        text = await self.notes.greeting(session, choice.notes) if topic else None
        if not text or len(text.encode()) >= _room_left(choice, request):
            return {}
        lines.insert(place, text)
        return topic


def _add_lessons(choice: _Choice, session: Session, request: Receive) -> dict[str, str]:
    """Add the lessons that first apply to this mail, as far as they fit. Return their topics, with their carriers."""
    due = guidance.due(session.profile, choice.items, MAIL)
    choice.explained = session.profile.told.keys() - due.keys()
    added = {}
    for topic, lesson in guidance.LESSONS.items():
        if topic in due and (topic in (MAIL, PARTS, TASK) or len(lesson) < _room_left(choice, request)):
            choice.lessons.append(lesson)
            choice.explained.add(topic)
            added[topic] = due[topic]
    return added


def _budget(request: Receive) -> int:
    return min(request.budget or limits.MAIL_BYTES, limits.MAIL_BYTES)


def _room_left(choice: _Choice, request: Receive) -> int:
    return _budget(request) - len(_render(choice).encode()) - len(_LABEL)


def _recently_shown(session: Session, request: Receive, now: float) -> dict[str, list[Span]]:
    """Return what `againAfter` leaves out. What only a tool has returned never holds back a wake."""
    recent: dict[str, list[Span]] = {}
    if request.again_after is not None:
        for shown in (session.offered, {} if request.moment == "idle" else session.fetched):
            for name, spans in shown.items():
                recent.setdefault(name, []).extend(span for span, at in spans if at > now - request.again_after)
    return recent


def _select(
    db: Db, session: Session, request: Receive, shown: dict[str, list[Span]], now: float
) -> tuple[_Choice, set[str] | None]:
    """Choose the notes and mail that fit a request. Also return all pending IDs, if it went through them all."""
    choice, pending, taken = _Choice(), set(), 0
    # A compaction can come in the middle of a long turn, so its reminder does not wait for the end.
    notes = [note for note in note_rows.waiting(db, session.id) if note["text"] not in session.repeats.shown_notes]
    notes = [note for note in notes if not (request.moment == "busy" and note["wakes"])]
    wakes = request.moment != "idle" or any(note["wakes"] for note in notes)
    whole_room = room = _budget(request) - _FRAME_BYTES
    for note in notes:
        if (size := len(note["text"].encode()) + 1) <= room:
            choice.notes.append(note["text"])
            room -= size
    for row in inbox.pending(db, session.id, now):
        if request.moment == "busy" and row["priority"] != "now":
            return choice, None
        pending.add(row["id"])
        line = row["envelope"].encode()
        covered = shown.get(row["id"], [])
        is_long = len(line) + _caption_bytes(row) > whole_room
        if is_long:
            covered = covered + proven_spans(db, session.id, row["id"], line)
        if not (gaps := envelope.missing(len(line), [(start, min(end, len(line))) for start, end in covered])):
            continue
        wakes |= row["priority"] != "quiet"
        # Once one does not fit, none after it may go ahead of it.
        if choice.more or taken == request.limit:
            choice.more = True
        else:
            if not (taken or choice.notes):  # a line with many paths must not keep its message out for good
                room = max(room, _caption_bytes(row) + _SMALLEST_PART)
            taken += 1
            room = _add(choice, row, line, gaps if is_long else None, room, now)
        if choice.more and wakes:
            return choice, None
    return choice if wakes else _Choice(), pending


def _add(choice: _Choice, row: sqlite3.Row, line: bytes, gaps: list[Span] | None, room: int, now: float) -> int:
    """Add an envelope, or parts for its gaps, as far as there is room. Return what room is left."""
    for start, end in gaps or [(0, len(line))]:
        room -= _caption_bytes(row)
        if gaps is None:
            found = (row["envelope"], end) if len(line) <= room else None
        else:
            found = envelope.part(row["id"], line, (start, end), room) if room >= _SMALLEST_PART else None
        if found:
            age = round(max(now - row["sent_at"], 0), 3)
            choice.offers.append(
                Offer(id=row["id"], line=found[0], priority=row["priority"], age=age, guidance=row["guidance"])
            )
            choice.items.append(guidance.Item(row["id"], start, row["envelope"], row["guidance"], gaps is not None))
            choice.spans.append((start, found[1]))
            room -= len(found[0].encode())
        if not found or found[1] < end:
            choice.more = True
            break
    return room


def _caption_bytes(row: sqlite3.Row) -> int:
    return _AGE_BYTES + len(row["guidance"] or "")


def _render(choice: _Choice) -> str:
    lines = list(choice.lessons)
    for offer in choice.offers:
        caption = captions.caption(offer.id, offer.age, signals.without_advice(offer.guidance, choice.explained))
        # A harness may put words of its own before the first line, and an envelope counts only on a line to itself.
        lines += filter(None, (caption or (None if lines else _LABEL), offer.line))
    lines = choice.notes + lines
    if choice.more:
        lines.append(_MORE)
    return "".join(line + "\n" for line in lines)


def _count(db: Db, session: str, now: float) -> Pending:
    count, waking = inbox.count(db, session, now)
    return Pending(count=count, waking=waking + sum(note["wakes"] for note in note_rows.waiting(db, session)))
