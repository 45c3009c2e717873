"""Finds the session that a request acts for. A host acts only for its own."""

from typing import NamedTuple

from roger_contract import addresses
from roger_contract.errors import RogerError
from roger_contract.models.fields import MemberKind
from roger_contract.models.link import SESSION_HEADER
from roger_contract.wire import invalid
from roger_coordinator.db.database import Row, Tx


class CallingSession(NamedTuple):
    id: str
    current_id: str  # who holds its tasks and claims: itself, or its successor if it has been cleared
    kind: MemberKind
    user: str
    workspace: str  # where its bare aliases and paths are looked up
    name: str  # by which others can answer it
    ended: bool
    current_ended: bool

    @property
    def outranks_agents(self) -> bool:
        return addresses.outranks_agents(self.id)


async def rows(tx: Tx, sessions: set[str]) -> dict[str, Row]:
    found = await tx.db.fetch("SELECT * FROM callers WHERE id = ANY($1)", sessions) if sessions else []
    return {row["id"]: row for row in found}


def authorise(tx: Tx, session: str, row: Row | None, workspace: str | None, *, earlier: bool = False) -> CallingSession:
    """Check that a session is the asking host's. With `earlier`, it is enough that it once was."""
    row = None if row and (row["standing"] == "awaited" or row["expired"]) else row
    moved_away = row is not None and row["host"] != tx.origin.host
    if row and moved_away and tx.origin.host not in row["former_hosts"]:
        raise RogerError("forbidden", f"{tx.address(session)} is a session of the host {row['host']}.")
    if row is None or (moved_away and not earlier):
        raise RogerError("unknown_session", f"{tx.address(session)} is not on this host. Register it first.")
    return CallingSession(
        id=session,
        current_id=row["successor"] or session,
        kind=row["kind"],
        user=row["user_name"],
        workspace=workspace or row["workspace"],
        name=row["name"] or tx.address(session),
        ended=row["standing"] == "ended",
        current_ended=row["heir_ended"],
    )


async def current(tx: Tx) -> CallingSession:
    session = named(tx)
    row = (await rows(tx, {session})).get(session)
    try:
        return authorise(tx, session, row, tx.origin.workspace)
    except RogerError as error:
        if not tx.origin.onlooker:
            raise
        # A person is the same on every host. Another host's agent or script is not this caller.
        is_its_own = error.code != "forbidden" or addresses.is_person(session)
        return _onlooker(tx, session if is_its_own else "", tx.origin.onlooker)


def _onlooker(tx: Tx, session: str, user: str) -> CallingSession:
    """Stand in for a caller that only looks, and is not registered on the asking host."""
    return CallingSession(
        id=session,
        current_id=session,
        kind=kind_of(session),
        user=user,
        workspace=tx.origin.workspace or "default",
        name=tx.address(session),
        ended=False,
        current_ended=False,
    )


async def active(tx: Tx) -> CallingSession:
    """Return the calling session, unless it has ended and so can hold nothing."""
    caller = await current(tx)
    if caller.ended:
        raise RogerError("unknown_session", f"{tx.address(caller.id)} has ended. Register it again.")
    return caller


async def optional(tx: Tx) -> CallingSession | None:
    return await current(tx) if tx.origin.session else None


async def person(tx: Tx, what: str) -> CallingSession:
    """Return the calling session, if it is a person's. `what` is what nobody else may do."""
    if (caller := await current(tx)).kind != "person":
        raise RogerError("forbidden", f"Only a person can {what}, at a terminal or with --person. An agent asks @me.")
    return caller


def kind_of(session: str) -> MemberKind:
    if addresses.is_guest(session):
        return "guest"
    return "person" if addresses.is_person(session) else "script" if addresses.is_script(session) else "agent"


def named(tx: Tx) -> str:
    """Return the ID of the session that the request names, unchecked."""
    if tx.origin.session is None:
        raise invalid(f"This operation acts for a session. Name it in the {SESSION_HEADER} header.")
    return tx.origin.session
