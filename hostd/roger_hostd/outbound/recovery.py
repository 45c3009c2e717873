"""From the journal back into the outbox: after Postgres has lost commits, or this host its SQLite file."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from roger_contract import wire
from roger_contract.fingerprints import fingerprint
from roger_contract.models.fields import Problem
from roger_contract.models.link import Outgoing, Position, Verdict
from roger_contract.states import CANCELLED_BY_SENDER
from roger_hostd.storage import inbox
from roger_hostd.storage.journal import Change, Entry, Journal
from roger_hostd.storage.store import Damaged, Db

T = TypeVar("T")

_PUT = """
    REPLACE INTO outbox (number, id, session, queued_at, state, reason, key, fingerprint, item)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
"""
_WITHDRAW = "UPDATE outbox SET state = 'withdrawn', reason = ?, key = NULL WHERE id = ?"
_UNDECIDED = ("rate_limited", "unknown_session")  # such a send is tried again
_RESTORED = "The coordinator's database went back to an older state."
_UNDONE = f"{_RESTORED} It may have forgotten your latest {{}}. Check what you hold, and do it again if need be."
_UNCLEARED = f"{_RESTORED} Your alias and tasks from before the conversation was cleared return in about a minute."
_GAP = (
    f"{_RESTORED} This host's journal does not reach back that far, so mail that you sent may be lost. "
    "Send again whatever `roger status` does not find."
)


@dataclass
class OutboxRow:
    session: str
    at: float
    item: Outgoing | None = None
    state: str = "queued"
    reason: str | None = None


@dataclass
class RecoveryPlan:
    rows: dict[str, OutboxRow] = field(default_factory=dict)  # by message ID, in the order of sending
    undone: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # each session's operations
    successions: dict[str, str] = field(default_factory=dict)  # for each successor, the session that was cleared
    has_gap: bool = False

    def owe(self, item: Outgoing, verdict: Verdict, at: float) -> None:
        name, sent = item.content.id or "", verdict.sent
        if verdict.error:
            # The sender of a direct send was told there and then, and an ID that is owed stays so.
            if item.queued_for is not None and name not in self.rows:
                self.refuse(item, verdict.error, at)
        elif sent and (verdict.stub or sent.state != "refused"):  # a broadcast that reached nobody left no trace
            if sent.id == name or item.content.key:
                self._again(item, sent.id, verdict.stub, at)
            if sent.id != name:  # it stood for an earlier message. With that one's stub, it would become another
                self._again(item, name, None, at)

    def _again(self, item: Outgoing, name: str, stub: str | None, at: float) -> None:
        if name not in self.rows or self.rows[name].state == "refused":
            self.rows[name] = OutboxRow(item.session, at)
        content: Any = {"send" if item.send else "reply": replace(item.content, id=name)}
        row = self.rows[name]
        row.item = row.item or replace(item, stub=stub, queued_for=None, **content)

    def refuse(self, item: Outgoing, error: Problem, at: float) -> None:
        self.rows[item.content.id or ""] = OutboxRow(
            item.session, at, None, "refused", f"{error.code}: {error.message}"
        )

    def redo(self, changes: list[Entry]) -> None:
        for entry in changes:
            if (change := entry.change) and change.cancelled:
                self.cancel(change, entry.at)
            elif change and change.succeeds:
                self.successions[change.session] = change.succeeds
            elif change:
                self.undone[change.session].add(change.operation)

    def cancel(self, change: Change, at: float) -> None:
        assert change.cancelled is not None
        row = self.rows.setdefault(change.cancelled, OutboxRow(change.session, at))
        reason = change.reason or CANCELLED_BY_SENDER
        if row.item and row.item.stub:
            row.item.cancelled = reason
        else:
            row.state, row.reason = "withdrawn", reason


def unsent(entries: Iterable[Entry]) -> RecoveryPlan:
    """What the outbox held."""
    plan = RecoveryPlan()
    for entry in entries:
        resent = {item.content.id or "": OutboxRow(item.session, entry.at, item) for item in entry.resent or []}
        plan.rows = resent | plan.rows | resent if resent else plan.rows
        for item in entry.queued or []:
            plan.rows.setdefault(item.content.id or "", OutboxRow(item.session, entry.at, item))
        for item, verdict in _decisions(entry):
            if (row := plan.rows.pop(item.content.id or "", None)) and verdict.error:
                plan.refuse(item, verdict.error, row.at)
        if (change := entry.change) and change.cancelled in plan.rows:
            plan.cancel(change, entry.at)
    return plan


def forgotten(entries: Iterable[Entry], known: Position, latest: Position, now: float) -> RecoveryPlan:
    """What the coordinator was told after `known`, which is as far as it remembers."""
    plan, reached = RecoveryPlan(), known.number
    changes: list[Entry] = []  # they have no position, and share the fate of the next batch
    for entry in entries:
        if entry.change:
            changes.append(entry)
        elif entry.batch and (after := entry.batch.after) and entry.answer and (position := entry.answer.position):
            if position.fleet == known.fleet and position.number > known.number:
                plan.has_gap |= after.fleet == known.fleet and after.number > reached
                reached = max(reached, position.number)
                plan.redo(changes)
                for item, verdict in _decisions(entry):
                    plan.owe(item, verdict, now)
            changes = []
    plan.redo(changes)
    plan.has_gap |= reached < latest.number
    return plan


def _decisions(entry: Entry) -> Iterator[tuple[Outgoing, Verdict]]:
    if entry.batch and entry.answer:
        for item, verdict in zip(entry.batch.items, entry.answer.verdicts, strict=True):
            if not (verdict.error and verdict.error.code in _UNDECIDED):
                yield item, verdict


def initialise(db: Db, journal: Journal) -> None:
    """Fills a new SQLite file. An old one may have gone back in time: SQLite drops a damaged log without a word."""
    [tally] = db.execute("SELECT max(0 + value) FROM facts WHERE name = 'tally'").fetchone()
    if tally is None:
        enter(db, unsent(journal.entries()), [])
        db.execute("INSERT INTO facts VALUES ('tally', ?)", [journal.tally])
    elif tally < journal.tally:
        raise Damaged("its latest commits are missing")


def tallied(db: Db, change: Callable[[Db], T]) -> tuple[T, int]:
    """For a change to the outbox that the journal is about to repeat."""
    result = change(db)
    db.execute("UPDATE facts SET value = value + 1 WHERE name = 'tally'")
    return result, db.execute("SELECT 0 + value FROM facts WHERE name = 'tally'").fetchone()[0]


def enter(db: Db, plan: RecoveryPlan, sessions: list[str]) -> None:
    """Ahead of all that waits, which its senders sent later."""
    [first] = db.execute("SELECT min(0, coalesce(min(number), 0)) FROM outbox").fetchone()
    for number, (message_id, row) in enumerate(plan.rows.items(), first - len(plan.rows)):
        item = row.item
        if row.state == "withdrawn" and db.execute(_WITHDRAW, [row.reason, message_id]).rowcount:
            continue
        key = item.content.key if item and row.state == "queued" else None
        content = (key, fingerprint(item.content), wire.encode(item).decode()) if item else (None, b"", "")
        db.execute(_PUT, [number, message_id, row.session, row.at, row.state, row.reason, *content])
    for session, operations in plan.undone.items():
        inbox.add_note(db, session, _UNDONE.format(", ".join(sorted(operations)).replace("_", " ")), wakes=True)
    for session in plan.successions:
        inbox.add_note(db, session, _UNCLEARED, wakes=False)
    for session in sessions if plan.has_gap else []:
        inbox.add_note(db, session, _GAP, wakes=False)
