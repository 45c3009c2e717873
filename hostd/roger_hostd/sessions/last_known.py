"""Keeps the coordinator's last answers to `board` and `check`, to answer from while it is away.

Each copy is corrected by what this host has seen at first hand since, and is renewed only after its sessions
have done something. An idle host asks for nothing.
"""

import json
import sqlite3
from contextlib import suppress
from dataclasses import replace
from typing import Protocol, TypeVar

from roger_contract import addresses, globs, wire
from roger_contract.errors import RogerError
from roger_contract.models.claims import Claim, Claimed, Released
from roger_contract.models.fields import Nothing
from roger_contract.models.sessions import Board, BoardQuery, PeerQuery
from roger_contract.models.tracking import Agenda
from roger_contract.operations import CHECK, PEERS
from roger_hostd.link.client import Link
from roger_hostd.sessions import corrections
from roger_hostd.sessions.corrections import KnownAgenda, KnownBoard
from roger_hostd.sessions.roster import Roster
from roger_hostd.sessions.session import Session
from roger_hostd.storage import inbox
from roger_hostd.storage.store import Db, Store
from roger_hostd.timing import Clock, Wakeup

Answer = TypeVar("Answer", Board, Agenda)

_BOARD = "board"  # the name of its row in `facts`. An agenda's is `agenda SESSION`


class Streamed(Protocol):
    """The path claims that the stream last gave, their workspaces, and when they were last known to be current."""

    workspaces: set[str]
    at: float | None

    @property
    def claims(self) -> list[Claim]: ...


class LastKnown:
    def __init__(self, host: str, store: Store, link: Link, roster: Roster, streamed: Streamed, clock: Clock) -> None:
        self._host, self._store, self._link, self._roster, self._clock = host, store, link, roster, clock
        self._streamed = streamed
        self._board = KnownBoard()
        self._agendas: dict[str, KnownAgenda] = {}
        self._archived: dict[str, str | bytes] = {}  # agendas as JSON, until their session is used again
        self._unsaved: dict[str, KnownAgenda | KnownBoard] = {}
        self._save = Wakeup()
        self._started_at = clock()
        self._active: set[str] = set()  # sessions that have done or got something since the last refresh

    async def load(self) -> None:
        for name, text in await self._store.read(_load):
            if name == _BOARD:
                self._board = wire.load(KnownBoard, text)
            else:
                self._archived[name.partition(" ")[2]] = text

    async def run(self) -> None:
        """Store new copies. Nobody waits for that, and a full disk only leaves the older ones."""
        while True:
            await self._save.wait()
            rows = [(name, wire.encode(copy).decode()) for name, copy in self._unsaved.items()]
            self._unsaved.clear()
            with suppress(RogerError):
                await self._store.write(_save, rows)

    def keep_board(self, board: Board, *, store: bool = True) -> None:
        self._board = KnownBoard(at=self._clock(), board=replace(board))
        if store:
            self._unsaved[_BOARD] = self._board
            self._save.set()

    def keep_agenda(self, session: str, agenda: Agenda, asked_at: float) -> None:
        """Keep a copy of an agenda, without its unread mail: the inbox has that."""
        tasks = [item for item in agenda.needs_me if item.status != "unread"]
        known = KnownAgenda(at=asked_at, agenda=replace(agenda, needs_me=tasks))
        self._archived.pop(session, None)
        self._agendas[session] = self._unsaved[f"agenda {session}"] = known
        self._save.set()

    def archive(self, session: Session) -> None:
        self._active.discard(session.id)
        if (known := self._agendas.pop(session.id, None)) and known != KnownAgenda():
            self._archived[session.id] = wire.encode(known)

    def forget(self, session: Session) -> None:
        self._agendas.pop(session.id, None)
        self._archived.pop(session.id, None)

    def _agenda_of(self, session: Session) -> KnownAgenda:
        if session.id not in self._agendas:
            text = self._archived.pop(session.id, None)
            self._agendas[session.id] = wire.load(KnownAgenda, text) if text else KnownAgenda()
        return self._agendas[session.id]

    def note_activity(self, session: str) -> None:
        self._active.add(session)

    def note_answer(self, session: Session, request: object, answer: object) -> None:
        """Correct the copies by what a session has just done."""
        self.note_activity(session.id)
        if not self._is_streamed(session, answer):
            corrections.apply_answer(self._agenda_of(session), self._board, request, answer, self._clock())

    def _is_streamed(self, session: Session, answer: object) -> bool:
        """Tell whether an answer is only about path claims that the stream brings, and that replace a copy's anyway."""
        match answer:
            case Claimed(claims=granted):
                return all(claim.workspace in self._streamed.workspaces for claim in granted)
            case Released(released=keys) if session.profile.kind == "agent":  # others act wherever their folder is
                is_followed = session.profile.workspace in self._streamed.workspaces
                return is_followed and all(key.startswith(globs.PREFIX) for key in keys)
        return False

    async def refresh(self) -> None:
        """Fetch the agendas and the peers of sessions that were active. A whole board would read the whole fleet."""
        if not self._link.online:
            return
        active, self._active = [self._roster.sessions.get(name) for name in self._active], set()
        sessions = [session for session in active if session and session.registered and not session.profile.exited]
        with suppress(RogerError):  # the old copies stay, and say how old they are
            for workspace in {session.profile.workspace for session in sessions}:
                peers = await self._link.call(PEERS, PeerQuery(workspace=workspace))
                elsewhere = [listed for listed in self._board.board.sessions if listed.workspace != workspace]
                self._board.board.sessions = [listed for listed in peers.sessions if listed.live] + elsewhere
                self._unsaved[_BOARD] = self._board
            for session in sessions:
                asked_at = self._clock()
                self.keep_agenda(session.id, await self._link.call(CHECK, Nothing(), session.id), asked_at)

    def board(self, query: BoardQuery) -> Board:
        """Return the last board, with this host's own sessions as they are now, and the stream's path claims."""
        sessions = self._roster.sessions
        listed = (sessions.get(addresses.session_of(each.address)) for each in self._board.board.sessions)
        own = {
            address: corrections.own_session(session, address, self._host, self._clock())
            for session in (*sessions.loaded(), *filter(None, listed))
            if (address := self._roster.address(session)) and not session.moved
        }
        old = replace(self._board.board, claims=_updated(self._board.board.claims, self._streamed))
        board = corrections.board_with(old, own, self._clock(), everyone=query.all)
        return self._marked(replace(board, version="offline"), self._board.at)

    async def agenda(self, session: Session) -> Agenda:
        """Return a session's last agenda, with the mail that has reached this host since."""
        # A conversation that was cleared during the outage has inherited nothing yet.
        holder = self._roster.sessions.get(session.profile.succeeds or "", session)
        known, now = self._agenda_of(holder), self._clock()
        rows = await self._store.read(inbox.open_since, holder.id, known.at or self._started_at, now)
        mail = [(json.loads(row["envelope"]), row["state"], row["sent_at"]) for row in rows]
        own = _updated(known.agenda.claims, self._streamed, owner=self._roster.address(holder) or holder.id)
        known = replace(known, agenda=replace(known.agenda, claims=own))
        return self._marked(corrections.agenda_with(known, mail, self._board.board, now), known.at)

    def _marked(self, answer: Answer, copied_at: float | None) -> Answer:
        """Mark an answer with the age of its copy. Without one, it is as old as the stream's last word."""
        at = copied_at or self._streamed.at
        age = None if at is None else round(max(self._clock() - at, 0), 1)
        return replace(answer, offline=True, stale_for=age, partial=copied_at is None or None)


def _updated(claims: list[Claim], streamed: Streamed, owner: str | None = None) -> list[Claim]:
    """Replace the path claims of the stream's workspaces by its own, which are newer."""
    newer = [claim for claim in streamed.claims if owner in (None, claim.owner)]
    kept = [claim for claim in claims if claim.workspace not in streamed.workspaces]
    return sorted(kept + newer, key=lambda claim: (claim.workspace or "", claim.key))


def _load(db: Db) -> list[sqlite3.Row]:
    return db.execute("SELECT name, value FROM facts WHERE name = ? OR name LIKE 'agenda %'", [_BOARD]).fetchall()


def _save(db: Db, rows: list[tuple[str, str]]) -> None:
    db.executemany("REPLACE INTO facts VALUES (?, ?)", rows)
