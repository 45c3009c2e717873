"""Lists what needs a person, in words, for `check`, the web board and notifications alike."""

import hashlib
from collections.abc import Iterable
from typing import Any, NamedTuple, get_args

from roger_contract import ids, states
from roger_contract.addresses import COORDINATOR
from roger_contract.models.attention import Action, Need, NeedKind
from roger_contract.models.sessions import Guard
from roger_coordinator.attention import causes
from roger_coordinator.db.database import Row, Tx
from roger_coordinator.guards import listing
from roger_coordinator.guards.states import Key

_URGENCY = {kind: place for place, kind in enumerate(get_args(NeedKind))}
_MOVES = {
    "result": "has finished your task",
    "nack": "has declined your task",
    "fail": "has failed at your task",
    "cancel": "has cancelled a task of yours",
}
_HOLDS = {
    "pair": "and {other} answer each other too fast, so their mail is held",
    "loop": "and {other} go round and round with no progress, so their mail is held",
    "wakes": "has been woken as often as its cap allows, so its mail is held",
}

_NAMES = """
    SELECT who, coalesce((SELECT name FROM callers WHERE id = who), name_at(who, clock()))
    FROM unnest($1::text[]) AS who
"""
_SUBJECTS = "SELECT id::text, subject FROM messages WHERE id = ANY($1::uuid[])"


class Needs(NamedTuple):
    listed: list[Need]
    total: int


class _Wording(NamedTuple):
    what: str
    actions: list[Action]
    advice: str  # `{id}` stands for the message's short ID, or else the entry's


async def of(tx: Tx, user: str, limit: int = 100) -> Needs:
    """Return what needs a user: those who wait for them first, and the newest of each kind first. It takes no lock."""
    found = await causes.current(tx, user)
    return Needs(await describe(tx, by_urgency(found)[:limit]), len(found))


def by_urgency(found: Iterable[Row]) -> list[Row]:
    return sorted(found, key=lambda cause: (_URGENCY[cause["kind"]], -cause["since"].timestamp(), cause["key"]))


def id_of(key: str) -> str:
    return hashlib.blake2b(key.encode(), digest_size=8).hexdigest()


async def describe(tx: Tx, found: list[Row]) -> list[Need]:
    """Put causes into words."""
    if not found:
        return []
    names = {row[0]: row[1] for row in await tx.db.fetch(_NAMES, {cause["session"] for cause in found})}
    names[COORDINATOR] = COORDINATOR
    subjects = {row[0]: row[1] for row in await tx.db.fetch(_SUBJECTS, [cause["message_id"] for cause in found])}
    guards = dict(await listing.active(tx)) if any(cause["kind"] == "held" for cause in found) else {}
    described = []
    for cause in found:
        address, need_id = tx.address(cause["session"]), id_of(cause["key"])
        guard = guards.get(Key(*cause["details"]["key"])) if cause["kind"] == "held" else None
        if cause["kind"] == "held" and not guard:  # it was lifted a moment ago
            continue
        wording = _held(guard) if guard else _WORDINGS[cause["kind"]](cause["details"])
        described.append(
            Need(
                id=need_id,
                kind=cause["kind"],
                who=names.get(cause["session"]) or address,
                address=address,
                what=wording.what,
                since=cause["since"],
                message_id=cause["message_id"],
                subject=subjects.get(cause["message_id"]),
                guard=guard,
                actions=wording.actions,
                advice=wording.advice.replace("{id}", ids.short(cause["message_id"] or need_id)),
            )
        )
    return described


def _task(details: dict[str, Any]) -> _Wording:
    advice = "roger read {id}, then roger reply {id} --result TEXT (or --nack)"
    if details["state"] == "accepted":
        return _Wording("waits for a task that you accepted", ["result", "fail", "nack", "reply"], advice)
    return _Wording("waits for your answer", ["result", "ack", "nack", "fail", "reply"], advice)


def _message(details: dict[str, Any]) -> _Wording:
    if details["notice"]:
        return _Wording("has a notice for you", ["mark_read", "dismiss"], "roger read {id}")
    what = f"wrote to you in #{details['room']}" if details["room"] else _MOVES.get(details["move"], "wrote to you")
    return _Wording(what, ["reply", "mark_read", "dismiss"], "roger read {id}, then roger reply {id} TEXT")


def _prompt(details: dict[str, Any]) -> _Wording:
    return _Wording("waits at a permission prompt", ["dismiss"], f"Answer in its terminal, on {details['host']}")


def _owner_gone(details: dict[str, Any]) -> _Wording:
    what = "has exited" if details["exited"] else f"is out of reach on {details['host']}"
    advice = "roger reassign {id} TO, or roger cancel {id}"
    return _Wording(f"{what}, with a task open", ["reassign", "cancel", "dismiss"], advice)


def _stall(details: dict[str, Any]) -> _Wording:
    what = "is idle" if details["live"] else "has gone silent"
    advice = "roger nudge {id}, roger reassign {id} TO, or roger cancel {id}"
    return _Wording(f"{what}, with a task open", ["nudge", "reassign", "cancel", "dismiss"], advice)


def _deadline(details: dict[str, Any]) -> _Wording:
    what = "sent a task that is past its deadline"
    if details["state"] == "waiting":
        advice = "roger status {id}, then roger reassign {id} TO, or roger cancel {id}"
        return _Wording(f"{what}, and has not started", ["reassign", "cancel", "dismiss"], advice)
    advice = "roger nudge {id}, roger reassign {id} TO, or roger cancel {id}"
    return _Wording(what, ["nudge", "reassign", "cancel", "dismiss"], advice)


def _failed_job(details: dict[str, Any]) -> _Wording:
    what = "lost the last attempt at a job" if details["lost"] else "has failed at a job"
    return _Wording(f"{what} of {details['queue']}", ["dismiss"], "roger thread {id}, then roger dismiss {id}")


def _held(guard: Guard) -> _Wording:
    what = _HOLDS[guard.guard].format(other=guard.sessions[-1]) + (f" in {guard.room}" if guard.room else "")
    return _Wording(what, ["guard_release", "dismiss"], listing.release_command(guard.sessions, guard.room))


def _dead_letter(details: dict[str, Any]) -> _Wording:
    what = "never got a message"
    if details["task"] and details["task"] not in states.OPEN:
        return _Wording(f"never got a task, which is now {details['task']}", ["dismiss"], "roger dismiss {id}")
    if details["ended"]:
        return _Wording(f"{what}, and has ended", ["dismiss"], "roger dismiss {id}")
    return _Wording(what, ["retry", "dismiss"], "roger retry {id}, or roger dismiss {id}")


def _refused(_: dict[str, Any]) -> _Wording:
    return _Wording("queued a message that was then refused", ["dismiss"], "roger thread {id}, then roger dismiss {id}")


_WORDINGS = {
    "task": _task,
    "message": _message,
    "prompt": _prompt,
    "owner_gone": _owner_gone,
    "stall": _stall,
    "deadline": _deadline,
    "failed_job": _failed_job,
    "dead_letter": _dead_letter,
    "refused": _refused,
}
