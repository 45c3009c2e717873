"""Rebuilds the outbox from the journal, after Postgres has lost commits or this host its SQLite file."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from roger_contract.models.fields import Problem
from roger_contract.models.link import Outgoing, Position, Verdict
from roger_contract.operations import LEAVE
from roger_contract.states import CANCELLED_BY_SENDER
from roger_hostd.storage import note_rows, outbox_rows
from roger_hostd.storage.journal import Change, Entry, Journal
from roger_hostd.storage.outbox_rows import RecoveredRow
from roger_hostd.storage.store import Damaged, Db

T = TypeVar("T")

_UNDECIDED = ("rate_limited", "unknown_session")  # such a send is tried again
_RESTORED = "The coordinator's database went back to an older state."
_UNDONE = f"{_RESTORED} It may have forgotten your latest {{}}. Check what you hold, and do it again if need be."
_NOT_SUCCEEDED = (
    f"{_RESTORED} The alias and tasks that you took over from your former session return in about a minute."
)
_GAP = (
    f"{_RESTORED} This host's journal does not reach back that far, so mail that you sent may be lost. "
    "Send again whatever `roger status` does not find."
)


@dataclass
class RecoveryPlan:
    """What to queue again, and what to tell sessions."""

    rows: dict[str, RecoveredRow] = field(default_factory=dict)  # by message ID, in the order of sending
    undone: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # each session's operations
    successions: dict[str, str] = field(default_factory=dict)  # for each successor, the session that it succeeded
    exits: set[str] = field(default_factory=set)  # sessions
    has_gap: bool = False  # the journal lacks some of what was lost

    def add_send(self, item: Outgoing, verdict: Verdict, at: float) -> None:
        """Plan to bring about this verdict again."""
        message_id, sent = item.message_id, verdict.sent
        if verdict.error:
            # The sender of a direct send was told there and then, and an ID that is to be sent again stays so.
            if item.queued_for is not None and message_id not in self.rows:
                self.add_refusal(item, verdict.error, at)
        elif sent and (verdict.stub or sent.state != "refused"):  # a broadcast that reached nobody left no trace
            if sent.id == message_id or item.content.key:
                self._resend(item, sent.id, verdict.stub, at)
            if sent.id != message_id:  # it repeated an earlier message. With that one's stub, it would become another
                self._resend(item, message_id, None, at)

    def add_refusal(self, item: Outgoing, error: Problem, at: float) -> None:
        reason = f"{error.code}: {error.message}"
        self.rows[item.message_id] = RecoveredRow(item.session, at, None, "refused", reason)

    def add_change(self, change: Change, at: float) -> None:
        """Plan to make a cancellation, a succession or an exit again. Of any other change, its session is told."""
        if change.cancelled:
            row = self.rows.setdefault(change.cancelled, RecoveredRow(change.session, at))
            reason = change.reason or CANCELLED_BY_SENDER
            if row.item and row.item.stub:
                row.item.cancelled = reason
            else:
                row.state, row.reason = "withdrawn", reason
        elif change.succeeds:
            self.successions[change.session] = change.succeeds
        elif change.operation == LEAVE.name:
            self.exits.add(change.session)
        else:
            self.undone[change.session].add(change.operation)

    def _resend(self, item: Outgoing, message_id: str, stub: str | None, at: float) -> None:
        if message_id not in self.rows or self.rows[message_id].state == "refused":
            self.rows[message_id] = RecoveredRow(item.session, at)
        content: Any = {"send" if item.send else "reply": replace(item.content, id=message_id)}
        row = self.rows[message_id]
        row.item = row.item or replace(item, stub=stub, queued_for=None, **content)


def forgotten(entries: Iterable[Entry], known: Position, latest: Position, now: float) -> RecoveryPlan:
    """Plan to repeat what the coordinator was told after `known`, which is as far as it remembers."""
    plan, reached = RecoveryPlan(), known.number
    changes: list[tuple[Change, float]] = []  # they have no position, and are lost if the next batch is
    for entry in entries:
        if entry.change:
            changes.append((entry.change, entry.at))
        elif entry.batch and (after := entry.batch.after) and entry.answer and (position := entry.answer.position):
            if position.fleet == known.fleet and position.number > known.number:
                plan.has_gap |= after.fleet == known.fleet and after.number > reached
                reached = max(reached, position.number)
                for change, at in changes:
                    plan.add_change(change, at)
                for item, verdict in _final_verdicts(entry):
                    plan.add_send(item, verdict, now)
            elif position.fleet == known.fleet:
                # Whatever came before a batch that is remembered needs no repeat, even if its number is higher: it was
                # queued again after an earlier restore, and numbers that are ahead of the clock are then used again.
                plan, reached = RecoveryPlan(), known.number
            changes = []
    for change, at in changes:
        plan.add_change(change, at)
    plan.has_gap |= reached < latest.number
    return plan


def unsent(entries: Iterable[Entry]) -> RecoveryPlan:
    """Plan to bring back what the outbox held when the journal's last line was written."""
    plan = RecoveryPlan()
    for entry in entries:
        if entry.resent:
            resent = {item.message_id: RecoveredRow(item.session, entry.at, item) for item in entry.resent}
            plan.rows = resent | plan.rows | resent  # they go first, and replace earlier rows
        for item in entry.queued or []:
            plan.rows.setdefault(item.message_id, RecoveredRow(item.session, entry.at, item))
        for item, verdict in _final_verdicts(entry):
            if (row := plan.rows.pop(item.message_id, None)) and verdict.error:
                plan.add_refusal(item, verdict.error, row.queued_at)
        if (change := entry.change) and change.cancelled in plan.rows:
            plan.add_change(change, entry.at)
    return plan


def apply(db: Db, plan: RecoveryPlan, sessions: list[str]) -> Counter[str]:
    """Write a plan's rows and notes, and count each session's queued sends. `sessions` are told of a gap."""
    outbox_rows.add_in_front(db, plan.rows)
    for session, operations in plan.undone.items():
        note_rows.add(db, session, _UNDONE.format(", ".join(sorted(operations)).replace("_", " ")), wakes=True)
    for session in plan.successions:
        note_rows.add(db, session, _NOT_SUCCEEDED, wakes=False)
    for session in sessions if plan.has_gap else []:
        note_rows.add(db, session, _GAP, wakes=False)
    return outbox_rows.count(db)


def initialise(db: Db, journal: Journal) -> None:
    """Fill a new SQLite file from the journal, or check that an old one has all the commits that the journal saw.

    SQLite drops a damaged write-ahead log without a word. The tally, which counts changes to the outbox, shows that.
    """
    [tally] = db.execute("SELECT max(0 + value) FROM facts WHERE name = 'tally'").fetchone()
    if tally is None:
        apply(db, unsent(journal.entries()), [])
        db.execute("INSERT INTO facts VALUES ('tally', ?)", [journal.tally])
    elif tally < journal.tally:
        raise Damaged("its latest commits are missing")


def tallied(db: Db, change: Callable[[Db], T]) -> tuple[T, int]:
    """Make a change to the outbox and count it. Return its result, and the new tally for the journal."""
    result = change(db)
    db.execute("UPDATE facts SET value = value + 1 WHERE name = 'tally'")
    return result, db.execute("SELECT 0 + value FROM facts WHERE name = 'tally'").fetchone()[0]


def _final_verdicts(entry: Entry) -> Iterator[tuple[Outgoing, Verdict]]:
    if entry.batch and entry.answer:
        for item, verdict in zip(entry.batch.items, entry.answer.verdicts, strict=True):
            if not (verdict.error and verdict.error.code in _UNDECIDED):
                yield item, verdict
