"""Corrects an old board or agenda by what this host has seen for itself since. No I/O."""

from dataclasses import field, replace
from datetime import UTC, datetime
from typing import Any

from roger_contract import envelope, ids, limits, states
from roger_contract.models.claims import Claim, Claimed, Released
from roger_contract.models.rooms import Room
from roger_contract.models.sending import Reply, Send, Sent
from roger_contract.models.sessions import Board, Presence
from roger_contract.models.sessions import Session as Listing
from roger_contract.models.tracking import Agenda, Cancel, Item
from roger_contract.wire import response
from roger_hostd.sessions.session import Session
from roger_hostd.storage.inbox_states import PUBLIC, State

Mail = tuple[dict[str, Any], State, float]  # an envelope, its state on this host, and when it was sent

_MOVES_KEPT = 1000
_OWN_MAIL = ("task", "message")  # of what needs a person, a host can see only these end
_ENDINGS = {*states.ANSWERS, "cancel"}


@response
class KnownBoard:
    at: float | None = None  # when the coordinator gave it, if it ever did
    board: Board = field(default_factory=lambda: Board(sessions=[], claims=[], guards=[]))


@response
class KnownAgenda:
    at: float | None = None
    agenda: Agenda = field(default_factory=lambda: Agenda(needs_me=[], waiting_for=[], claims=[], rooms=[], more=False))
    moves: list[tuple[str, states.Move]] = field(default_factory=list)  # its own since then, each with its task


def apply_answer(known: KnownAgenda, board: KnownBoard, request: object, answer: object, now: float) -> None:
    """Record what a session's request has changed, as its answer shows."""
    agenda = known.agenda
    match request, answer:
        case _, Claimed(claims=granted):
            for copy in (agenda, board.board):
                copy.claims = [c for c in copy.claims if _place(c) not in map(_place, granted)] + granted
        case _, Released(released=keys):
            gone = {_place(claim) for claim in agenda.claims if claim.key in keys} | {(None, key) for key in keys}
            for copy in (agenda, board.board):
                copy.claims = [claim for claim in copy.claims if _place(claim) not in gone]
        case _, Room(room=room, joined=joined):
            agenda.rooms = sorted({*agenda.rooms, room} if joined else {*agenda.rooms} - {room})
        case Cancel(id=task), _:
            known.moves = [*known.moves[-_MOVES_KEPT:], (task, "cancel")]
        case Reply(re=task, move=move), _ if move:
            known.moves = [*known.moves[-_MOVES_KEPT:], (task, move)]
        case Send() as send, Sent() as sent if not sent.repeat and (
            sent.task or (sent.state == "queued" and (send.task or send.after or send.to.startswith("+")))
        ):
            age = (known.at or 0) - now  # ages count from when the copy was made
            item = _item(sent.id, send.to, send.subject or envelope.subject_of(send.body), age, sent.state, board.board)
            item.type = send.type
            agenda.waiting_for.append(item)
            del agenda.waiting_for[:-_MOVES_KEPT]


def move_in(fields: dict[str, Any]) -> states.Move | None:
    """Return the move that an envelope makes. A quiet nack is of a job, which goes on, and so makes none."""
    move: states.Move | None = fields.get("move")
    return None if (move, fields.get("priority")) == ("nack", "quiet") else move


def agenda_with(known: KnownAgenda, mail: list[Mail], board: Board, now: float) -> Agenda:
    """Add the mail that waits or has come since, and take out the tasks that are known to have ended."""
    old, passed = known.agenda, now - (known.at or 0)
    moves = known.moves + [
        (fields["re"], move) for fields, _, _ in mail if "re" in fields and (move := move_in(fields))
    ]

    def still_open(items: list[Item]) -> list[Item]:
        made = [(item, {move for task, move in moves if ids.abbreviates(task, item.id)}) for item in items]
        return [replace(item, status="accepted") if its else item for item, its in made if not its & _ENDINGS]

    def aged(items: list[Item]) -> list[Item]:
        return [replace(item, age=round(max(item.age + passed, 0), 1)) for item in items]

    tasks = {item.id: item for item in aged(old.needs_me) if item.status != "unread"}
    unread = []
    for fields, state, sent_at in mail:
        subject = fields.get("subject") or envelope.subject_of(fields["body"]) or fields.get("move", "")
        item = _item(fields["id"], fields["fromAddress"], subject, max(now - sent_at, 0), PUBLIC[state], board)
        item.type = fields.get("type")
        if "task" in fields and fields["task"].get("owner", fields["to"]) == fields["to"]:
            tasks[item.id] = replace(tasks.get(item.id, item), state=item.state)
        elif state == State.PENDING:
            unread.append(replace(item, status="unread"))
    needs_me = still_open(list(tasks.values())) + unread[: limits.PAGE_ITEMS]
    waiting = {item.id for item in needs_me}
    return replace(
        old,
        needs_me=needs_me,
        waiting_for=still_open(aged(old.waiting_for)),
        claims=_unexpired(old.claims, now),
        attention=old.attention and [n for n in old.attention if n.kind not in _OWN_MAIL or n.message_id in waiting],
        more=old.more or len(unread) > limits.PAGE_ITEMS,
    )


def own_session(session: Session, address: str, host: str, now: float) -> Listing:
    """Describe one of this host's sessions, as far as the host can."""
    profile = session.profile
    live = session.is_live(now)
    presence: Presence = (profile.activity or "live") if live else "gone"
    return Listing(
        **{
            name: getattr(profile, name)
            for name in ("workspace", "display_name", "kind", "harness", "folder", "branch")
        },
        address=address,
        alias=profile.alias or profile.launch_alias,
        evidence=session.evidence,
        host=host,
        visibility="public",
        standing="ended" if profile.successor or (profile.ephemeral and profile.exited) else "active",
        live=live,
        presence=presence,
        last_seen_at=datetime.fromtimestamp(now if live else session.last_used_at, UTC),
        undelivered=0,
        wakes=0,
    )


def board_with(old: Board, own: dict[str, Listing], now: float, *, everyone: bool) -> Board:
    """Put in this host's live sessions, and correct the presence of those that are listed."""
    listed = {session.address: session for session in old.sessions}
    for address, current in own.items():
        if before := listed.get(address):
            seen = {name: getattr(current, name) for name in ("live", "presence", "last_seen_at")}
            listed[address] = current if current.standing == "ended" else replace(before, **seen)
        elif current.live:
            listed[address] = current
    sessions = [
        s for s in listed.values() if s.standing != "ended" and (everyone or (s.live and s.standing == "active"))
    ]
    return replace(old, sessions=sessions, claims=_unexpired(old.claims, now))


def _unexpired(claims: list[Claim], now: float) -> list[Claim]:
    """Leave out the claims whose time to live is up. Any other lasts through an outage of the coordinator."""
    return [claim for claim in claims if not claim.ttl or claim.expires_at.timestamp() > now]


def _place(claim: Claim) -> tuple[str | None, str]:
    return claim.workspace, claim.key


def _item(message_id: str, peer: str, subject: str, age: float, state: states.State, board: Board) -> Item:
    listed = next((s for s in board.sessions if peer in (s.address, s.alias, f"{s.alias}@{s.workspace}")), None)
    return Item(
        id=message_id,
        short_id=ids.short(message_id),
        peer=peer,
        live=bool(listed and listed.live),
        presence=listed.presence if listed else "unreachable",
        subject=subject,
        age=round(age, 1),
        status="unacked",
        state=state,
    )
