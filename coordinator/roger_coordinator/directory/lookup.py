"""Resolves what a sender typed to the sessions that it means. Nothing is ever redirected in silence."""

import difflib
from collections.abc import Iterable

from roger_contract import addresses
from roger_contract.addresses import EVERY, ME, Address, Alias, Broadcast, Queue, Room
from roger_contract.errors import RogerError
from roger_contract.wire import invalid
from roger_coordinator.db.database import Row, Tx, columns
from roger_coordinator.directory.callers import CallingSession

Target = Address | Alias | Broadcast | Room | Queue

_HOLDERS = "SELECT h.* FROM unnest($1::text[], $2::text[]) AS w(place, name) JOIN alias_holders h USING (place, name)"
_CURRENT = "SELECT * FROM heirs WHERE asked = ANY($1)"
# A broadcast is for those who may read it: not an agent that has exited, or has been gone for an hour.
_EVERYONE = """
    SELECT id FROM sessions s WHERE standing = 'active' AND (kind <> 'agent' OR NOT EXISTS (
        SELECT FROM presence WHERE session = s.id AND (exited OR live_until < clock() - interval '1 hour'
                                                       AND (SELECT live_until > clock() FROM hosts WHERE name = s.host))
    ))
"""
_HERE = f"{_EVERYONE} AND workspace = $1"
# Its workspace, and its neighbours in the alphabet. Comparing with all of a large fleet would hold up its mail.
_CANDIDATES = """
    (SELECT alias, workspace FROM sessions WHERE workspace = $2 LIMIT 500)
    UNION (SELECT alias, workspace FROM sessions WHERE alias >= $1 ORDER BY alias LIMIT 100)
    UNION (SELECT alias, workspace FROM sessions WHERE alias < $1 ORDER BY alias DESC LIMIT 100)
"""
_QUEUES = "SELECT DISTINCT queue FROM queue_members ORDER BY queue LIMIT 1000"


async def nearest_queue(tx: Tx, wanted: Queue) -> str | None:
    """Name the queue with members that is spelt most like this one, in its workspace before any other."""
    names = {row[0]: row[0][1:].partition("@")[0] for row in await tx.db.fetch(_QUEUES)}
    close = difflib.get_close_matches(wanted.name, set(names.values()), n=1, cutoff=0.7)
    near = [queue for queue, name in names.items() if name in close]
    return min(near, key=lambda queue: not queue.endswith(f"@{wanted.workspace}"), default=None)


def target_of(tx: Tx, text: str, caller: CallingSession | None) -> Target:
    """Parse a target, and fill in the workspace or the user that this caller means."""
    target = addresses.parse(text)
    if isinstance(target, (Address, Room)) or target.workspace:
        return target
    if isinstance(target, Alias) and target.name == ME:
        return Address(tx.namespace, addresses.person_session(caller.user if caller else ME))
    if not (workspace := caller.workspace if caller else tx.origin.workspace):
        raise invalid(f"With no session to go by, name the workspace too: {text}@WORKSPACE.")
    return target._replace(workspace=workspace)


class Directory:
    """Looks up a whole batch's targets at once."""

    def __init__(self, tx: Tx) -> None:
        self._tx = tx
        self._holders: dict[Alias, Row] = {}
        self._current: dict[str, Row] = {}  # for each session: itself, or its successor
        self._members: dict[Broadcast, list[str]] = {}
        self._suggestions: dict[Alias, list[str]] = {}

    async def load(self, targets: Iterable[Target]) -> None:
        db, wanted = self._tx.db, {target for target in targets if not isinstance(target, (Room, Queue))}
        if aliases := [(t.workspace, t.name) for t in wanted if isinstance(t, Alias) and t not in self._holders]:
            rows = await db.fetch(_HOLDERS, *columns(aliases, 2))
            self._holders |= {Alias(row["name"], row["place"]): row for row in rows}
        if sessions := [t.session for t in wanted if isinstance(t, Address) and not self.knows(t)]:
            self._current |= {row["asked"]: row for row in await db.fetch(_CURRENT, sessions)}
        for target in wanted:
            if isinstance(target, Broadcast):
                rows = await (db.fetch(_EVERYONE) if target.workspace == EVERY else db.fetch(_HERE, target.workspace))
                self._members[target] = sorted(row["id"] for row in rows)

    def knows(self, target: Address) -> bool:
        return target.session in self._current

    def members(self, target: Broadcast, sender: str) -> list[str]:
        if others := [session for session in self._members[target] if session != sender]:
            return others
        where = "the namespace" if target.workspace == EVERY else f"the workspace {target.workspace}"
        raise RogerError("unknown_recipient", f"Nobody else is in {where}. `roger peers --all` shows everyone.")

    async def one(self, target: Target, *, queued_for: float | None = None, ended: bool = False) -> str:
        """Return a loaded target's session, or its successor. With `ended`, one that has ended will do."""
        if isinstance(target, (Broadcast, Room, Queue)):
            raise invalid("Name one session here: a broadcast, a room or a queue will not do.", "to")
        if isinstance(target, Address):
            shown = f"{target.namespace}:{target.session}"
            row = self._current.get(target.session) if target.namespace == self._tx.namespace else None
        else:
            shown, row = f"{target.name}@{target.workspace}", self._holders.get(target)
        if row is None:
            raise await self._unknown(target, shown)
        if row["standing"] == "ended":
            if not ended:
                raise RogerError("recipient_ended", f"{shown} has ended. `roger peers` shows who is there.")
        elif isinstance(target, Alias):
            _check_alias(row, target, shown, queued_for)
        session: str = row["id"]
        return session

    async def _unknown(self, target: Address | Alias, shown: str) -> RogerError:
        if isinstance(target, Address) and target.namespace != self._tx.namespace:
            return RogerError("unknown_recipient", f"{shown} is not in this namespace, {self._tx.namespace}.")
        near = []
        if isinstance(target, Alias):
            if target not in self._suggestions:
                self._suggestions[target] = await self._near(target)
            near = self._suggestions[target]
        advice = f"Did you mean {' or '.join(near)}?" if near else "`roger peers --all` shows everyone."
        return RogerError("unknown_recipient", f"Nobody is called {shown}. {advice}", {"suggestions": near})

    async def _near(self, target: Alias) -> list[str]:
        names = [row for row in await self._tx.db.fetch(_CANDIDATES, target.name, target.workspace) if row["alias"]]
        close = difflib.get_close_matches(target.name, {alias for alias, _ in names}, n=3, cutoff=0.7)
        found = sorted(
            (close.index(alias), place != target.workspace, alias, place) for alias, place in names if alias in close
        )
        near = [f"{alias}@{place}" if elsewhere else alias for _, elsewhere, alias, place in found[:3]]
        queue = await nearest_queue(self._tx, Queue(*target))  # its + may have been forgotten
        return [*near, queue] if queue else near


def _check_alias(holder: Row, target: Alias, shown: str, queued_for: float | None) -> None:
    if Alias(holder["alias"], holder["workspace"]) != target:
        current = f"{holder['alias']}@{holder['workspace']}"
        raise RogerError("recipient_alias_changed", f"{shown} is now {current}. Send to that.", {"alias": current})
    if queued_for and holder["taken_over_for"] is not None and holder["taken_over_for"] < queued_for:
        raise RogerError(
            "recipient_alias_changed",
            f"{shown} passed to another session while this message was queued. Send it again if it still fits.",
        )


def refuse_guest(session: str | None) -> None:
    """Refuse to give a guest direct mail or a task."""
    if session and addresses.is_guest(session):
        raise RogerError("forbidden", "A guest on Nostr takes no task and no direct mail. Mention it in its room.")


async def resolve(tx: Tx, text: str, caller: CallingSession | None, *, ended: bool = False) -> str:
    directory, target = Directory(tx), target_of(tx, text, caller)
    await directory.load([target])
    return await directory.one(target, ended=ended)


async def current_ids(tx: Tx, sessions: Iterable[str]) -> dict[str, str]:
    """Map each session to itself, or to its successor if it was cleared: whom to tell about its messages."""
    return {row["asked"]: row["id"] for row in await tx.db.fetch(_CURRENT, set(sessions))}
