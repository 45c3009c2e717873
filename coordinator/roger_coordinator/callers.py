"""The session that a request acts for. A host acts only for its own."""

from typing import NamedTuple

from roger_contract.errors import RogerError
from roger_contract.models.fields import Kind
from roger_contract.models.link import SESSION_HEADER
from roger_contract.wire import invalid
from roger_coordinator.database import Fields, Tx


class Caller(NamedTuple):
    id: str
    heir: str  # who holds its tasks and claims now: itself, unless it has been cleared
    kind: Kind
    user: str
    workspace: str  # where its bare aliases and paths are looked up
    name: str  # by which others can answer it
    ended: bool
    heir_ended: bool


async def rows(tx: Tx, sessions: set[str]) -> dict[str, Fields]:
    found = await tx.db.fetch("SELECT * FROM callers WHERE id = ANY($1)", sessions) if sessions else []
    return {row["id"]: row for row in found}


def admit(tx: Tx, session: str, row: Fields | None, workspace: str | None, *, earlier: bool = False) -> Caller:
    """With `earlier`, the request may date from when the session was on the asking host."""
    row = None if row and row["standing"] == "awaited" else row
    moved_away = row is not None and row["host"] != tx.origin.host
    if row and moved_away and tx.origin.host not in row["former_hosts"]:
        raise RogerError("forbidden", f"{tx.address(session)} is a session of the host {row['host']}.")
    if row is None or (moved_away and not earlier):
        raise RogerError("unknown_session", f"{tx.address(session)} is not on this host. Register it first.")
    return Caller(
        id=session,
        heir=row["successor"] or session,
        kind=row["kind"],
        user=row["user_name"],
        workspace=workspace or row["workspace"],
        name=row["name"] or tx.address(session),
        ended=row["standing"] == "ended",
        heir_ended=row["heir_ended"],
    )


async def current(tx: Tx) -> Caller:
    session = named(tx)
    return admit(tx, session, (await rows(tx, {session})).get(session), tx.origin.workspace)


async def active(tx: Tx) -> Caller:
    """The caller, which must be able to hold something."""
    caller = await current(tx)
    if caller.ended:
        raise RogerError("unknown_session", f"{tx.address(caller.id)} has ended. Register it again.")
    return caller


async def optional(tx: Tx) -> Caller | None:
    return await current(tx) if tx.origin.session else None


def named(tx: Tx) -> str:
    if tx.origin.session is None:
        raise invalid(f"This operation acts for a session. Name it in the {SESSION_HEADER} header.")
    return tx.origin.session
